"""Real worker processes, and a plain client's view of their topics."""

import asyncio
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from collections import defaultdict
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete
from prometheus_client.parser import text_string_to_metric_families

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.layout import MAX_RECORD_BYTES
from spiralwatch.kafka.retry import with_retries
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import ensure_topics
from spiralwatch.kafka.worker.stored import unpack
from spiralwatch.model.codec import decode_signal, encode_event
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import ALERT_TYPES
from tests.support.tools import wait_until

SHORTEST_SESSION_TIMEOUT = 6  # that a broker allows by default
SPIRALWATCH = (sys.executable, "-m", "spiralwatch")

_http = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def expected_signals(events):
    """What the core gives with no broker in the way."""
    fleet = InMemorySessions(Engine(Policy()))
    return [signal for event in events for signal in fleet.apply(event).signals]


def by_session(signals):
    """Kafka keeps the order within a session and a topic, and no other."""
    grouped = defaultdict(list)
    for found in signals:
        grouped[found.session_id, found.type in ALERT_TYPES].append(found)
    return dict(grouped)


def metric_in(page, name, **labels):
    """The sum of the samples that have this name and these labels."""
    families = text_string_to_metric_families(page)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


class Worker:
    """One `spiralwatch worker` process, in an empty working directory."""

    def __init__(self, folder, arguments, program=SPIRALWATCH):
        self.cwd = Path(folder, "cwd")
        self.cwd.mkdir(parents=True)
        self._log = Path(folder, "worker.log")
        command = [*program, "worker", "--metrics-port=0", *arguments]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, cwd=self.cwd, stdout=log, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def get(self, path):
        """The status and text of a page on the metrics port."""
        address = wait_until(lambda: self._find(r"/readyz on (\S+)\n"), "the metrics port")[-1]
        try:
            with _http.open(f"http://{address}{path}", timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, name, **labels):
        return metric_in(self.get("/metrics")[1], name, **labels)

    def partitions(self):
        """Its partitions of the events topic, or None if it is not ready."""
        if self.get("/readyz")[0] != 200:
            return None
        return [int(number) for number in re.findall(r"\d+", self._find(r"partitions \[(.*)\]")[-1])]

    def stop(self):
        """Send SIGTERM, and return the exit code."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _find(self, pattern):
        assert self.process.poll() is None, f"the worker exited with {self.process.returncode}:\n{self.log}"
        return re.findall(pattern, self.log)


class Deployment:
    """One namespace on a broker: its topics and its workers. Leaving the block kills the workers."""

    def __init__(self, broker, namespace, folder, partitions=4):
        self.settings = KafkaSettings(broker=broker, namespace=namespace, partitions=partitions)
        self.topics = self.settings.topics
        self.workers = []
        self._folder = Path(folder)

    def __enter__(self):
        asyncio.run(ensure_topics(self.settings))
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
            print(worker.log)  # pytest shows it when the test fails

    @property
    def running(self):
        return [worker for worker in self.workers if worker.process.returncode is None]

    def launch(self, *arguments, program=SPIRALWATCH):
        """Start a worker without waiting for it."""
        common = [
            f"--broker={self.settings.broker}",
            f"--namespace={self.settings.namespace}",
            f"--session-timeout={SHORTEST_SESSION_TIMEOUT}",
        ]
        folder = self._folder / f"worker-{len(self.workers)}"
        self.workers.append(Worker(folder, [*common, *arguments], program))
        return self.workers[-1]

    def start(self, *arguments):
        worker = self.launch(*arguments)
        self.wait_ready()
        return worker

    def wait_ready(self, workers=None):
        """Until these workers, or those running, are all ready, and own each partition once between them."""

        def settled():
            shares = [worker.partitions() for worker in workers or self.running]
            if None in shares:
                return False
            return sorted(number for share in shares for number in share) == [
                *range(self.settings.partitions)
            ]

        wait_until(settled, "the workers to share out the partitions")

    def wait_drained(self, timeout=90):
        """Until every record so far is committed, and with it everything that it caused."""
        asyncio.run(asyncio.wait_for(self._drained(), timeout))

    def wait_caught_up(self, timeout=90):
        """Until the records that are there now are committed, while more may keep coming."""
        asyncio.run(asyncio.wait_for(with_retries(self._caught_up), timeout))

    def send(self, events, topic=None):
        """Produce events, keyed by session."""
        records = ({"key": event.session_id.encode(), "value": encode_event(event)} for event in events)
        self.produce(topic or self.topics.events, records)

    def produce(self, topic, records):
        """Each record is a dict of arguments for `AIOKafkaProducer.send`."""
        asyncio.run(self._produce(topic, records))

    def read(self, topic):
        """Every record now in the topic."""
        return asyncio.run(self._read(topic))

    def signals(self):
        records = self.read(self.topics.alerts) + self.read(self.topics.advice)
        return [decode_signal(record.value) for record in records]

    def held_facts(self):
        """How many the groups have yet to judge, once all that was sent has been committed."""
        self.wait_drained()
        states = {record.key: record.value for record in self.read(self.topics.state)}
        return sum(len(unpack(raw).session.held_facts or ()) for raw in states.values() if raw)

    def delete(self, topic, *, records_only=False):
        """The topic itself, or all that it holds, as retention would."""
        asyncio.run(self._delete(topic, records_only))

    def rewind(self):
        """Take the stopped group back to offset 0, as if none of its commits had happened."""
        asyncio.run(self._rewind())

    def _client(self, kind, **options):
        return connected(kind(**self.settings.client_options(), **options), self.settings)

    def _partitions_of(self, *topics):
        counts = {topic: 1 if topic == self.topics.policy else self.settings.partitions for topic in topics}
        return [TopicPartition(topic, n) for topic, count in counts.items() for n in range(count)]

    async def _produce(self, topic, records):
        options = {"enable_idempotence": True, "max_request_size": MAX_RECORD_BYTES}
        async with self._client(AIOKafkaProducer, **options) as producer:
            await asyncio.gather(*[await producer.send(topic, **record) for record in records])

    async def _read(self, topic):
        records = []
        async with self._client(
            AIOKafkaConsumer, auto_offset_reset="earliest", fetch_max_wait_ms=20
        ) as reader:
            reader.assign(tps := self._partitions_of(topic))
            for tp, end in (await reader.end_offsets(tps)).items():
                while await reader.position(tp) < end:
                    for batch in (await reader.getmany(timeout_ms=100)).values():
                        records += batch
        return records

    async def _drained(self):
        tps = self._partitions_of(self.topics.events, *self.topics.intake)
        async with self._client(AIOKafkaAdminClient) as admin, self._client(AIOKafkaConsumer) as reader:
            while True:
                # Commits first: a forwarded record is in the events topic before its origin is committed.
                commits = await admin.list_consumer_group_offsets(self.settings.group)
                ends = await reader.end_offsets(tps)
                if all(end == (commits[tp].offset if tp in commits else 0) for tp, end in ends.items()):
                    return
                self._check_running()
                await asyncio.sleep(0.1)

    async def _caught_up(self):
        tps = self._partitions_of(self.topics.events, *self.topics.intake)
        async with self._client(AIOKafkaAdminClient) as admin, self._client(AIOKafkaConsumer) as reader:
            ends = await reader.end_offsets(tps)
            while True:
                commits = await admin.list_consumer_group_offsets(self.settings.group)
                if all(end <= (commits[tp].offset if tp in commits else 0) for tp, end in ends.items()):
                    return
                self._check_running()
                await asyncio.sleep(0.1)

    def _check_running(self):
        for worker in self.running:
            assert worker.process.poll() is None, f"a worker exited:\n{worker.log}"

    async def _delete(self, topic, records_only):
        async with self._client(AIOKafkaAdminClient) as admin:
            if records_only:
                await admin.delete_records(dict.fromkeys(self._partitions_of(topic), RecordsToDelete(-1)))
            else:
                await admin.delete_topics([topic])

    async def _rewind(self):
        options = {"group_id": self.settings.group, "enable_auto_commit": False}
        async with self._client(AIOKafkaConsumer, **options) as member:
            member.assign(tps := self._partitions_of(self.topics.events, *self.topics.intake))
            await member.commit(dict.fromkeys(tps, 0))
