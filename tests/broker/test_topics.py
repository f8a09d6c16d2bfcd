import asyncio
import re
from dataclasses import replace

import pytest
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from typer.testing import CliRunner

from spiralwatch.cli.app import build_app
from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.layout import topic_specs
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import ensure_topics, partition_leaders


@pytest.fixture
def settings(broker, namespace):
    return KafkaSettings(broker=broker, namespace=namespace, partitions=2)


@pytest.fixture
async def admin(settings):
    async with connected(AIOKafkaAdminClient(**settings.client_options()), settings) as client:
        yield client


async def partition_counts(admin, settings):
    leaders = await partition_leaders(admin)
    assert len(leaders[settings.topics.policy]) == 1
    return {len(leaders[name]) for name in settings.topics.all() if name != settings.topics.policy}


async def config_of(admin, topic):
    [response] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    return {name: value for name, value, *_ in response.resources[0][-1]}


async def create(admin, topic, partitions, config=None):
    await admin.create_topics([NewTopic(topic, partitions, 1, topic_configs=config)])
    while topic not in await admin.list_topics():
        await asyncio.sleep(0.02)


async def test_topics_are_created_with_their_settings(admin, settings):
    assert await ensure_topics(settings) == 2
    assert await partition_counts(admin, settings) == {2}
    assert (await config_of(admin, settings.topics.events))["message.timestamp.type"] == "LogAppendTime"
    state = await config_of(admin, settings.topics.state)
    assert (state["cleanup.policy"], state["min.compaction.lag.ms"]) == ("compact", "3600000")


async def test_an_existing_events_topic_sets_the_count(admin, settings):
    await create(admin, settings.topics.events, 3)
    assert await ensure_topics(settings) == 3
    assert await partition_counts(admin, settings) == {3}


async def test_racing_creators_agree(admin, settings):
    counts = await asyncio.gather(*(ensure_topics(replace(settings, partitions=n)) for n in (1, 2, 3)))
    assert len(set(counts)) == 1
    assert await partition_counts(admin, settings) == set(counts)


async def test_an_intake_topic_may_have_its_own_count(admin, settings):
    await create(admin, settings.topics.intake[0], 1)
    assert await ensure_topics(settings) == 2


async def test_an_output_topic_with_another_count_is_refused(admin, settings):
    await create(admin, settings.topics.alerts, 1)
    with pytest.raises(KafkaProblem, match=r"alerts has 1 partitions .* recreate it with 2"):
        await ensure_topics(settings)


async def test_the_brokers_refusal_is_passed_on(settings):
    with pytest.raises(KafkaProblem, match=r"cannot create the topic .*replication factor"):
        await ensure_topics(replace(settings, replication=99))


async def check(settings, *flags):
    """The exit code of `topics --check`, and its lines on stderr."""
    arguments = ["topics", "--check", f"--broker={settings.broker}", f"--namespace={settings.namespace}"]
    result = await asyncio.to_thread(CliRunner().invoke, build_app(), [*arguments, *flags])
    return result.exit_code, result.stderr.splitlines()


async def test_check_creates_nothing_and_passes_what_is_created(settings):
    for _ in range(2):
        code, lines = await check(settings)
        assert (code, ["does not exist" in line for line in lines]) == (1, [True] * 9)
    await ensure_topics(settings)
    assert await check(settings) == (0, [])


@pytest.mark.parametrize(
    ("purpose", "key", "value", "stops_a_worker"),
    [
        ("state", "cleanup.policy", "delete", True),
        ("state", "cleanup.policy", "compact,delete", True),
        ("alerts", "cleanup.policy", "compact", True),
        ("events", "message.timestamp.type", "CreateTime", True),
        ("events", "max.message.bytes", "1000000", False),
        ("state", "max.message.bytes", "500000", True),
        ("state", "min.compaction.lag.ms", "0", False),
    ],
)
async def test_a_wrong_setting_is_named_with_its_cure(
    admin, settings, caplog, purpose, key, value, stops_a_worker
):
    [spec] = [spec for spec in topic_specs(settings) if spec.name == getattr(settings.topics, purpose)]
    await create(admin, spec.name, 2, {**spec.config, key: value})
    message = rf"{spec.name} has {key}={value}, so .*; set {key}={spec.config[key]} on it"
    starting = ensure_topics(replace(settings, role=Role.WORKER))
    if stops_a_worker:
        with pytest.raises(KafkaProblem, match=message):
            await starting
    else:
        await starting
        assert re.search(message, caplog.text)
    code, [line] = await check(settings)
    assert code == 1
    assert re.search(message, line)


async def test_a_weaker_topic_is_named_and_stops_nothing(admin, settings, caplog):
    await ensure_topics(settings)
    assert (await config_of(admin, settings.topics.state))["min.insync.replicas"] == "1"
    await ensure_topics(replace(settings, role=Role.WORKER, replication=3))
    assert re.search(rf"{settings.topics.state}.*replication is 1, .*; raise it to 3", caplog.text)
    code, [line] = await check(settings, "--replication=3")
    assert (code, "replication is 1" in line) == (0, True)
