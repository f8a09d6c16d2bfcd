"""A bare consume-and-produce loop, which copies each record to the alerts topic."""

import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from tests.benchmarks.peers.arguments import settings, topics


async def main():
    options = {"bootstrap_servers": settings.broker}
    consumer = AIOKafkaConsumer(
        topics.events,
        group_id=settings.group,
        auto_offset_reset="earliest",
        auto_commit_interval_ms=1000,
        fetch_max_wait_ms=100,
        **options,
    )
    async with (
        consumer,
        AIOKafkaProducer(enable_idempotence=True, max_batch_size=2**19, **options) as producer,
    ):
        while True:
            for tp, records in (await consumer.getmany(timeout_ms=500)).items():
                for record in records:
                    await producer.send(topics.alerts, record.value, record.key, tp.partition)


uvloop.run(main())
