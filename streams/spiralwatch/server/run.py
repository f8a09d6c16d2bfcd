"""Runs the server until it is told to stop."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from prometheus_client import CollectorRegistry

from spiralwatch import kernel
from spiralwatch.core.status import Retention
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.metrics.endpoint import CannotListen
from spiralwatch.metrics.listening import listening
from spiralwatch.metrics.recorders import new_registry
from spiralwatch.model.policy import Policy
from spiralwatch.server.access import VARIABLES, Tokens, is_loopback
from spiralwatch.server.app import build_app
from spiralwatch.server.backend import KEEP_HISTORY_SECONDS, KEEP_SIGNALS_SECONDS, Backend
from spiralwatch.server.embedded import open_embedded
from spiralwatch.server.history_upkeep import Keeping
from spiralwatch.text.os_errors import cause

_DRAIN_SECONDS = 10

log = logging.getLogger("spiralwatch.serve")


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    host: str
    port: int
    tokens: Tokens
    store: Path | KafkaSettings
    policy: Policy
    retention: Retention
    keep_signals: float = KEEP_SIGNALS_SECONDS
    """In seconds."""
    mask_content: bool = False
    """Of events that go to Kafka. An embedded server stores no whole event."""
    history: Path | None = None
    """On Kafka, the database that outlasts the topics' retention. Without it, one is made at each start."""
    keep_history: float = KEEP_HISTORY_SECONDS
    """In seconds."""
    cost_labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class RunningServer:
    url: str
    backend: Backend
    work: asyncio.Task[None]
    """The back end's task, which ends only if it fails."""


async def run_server(settings: ServerSettings) -> None:
    async with serving(settings) as server:
        await stop_event(server).wait()


def stop_event(server: RunningServer) -> asyncio.Event:
    """Set on SIGINT or SIGTERM, or when the back end fails."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # on Windows
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    server.work.add_done_callback(lambda _work: stop.set())
    return stop


@asynccontextmanager
async def serving(settings: ServerSettings) -> AsyncIterator[RunningServer]:
    """Serve for the length of the block."""
    if not settings.tokens and not is_loopback(settings.host):
        raise CannotListen(
            f"{settings.host!r} is not a loopback address, so it needs tokens: "
            f"give --tokens FILE, or set {' and '.join(VARIABLES.values())}"
        )
    registry = new_registry()
    async with _open_backend(settings, registry) as backend:
        app = build_app(backend, settings.tokens, registry)
        work = asyncio.create_task(backend.run())
        try:
            async with AsyncExitStack() as stack:  # left first: requests under way still need the back end
                yield RunningServer(await _listen(stack, app, settings), backend, work)
        finally:
            work.cancel()
            with suppress(asyncio.CancelledError):
                await work


def _open_backend(
    settings: ServerSettings, registry: CollectorRegistry
) -> AbstractAsyncContextManager[Backend]:
    keeping = Keeping(settings.keep_signals, settings.keep_history, settings.cost_labels)
    if isinstance(settings.store, Path):
        return open_embedded(settings.store, settings.policy, settings.retention, keeping, registry)
    from spiralwatch.server.on_kafka import open_on_kafka

    masking = settings.policy.masking if settings.mask_content else None
    return open_on_kafka(settings.store, keeping, masking, settings.history)


async def _listen(stack: AsyncExitStack, app: web.Application, settings: ServerSettings) -> str:
    try:
        host, port = await stack.enter_async_context(
            listening(app, settings.host, settings.port, drain_seconds=_DRAIN_SECONDS)
        )
    except OSError as error:
        raise CannotListen(
            f"cannot listen on {settings.host}:{settings.port} ({cause(error)}); "
            "stop what uses it, or change --host or --port"
        ) from error
    store = settings.store
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    if kernel.why_unused:
        log.info("Running more slowly, without the optional C extension, since %s", kernel.why_unused)
    log.info("Serving on %s with %s", url, store if isinstance(store, Path) else f"Kafka at {store.broker}")
    log.info("For the console, open %s/ in a browser", url)
    return url
