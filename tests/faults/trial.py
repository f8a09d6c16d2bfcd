"""A deployment under steady traffic, the faults that can be done to it, and the audit at its end."""

import asyncio
import json
import os
import signal
import sys
import time
from collections import Counter
from random import Random

from spiralwatch.formats.policy_file import load_settings
from spiralwatch.kafka.reader import open_reader
from spiralwatch.kafka.wire import POLICY_KEY, read_offset
from tests.faults import launcher
from tests.faults.changes import Operator
from tests.faults.oracle import Replay, audit
from tests.faults.stories import PATTERNS, STORIES_IN_A_WAVE, policy_text
from tests.faults.traffic import Traffic
from tests.support.tools import wait_until
from tests.support.workers import Deployment

BRIEF = 1.5
PATIENT = 60
"""A session timeout that no busy machine reaches, for a worker that the group must never give up on."""
FEWEST_RECORDS = 1500
"""Two waves of sessions, which hold everything that the audit asks for."""
AFTER_A_FREEZE = {"repeated", "counted_twice"}
"""The errors that the promise allows a worker that wakes."""
NEEDED = (
    *("signals", "forwarded", "refused", "sessions ended", "episodes expired", "facts relayed", "orders"),
    *(f"{pattern} alerts" for pattern in PATTERNS),
    *(f"{pattern} stories checked" for pattern in PATTERNS),
)
NEEDED_OF_AN_OPERATOR = ("alerts under an applied policy", "events under a mute")


