"""The embedded server and Kafka, fed the same in step, give the same verdicts and statuses."""

import json
import time
from collections import Counter
from contextlib import ExitStack
from itertools import count, zip_longest
from random import Random
from typing import get_args

import pytest

from spiralwatch.model.api import session_path
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import ANSWERS
from spiralwatch.model.status import Phase
from spiralwatch.server.on_kafka import STEP_VERDICT_SECONDS
from tests.server.events import (
    ballast,
    ending,
    failing,
    healthy,
    reaching_a_checkpoint,
    skipping_a_checkpoint,
)
from tests.support.scenarios import EXPECTED, scenario_events
from tests.support.servers import Server
from tests.support.tools import wait_until
from tests.support.workers import Deployment

POLICY = """
agents = {watched.mode = "observe", bound.mode = "enforce"}
profiles.brisk = {silent_minutes = 0.01, silent_critical_multiplier = 1000}
"""
FETCH_BYTES = 1024 * 1024


class Pair:
    def __init__(self, stack, deployment, folder):
        self.deployment = deployment
        self.names = set()
        self.seen = Counter()
        self._folder, self._stack = folder, stack
        self._policy = folder / "policy.toml"
        self._policy.write_text(POLICY)
        self.embedded = self._worker = None
        place = (f"--broker={deployment.settings.broker}", f"--namespace={deployment.settings.namespace}")
        self.on_kafka = stack.enter_context(Server(folder / "door", *place))
        self.restart_judges()

    def restart_judges(self, *flags, crash=False):
        """The worker and the embedded server, with the same flags."""
        if self._worker:
            self.embedded.kill()
            self._worker.kill() if crash else self._worker.stop()
        flags = (f"--policy={self._policy}", *flags)
        self._worker = self.deployment.launch(*flags)
        self.embedded = self._stack.enter_context(Server(self._folder / "embedded", *flags))
        self.deployment.wait_ready()

    def restart_door(self):
        self.on_kafka.kill()
        self.on_kafka.start()

    def send(self, events):
        names = list(dict.fromkeys(event["session_id"] for event in events))
        self.names.update(names)
        self._post("/v1/events?verdict=true", events, names)

    def command(self, name, fields):
        self.names.add(name)
        self.seen[self._post(f"{session_path(name)}/control", fields, [name])] += 1

    def compare(self, names=None):
        """Each session's status, verdict and answers, and the list."""
        for name in sorted(self.names if names is None else names):
            status = self._settle(lambda server, name=name: self._all_about(server, name))[0]
            self.seen.update([status["phase"], f"run {status['run']}", f"{len(status['episodes'])} episodes"])
        self._settle(self._list)

    def _post(self, path, body, names):
        """The replies are equal, unless the one on Kafka gave up on a slow worker. What follows must be."""
        expected = self.embedded.request(path, body)
        started, was_troubled = time.monotonic(), self._is_troubled()
        reply = self.on_kafka.request(path, body)
        if (reply.status, reply.text) != (expected.status, expected.text):
            gave_up = time.monotonic() - started > STEP_VERDICT_SECONDS or was_troubled or self._is_troubled()
            assert gave_up, (reply.text, expected.text)
            self.deployment.wait_drained()
            self.compare(names)
            self.seen["late replies"] += 1
        self.seen["replies"] += 1
        return expected.status

    def _is_troubled(self):
        return self.on_kafka.status("nobody")["trouble"]

    def _settle(self, ask):
        answers = []

        def agree():
            answers[:] = map(ask, self._servers)
            return answers[0] == answers[1]

        try:
            wait_until(agree, "the back ends to agree", timeout=60)
        finally:
            assert answers[0] == answers[1]
        return answers[0]

    @property
    def _servers(self):
        return self.embedded, self.on_kafka

    @staticmethod
    def _all_about(server, name):
        status = server.status(name)
        # Kafka keeps no order between a session's alerts and its advice, and each server has its own clock.
        del status["trouble"], status["history"], status["arrived"]
        return status, server.verdict(name), server.answers(name)

    @staticmethod
    def _list(server):
        overview = server.request("/v1/sessions").json
        return [overview[part] for part in ("sessions", "counts", "wasted")]


