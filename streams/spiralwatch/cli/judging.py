"""Runs the core over a stream of events, in this process or in several."""

import signal as os_signal
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack
from itertools import islice
from multiprocessing import get_context
from operator import itemgetter

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.model.codec import decode_event, encode_event
from spiralwatch.model.events import Event
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Signal

_BATCH_EVENTS = 2000
_BATCHES_AHEAD = 4

_Numbered = list[tuple[int, Signal]]


def judge(events: Iterable[Event], policy: Policy, jobs: int = 1) -> Iterator[Signal]:
    """The same signals in the same order, whatever `jobs` is."""
    if jobs > 1:
        return _judge_in_parallel(iter(events), policy, jobs)
    judged = InMemorySessions(Engine(policy))
    return (signal for event in events for signal in judged.apply(event).signals)


def _judge_in_parallel(events: Iterator[Event], policy: Policy, jobs: int) -> Iterator[Signal]:
    """Sessions are shared out rather than files, since a session may run on from one file into the next."""
    with ExitStack() as stack:
        # One process to a pool, so that a session's events always reach the same one, in order.
        pools = [
            stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"), _start_share, (policy,)))
            for _ in range(jobs)
        ]
        under_way: deque[list[Future[_Numbered]]] = deque()
        while batch := [(event.session_id, encode_event(event)) for event in islice(events, _BATCH_EVENTS)]:
            shares: list[list[tuple[int, bytes]]] = [[] for _ in pools]
            for number, (session_id, raw) in enumerate(batch):
                shares[hash(session_id) % jobs].append((number, raw))
            under_way.append(
                [pool.submit(_judge_share, share) for pool, share in zip(pools, shares, strict=True)]
            )
            if len(under_way) > _BATCHES_AHEAD:
                yield from _in_order(under_way.popleft())
        for futures in under_way:
            yield from _in_order(futures)


def _in_order(futures: list[Future[_Numbered]]) -> Iterator[Signal]:
    numbered = [pair for future in futures for pair in future.result()]
    return (signal for _, signal in sorted(numbered, key=itemgetter(0)))


_share: InMemorySessions


def _start_share(policy: Policy) -> None:
    global _share
    _share = InMemorySessions(Engine(policy))
    os_signal.signal(os_signal.SIGINT, os_signal.SIG_IGN)  # Ctrl-C is for the parent to handle


def _judge_share(share: list[tuple[int, bytes]]) -> _Numbered:
    return [(number, signal) for number, raw in share for signal in _share.apply(decode_event(raw)).signals]
