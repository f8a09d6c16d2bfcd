"""The policy topic: every change that an operator has made to the policy and the mutes, in one order."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from aiokafka import TopicPartition

from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.internal_records import Adopt
from spiralwatch.kafka.metadata import topic_states
from spiralwatch.kafka.reader import Reader, open_reader
from spiralwatch.kafka.sender import RequestSender
from spiralwatch.kafka.settings import KafkaSettings, TopicNames
from spiralwatch.kafka.wire import Header
from spiralwatch.model.live_policy import PolicyChange, PolicyHistory, Proposal

_ANSWER_SECONDS = 5


class PolicyLog:
    """A change's revision is its offset plus one. Only the first partition is used."""

    def __init__(self, reader: Reader, topics: TopicNames, warn: Callable[[str], None]) -> None:
        self.history = PolicyHistory()
        self.fault: str | None = None
        """Why the topic could not be read when last tried. The history then stays as it was."""
        self._reader = reader
        self._topics = topics
        self._tp = TopicPartition(topics.policy, 0)
        self._warn = warn
        self._topic_id = ""
        self._lock = asyncio.Lock()
        reader.on_replaced = lambda _tp: setattr(self, "history", PolicyHistory())

    async def catch_up(self) -> PolicyHistory:
        """Raises `KafkaError` or `OSError` in an outage."""
        async with self._lock:
            if await self._attach():
                async for batch in self._reader.read_to_end():
                    for record in batch[self._tp]:
                        self._add(record.value, record.offset)
            return self.history

    async def append(self, sender: RequestSender, propose: Proposal) -> int:
        """Returns the revision. It holds for the events sent from now on, even if no worker runs yet."""
        revision = await self.record(sender, propose)
        adopt = Adopt.of(self.history.live, self._topics.state)
        copy = [(adopt.session_id, adopt.encode(), list[Header]())]
        tps = (TopicPartition(self._topics.events, number) for number in range(sender.partitions))
        with suppress(KafkaProblem):  # as after a crash here, workers copy it to the partitions that lack it
            await asyncio.gather(*(sender.write(copy, tp) for tp in tps))
        return revision

    async def record(self, sender: RequestSender, propose: Proposal) -> int:
        """The one write that decides whether the change is made."""
        history = await self.catch_up()
        if self.fault:
            raise KafkaProblem(self.fault)
        # Compaction keeps every record, since no two have one key.
        value = propose(history).model_dump_json().encode()
        [offset] = await sender.write([(uuid.uuid4().hex, value, [])], self._tp)
        await self.catch_up()
        return offset + 1

    async def _attach(self) -> bool:
        topic = self._tp.topic
        async with asyncio.timeout(_ANSWER_SECONDS):
            state = (await topic_states(self._reader.admin, [topic]))[topic]
        if state.allowed is not None and "Read" not in state.allowed:
            self.fault = (
                f"this principal may not read {topic}; grant the ACLs that `spiralwatch topics` prints"
            )
        elif state.missing:
            self.fault = (
                f"the topic {topic} does not exist; have it created as `spiralwatch topics` prints it"
            )
        else:
            self.fault = None
            self._reader.assign_partitions([self._tp])
            if state.id != self._topic_id:
                self.history, self._topic_id = PolicyHistory(), state.id
                self._reader.seek(self._tp, 0)
        return self.fault is None

    def _add(self, value: bytes | None, offset: int) -> None:
        try:
            self.history.add(PolicyChange.model_validate_json(value or b""), offset + 1)
        except ValueError:
            self._warn(f"skipped a record that is no change of policy: {self._tp.topic}, offset {offset}")


@asynccontextmanager
async def open_policy_log(settings: KafkaSettings, warn: Callable[[str], None]) -> AsyncIterator[PolicyLog]:
    async with open_reader(settings, deadline=_ANSWER_SECONDS) as reader:
        yield PolicyLog(reader, settings.topics, warn)
