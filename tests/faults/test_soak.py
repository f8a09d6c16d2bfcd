"""`make soak`: every fault, many times, on three brokers. SPIRALWATCH_TEST_SEED gives another run."""

import os
from itertools import cycle, islice

import pytest

from tests.faults.launcher import GAPS
from tests.faults.trial import AFTER_A_FREEZE, PATIENT, Trial
from tests.support.cluster import NODES, KafkaCluster
from tests.support.kafka import BrokerUnavailable
from tests.support.tools import unavailable

pytestmark = [pytest.mark.soak, pytest.mark.broker, pytest.mark.timeout(900)]

SEED = int(os.environ.get("SPIRALWATCH_TEST_SEED", 1))
SHORT = 3


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    try:
        brokers = KafkaCluster(tmp_path_factory.mktemp("cluster"))
    except BrokerUnavailable as error:
        unavailable(f"needs Apache Kafka, but {error}")
    with brokers:
        yield brokers


@pytest.fixture
def trial(cluster, namespace, tmp_path):
    options = {"seed": SEED, "partitions": 6, "per_second": 600, "idle_timeout": 10}
    with Trial(cluster.address, namespace, tmp_path, **options) as running:
        yield running


@pytest.fixture
def conclude(trial, capsys):
    """Audits the trial, prints its counts, and returns its errors."""

    def audit_and_print():
        found = trial.audit()
        rows = [
            ("faults", trial.faults.total()),
            *((f"  {name}", count) for name, count in trial.faults.items()),
            *sorted(found.seen.items()),
            ("records lost", found.lost_records),
            ("records counted twice", found.counted_twice),
            *((f"signals {name}", getattr(found, name)) for name in ("missing", "repeated", "invented")),
        ]
        with capsys.disabled():
            print("", *(f"    {name:<40}{count:>9,}" for name, count in rows), sep="\n")
        return found.errors

    return audit_and_print


def test_crashes_and_rebalances(trial, conclude):
    """One worker lives through it all, and takes over from each that goes."""
    trial.add_worker(PATIENT)
    trial.wait_ready()
    trial.wait_caught_up()
    for gap in trial.rng.sample(GAPS, len(GAPS)):
        trial.wait_crashed(trial.add_worker(SHORT, crash_at=gap))
    for end in islice(cycle([trial.kill_at_random, trial.terminate]), 14):
        workers = [trial.add_worker(SHORT), trial.add_worker(SHORT)]
        trial.wait_ready()
        for worker in workers:
            end(worker)
    assert conclude() == {}


def test_leaders_lost(cluster, trial, conclude):
    """While each broker is down, a worker is replaced, so recovery too runs on a damaged cluster."""
    trial.add_worker(PATIENT)
    trial.add_worker(PATIENT)
    trial.wait_ready()
    for topic in (trial.topics.events, trial.topics.state, trial.topics.alerts):
        trial.wait_caught_up()
        node = trial.rng.choice(cluster.leaders(topic))
        cluster.brokers[node].kill()
        trial.faults["kill -9 of a partition leader"] += 1
        cluster.wait_led_by(set(NODES) - {node})
        trial.wait_caught_up()
        trial.terminate(trial.running[0])
        trial.add_worker(PATIENT)
        trial.wait_ready()
        cluster.brokers[node].start()
        cluster.wait_in_sync()
    assert conclude() == {}


def test_frozen_workers(trial, conclude):
    sleeper = trial.add_worker(SHORT)
    trial.add_worker(PATIENT)
    trial.wait_ready()
    for gap in ("before signals", "before forwards", "before state", "after state", "before tombstones"):
        trial.freeze(sleeper, gap)
    assert conclude().keys() <= AFTER_A_FREEZE
