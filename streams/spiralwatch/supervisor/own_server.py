"""A server that lasts as long as one run, in a thread of the same process."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path

from spiralwatch.core.status import Retention
from spiralwatch.metrics.endpoint import LOOPBACK, CannotListen
from spiralwatch.model.policy import Policy
from spiralwatch.server.access import Tokens
from spiralwatch.server.database import UnusableDatabase
from spiralwatch.server.run import ServerSettings, serving
from spiralwatch.supervisor import RunError
from spiralwatch.supervisor.process import signals_held


@contextmanager
def own_server(folder: Path, policy: Policy, port: int) -> Iterator[str]:
    """Yields its URL."""
    settings = ServerSettings(
        host=LOOPBACK,
        port=port,
        tokens=Tokens(),
        store=folder / "run.db",
        policy=policy,
        retention=Retention(),
    )
    started: Future[tuple[str, Callable[[], object]]] = Future()

    async def serve() -> None:
        loop, done = asyncio.get_running_loop(), asyncio.Event()
        try:
            async with serving(settings) as server:
                started.set_result((server.url, lambda: loop.call_soon_threadsafe(done.set)))
                await done.wait()
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
    with signals_held():
        thread.start()
    try:
        url, finish = started.result()
    except CannotListen:
        raise RunError(f"cannot listen on port {port}; give another --port, or none for a free one") from None
    except UnusableDatabase:
        raise RunError(f"cannot write a database in {folder}; make room there, or set TMPDIR") from None
    try:
        yield url
    finally:
        with suppress(RuntimeError):  # its loop has failed already
            finish()
        thread.join()
