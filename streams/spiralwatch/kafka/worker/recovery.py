"""Rebuilds the session table from its changelog, a fetch at a time."""

from collections.abc import Awaitable, Callable
from typing import cast

from aiokafka import TopicPartition

from spiralwatch.kafka.worker.consumer import BatchConsumer
from spiralwatch.kafka.worker.internals import HookedRecovery
from spiralwatch.kafka.worker.table import SessionStore


class BulkRecovery(HookedRecovery):
    """Faust works out what is missing after each rebalance, and cancels this if another one starts."""

    store: SessionStore
    on_recovered: Callable[[int], Awaitable[None]]

    async def restore(self, epoch: int) -> None:
        consumer = cast(BatchConsumer, self.app.consumer)
        behind = {TopicPartition(*tp) for tp, missing in self.active_remaining().items() if missing > 0}
        await consumer.move_to(epoch, {tp: self.active_offsets[tp] + 1 for tp in behind})
        while behind:
            fetched = await consumer.fetch(epoch, behind)
            if epoch != consumer.epoch:
                continue
            for tp, records in fetched.items():
                self.store.shards[tp.partition].restore(records)
                self.active_offsets[tp] = records[-1].offset
            if not fetched:
                # Compaction can remove the last records, and then only the position reaches the end.
                for tp in behind:
                    self.active_offsets[tp] = (await consumer.position(tp) or 0) - 1
            behind = {tp for tp in behind if self.active_offsets[tp] < self.active_highwaters[tp]}

    async def on_recovery_completed(self, generation_id: int = 0) -> None:
        await super().on_recovery_completed(generation_id)
        if generation_id == self.app.consumer_generation_id:
            await self.on_recovered(generation_id)
