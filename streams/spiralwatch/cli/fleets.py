"""A fleet's live policy and mutes as an operator's command reaches them: through a server, or on Kafka."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any, Protocol, TypeVar
from urllib.parse import quote, urlencode

import typer
from aiokafka.errors import KafkaError
from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError

from spiralwatch.cli.calling import call_for
from spiralwatch.cli.common import fail, login_name, warn
from spiralwatch.cli.fleet_options import Where
from spiralwatch.cli.kafka_options import KAFKA_PROBLEM
from spiralwatch.formats.policy_file import policy_from
from spiralwatch.http_client import DEFAULT_URL
from spiralwatch.kafka.control import open_statuses
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.heartbeat_reader import wait_for_revision
from spiralwatch.kafka.policy_log import open_policy_log
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.sender import RequestSender
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import require_access
from spiralwatch.model.live_policy import InvalidChange, LivePolicy, PolicyHistory, Proposal, Revision
from spiralwatch.model.policy import reason_for
from spiralwatch.model.policy_api import ChangeReceipt, NewMute, NewPolicy, Revisions, Rollback, Signed

Model = TypeVar("Model", bound=BaseModel)
Result = TypeVar("Result")

_ASK_AGAIN_SECONDS = 0.5


class Fleet(Protocol):
    """Each change is durable when its method returns. A refusal or an outage ends the command."""

    def live(self) -> LivePolicy: ...

    def history(self) -> Revisions: ...

    def apply(self, asked: NewPolicy) -> Revision: ...

    def roll_back(self, asked: Rollback) -> Revision: ...

    def mute(self, asked: NewMute) -> Revision: ...

    def lift(self, mute_id: str, asked: Signed) -> Revision: ...

    def pending(self, revision: int, wait: float) -> str | None:
        """Why that revision does not hold everywhere, after `wait` seconds. None as soon as it does."""


def fleet_at(where: Where) -> Fleet:
    return _OnKafka(where) if isinstance(where, KafkaSettings) else _ThroughServer(where or DEFAULT_URL)


def author(by: str | None) -> str:
    name = (by or "").strip() or login_name()
    return name or fail("this user has no login name; say who makes the change with --by")


def request_or_fail(model: type[Model], **fields: Any) -> Model:
    """The fields have the names of their flags."""
    try:
        asked = model(**fields)
        asked.model_dump_json()
        return asked
    except PydanticSerializationError:
        fail("--note: it holds bytes that are not UTF-8; type it again without them")
    except ValidationError as error:
        first = error.errors()[0]
        flag = "".join(f"--{str(name).replace('labels', 'label')}: " for name in first["loc"][:1])
        fail(flag + reason_for(first))


def see_it_through(fleet: Fleet, revision: int, wait: float) -> None:
    """As for `control`, it is no failure to be late if nobody wanted to wait."""
    if not (pending := fleet.pending(revision, wait)):
        typer.echo("It is in force.")
    elif wait:
        fail(
            f"revision {revision} is recorded, but is not yet in force everywhere: {pending}. "
            "Do not make the change again; check that the workers run, with `spiralwatch doctor`",
            KAFKA_PROBLEM,
        )
    else:
        warn(f"revision {revision} is recorded, and takes effect as the workers come to it")


class _ThroughServer:
    def __init__(self, url: str) -> None:
        self._url = url

    def live(self) -> LivePolicy:
        return call_for(LivePolicy, self._url, "GET", "/v1/policy")

    def history(self) -> Revisions:
        return call_for(Revisions, self._url, "GET", "/v1/policy/revisions")

    def apply(self, asked: NewPolicy) -> Revision:
        return call_for(ChangeReceipt, self._url, "POST", "/v1/policy", asked).change

    def roll_back(self, asked: Rollback) -> Revision:
        return call_for(ChangeReceipt, self._url, "POST", "/v1/policy/rollback", asked).change

    def mute(self, asked: NewMute) -> Revision:
        return call_for(ChangeReceipt, self._url, "POST", "/v1/mutes", asked).change

    def lift(self, mute_id: str, asked: Signed) -> Revision:
        path = f"/v1/mutes/{quote(mute_id, safe='')}?{urlencode(asked.model_dump(exclude_none=True))}"
        return call_for(ChangeReceipt, self._url, "DELETE", path).change

    def pending(self, revision: int, wait: float) -> str | None:
        """The server speaks of its latest revision, which takes in every earlier one."""
        deadline = time.monotonic() + wait
        while (pending := self.history().pending) and time.monotonic() < deadline:
            time.sleep(_ASK_AGAIN_SECONDS)
        return pending


class _OnKafka:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings

    def live(self) -> LivePolicy:
        return self._run(self._read()).live

    def history(self) -> Revisions:
        log = self._run(self._read())
        pending = self.pending(log.live.revision, 0) if log.revisions else None
        return Revisions(revisions=log.revisions, applied=log.applied, pending=pending)

    def apply(self, asked: NewPolicy) -> Revision:
        digest = policy_from(asked.settings).digest
        return self._change(lambda log: log.to_apply(asked.settings, digest, asked.by or "", asked.note))

    def roll_back(self, asked: Rollback) -> Revision:
        return self._change(lambda log: log.to_roll_back(asked.to, asked.by or "", asked.note))

    def mute(self, asked: NewMute) -> Revision:
        return self._change(lambda log: log.to_mute(asked, asked.until, asked.by or "", asked.reason))

    def lift(self, mute_id: str, asked: Signed) -> Revision:
        return self._change(lambda log: log.to_lift(mute_id, asked.by or "", asked.note))

    def pending(self, revision: int, wait: float) -> str | None:
        return self._run(self._wait_for(revision, wait))

    def _change(self, propose: Proposal) -> Revision:
        try:
            propose(self._run(self._read()))  # First, so that a change that is refused creates no topic.
            return self._run(self._append(propose))
        except InvalidChange as error:
            fail(str(error))

    async def _read(self) -> PolicyHistory:
        """An operator's first change creates the topic, so to an operator a missing one is empty."""
        is_operator = self._settings.role is Role.OPERATOR
        if is_operator:
            await require_access(self._settings)
        async with open_policy_log(self._settings, warn) as log:
            history = await log.catch_up()
        if log.fault and not is_operator:
            raise KafkaProblem(log.fault)
        return history

    async def _append(self, propose: Proposal) -> Revision:
        async with RequestSender(self._settings) as sender, open_policy_log(self._settings, warn) as log:
            revision = await log.append(sender, propose)
            return log.history.entry(revision)

    async def _wait_for(self, revision: int, seconds: float) -> str | None:
        faults: list[str] = []
        async with open_statuses(self._settings, faults.append) as reader:
            return await wait_for_revision(reader, revision, seconds) if reader else faults[0]

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        try:
            return asyncio.run(work)
        except (KafkaError, OSError) as error:
            raise KafkaProblem(
                f"lost Kafka at {self._settings.broker} ({error or 'no answer'}); "
                "`spiralwatch policy history` shows whether a change was recorded"
            ) from None
