"""`make soak`: every fault, many times, on three brokers. SPIRALWATCH_TEST_SEED gives another run."""

import json
import os
import re
import time
from collections import Counter
from dataclasses import replace
from itertools import cycle, islice

import pytest

from tests.faults.launcher import GAPS, GROUP_GAPS, POLICY_GAPS, STATUS_GAPS
from tests.faults.oracle import Replay, after_compaction, audit
from tests.faults.readers import Readers, Served, Spirals, history_errors, spiral_of
from tests.faults.trial import AFTER_A_FREEZE, PATIENT, Trial
from tests.support.cluster import NODES, KafkaCluster
from tests.support.kafka import BrokerUnavailable
from tests.support.tools import unavailable

pytestmark = [pytest.mark.soak, pytest.mark.broker, pytest.mark.timeout(1500)]

SEED = int(os.environ.get("SPIRALWATCH_TEST_SEED", 1))
SHORT = 3
MOST_GONE_ASKED = 300
REVIVED = "statuses that compaction would revive"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    try:
        brokers = KafkaCluster(tmp_path_factory.mktemp("cluster"), relays=("WORKERS", "READERS"))
    except BrokerUnavailable as error:
        unavailable(f"needs Apache Kafka, but {error}")
    with brokers:
        yield brokers


@pytest.fixture
def trial(cluster, namespace, tmp_path):
    options = {"seed": SEED, "partitions": 6, "per_second": 300, "idle_timeout": 10, "criticals": True}
    with Trial(cluster.address, namespace, tmp_path, **options) as running:
        running.halt_timeout = 15
        running.keep_changing_the_policy()
        yield running


@pytest.fixture
def readers(cluster, trial):
    with Readers(trial, cluster.relays["READERS"]) as running:
        yield running


class Conclusion:
    """Ends a trial and audits it: first while sessions are stored, and again once all have expired."""

    def __init__(self, trial, readers):
        self.errors = Counter()
        self.core = trial.stop_workers()
        self.truth = Served.by_the_core(self.core)
        phases = Counter(status.phase for status in self.core.statuses().values())
        assert all(phases[phase] for phase in ("halted", "looping", "working")), phases
        gone = sorted(name for name, status in self.truth.statuses.items() if status is None)
        asked = [*self.core.statuses(), *trial.rng.sample(gone, min(len(gone), MOST_GONE_ASKED))]
        self.served = self._check_server("serve", readers.server, self.truth, asked)
        with readers.new_server("fresh") as fresh:
            self._check_server("a fresh serve", fresh, self.truth, asked)
        self.errors += after_compaction(trial.read(trial.topics.status))

        trial.idle_timeout = trial.halt_timeout = 1
        trial.add_worker(PATIENT)
        self.records = trial.finish()
        found = trial.audit(self.records)
        self.errors.update(found.errors)
        emptied = Served.by_the_core(found.replay)
        self._check_server("serve at the end", readers.server, emptied, self.truth.listed())
        self.alerts, self.report = found.replay.alerts, readers.server.request("/v1/report").json
        self._note("serve at the end", history_errors(self.report, self.alerts))
        self.spirals = Spirals(self.alerts)
        self.paged = [pager.last_word() for pager in readers.pagers]
        for paged in self.paged:
            self._note("notify by name" if paged.names_all else "notify", paged.errors(self.spirals))
        self.seen = found.seen + Counter(
            {
                "sessions asked of serve": len(asked),
                **{f"  {phase}": count for phase, count in phases.items()},
                "alerts listed by serve": len(emptied.alerts),
                "episodes in its report": self.report["total"]["episodes"],
                "critical spirals and drops": self.spirals.begun.total(),
                **self.paged[0].counts(),
            }
        )

    def _check_server(self, name, server, truth, sessions):
        """It may still be reading, so an error counts only if it lasts."""
        deadline = time.monotonic() + 30
        while True:
            served = Served.by(server, sessions)
            if not (errors := served.errors(truth)) or time.monotonic() > deadline:
                self._note(name, errors)
                return served

    def _note(self, whose, errors):
        self.errors.update({f"{whose}: {name}": count for name, count in errors.items()})


