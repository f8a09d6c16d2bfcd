"""Opens and closes aiokafka clients, and puts their failures into words."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaConnectionError, KafkaError, TopicAuthorizationFailedError

from spiralwatch.kafka.diagnosis import why_refused
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.settings import KafkaSettings

CONNECT_SECONDS = 15
STOP_SECONDS = 5

_aiokafka_log = logging.getLogger("aiokafka")
# Without a handler, Python prints every retry on stderr. Programs that set up logging still get them.
_aiokafka_log.addHandler(logging.NullHandler())


@asynccontextmanager
async def connected(client: Any, settings: KafkaSettings) -> AsyncIterator[Any]:
    """Run a producer, consumer or admin client for the length of the block."""
    try:
        await _start(client, settings)
        yield client
    except TopicAuthorizationFailedError as error:
        raise KafkaProblem(
            f"Kafka denied access to a topic: {error}; grant the ACLs that `spiralwatch topics` prints"
        ) from error
    except KafkaError as error:
        raise KafkaProblem(f"a request to Kafka at {settings.broker} failed: {error}") from error
    finally:
        await _stop(client)


def open_admin(settings: KafkaSettings) -> AbstractAsyncContextManager[AIOKafkaAdminClient]:
    return connected(AIOKafkaAdminClient(**settings.client_options()), settings)


async def _stop(client: Any) -> None:
    """In a task of its own: during an outage, a client lets the cancellation of its own retries escape."""
    stopping = asyncio.ensure_future(client.stop() if hasattr(client, "stop") else client.close())
    try:
        # An idempotent producer would wait for ever to flush to a broker that has gone.
        await asyncio.wait([stopping], timeout=STOP_SECONDS)
    finally:
        stopping.cancel()
    if stopping.done() and not stopping.cancelled():
        with suppress(KafkaError):  # an earlier failure, raised again
            stopping.result()


async def _start(client: Any, settings: KafkaSettings) -> None:
    try:
        with _unlogged():
            await asyncio.wait_for(client.start(), CONNECT_SECONDS)
    except (KafkaConnectionError, OSError) as error:
        cause = None if isinstance(error, TimeoutError) else await why_refused(settings)
        raise KafkaProblem(
            cause
            or f"cannot reach Kafka at {settings.broker}; check the address and that the broker is running"
        ) from error


@contextmanager
def _unlogged() -> Iterator[None]:
    """aiokafka logs a failed connection as well as raising it."""

    def drop(_record: logging.LogRecord) -> bool:
        return False

    _aiokafka_log.addFilter(drop)
    try:
        yield
    finally:
        _aiokafka_log.removeFilter(drop)
