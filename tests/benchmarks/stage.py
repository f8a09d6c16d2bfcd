"""Runs one contender in a namespace of its own, and watches it from outside."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from operator import sub
from pathlib import Path
from typing import NamedTuple

import psutil
from confluent_kafka import Consumer, Producer, TopicPartition

from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import ensure_topics
from spiralwatch.model.codec import encode_event
from tests.support import first_release
from tests.support.tools import wait_until

PARTITIONS = 12
WORKER = "spiralwatch"
FIRST_RELEASE = first_release.COMMIT

_ROOT = Path(__file__).parent.parent.parent
_LONGEST_RUN_SECONDS = 900


class Seconds(NamedTuple):
    cpu: float
    wall: float
    brokers_cpu: float


def as_records(events):
    return [(event.session_id.encode(), encode_event(event)) for event in events]


class Stage:
    def __init__(self, broker, folder):
        namespace, self.broker = uuid.uuid4().hex[:8], broker
        self.settings = KafkaSettings(broker=broker.address, namespace=namespace, partitions=PARTITIONS)
        self.topics = self.settings.topics
        self.folder = Path(folder, self.settings.namespace)
        self.folder.mkdir()
        self.log = self.folder / "contender.log"
        asyncio.run(ensure_topics(self.settings))
        self.client = {"bootstrap.servers": broker.address, "log_level": 2}
        self.producer = Producer(
            self.client | {"partitioner": "murmur2_random", "queue.buffering.max.messages": 0}
        )
        self._observer = Consumer(
            self.client | {"group.id": self.settings.group, "enable.auto.commit": False}
        )

    @contextmanager
    def running(self, contender, *flags, copies=1):
        """Yields once the contender has committed a first event, so that its start-up is not measured."""
        broker, namespace = self.settings.broker, self.settings.namespace
        arguments = [f"tests.benchmarks.peers.{contender}", broker, namespace]
        path = [str(_ROOT)]
        if contender == FIRST_RELEASE:
            path.insert(0, str(first_release.unpack(self.folder)))
        if contender in (WORKER, FIRST_RELEASE):
            arguments = [WORKER, "worker", f"--broker={broker}", f"--namespace={namespace}"]
            arguments += ["--session-timeout=60", "--max-sessions=200000", *flags]
        with self.log.open("wb") as log:
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
            command = [sys.executable, "-m", *arguments]
            self.processes = [
                psutil.Popen(command, cwd=self.folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
                for _ in range(copies)
            ]
        self.process = self.processes[0]
        try:
            if copies > 1:
                wait_until(lambda: self._shares()[-copies:] == [PARTITIONS // copies] * copies, "even shares")
            self.write([(b"first", b'{"type": "session_start", "session_id": "first"}')])
            self.wait_drained()
            yield self
        finally:
            for process in self.processes:
                process.kill()
                process.wait()
            self._observer.close()

    def write(self, records):
        for key, value in records:
            self.producer.produce(self.topics.events, value, key)
        if self.producer.flush(120):
            raise RuntimeError("the broker did not take every record")

    def drain(self, records):
        """What a backlog takes."""
        self._signal(signal.SIGSTOP)
        self.write(records)
        before = self._clocks()
        self._signal(signal.SIGCONT)
        self.wait_drained()
        return Seconds(*map(sub, self._clocks(), before))

    def wait_drained(self):
        total = self.count(self.topics.events)

        def drained():
            if any(process.poll() is not None for process in self.processes):
                raise RuntimeError(f"the contender exited:\n{self.log.read_text()}")
            commits = self._observer.committed(self.partitions(self.topics.events))
            return sum(max(0, commit.offset) for commit in commits) >= total

        wait_until(drained, f"the contender to catch up; see {self.log}", timeout=_LONGEST_RUN_SECONDS)

    def count(self, topic):
        return sum(self._observer.get_watermark_offsets(tp)[1] for tp in self.partitions(topic))

    def partitions(self, topic, *offset):
        return [TopicPartition(topic, number, *offset) for number in range(PARTITIONS)]

    def bytes_on_disk(self, topic):
        return sum(path.stat().st_size for path in self.broker.folder.glob(f"data/{topic}-*/*.log"))

    def _shares(self):
        return [len(one.split(",")) for one in re.findall(r"Ready, .* \[(.*)\]", self.log.read_text())]

    def _signal(self, number):
        for process in self.processes:
            process.send_signal(number)

    def _clocks(self):
        broker, *own = (
            sum(one.cpu_times()[:2]) for one in (psutil.Process(self.broker.pid), *self.processes)
        )
        return Seconds(sum(own), time.monotonic(), broker)