@pytest.fixture
def conclude(trial, readers, capsys):
    def audit_and_print():
        conclusion = Conclusion(trial, readers)
        rows = [
            ("faults", trial.faults.total()),
            *((f"  {name}", count) for name, count in trial.faults.items()),
            *conclusion.seen.items(),
            ("errors", conclusion.errors.total()),
            *((f"  {name}", count) for name, count in conclusion.errors.items()),
        ]
        with capsys.disabled():
            print("", *(f"    {name:<48}{count:>9,}" for name, count in rows), sep="\n")
        return conclusion

    return audit_and_print


def test_crashes_and_rebalances(trial, readers, conclude):
    """One worker lives through it all, and takes over from each that goes."""
    trial.add_worker(PATIENT)
    trial.wait_ready()
    trial.wait_caught_up()
    gaps = (*GAPS, *STATUS_GAPS, *GROUP_GAPS, *POLICY_GAPS)
    for gap in trial.rng.sample(gaps, len(gaps)):
        trial.wait_crashed(trial.add_worker(SHORT, crash_at=gap))
    readers.restart()
    for end in islice(cycle([trial.kill_at_random, trial.terminate]), 8):
        workers = [trial.add_worker(SHORT), trial.add_worker(SHORT)]
        trial.wait_ready()
        for worker in workers:
            end(worker)
    assert conclude().errors == {}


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
    assert conclude().errors == {}


def test_frozen_workers(trial, conclude):
    trial.add_worker(PATIENT)
    sleeper = trial.add_worker(SHORT)
    trial.wait_ready()
    for gap in ("before signals", "before forwards", "before state", "after state", "before tombstones"):
        trial.freeze(sleeper, gap)
    for gap in ("before memos", "before release records", "before overdue records"):
        trial.freeze(sleeper, gap)
    assert conclude().errors.keys() <= {*AFTER_A_FREEZE, REVIVED}


def test_eviction(cluster, trial, readers, conclude):
    """The cap is below the number of halted sessions, and sessions go while a worker is cut off."""
    relay, trial.max_sessions, trial.halt_timeout = cluster.relays["WORKERS"], 15, 3600
    trial.add_worker(PATIENT)
    remote = trial.add_worker(SHORT, broker=relay.address)
    trial.wait_ready()
    for gap in ("before expiry signals", "before statuses", "before tombstones"):
        trial.cut_off(remote, relay, gap)
    readers.restart()
    trial.crash(remote, "after expiry signals")
    trial.wait_crashed(trial.add_worker(SHORT, crash_at="after tombstones"))
    conclusion = conclude()
    assert conclusion.errors.keys() <= {*AFTER_A_FREEZE, REVIVED}
    assert conclusion.seen["halts and holds evicted"] > 0


def test_network_cuts(cluster, trial, readers, conclude):
    """Nothing expires until the end, so only restating can put a late status right."""
    relay, trial.idle_timeout = cluster.relays["WORKERS"], 3600
    trial.add_worker(PATIENT)
    remote = trial.add_worker(SHORT, broker=relay.address)
    trial.wait_ready()
    for gap in ("before criticals", "before forwards", "before statuses"):
        trial.cut_off(remote, relay, gap)
    readers.cut_off()
    readers.restart()
    readers.pagers[0].crash()
    for gap in ("before state", "before memos", "before group signals", "before criticals"):
        trial.cut_off(remote, relay, gap)
    conclusion = conclude()
    assert conclusion.errors.keys() == {"repeated"}
    for needed in ("statuses behind a newer one", "memos sent again", "halt stories checked"):
        assert conclusion.seen[needed] > 0, needed

    # The negative controls: each check must find the damage that is done to what it has just passed.
    damage_the_policies(trial, conclusion.records)
    damage_the_statuses(trial, conclusion.records)
    damage_the_server(conclusion.served, conclusion.truth)
    damage_the_pages(conclusion.paged[0], conclusion.spirals)
    costly = next(one for one in conclusion.alerts if one.type == "spiral_cleared" and one.wasted.steps)
    twice = history_errors(conclusion.report, [*conclusion.alerts, costly])
    assert twice.keys() >= {"wrong episodes in the report", "wrong steps in the report"}


