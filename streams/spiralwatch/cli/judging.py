"""Runs the core over a stream of events, in this process or in several."""

import signal as os_signal
import sys
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack
from itertools import islice
from multiprocessing import get_context
from operator import itemgetter

from spiralwatch.cli.common import warn
from spiralwatch.core import Engine, InMemoryFleet, InMemorySessions, dump_session, load_session
from spiralwatch.core.faults import FaultLog
from spiralwatch.core.membership import sessions_linked_by
from spiralwatch.model.codec import decode_event, encode_event
from spiralwatch.model.events import Event
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Signal
from spiralwatch.model.status import SessionStatus
from spiralwatch.text.quantities import plural
from spiralwatch.text.terminal import printable

_BATCH_EVENTS = 2000
_BATCHES_AHEAD = 4
_MOST_ERROR_LENGTH = 300

_Numbered = list[tuple[int, Signal]]
_Filed = tuple[int, Event]
"""An event, after the number of its file."""


def faults_on_stderr(policy: Policy) -> FaultLog:
    """The files and the terminal are the user's own, so an error's text is shown, once it is masked."""
    masker = policy.masking.masker()
    return FaultLog(
        lambda text: print(text, file=sys.stderr),
        mask=lambda text: printable(masker.text(text))[:_MOST_ERROR_LENGTH],
    )


def warn_of_faults(faults: FaultLog) -> None:
    """Or a broken detector would pass for one that found nothing."""
    if faults.counts:
        failed = ", ".join(f"{name} failed {plural(n, 'time')}" for name, n in faults.counts.items())
        warn(f"{failed}, so loops may have been missed; mend the error above, or disable that pattern")


def judge(
    events: Iterable[_Filed],
    policy: Policy,
    faults: FaultLog,
    jobs: int = 1,
    at_end: Callable[[SessionStatus], None] | None = None,
) -> Iterator[Signal]:
    """The same signals in the same order, whatever `jobs` is.

    After the last, `at_end` hears of each session that still loops, which has wasted more since its alert.
    """
    fleet, elsewhere = _Replay(Engine(policy, faults)), list[SessionStatus]()
    if jobs > 1:
        elsewhere = yield from _judge_in_parallel(iter(events), fleet, policy, faults, jobs)
    else:
        yield from (signal for file, event in events for signal in fleet.reading(file).apply(event))
    if at_end:
        for status in (*_still_looping(fleet.store), *elsewhere):
            at_end(status)


def _still_looping(store: InMemorySessions) -> list[SessionStatus]:
    return [store.engine.status(session) for session in store.sessions.values() if session.spiralling]


class _Replay(InMemoryFleet):
    _file = 0

    def reading(self, file: int) -> InMemoryFleet:
        """Files are often of different days, so one file's times say nothing of another's sessions."""
        if file != self._file:
            self._file = file
            self.end_recording()
        return self


def _judge_in_parallel(
    events: Iterator[_Filed], fleet: _Replay, policy: Policy, faults: FaultLog, jobs: int
) -> Generator[Signal, None, list[SessionStatus]]:
    """Sessions are shared out rather than files, since a session may run on from one file into the next.

    Those that may be in a group or fall silent depend on others, and so are judged in this process.
    Returns the statuses of the sessions that still loop in the other processes.
    """
    with ExitStack() as stack:
        # One process to a pool, so that a session's events always reach the same one, in order.
        pools = [
            stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"), _start_share, (policy,)))
            for _ in range(jobs)
        ]
        under_way: deque[tuple[_Numbered, list[Future[_Numbered]]]] = deque()
        linked: set[str] = set()
        while batch := list(islice(events, _BATCH_EVENTS)):
            if newly := {name for _, event in batch for name in sessions_linked_by(event)} - linked:
                linked |= newly
                for taken in [pool.submit(_take_sessions, newly) for pool in pools]:
                    for session in map(load_session, taken.result()):
                        fleet.adopt(session)
            own: _Numbered = []
            shares: list[list[tuple[int, bytes]]] = [[] for _ in pools]
            for number, (file, event) in enumerate(batch):
                if event.session_id in linked:
                    own += ((number, signal) for signal in fleet.reading(file).apply(event))
                else:
                    own += ((number, signal) for signal in fleet.reading(file).advance(event.time))
                    shares[hash(event.session_id) % jobs].append((number, encode_event(event)))
            futures = [pool.submit(_judge_share, share) for pool, share in zip(pools, shares, strict=True)]
            under_way.append((own, futures))
            if len(under_way) > _BATCHES_AHEAD:
                yield from _in_order(*under_way.popleft())
        for own, futures in under_way:
            yield from _in_order(own, futures)
        looping = []
        for statuses, counts in (pool.submit(_end_share).result() for pool in pools):
            looping += statuses
            faults.counts += counts
        return looping


def _in_order(own: _Numbered, futures: list[Future[_Numbered]]) -> Iterator[Signal]:
    numbered = own + [pair for future in futures for pair in future.result()]
    return (signal for _, signal in sorted(numbered, key=itemgetter(0)))


_share: InMemorySessions
_faults: FaultLog


def _start_share(policy: Policy) -> None:
    global _share, _faults
    _faults = faults_on_stderr(policy)
    _share = InMemorySessions(Engine(policy, _faults))
    os_signal.signal(os_signal.SIGINT, os_signal.SIG_IGN)  # Ctrl-C is for the parent to handle


def _judge_share(share: list[tuple[int, bytes]]) -> _Numbered:
    return [(number, signal) for number, raw in share for signal in _share.apply(decode_event(raw)).signals]


def _take_sessions(names: set[str]) -> list[bytes]:
    return [dump_session(session) for name in names if (session := _share.take(name))]


def _end_share() -> tuple[list[SessionStatus], Counter[str]]:
    return _still_looping(_share), _faults.counts
