"""The end of the alerts topic, for a command that cannot wait to read all of it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

from spiralwatch.kafka.reader import open_reader
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.signal_records import signal_in
from spiralwatch.model.signals import Signal

_MOST_OF_A_PARTITION = 1000


async def recent_alerts(settings: KafkaSettings, warn: Callable[[str], None]) -> list[Signal]:
    """Each session's are oldest first. Empty if the topic is missing, or hidden from this principal."""
    async with open_reader(replace(settings, role=Role.READER)) as reader:
        if await reader.assign(settings.topics.alerts):
            return []
        for tp, end in (await reader.ends()).items():
            reader.seek(tp, max(0, end - _MOST_OF_A_PARTITION))
        records = [record async for batch in reader.read_to_end() for record in chain(*batch.values())]
    return [signal for record in records if (signal := signal_in(record, warn))]
