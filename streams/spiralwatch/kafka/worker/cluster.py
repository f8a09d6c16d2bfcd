"""A second opinion on the cluster, from a client that takes no part in the group.

It tells an outage, which is waited out, from a stall, which is not. It also notices a topic that has
gone, which the consumer would retry or ignore for ever.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import GroupAuthorizationFailedError, KafkaError, TopicAuthorizationFailedError

from spiralwatch.kafka.connection import open_admin
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.layout import MAX_RECORD_BYTES
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.survey import survey_topics, topic_configs
from spiralwatch.kafka.worker.continuity import start_afresh

_ANSWER_SECONDS = 5
_GRANT = "grant it the worker ACLs that `spiralwatch topics` prints"


class ClusterWatch:
    def __init__(self, admin: AIOKafkaAdminClient, settings: KafkaSettings) -> None:
        self.available = True
        """Whether, when last asked, the group had a coordinator and every partition a leader."""
        self._admin = admin
        self._settings = settings
        self._missing: set[str] = set()

    async def record_limit(self) -> int:
        """The largest batch that the events topic takes, in bytes."""
        topic = self._settings.topics.events
        config = (await topic_configs(self._admin, [topic])).get(topic, {})
        return int(config.get("max.message.bytes", MAX_RECORD_BYTES))

    async def check(self) -> None:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                states = await survey_topics(self._admin, self._settings.topics.all())
                await self._admin.find_coordinator(self._settings.group)
        except GroupAuthorizationFailedError:
            raise
        except (KafkaError, OSError):
            self.available = False
            return
        self.available = all(state.ready for state in states.values())
        if hidden := [name for name, state in states.items() if state.hidden]:
            raise TopicAuthorizationFailedError(set(hidden))
        missing = {name for name, state in states.items() if state.missing}
        # Twice running, since one broker may hear of a new topic later than the others.
        if gone := missing & self._missing:
            topics = self._settings.topics
            cure = start_afresh(topics) if topics.events in gone else "restart the worker to create it again"
            raise KafkaProblem(f"the topic {', '.join(sorted(gone))} has been deleted; {cure}")
        self._missing = missing


@asynccontextmanager
async def open_cluster_watch(settings: KafkaSettings) -> AsyncIterator[ClusterWatch]:
    async with open_admin(settings) as admin:
        yield ClusterWatch(admin, settings)


def explain_denial(error: BaseException, settings: KafkaSettings) -> KafkaProblem | None:
    """The cause and the cure, if a missing permission lies behind the error."""
    denial = error.__cause__ if isinstance(error, KafkaProblem) else error
    if isinstance(denial, GroupAuthorizationFailedError):
        return KafkaProblem(f"this principal lacks Read on the group {settings.group}; {_GRANT}")
    if not isinstance(denial, TopicAuthorizationFailedError):
        return None
    if denial is not error:
        return KafkaProblem(f"{str(error).partition(';')[0]}; this principal lacks a permission, so {_GRANT}")
    named = denial.args[0] if denial.args else "that it uses"
    topics = ", ".join(sorted(named)) if isinstance(named, set) else named
    return KafkaProblem(f"this principal lacks Read on the topic {topics}; {_GRANT}")
