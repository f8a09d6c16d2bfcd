"""Workers join and leave, while the broker dies under them and compacts their changelog."""

import asyncio
import re

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from spiralwatch.kafka.connection import connected
from tests.faults.trial import PATIENT, Trial
from tests.support.tools import wait_until

EAGER_COMPACTION = {"cleanup.policy": "compact", "segment.ms": "300", "min.cleanable.dirty.ratio": "0"}


async def compact_eagerly(settings):
    async with connected(AIOKafkaAdminClient(**settings.client_options()), settings) as admin:
        await admin.alter_configs(
            [ConfigResource(ConfigResourceType.TOPIC, settings.topics.state, EAGER_COMPACTION)]
        )


def is_compacted(trial):
    """Whether every partition of the changelog has lost records."""
    offsets = [[] for _ in range(trial.settings.partitions)]
    for record in trial.read(trial.topics.state):
        offsets[record.partition].append(record.offset)
    return all(kept and len(kept) <= kept[-1] for kept in offsets)


def test_rebalances_a_killed_broker_and_a_compacted_changelog(own_broker, namespace, tmp_path):
    own_broker.start({"log.cleaner.backoff.ms": 200, "broker.session.timeout.ms": 3000})
    with Trial(own_broker.address, namespace, tmp_path, seed=5) as trial:
        first = trial.add_worker(PATIENT)
        trial.wait_ready()
        joiners = [trial.add_worker(PATIENT), trial.add_worker(PATIENT)]
        trial.wait_ready()
        trial.terminate(first)
        trial.wait_ready()

        own_broker.kill()
        own_broker.start()
        trial.wait_caught_up()

        asyncio.run(compact_eagerly(trial.settings))
        wait_until(lambda: is_compacted(trial), "compaction")
        for worker in joiners:
            trial.terminate(worker)
        newcomer = trial.add_worker(PATIENT)
        trial.wait_ready()
        assert int(re.search(r"Ready, with (\d+) stored sessions", newcomer.log)[1]) > 0
        found = trial.audit()
    assert found.errors == {}
