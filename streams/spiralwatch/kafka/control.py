"""An operator's commands, straight to Kafka: whom they are for, and what became of them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from itertools import chain

from spiralwatch.kafka.reader import Reader, open_reader
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.sender import RequestSender
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.status_feed import StatusFeed
from spiralwatch.kafka.topics import status_fault
from spiralwatch.kafka.wire import home_partition
from spiralwatch.model.events import Event
from spiralwatch.model.status import SessionStatus

Warn = Callable[[str], None]


async def send_commands(
    settings: KafkaSettings, commands: Sequence[Event], wait: float, warn: Warn
) -> dict[str, SessionStatus] | None:
    """The status after each command that a worker came to in `wait` seconds. None if it cannot be known."""
    async with RequestSender(settings) as sender, _statuses(settings, warn) as reader:
        if reader:
            for tp, end in (await reader.ends()).items():
                reader.seek(tp, end)
        awaited = await sender.deliver(commands, ask_for_replies=True)
        if reader is None or not wait:
            return None
        feed, after = StatusFeed(warn), {}
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                while awaited:
                    for name, offset, status in feed.updates(chain(*(await reader.poll()).values())):
                        if status and name in awaited and offset >= awaited[name]:
                            after[name] = status
                            del awaited[name]
        return after


async def looping_sessions(settings: KafkaSettings, agent: str, warn: Warn) -> list[SessionStatus] | None:
    """An agent's sessions that have an open episode. None if statuses cannot be read, or there are none."""
    async with _statuses(settings, warn) as reader:
        if reader is None:
            return None
        feed, looping = StatusFeed(warn), {}
        async for batch in reader.read_to_end():
            for name, _, status in feed.updates(chain(*batch.values())):
                if status and status.episodes and status.agent == agent:
                    looping[name] = status
                else:
                    looping.pop(name, None)
        return list(looping.values()) if any(reader.positions.values()) else None


async def halt_is_over(settings: KafkaSettings, session_id: str, offset: int) -> bool:
    """Whether a status from after `offset` of the events topic shows the session free, ended or expired."""
    async with _statuses(settings, _ignore) as reader:
        if reader is None:
            return False
        home = home_partition(session_id, len(reader.positions))
        reader.assign_partitions([tp for tp in reader.positions if tp.partition == home])
        feed, key, is_over = StatusFeed(_ignore), session_id.encode(), False
        async for batch in reader.read_to_end():
            for update in feed.updates(record for record in chain(*batch.values()) if record.key == key):
                is_over = update.offset > offset and not (update.status and update.status.halted)
        return is_over


def _ignore(_warning: str) -> None:
    pass


@asynccontextmanager
async def _statuses(settings: KafkaSettings, warn: Warn) -> AsyncIterator[Reader | None]:
    async with open_reader(settings) as reader:
        if fault := await status_fault(reader.admin, replace(settings, role=Role.READER)):
            warn(f"cannot read statuses: {fault}")
        else:
            await reader.assign(settings.topics.status)
        yield None if fault else reader
