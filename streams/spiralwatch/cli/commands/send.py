"""`spiralwatch send`: files of events into Kafka."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from spiralwatch.cli.common import (
    FILES_HELP,
    MaskContentOption,
    PolicyOption,
    fail_for_refused,
    policy_or_fail,
    warn,
)
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.settings import KafkaSettings

if TYPE_CHECKING:
    from spiralwatch.text.secrets import Masker

app = typer.Typer()

Item = TypeVar("Item")

_READ_AHEAD = 64


@app.command()
@kafka_options
def send(
    kafka: KafkaSettings,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help=FILES_HELP)],
    mask_content: MaskContentOption = False,
    policy: PolicyOption = None,
) -> None:
    """Send files of events to Kafka. Bad lines are named, and the rest are sent.

    Of --policy, only [masking] is used, with --mask-content.

    Examples:
      spiralwatch send events.jsonl --broker localhost:9092

    Exit codes:
      0  The broker acknowledged every event.
      1  Kafka could not be reached, refused a request, or left a write
         unacknowledged for 30 seconds.
      2  A flag is wrong, or some input was refused.
    """
    from spiralwatch.text.quantities import plural

    mask = policy_or_fail(policy).masking.content_masker() if mask_content else None
    sent, refused = asyncio.run(_send(kafka, files, mask))
    typer.echo(f"Sent {plural(sent, 'event')} to {kafka.topics.events}.")
    if refused:
        fail_for_refused(refused, sent, "sent")


async def _send(kafka: KafkaSettings, files: list[str], mask: "Masker | None") -> tuple[int, int]:
    from spiralwatch.formats import BadRecord, read_events
    from spiralwatch.kafka.sender import EventSender
    from spiralwatch.model.codec import InvalidEvent
    from spiralwatch.model.masking import masked_event

    refused = 0
    async with EventSender(kafka) as sender:
        async for item in _read_in_background(read_events(files, on_note=warn)):
            if isinstance(item, BadRecord):
                warn(str(item))
                refused += 1
                continue
            try:
                await sender.send(masked_event(item, mask) if mask else item)
            except InvalidEvent as error:
                warn(f"session {item.session_id}: {error}")
                refused += 1
    return sender.acknowledged, refused


async def _read_in_background(source: Iterable[Item]) -> AsyncIterator[Item]:
    """Yield the items of `source`, so that other tasks go on while a live pipe is silent."""
    loop = asyncio.get_running_loop()
    ready: asyncio.Queue[tuple[Item] | Exception | None] = asyncio.Queue()
    room = threading.Semaphore(_READ_AHEAD)

    def read() -> None:
        ending = None
        try:
            for item in source:
                room.acquire()
                loop.call_soon_threadsafe(ready.put_nowait, (item,))
        except Exception as error:
            ending = error
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(ready.put_nowait, ending)

    # Not an executor: Python would wait at exit for a thread that is blocked on the pipe.
    threading.Thread(target=read, daemon=True).start()
    while (entry := await ready.get()) is not None:
        if isinstance(entry, Exception):
            raise entry
        room.release()
        yield entry[0]
