"""The memory that requests share while their bodies are parsed and judged."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from spiralwatch.server.refusal import Refusal

_MIB = 1024 * 1024
# The most that one request of a lane may need, and what they share. Small ones never queue behind large ones.
_LANES = ((1 * _MIB, 32 * _MIB), (16 * _MIB, 32 * _MIB), (64 * _MIB, 64 * _MIB))
WAIT_SECONDS = 30.0


class _Lane:
    """First come, first served."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()

    async def take(self, amount: int) -> None:
        async with self._turn:
            while self._free < amount:
                self._freed.clear()
                await self._freed.wait()
            self._free -= amount

    def give_back(self, amount: int) -> None:
        self._free += amount
        self._freed.set()


class MemoryPool:
    def __init__(self) -> None:
        self._lanes = {most: _Lane(size) for most, size in _LANES}

    @asynccontextmanager
    async def taken(self, need: int) -> AsyncIterator[None]:
        """Waits for `need` bytes. What needs more than the last lane holds has that lane to itself."""
        need = min(need, max(self._lanes))
        lane = next(lane for most, lane in self._lanes.items() if need <= most)
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                await lane.take(need)
        except TimeoutError:
            raise Refusal(503, "the server is busy with other requests of this size") from None
        try:
            yield
        finally:
            lane.give_back(need)
