"""What the workers' heartbeats say, for a command that follows no statuses."""

import time
from itertools import chain

from spiralwatch.kafka.reader import Batch, Reader
from spiralwatch.kafka.status_feed import SILENCE_SECONDS, StatusFeed
from spiralwatch.kafka.wire import HEARTBEAT_KEY

_POLL_SECONDS = 0.2


async def recent_heartbeats(reader: Reader) -> StatusFeed:
    """The reader must have the whole status topic."""
    ends = await reader.ends()
    recent = await reader.offsets_at(round((time.time() - SILENCE_SECONDS) * 1000))
    for tp, offset in (ends | recent).items():
        reader.seek(tp, offset)
    feed = StatusFeed(lambda _skipped: None)
    async for batch in reader.read_to_end(ends):
        _hear(feed, batch)
    return feed


async def wait_for_revision(reader: Reader, revision: int, seconds: float) -> str | None:
    """Why that revision of the policy does not hold on every partition by then. None as soon as it does."""
    deadline = time.monotonic() + seconds
    feed = await recent_heartbeats(reader)
    feed.is_live = True
    while (pending := feed.policy_pending(len(reader.positions), revision)) and time.monotonic() < deadline:
        _hear(feed, await reader.poll(_POLL_SECONDS))
    return pending


def _hear(feed: StatusFeed, batch: Batch) -> None:
    list(feed.updates(record for record in chain(*batch.values()) if record.key == HEARTBEAT_KEY))
