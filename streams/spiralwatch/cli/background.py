"""Reads a blocking source without stopping the event loop."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")

_READ_AHEAD = 64


async def read_in_background(source: Iterable[Item]) -> AsyncIterator[Item]:
    """Yield the items of `source`, so that other tasks go on while a live pipe is silent."""
    loop = asyncio.get_running_loop()
    ready: asyncio.Queue[tuple[Item] | Exception | None] = asyncio.Queue()
    room = threading.Semaphore(_READ_AHEAD)

    def read() -> None:
        ending = None
        try:
            for item in source:
                room.acquire()
                loop.call_soon_threadsafe(ready.put_nowait, (item,))
        except Exception as error:
            ending = error
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(ready.put_nowait, ending)

    # Not an executor: Python would wait at exit for a thread that is blocked on the pipe.
    threading.Thread(target=read, daemon=True).start()
    while (entry := await ready.get()) is not None:
        if isinstance(entry, Exception):
            raise entry
        room.release()
        yield entry[0]
