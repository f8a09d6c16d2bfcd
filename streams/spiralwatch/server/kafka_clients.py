"""The Kafka clients of a server, which must answer each request in good time."""

import asyncio
from collections.abc import Sequence

from aiokafka.errors import KafkaError

from spiralwatch.kafka.sender import EventSender
from spiralwatch.kafka.signal_reader import SignalReader
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import Event
from spiralwatch.server.backend import Unavailable

PATIENCE_SECONDS = 5


class RequestSender(EventSender):
    """Waits for each request's own acknowledgements, and outlives a failure."""

    async def deliver(self, events: Sequence[Event]) -> None:
        topic = self._settings.topics.events
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                receipts = [
                    await self._producer.send(topic, encode_event(event), key=event.session_id.encode())
                    for event in events
                ]
                await asyncio.shield(asyncio.gather(*receipts))
        except TimeoutError:
            raise Unavailable(f"Kafka did not acknowledge the events in {PATIENCE_SECONDS} s") from None
        except KafkaError as error:
            raise Unavailable(f"Kafka refused the events: {error}") from None


class SignalFollower(SignalReader):
    async def is_reachable(self) -> bool:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self.reader.admin.describe_cluster()
        except (TimeoutError, KafkaError):
            return False
        return True
