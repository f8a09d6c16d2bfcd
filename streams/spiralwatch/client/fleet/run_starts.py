"""What the status topic says of a run as a guard joins it.

The advice topic alone shows no run's end, and forgets a halt that outlives its retention.
"""

import time
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from aiokafka import TopicPartition

from spiralwatch.kafka.reader import Reader
from spiralwatch.kafka.status_feed import Backlog, StatusFeed, StatusUpdate
from spiralwatch.kafka.wire import home_partition
from spiralwatch.model.signals import Advice

_LOOK_UP_SECONDS = 10
_CLOCK_SKEW_MS = 60_000


class RunStart(NamedTuple):
    """The run's answers so far. They take the place of advice up to either of the marks."""

    answers: Sequence[Advice] = ()
    source_offset: int = -1
    published_ms: int = 0


class RunStarts:
    """Reads a partition only when a session in it starts, and then on from where it stopped."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._ends: dict[TopicPartition, int] | None = None
        self._start_afresh()
        reader.on_replaced = lambda _tp: self._start_afresh()

    def refresh(self) -> None:
        """The look-ups until the next call share one reading."""
        self._ends = None

    async def look_up(self, session_id: str) -> RunStart:
        """Says nothing if the partition takes too long to read."""
        deadline = time.monotonic() + _LOOK_UP_SECONDS
        ends = self._ends = self._ends or await self._reader.ends()
        number = home_partition(session_id, len(ends))
        async for batch in self._reader.read_to_end({tp: ends[tp] for tp in ends if tp.partition == number}):
            self._answered.add(map(_if_answered, self._feed.updates(chain(*batch.values()))))
            if time.monotonic() > deadline:
                return RunStart()
        offset = self._feed.source_offset(number, session_id)
        if offset is None:  # so whatever was said to it before the workers vouched for the topic is over
            return RunStart(published_ms=self._feed.complete_at_ms(number) - _CLOCK_SKEW_MS)
        if session_id not in self._answered:
            return RunStart(source_offset=offset)
        status = self._feed.status_after(self._answered[session_id][-1])
        return RunStart(status.answers, offset) if status else RunStart()

    def _start_afresh(self) -> None:
        self._feed, self._answered = StatusFeed(lambda _warning: None), Backlog()
        for tp in self._reader.positions:
            self._reader.seek(tp, 0)


def _if_answered(update: StatusUpdate) -> StatusUpdate:
    """Nearly all statuses have no answer, and are not worth keeping."""
    return update if b'"operator"' in (update.raw or b"") else update._replace(raw=None)