@pytest.fixture(scope="module")
def pair(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    with ExitStack() as stack:
        namespace = f"pair-{Random().randbytes(6).hex()}"
        yield Pair(stack, stack.enter_context(Deployment(broker, namespace, folder, partitions=2)), folder)


class Mix:
    """Bursts of events for a few ids, which are ended and used again."""

    def __init__(self, seed):
        self.chance = Random(seed)
        self._numbers = count(1, 100)
        self._sent = []
        self.names = [f"mix/{seed}/{number}" for number in range(9)]

    def play(self, pair, turns):
        for _ in range(turns):
            name, roll = self.chance.choice(self.names), self.chance.random()
            if roll < 0.25:
                command = self.chance.choice([*ANSWERS, "halt", "approve"])
                pair.command(name, {"command": command, "event_id": f"c{next(self._numbers)}", "time": None})
            elif roll < 0.32 and self._sent:
                pair.send(self.chance.choice(self._sent[-5:]))
            else:
                self._sent.append(self._burst(name) + (self._burst(name) if roll > 0.8 else []))
                pair.send(self._sent[-1])
            pair.compare([name])

    def _burst(self, name):
        chance, first = self.chance, next(self._numbers)
        size, done = chance.randint(1, 9), {"checklist_score": 1, "files_modified": ["a.py"]}
        events = chance.choice(
            [
                *[failing(name, size, cost_usd=0.25, tokens=90)] * 3,
                healthy(name, size, first),
                [{"type": "iteration", "session_id": name, "iteration": first + n, **done} for n in range(2)],
                [{"type": "message", "session_id": name, "role": "user", "text": "Try the other file."}],
                [{"type": "planning", "session_id": name, "activity": "regeneration"}] * 3,
                reaching_a_checkpoint(name),
                skipping_a_checkpoint(name),
                ending(name),
            ]
        )
        # A third of the sessions give neither ids nor times, so their runs can look alike.
        kind = self.names.index(name) % 3
        agent = (None, "watched", "bound")[self.names.index(name) // 3]
        return [
            event
            | {"agent": agent, "event_id": f"e{number}" if kind else None}
            | ({"time": 1_800_000_000 + 7 * number} if kind == 2 else {})
            for number, event in enumerate(events, first)
        ]


def test_scenarios_and_random_mixes_through_restarts_and_expiry(pair):
    # One session for each partition.
    for name in ("ballast-a", "ballast-c"):
        pair.send(ballast(name) + ending(name))
    topics = pair.deployment.topics
    for topic in (topics.alerts, topics.advice):
        sizes = Counter()
        for record in pair.deployment.read(topic):
            sizes[record.partition] += len(record.value)
        assert min(sizes[0], sizes[1]) > FETCH_BYTES

    stories = [[json.loads(encode_event(event)) for event in scenario_events(name)] for name in EXPECTED]
    for step in zip_longest(*stories):
        pair.send([event for event in step if event])
        pair.compare([])
    mixes = [Mix(seed) for seed in (1, 2, 3)]

    def play():
        for mix in mixes:
            mix.play(pair, 25)

    play()
    pair.send([{"type": "session_start", "session_id": "hung", "task": "Rename it.", "profile": "brisk"}])
    pair.restart_door()
    wait_until(lambda: pair.embedded.status("hung")["phase"] == "silent", "the silence")
    pair.compare()

    play()
    # The first expiry follows a crash, and leaves those who wait on an operator. The second takes them too.
    for flags, left in [((), {"halted", "held", "awaiting_approval"}), (("--halt-timeout=0.1",), set())]:
        pair.restart_judges("--idle-timeout=0.1", *flags, crash=not flags)
        wait_until(lambda left=left: phases(pair) == left | {"unknown"}, "idle sessions to go")
        pair.compare()
        pair.restart_judges()
        play()
    pair.restart_door()
    pair.compare()

    for server in (pair.embedded, pair.on_kafka):
        assert server.alerts("pattern=DROPPED_UNANSWERED")
    assert set(pair.seen) >= {*get_args(Phase), "run 2", "run 3", "2 episodes", 200, 404, 409}
    assert pair.seen["late replies"] < pair.seen["replies"] / 2


def phases(pair):
    return {pair.embedded.status(name)["phase"] for name in pair.names}
