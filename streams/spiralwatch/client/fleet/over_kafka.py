"""Writes to the events topic, and follows the advice and policy topics for what operators have done."""

import asyncio
import sys
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from aiokafka import ConsumerRecord

from spiralwatch.client.fleet.run_starts import RunStart, RunStarts
from spiralwatch.core.retries import with_retry_keys
from spiralwatch.kafka.control import open_statuses
from spiralwatch.kafka.policy_log import PolicyLog, open_policy_log
from spiralwatch.kafka.reader import open_reader
from spiralwatch.kafka.sender import EventSender
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.signal_records import SignalRecords
from spiralwatch.kafka.wire import read_source
from spiralwatch.model.codec import InvalidEvent, decode_event, decode_signal
from spiralwatch.model.live_policy import LivePolicy
from spiralwatch.model.signals import Advice

Result = TypeVar("Result")

_PATIENCE_SECONDS = 60
_POLICY_SECONDS = 3
_MOST_SESSIONS = 50_000
_ANSWERS_PER_SESSION = 32


class _Answer(NamedTuple):
    advice: Advice
    source_offset: int
    published_ms: int


class _Loop(asyncio.SelectorEventLoop):
    """Looks up names on its own thread. Thread pools are shut before the flush at exit begins."""

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future


class _Client:
    """Runs aiokafka for a blocking caller. After any failure it starts again from new connections."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._loop = _Loop()
        self._open = AsyncExitStack()

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        return self._loop.run_until_complete(self._closing_on_failure(work))

    async def _closing_on_failure(self, work: Coroutine[Any, Any, Result]) -> Result:
        try:
            return await asyncio.wait_for(work, _PATIENCE_SECONDS)
        except Exception as error:
            await self._open.__aexit__(type(error), error, error.__traceback__)
            raise


class KafkaWriter(_Client):
    _sender: EventSender | None = None

    def write(self, events: Sequence[bytes]) -> dict[int, str]:
        return self._run(self._write(events))

    async def _write(self, events: Sequence[bytes]) -> dict[int, str]:
        if not self._sender:
            self._sender = await self._open.enter_async_context(EventSender(self._settings))
            self._open.callback(setattr, self, "_sender", None)
        refused, decoded = {}, {}
        for index, raw in enumerate(events):
            try:
                decoded[index] = decode_event(raw)
            except InvalidEvent as error:
                refused[index] = str(error)
        for index, event in zip(decoded, with_retry_keys(list(decoded.values())), strict=True):
            try:
                await self._sender.send(event)
            except InvalidEvent as error:
                refused[index] = str(error)
        await self._sender.flush()
        return refused


class _KafkaPolicy(_Client):
    """It has connections of its own, so that trouble with this topic costs no answer."""

    _log: PolicyLog | None = None

    def read(self) -> LivePolicy | None:
        """None while the topic is missing or closed to this principal."""
        return self._run(self._read())

    async def _read(self) -> LivePolicy | None:
        if not self._log:
            self._log = await self._open.enter_async_context(
                open_policy_log(self._settings, lambda _skipped: None)
            )
            self._open.callback(setattr, self, "_log", None)
        history = await self._log.catch_up()
        return None if self._log.fault else history.live


class KafkaAnswers(_Client):
    """Reads the topic from its start, since a halt may be older than this process."""

    def __init__(self, settings: KafkaSettings) -> None:
        super().__init__(settings)
        self._records: SignalRecords | None = None
        self._is_connected = False
        self._answers: OrderedDict[str, deque[_Answer]] = OrderedDict()
        self._starts: OrderedDict[str, RunStart] = OrderedDict()
        self._run_starts: RunStarts | None = None
        self._ask_again_at = 0.0
        self._policy = _KafkaPolicy(settings)
        self._refreshed_at = self._policy_read_at = float("-inf")

    def refresh(self) -> None:
        self._refreshed_at = time.monotonic()
        self._run(self._read_to_end())
        if self._run_starts:
            self._run_starts.refresh()

    def start_run(self, session_id: str) -> None:
        self._starts.pop(session_id, None)
        self._starts[session_id] = self._run(self._look_up(session_id))
        if len(self._starts) > _MOST_SESSIONS:
            self._starts.popitem(last=False)

    def answers(self, session_id: str) -> Sequence[Advice]:
        start = self._starts.get(session_id, RunStart())
        later = (
            answer.advice
            for answer in self._answers.get(session_id, ())
            if answer.source_offset > start.source_offset and answer.published_ms > start.published_ms
        )
        return [*start.answers, *later]

    def live_policy(self, is_awaited: bool) -> LivePolicy | None:
        """Read at most once in a round of questions."""
        age = self._refreshed_at - self._policy_read_at
        if age <= (0 if is_awaited else _POLICY_SECONDS):
            return None
        self._policy_read_at = self._refreshed_at
        return self._policy.read()

    async def _look_up(self, session_id: str) -> RunStart:
        """Where the status topic is missing or closed to this principal, the advice topic has to do."""
        if self._is_connected and not self._run_starts and time.monotonic() >= self._ask_again_at:
            async with AsyncExitStack() as stack:
                if reader := await stack.enter_async_context(
                    open_statuses(self._settings, lambda _why: None)
                ):
                    self._run_starts = RunStarts(reader)
                    self._open.push_async_exit(stack.pop_all())
                    self._open.callback(setattr, self, "_run_starts", None)
                else:
                    self._ask_again_at = time.monotonic() + _PATIENCE_SECONDS
        return await self._run_starts.look_up(session_id) if self._run_starts else RunStart()

    async def _read_to_end(self) -> None:
        if records := self._records if self._is_connected else await self._connect():
            async for batch in records.read_to_end():
                for record in chain.from_iterable(batch.values()):
                    self._keep(record)

    async def _connect(self) -> SignalRecords | None:
        """None while there is no advice topic, and so no answer."""
        reader = await self._open.enter_async_context(open_reader(self._settings))
        if await reader.assign(self._settings.topics.advice):
            await self._open.aclose()
            return None
        records = SignalRecords(reader)
        if self._records:
            await records.resume(self._records.places())
        self._records, self._is_connected = records, True
        self._open.callback(setattr, self, "_is_connected", False)
        return records

    def _keep(self, record: ConsumerRecord) -> None:
        if b'"operator"' not in (record.value or b""):  # nearly all are passed checks, and not worth decoding
            return
        with suppress(ValueError):
            signal = decode_signal(record.value)
            if isinstance(signal, Advice) and signal.reason == "operator":
                offset, _ = read_source(record.headers) or (sys.maxsize, 0)
                kept = self._answers.setdefault(signal.session_id, deque(maxlen=_ANSWERS_PER_SESSION))
                kept.append(_Answer(signal, offset, record.timestamp))
                self._answers.move_to_end(signal.session_id)
                if len(self._answers) > _MOST_SESSIONS:
                    self._answers.popitem(last=False)
