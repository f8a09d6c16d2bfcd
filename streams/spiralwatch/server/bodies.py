"""Takes in a request's body, in bounded memory and time.

A body arrives into a temporary file, so a slow upload keeps nobody waiting. Then it is measured, and waits
for room in memory. It holds that room until its request is answered.
"""

import asyncio
import gzip
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO

from aiohttp import web
from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.typedefs import Handler

from spiralwatch.metrics import listening
from spiralwatch.server.memory_pool import MemoryPool
from spiralwatch.server.refusal import Refusal

SMALL_BYTES = 64 * 1024
"""Up to this, a body stays in memory, and is not worth a thread."""
SLOWEST_BYTES_A_SECOND = 500
MOST_SPOOLED_BYTES = 2 * 1024**3

# Estimates of the memory that parsing and judging take, with their copies.
_COST_OF_A_BYTE = 8
_COST_OF_A_VALUE = 256

Count = Callable[[Iterable[bytes]], int]
"""Reads a body to its end, and says how many values it may hold."""


@dataclass(frozen=True)
class Limit:
    most_bytes: int
    """As sent, and again once unzipped."""
    complaint: str

    def check(self, size: int) -> None:
        if size > self.most_bytes:
            raise Refusal(413, self.complaint)


class Bodies:
    """What the bodies under way share."""

    def __init__(self) -> None:
        self.memory = MemoryPool()
        self.spooled = 0


BODIES = web.AppKey("bodies", Bodies)
_HELD = web.RequestKey("held", AsyncExitStack)


@web.middleware
async def give_back_room(request: web.Request, handler: Handler) -> web.StreamResponse:
    async with AsyncExitStack() as request[_HELD]:
        return await handler(request)


async def receive(request: web.Request, limit: Limit, count: Count, *, is_zipped: bool = False) -> bytes:
    limit.check(request.content_length or 0)
    bodies, spooled = request.app[BODIES], 0
    try:
        with SpooledTemporaryFile(SMALL_BYTES) as file:
            pace = _Pace(request)
            while chunk := await pace.read():
                limit.check(size := file.tell() + len(chunk))
                if size > SMALL_BYTES:
                    bodies.spooled, spooled = bodies.spooled + size - spooled, size
                    if bodies.spooled > MOST_SPOOLED_BYTES:
                        raise Refusal(503, "too many large bodies are arriving at once")
                file.write(chunk)
            body = _Body(file, limit, is_zipped)
            need = await asyncio.to_thread(body.need, count) if spooled or is_zipped else body.need(count)
            await request[_HELD].enter_async_context(bodies.memory.taken(need))
            return body.read() if body.size <= SMALL_BYTES else await asyncio.to_thread(body.read)
    except OSError as error:
        raise Refusal(503, f"cannot keep the body in a temporary file: {error.strerror}") from None
    finally:
        bodies.spooled -= spooled


class _Pace:
    """Waiting spends the server's patience, and each byte earns a little back."""

    def __init__(self, request: web.Request) -> None:
        self._content = request.content
        self._patience = listening.PATIENCE_SECONDS

    async def read(self) -> bytes:
        """Empty at the end of the body."""
        try:
            if chunk := self._content.read_nowait():
                return self._earn(chunk)
            return b"" if self._content.at_eof() else self._earn(await self._wait())
        except (OSError, HttpProcessingError, web.RequestPayloadError):
            raise Refusal(400, "the body was cut short, or one of its chunks is malformed") from None

    async def _wait(self) -> bytes:
        while self._patience > 0:
            # In short steps, so that a pause of our own costs the client one step at most.
            step, began = min(self._patience, 1), time.monotonic()
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(step):
                        return await self._content.readany()
            finally:
                self._patience -= min(step, time.monotonic() - began)
            if error := self._content.exception():
                raise error
        raise Refusal(408, f"the body stalled, or came at under {SLOWEST_BYTES_A_SECOND} bytes a second")

    def _earn(self, chunk: bytes) -> bytes:
        self._patience = min(self._patience + len(chunk) / SLOWEST_BYTES_A_SECOND, listening.PATIENCE_SECONDS)
        return chunk


@dataclass
class _Body:
    file: IO[bytes]
    limit: Limit
    is_zipped: bool
    size: int = 0

    def need(self, count: Count) -> int:
        try:
            values = count(self._chunks())
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise Refusal(400, "the body is not whole gzip") from None
        return _COST_OF_A_BYTE * self.size + _COST_OF_A_VALUE * values

    def read(self) -> bytes:
        return self._from_the_start().read(self.size)

    def _chunks(self) -> Iterator[bytes]:
        source = self._from_the_start()
        while chunk := source.read(SMALL_BYTES):
            self.size += len(chunk)
            self.limit.check(self.size)
            yield chunk

    def _from_the_start(self) -> IO[bytes] | gzip.GzipFile:
        self.file.seek(0)
        return gzip.GzipFile(fileobj=self.file, mode="rb") if self.is_zipped else self.file