class Trial(Deployment):
    def __init__(
        self,
        broker,
        namespace,
        folder,
        *,
        seed,
        partitions=4,
        per_second=400,
        idle_timeout=3,
        criticals=False,
    ):
        """With `criticals`, a silence also becomes critical, and the trial's end waits for that too."""
        super().__init__(broker, namespace, folder, partitions)
        self.faults = Counter()
        self.folder = folder
        self.max_sessions = 100_000
        self.idle_timeout = self.halt_timeout = idle_timeout
        self.rng = Random(seed)
        self._load = (seed, per_second)
        self._traps = {}
        self._sent_by_hand = 0
        self._policy_file = folder / "policy.toml"
        self._policy_file.write_text(policy_text(criticals))
        self._policy_settings, self.policy = load_settings(self._policy_file)
        self._operator = None

    def __enter__(self):
        super().__enter__()
        self.traffic = Traffic(self.settings, *self._load)
        return self

    def __exit__(self, *_):
        self.traffic.close()
        if self._operator:
            self._operator.close()
        super().__exit__()

    def keep_changing_the_policy(self):
        """From now until the traffic ends."""
        self._operator = Operator(self.settings, self._policy_settings)

    def send(self, events, topic=None):
        self._sent_by_hand += len(events)
        super().send(events, topic)

    def add_worker(self, session_timeout, crash_at=None, broker=None):
        """Start a worker without waiting for it."""
        path = self._folder / f"worker-{len(self.workers)}.trap"
        trap = launcher.Trap(path)
        if crash_at:
            trap.arm(crash_at, signal.SIGKILL)
        worker = self.launch(
            f"--policy={self._policy_file}",
            f"--session-timeout={session_timeout}",
            f"--idle-timeout={self.idle_timeout}",
            f"--halt-timeout={self.halt_timeout}",
            f"--max-sessions={self.max_sessions}",
            f"--broker={broker or self.settings.broker}",
            program=(sys.executable, launcher.__file__, path),
        )
        self._traps[worker] = trap
        return worker

    def wait_crashed(self, worker):
        assert worker.process.wait(120) == -signal.SIGKILL, worker.log
        self.faults["kill -9 at a gap in the write order"] += 1

    def crash(self, worker, gap):
        self._traps[worker].arm(gap, signal.SIGKILL)
        self.wait_crashed(worker)

    def kill_at_random(self, worker):
        """At any point of a checkpoint's cycle."""
        time.sleep(self.rng.uniform(0, 1.2))
        assert worker.process.poll() is None, worker.log
        worker.kill()
        self.faults["kill -9 at a random time"] += 1

    def terminate(self, worker):
        assert worker.stop() == 0, worker.log
        self.faults["SIGTERM"] += 1

    def freeze(self, worker, gap):
        """Until the others have taken its partitions and moved on. It wakes with a write in its hand."""
        self._stop_at(worker, gap)
        self._move_on_without(worker)
        worker.process.send_signal(signal.SIGCONT)
        self.wait_ready()
        self.faults["frozen past the session timeout"] += 1

    def cut_off(self, worker, relay, gap):
        """The worker runs on. Its write is held in the relay until the others have moved on."""
        self._stop_at(worker, gap)
        with relay.cut():
            worker.process.send_signal(signal.SIGCONT)
            self._move_on_without(worker)
        self.wait_ready()
        self.faults["cut off past the session timeout"] += 1

    def stop_workers(self):
        """Stop them, then the traffic, and return the core's account of the records that they got to.

        The oldest must be PATIENT. It goes last and alone, so nothing can spoil its last commit.
        """
        oldest, *others = self.running
        for worker in others:
            self.terminate(worker)
        self.wait_ready()
        wait_until(lambda: "status of every" in oldest.log.rpartition("Ready, with")[2], "the restating")
        self.wait_caught_up()
        self.terminate(oldest)
        self._stop_sending()
        commits = asyncio.run(self._commits())
        records = {topic: [] for topic in self.topics.all()}
        records[self.topics.events] = [
            record for record in self.read(self.topics.events) if record.offset < commits[record.partition][0]
        ]
        return Replay(self.settings, self.policy, records)

    def finish(self):
        """End the traffic, let every session expire, stop the workers, and return every topic's records."""
        wait_until(lambda: self.traffic.sent >= FEWEST_RECORDS, "enough traffic")
        wait_until(lambda: len(self.traffic.stories) >= STORIES_IN_A_WAVE, "a whole wave of stories")
        self._stop_sending()
        wait_until(self._is_on_the_last_revision, "every partition to take up the last change")
        self.wait_drained()
        wait_until(lambda: not self._stored_sessions(), "every session to expire")
        for worker in (workers := self.running):
            worker.process.terminate()
        assert [worker.process.wait(60) for worker in workers] == [0] * len(workers)
        return {topic: self.read(topic) for topic in self.topics.all()}

    def audit(self, records=None):
        records = records or self.finish()
        sent = self.traffic.sent + self._sent_by_hand
        found = audit(self.settings, self.policy, records, sent, self.traffic.stories)
        for needed in (*NEEDED, *(NEEDED_OF_AN_OPERATOR if self._operator else ())):
            assert found.seen[needed], f"the traffic proves nothing about {needed}"
        return found

    def _stop_sending(self):
        self.traffic.finish()
        if self._operator:
            self._operator.finish()

    def _is_on_the_last_revision(self):
        if not self._operator:
            return True
        last = self.read(self.topics.policy)[-1].offset + 1
        stored = sorted((r for r in self.read(self.topics.state) if r.key == POLICY_KEY), key=_source_offset)
        revisions = {record.partition: json.loads(record.value)["live"]["revision"] for record in stored}
        return revisions == dict.fromkeys(range(self.settings.partitions), last)

    def _stop_at(self, worker, gap):
        self._traps[worker].arm(gap, signal.SIGSTOP)

        def has_stopped():
            pid, status = os.waitpid(worker.process.pid, os.WUNTRACED | os.WNOHANG)
            assert not pid or os.WIFSTOPPED(status), worker.log
            return pid

        wait_until(has_stopped, f"the worker to stop {gap}")

    def _move_on_without(self, worker):
        self.wait_ready([other for other in self.running if other is not worker])
        self.wait_caught_up()

    async def _commits(self):
        async with open_reader(self.settings) as reader:
            return await reader.committed(self.settings.group, self.topics.events)

    def _stored_sessions(self):
        newest = {}
        for record in self.read(self.topics.state):
            version = (read_offset(record.headers), record.value is None)
            newest[record.key] = max(version, newest.get(record.key, version))
        return [key for key, (_, deleted) in newest.items() if not deleted and key != POLICY_KEY]


def _source_offset(record):
    return read_offset(record.headers)
