"""Serves /metrics, /healthz and /readyz."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry, generate_latest

from spiralwatch.metrics.catalogue import READY
from spiralwatch.metrics.listening import listening
from spiralwatch.text.os_errors import cause

LOOPBACK = "127.0.0.1"
_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"

Check = Callable[[], str | None]
"""Returns None when all is well, or else what is wrong."""


class CannotListen(Exception):
    """The endpoint's address is taken or is not this machine's."""


def monitoring_routes(registry: CollectorRegistry, *, health: Check, readiness: Check) -> list[web.RouteDef]:
    own = CollectorRegistry()
    READY.register(own).set_function(lambda: readiness() is None)

    async def metrics(_request: web.Request) -> web.Response:
        body = generate_latest(registry) + generate_latest(own)
        return web.Response(body=body, headers={"Content-Type": _TEXT_FORMAT})

    return [
        web.get("/metrics", metrics),
        web.get("/healthz", _probe(health)),
        web.get("/readyz", _probe(readiness)),
    ]


@asynccontextmanager
async def serve_monitoring(
    registry: CollectorRegistry, *, health: Check, readiness: Check, port: int, host: str = LOOPBACK
) -> AsyncIterator[int]:
    """Serve for the length of the block. Yields the port, which the system chooses if `port` is 0."""
    app = web.Application()
    app.add_routes(monitoring_routes(registry, health=health, readiness=readiness))
    async with AsyncExitStack() as stack:
        try:
            _, port = await stack.enter_async_context(listening(app, host, port, drain_seconds=1))
        except OSError as error:
            raise CannotListen(
                f"cannot serve metrics on {host}:{port} ({cause(error)}); "
                "change --metrics-host or --metrics-port"
            ) from error
        yield port


def _probe(check: Check) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def answer(_request: web.Request) -> web.Response:
        problem = check()
        return web.Response(status=200 if problem is None else 503, text=f"{problem or 'ok'}\n")

    return answer
