"""Spreads a busy worker's checkpoint over time, so that no event waits while every session is saved."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping

from spiralwatch.kafka.worker.consumer import Fetch
from spiralwatch.kafka.worker.partition import Partition

SLICE_SESSIONS = 300
"""A slice takes whole partitions until it has this many changed sessions. Smaller ones delay more events."""
SPREAD_SECONDS = 1.75
"""After this long, the next slice takes all that are left."""
_SHORTEST_PAUSE_SECONDS = 0.125
_PAUSE_FACTOR = 5  # times the slice before, so that slow brokers get fewer


class Slices:
    """Each costs three round trips, so a worker that is idle or behind takes a checkpoint in one."""

    def __init__(self) -> None:
        self.are_in_use = False
        """The latest checkpoint had more than one."""
        self._is_keeping_up = False

    def note_fetch(self, fetch: Fetch) -> None:
        self._is_keeping_up = fetch.is_caught_up

    async def of_one_checkpoint(self, partitions: Mapping[int, Partition]) -> AsyncIterator[set[int]]:
        left, deadline = set(partitions), time.monotonic() + SPREAD_SECONDS
        chosen = self._next(partitions, left, deadline)
        self.are_in_use = chosen != left
        while left := left - chosen:
            start = time.monotonic()
            yield chosen
            now = time.monotonic()
            await asyncio.sleep(
                max(_SHORTEST_PAUSE_SECONDS, min(_PAUSE_FACTOR * (now - start), deadline - now))
            )
            chosen = self._next(partitions, left, deadline)
        yield chosen

    def _next(self, partitions: Mapping[int, Partition], left: set[int], deadline: float) -> set[int]:
        is_spread = self._is_keeping_up and time.monotonic() < deadline
        self._is_keeping_up = False  # until another fetch shows it
        chosen, sessions = set(), 0
        for number in sorted(left):
            chosen.add(number)
            sessions += len(partitions[number].cache.changed)
            if is_spread and sessions >= SLICE_SESSIONS:
                break
        return chosen
