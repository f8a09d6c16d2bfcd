import json
from types import SimpleNamespace

import pytest
from aiokafka.errors import PolicyViolationError
from typer.testing import CliRunner

from spiralwatch.cli.app import build_app
from spiralwatch.kafka.durability import MIN_INSYNC, Durability, weaknesses
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.layout import topic_specs
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import create_topics


class Cluster:
    """Refuses any topic that has one of the `fixed` settings."""

    def __init__(self, brokers, fixed=()):
        self.brokers, self.fixed, self.topics = brokers, set(fixed), {}

    async def describe_cluster(self):
        return {"brokers": range(self.brokers)}

    async def create_topics(self, topics):
        self.topics |= {t.name: t for t in topics if not self.fixed & t.topic_configs.keys()}
        codes = {t.name: 0 if t.name in self.topics else PolicyViolationError.errno for t in topics}
        return SimpleNamespace(topic_errors=[(name, code, "not editable") for name, code in codes.items()])

    async def create(self, **flags):
        settings = KafkaSettings(broker="", **flags)
        return await create_topics(self, settings, topic_specs(settings), 1)


@pytest.mark.parametrize(
    ("brokers", "flags", "expected"),
    [
        (1, {}, (1, "1")),
        (2, {}, (2, "1")),
        (6, {}, (3, "2")),
        (6, {"replication": 2}, (2, "1")),
        (6, {"replication": 5, "min_insync_replicas": 3}, (5, "3")),
    ],
)
async def test_new_topics_are_as_durable_as_the_cluster_allows(brokers, flags, expected):
    cluster = Cluster(brokers)
    assert await cluster.create(**flags) == {}
    assert {(t.replication_factor, t.topic_configs[MIN_INSYNC]) for t in cluster.topics.values()} == {
        expected
    }


@pytest.mark.parametrize("fixed", [[MIN_INSYNC], ["segment.bytes"], [MIN_INSYNC, "segment.bytes"]])
async def test_a_setting_that_the_cluster_keeps_to_itself_is_left_out(fixed, caplog):
    cluster = Cluster(3, fixed)
    assert await cluster.create() == {}
    state = cluster.topics["spiralwatch.state"].topic_configs
    assert (state["cleanup.policy"], MIN_INSYNC in state) == ("compact", MIN_INSYNC not in fixed)
    assert f"{', '.join(fixed)} for spiralwatch.state" in caplog.text


async def test_what_was_asked_for_or_is_needed_is_not_left_out():
    assert len(await Cluster(3, [MIN_INSYNC]).create(min_insync_replicas=2)) == 9
    assert len(await Cluster(3, ["cleanup.policy"]).create()) == 9
    with pytest.raises(KafkaProblem, match="would have 1 copies"):
        await Cluster(1).create(min_insync_replicas=2)


def test_topics_that_share_a_weakness_are_named_together():
    found = {
        "a": (3, 1),
        "b": (3, 1),
        "single": (1, 2),
        "good": (3, 2),
        "strict": (3, 3),
        "untold": (3, None),
    }
    assert list(weaknesses(KafkaSettings(broker=""), 3, {n: Durability(*d) for n, d in found.items()})) == [
        "on a, b, min.insync.replicas is 1 of 3, so an acknowledged write can be lost; set it to 2",
        "on single, replication is 1, so fewer brokers may fail; raise it to 3",
        "on single, min.insync.replicas is 2 of 1, so writes may be refused; set it to 1",
    ]


def test_topics_prints_both():
    def run(*flags):
        return CliRunner().invoke(build_app(), ["topics", *flags])

    assert run().stdout.count("    replication: 3\n    min.insync.replicas=2\n") == 9
    topic = json.loads(run("--format=json", "--replication=2").stdout)["topics"][0]
    assert (topic["replication"], topic["min_insync_replicas"]) == (2, 1)
    assert "cannot be above --replication" in run("--replication=1", "--min-insync-replicas=2").stderr
