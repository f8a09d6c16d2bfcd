"""Who judges a loop's events: the core in this process, or a server."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple

from pydantic import ValidationError

from spiralwatch.client.feedback import warning_text
from spiralwatch.core import Engine, Session, Verdict, dump_session, load_session
from spiralwatch.model.api import TOKEN_VARIABLE, Problem, Receipt
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import Event
from spiralwatch.model.policy import Policy
from spiralwatch.shell_loop import LoopError
from spiralwatch.shell_loop.state import LoopState
from spiralwatch.text.terminal import printable

TIMEOUT_SECONDS = 5
_CONNECT_SECONDS = 1


class Outcome(NamedTuple):
    prompt: str = ""
    stop: bool = False

    @classmethod
    def of(cls, verdict: Verdict) -> "Outcome":
        """Stops under `advise` too: a script is free to ignore an exit code, so it is only advice."""
        told = verdict.for_agent()
        if told.recommendation is None:
            return cls()
        headline = f"[spiralwatch] {warning_text(told)}"
        rules = [f"- {rule}" for rule in told.recommendation.constraints if rule not in headline]
        return cls("\n".join(map(printable, [headline, *rules])), told.action in ("force_complete", "halt"))


Judge = Callable[[Sequence[Event], LoopState], Outcome]


@dataclass(frozen=True)
class LocalJudge:
    policy: Policy

    def __call__(self, events: Sequence[Event], state: LoopState) -> Outcome:
        engine = Engine(self.policy)
        session = load_session(state.session) if state.session else Session(events[0].session_id)
        verdicts = [engine.apply(session, event) for event in events]
        state.session = dump_session(session)
        return Outcome.of(verdicts[-1])

    def has_profile_for(self, agent: str | None) -> bool:
        settings = self.policy.agents.get(agent or "")
        return bool(settings and settings.profile)


@dataclass(frozen=True)
class ServerJudge:
    """An outage lets the loop run on. A refusal is an error, since it will not pass by itself."""

    url: str
    token: str = field(repr=False)
    warn: Callable[[str], None]

    def __call__(self, events: Sequence[Event], _state: LoopState) -> Outcome:
        try:
            status, body = asyncio.run(self._post(b"[" + b",".join(map(encode_event, events)) + b"]"))
        except ConnectionError as error:
            return self._unjudged(str(error))
        if status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
            return self._unjudged(f"HTTP {status}")
        receipt = _read_receipt(status, body)
        if not receipt.verdicts:
            return self._unjudged("no verdict yet")
        said = receipt.verdicts[0]
        if events[-1].type == "session_start" and not said.halted:
            return Outcome()  # a verdict that lags would speak of the run before
        fields = {name: getattr(said, name) for name in ("warning", "suggestion", "recommendation", "halted")}
        return Outcome.of(Verdict(said.mode, said.level, **fields))

    def _unjudged(self, why: str) -> Outcome:
        self.warn(f"the server is not available ({why}), so the loop goes on unjudged")
        return Outcome()

    async def _post(self, body: bytes) -> tuple[int, bytes]:
        import aiohttp  # slow to import, and a loop that works alone has no use for it

        timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS, connect=_CONNECT_SECONDS)
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        url = f"{self.url.rstrip('/')}/v1/events?verdict=true"
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout) as client,
                client.post(url, data=body, headers=headers, allow_redirects=False) as response,
            ):
                return response.status, await response.read()
        except aiohttp.ClientSSLError as error:
            raise LoopError(f"the server's certificate or TLS setup was refused: {error}") from None
        except (ValueError, aiohttp.NonHttpUrlClientError):
            raise LoopError(
                f"--url must look like http://127.0.0.1:8700, and {TOKEN_VARIABLE} must be one line"
            ) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ConnectionError(str(error) or "it did not answer in time") from None


def _read_receipt(status: int, body: bytes) -> Receipt:
    try:
        receipt = Receipt.model_validate_json(body)
    except ValidationError:
        why = "it does not answer as spiralwatch does"
        with suppress(ValidationError):
            why = Problem.model_validate_json(body).error
        raise LoopError(f"the server said HTTP {status}: {why}. Check --url and {TOKEN_VARIABLE}") from None
    if receipt.rejected:
        raise LoopError(f"the server refused the event: {receipt.rejected[0].message}")
    return receipt
