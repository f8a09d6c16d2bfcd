"""A stretch of network on loopback that can be cut, and that loses nothing meanwhile."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial

from tests.support.tools import free_port


class Relay:
    """Passes connections on from ports of its own to `ports`. `fronts` maps each of those to its own."""

    def __init__(self, ports):
        self.fronts = {port: free_port() for port in ports}
        self.address = ",".join(f"127.0.0.1:{front}" for front in self.fronts.values())
        self._passing, self._closing = asyncio.Event(), asyncio.Event()

    def __enter__(self):
        started = Future()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(started),), daemon=True)
        self._thread.start()
        self._loop = started.result(60)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(60)

    @contextmanager
    def cut(self):
        """Hold all traffic, both ways, and let it through afterwards. No connection is reset."""
        self._on_the_loop(self._passing.clear)
        try:
            yield
        finally:
            self._on_the_loop(self._passing.set)

    def _on_the_loop(self, change):
        async def call():
            change()

        asyncio.run_coroutine_threadsafe(call(), self._loop).result(60)

    async def _serve(self, started):
        async with AsyncExitStack() as stack:
            for port, front in self.fronts.items():
                server = await asyncio.start_server(partial(self._connect, port), "127.0.0.1", front)
                stack.callback(server.close)
            self._passing.set()
            started.set_result(asyncio.get_running_loop())
            await self._closing.wait()

    async def _connect(self, port, from_client, to_client):
        with suppress(OSError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(self._copy(from_client, to_server), self._copy(from_server, to_client))
        to_client.close()

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(256 * 1024):
                await self._passing.wait()
                writer.write(data)
                await writer.drain()
        await self._passing.wait()
        writer.close()
