"""Who judges a loop's events: the core in this process, or a server.

An iteration that the server missed is not sent again. An operator's `continue`, `accept` or `skip` takes
effect on the server, but is not printed.
"""

import ssl
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from pydantic import ValidationError

from spiralwatch.client.feedback import warning_text
from spiralwatch.core import Engine, Session, Verdict, dump_session, load_session
from spiralwatch.http_client import (
    DEFAULT_URL,
    TOKEN_VARIABLE,
    HttpClient,
    header_token,
    is_transient,
    is_web_address,
    trimmed,
    within,
)
from spiralwatch.model.api import MAX_BODY_BYTES, Problem, Receipt
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import Event
from spiralwatch.model.policy import Policy
from spiralwatch.shell_loop import LoopError
from spiralwatch.shell_loop.state import LoopState
from spiralwatch.text.terminal import printable

TIMEOUT_SECONDS = 5
_CONNECT_SECONDS = 1
_BAD_SETTINGS = f"--url must look like {DEFAULT_URL}, and can hold no login beside {TOKEN_VARIABLE}"
_TLS_CUT_OFF = (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError)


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
        batch = b"[%b]" % b",".join(map(encode_event, events))
        try:
            status, body = within(TIMEOUT_SECONDS, lambda: self._post(batch))
        except (OSError, HTTPException) as error:
            if isinstance(error, ssl.SSLError) and not isinstance(error, _TLS_CUT_OFF):
                raise LoopError(
                    f"the server's certificate or TLS setup was refused: {error}; "
                    "check --url, or name the authority to trust in SSL_CERT_FILE"
                ) from None
            return self._unjudged(str(error))
        if is_transient(status):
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

    def _post(self, body: bytes) -> tuple[int, bytes]:
        try:
            with closing(self._client()) as client:
                return client.request("POST", "/v1/events?verdict=true", body)
        except UnicodeError:  # a host's name with an empty or an overlong part
            raise LoopError(_BAD_SETTINGS) from None

    def _client(self) -> HttpClient:
        try:
            url, token = trimmed(self.url), header_token(self.token)
        except ValueError as error:
            raise LoopError(str(error)) from None
        is_usable = is_web_address(url) and not any(mark in url for mark in "?#")
        login = _login_header(url) if is_usable else {}
        if not is_usable or (login and token):
            raise LoopError(_BAD_SETTINGS)
        return HttpClient(
            url,
            token,
            headers=login,
            timeout=TIMEOUT_SECONDS,
            connect_timeout=_CONNECT_SECONDS,
            most_bytes=MAX_BODY_BYTES,
        )


def _login_header(url: str) -> dict[str, str]:
    """A user and a password in the address are for a proxy in front of the server."""
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return {}
    login = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return {"Authorization": f"Basic {b64encode(login).decode()}"}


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