def damage_the_policies(trial, records):
    def unmuted(record):
        if not record.value.startswith(b'{"type":"policy"'):
            return record
        fields = json.loads(record.value)
        return replace(record, value=json.dumps(fields | {"live": fields["live"] | {"mutes": []}}).encode())

    events = trial.topics.events
    damaged = records | {events: list(map(unmuted, records[events]))}
    found = audit(trial.settings, trial.policy, damaged, trial.traffic.sent, trial.traffic.stories)
    assert found.errors.keys() >= {"missing", "policies_invented"}


def damage_the_statuses(trial, records):
    def missing_and_wrong(damaged):
        only = {trial.topics.events: events, trial.topics.status: damaged}
        replay = Replay(trial.settings, trial.policy, dict.fromkeys(records, ()) | only)
        return replay.statuses_missing, replay.statuses_wrong

    statuses = records[trial.topics.status]
    key = next(r.key for r in statuses if r.value is None and r.key[:1].isdigit())  # of the simulated fleet
    about_it = re.compile(rb'\{"type":"\w+","session_id":"%b"' % re.escape(key))
    events = [
        record
        for record in records[trial.topics.events]
        if about_it.match(record.value) or record.value.startswith(b'{"type":"policy"')
    ]
    own = [record for record in statuses if record.key == key]
    assert missing_and_wrong(own) == (0, 0)
    assert missing_and_wrong([record for record in own if record.value]) > (0, 0)
    assert missing_and_wrong([record for record in own if not record.value]) > (0, 0)
    assert missing_and_wrong([*own, replace(own[0], value=b"{}")]) == (0, 1)
    assert missing_and_wrong([*own, replace(own[0], value=None)]) == (0, 1)

    assert after_compaction([*own, own[0]]) == {REVIVED: 1}
    stored = [record for record in statuses if record.value and record.key]
    last = {record.key: json.loads(record.value)["events"] for record in stored}
    older = next(record for record in stored if json.loads(record.value)["events"] < last[record.key])
    own = [record for record in stored if record.key == older.key]
    assert after_compaction([*own, older]) == {"statuses that compaction would roll back": 1}


def damage_the_server(served, truth):
    def errors_with(**damage):
        return replace(served, **damage).errors(truth)

    name, halted = next((name, s) for name, s in served.statuses.items() if s and s["phase"] == "halted")
    freed = halted | {"verdict": halted["verdict"] | {"should_stop": False, "halted": False}}
    for status in (None, halted | {"phase": "working"}, freed):
        assert errors_with(statuses=served.statuses | {name: status}) == {"wrong statuses": 1}
    assert errors_with(totals=served.totals | {"stopped": 0}) == {"wrong totals": 1}
    first, *rest = served.alerts
    assert errors_with(alerts=[first, first, *rest]) == {"alerts repeated": 1}
    assert errors_with(alerts=[first | {"step": -1}, *rest]) == {"alerts missing": 1, "alerts invented": 1}


def damage_the_pages(paged, spirals):
    def errors_with(**damage):
        return replace(paged, **damage).errors(spirals)

    def last_about(wanted):
        about = ((spiral_of(message["alert"]), message) for message in reversed(paged.messages))
        spiral = next(spiral for spiral, _ in about if spiral in wanted and spiral not in paged.uncommitted)
        own = [message for message in paged.messages if spiral_of(message["alert"]) == spiral]
        return own[0], [message for message in paged.messages if message not in own]

    page, others = last_about(spirals.cleared)
    assert errors_with(messages=[page, *paged.messages]) == {"paged twice": 1}
    assert errors_with(messages=[*others, page]) == {"left firing": 1}
    page, others = last_about(spirals.open)
    assert errors_with(messages=others) == {"never paged": 1}
    assert errors_with(messages=[*paged.messages, page | {"status": "resolved"}]) == {"wrongly resolved": 1}
    assert errors_with(open_spirals=paged.open_spirals + 1) == {"miscounted as open": 1}
