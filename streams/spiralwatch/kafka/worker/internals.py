"""The private Faust and aiokafka names that the worker uses. Both are pinned, and each name has a test."""

import asyncio
import math
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError, NotCoordinatorError, for_code
from aiokafka.protocol.commit import OffsetFetchRequest
from faust.tables.manager import TableManager
from faust.tables.recovery import Recovery
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer
from mode.threads import WorkerThread


class OwnClientConsumer(Consumer):
    """Faust's consumer around a client that the subclass builds.

    Faust's own client ignores our connection options, and its fixed 1.5 s long poll holds up every
    request that recovery makes.
    """

    thread: "ClientThread"

    def new_client(self) -> AIOKafkaConsumer:
        raise NotImplementedError

    def _new_consumer_thread(self) -> "ClientThread":
        self.thread = ClientThread(self, loop=self.loop, beacon=self.beacon, Worker=_DaemonThread)
        return self.thread


class ClientThread(AIOKafkaConsumerThread):
    consumer: OwnClientConsumer
    client: AIOKafkaConsumer = None

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        self.client = self.consumer.new_client()
        return self.client

    async def on_start(self) -> None:
        await super().on_start()
        heed_group_errors(self.client)

    async def on_thread_stop(self) -> None:
        # Stopped during an outage, the client lets the cancellation of its own retries escape.
        # And one that has failed raises its error again, which the worker has already reported.
        with suppress(asyncio.CancelledError, KafkaError):
            await super().on_thread_stop()


class _DaemonThread(WorkerThread):
    """A client that hangs must not keep a failed worker alive."""

    def start(self) -> None:
        self.daemon = True
        super().start()


class HookedRecovery(Recovery):
    """Faust's recovery, with a hook once it knows which changelog offsets are missing."""

    async def restore(self, epoch: int) -> None:
        raise NotImplementedError

    async def _seek_offsets(self, *_: Any, **__: Any) -> None:
        await self.restore(self._generation_id)


class PromptTableManager(TableManager):
    """Starts without Faust's one-second pause, and with the recovery that it is given."""

    def use_recovery(self, recovery: Recovery) -> None:
        self._recovery = recovery

    async def on_start(self) -> None:
        await self._update_channels()
        await self.recovery.start()


def raise_client_fault(client: AIOKafkaConsumer) -> None:
    """Raise whatever has stopped the client's background tasks. Call it on the client's thread.

    After a fatal group error the client does nothing until somebody asks, and nobody does while a
    rebalance is unfinished.
    """
    client._coordinator.check_errors()
    if client._fetcher.error_future.done():
        client._fetcher.error_future.result()


def heed_group_errors(client: AIOKafkaConsumer) -> None:
    """Make a started client ask again when a coordinator that is loading, or has moved, gives no offsets.

    It reads only each partition's error, so it would find nothing committed and start from the oldest record.
    """
    coordinator = client._coordinator
    send = coordinator._send_req

    async def send_and_check(request: Any) -> Any:
        response = await send(request)
        if isinstance(request, OffsetFetchRequest) and response.error_code:
            if response.error_code == NotCoordinatorError.errno:
                coordinator.coordinator_dead()
            raise for_code(response.error_code)(coordinator.group_id)
        return response

    coordinator._send_req = send_and_check


async def committed_offsets(client: AIOKafkaConsumer, tps: list[TopicPartition]) -> dict[TopicPartition, int]:
    """The group's offsets, whoever owns the partitions. The public method takes a request for each."""
    found = await client._coordinator.fetch_committed_offsets(tps)
    return {tp: max(0, commit.offset) for tp, commit in found.items()}


def never_expire_batches(producer: AIOKafkaProducer) -> None:
    """Even an idempotent producer gives up on a batch whose partition has no leader for a while."""
    producer._message_accumulator._batch_ttl = math.inf
