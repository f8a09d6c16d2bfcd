"""Runs a notifier for each receiver. They share nothing but the process, so none can hold up another."""

import asyncio
import signal
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

from prometheus_client import CollectorRegistry

from spiralwatch.metrics.endpoint import serve_monitoring
from spiralwatch.notify.notifier import Notifier


async def run_notifiers(
    notifiers: Sequence[Notifier],
    registry: CollectorRegistry,
    say: Callable[[str], None],
    metrics_host: str,
    metrics_port: int | None,
) -> None:
    """Until SIGINT or SIGTERM, on which all that has been read is delivered and committed."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)

    def problems(check: Callable[[Notifier], str | None]) -> str | None:
        return "\n".join(filter(None, map(check, notifiers))) or None

    async def run(notifier: Notifier) -> None:
        try:
            await notifier.run(stop)
        finally:
            stop.set()  # If one fails, the others commit first, and so repeat nothing after the restart.

    async with AsyncExitStack() as stack:
        if metrics_port is not None:
            monitoring = serve_monitoring(
                registry,
                health=lambda: problems(Notifier.stall),
                readiness=lambda: problems(Notifier.trouble),
                port=metrics_port,
                host=metrics_host,
            )
            port = await stack.enter_async_context(monitoring)
            say(f"serving /metrics, /healthz and /readyz on {metrics_host}:{port}")
        for outcome in await asyncio.gather(*map(run, notifiers), return_exceptions=True):
            if outcome is not None:
                raise outcome
