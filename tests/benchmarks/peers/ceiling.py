"""A bare aiokafka loop that only decodes with pydantic, and detects nothing."""

import uvloop
from aiokafka import AIOKafkaConsumer
from pydantic import TypeAdapter

from spiralwatch.model.events import Event
from tests.benchmarks.peers.arguments import SESSION_TIMEOUT, settings, topics


async def main():
    decode = TypeAdapter(Event).validator.validate_json
    async with AIOKafkaConsumer(
        topics.events,
        bootstrap_servers=settings.broker,
        group_id=settings.group,
        auto_offset_reset="earliest",
        auto_commit_interval_ms=1000,
        session_timeout_ms=SESSION_TIMEOUT * 1000,
        rebalance_timeout_ms=SESSION_TIMEOUT * 1000,
        request_timeout_ms=2 * SESSION_TIMEOUT * 1000,
    ) as consumer:
        while True:
            for records in (await consumer.getmany(timeout_ms=500, max_records=2000)).values():
                for record in records:
                    decode(record.value)


uvloop.run(main())
