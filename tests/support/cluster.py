"""Three real brokers on loopback, which keep three copies of everything and survive the loss of one."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from tests.support.kafka import KafkaBroker, new_cluster_id
from tests.support.relay import Relay
from tests.support.tools import free_port, wait_until

NODES = (1, 2, 3)


class KafkaCluster:
    """Each name in `relays` is a listener that advertises a relay, so that its clients can be cut off."""

    def __init__(self, folder, relays=()):
        cluster_id = new_cluster_id()
        self.brokers = {
            node: KafkaBroker(Path(folder, f"node-{node}"), cluster_id=cluster_id) for node in NODES
        }
        self.address = ",".join(broker.address for broker in self.brokers.values())
        voters = ",".join(f"{node}@{broker.controller_address}" for node, broker in self.brokers.items())
        for node, broker in self.brokers.items():
            broker.properties |= {
                "node.id": node,
                "controller.quorum.voters": voters,
                "offsets.topic.replication.factor": len(NODES),
                "min.insync.replicas": len(NODES) - 1,
            }
        self.relays = {name: Relay([free_port() for _ in NODES]) for name in relays}
        for index, broker in enumerate(self.brokers.values()):
            self._listen_behind_relays(broker, index)
        self._running = ExitStack()

    def __enter__(self):
        try:
            for relay in self.relays.values():
                self._running.enter_context(relay)
            # No node serves before a majority of them run.
            with ThreadPoolExecutor(len(NODES)) as pool:
                list(pool.map(KafkaBroker.start, self.brokers.values()))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for broker in self.brokers.values():
            broker.kill()
        self._running.close()

    def leaders(self, topic):
        """The node that leads each partition."""
        return [partition["leader"] for partition in wait_until(lambda: self._partitions(topic), "metadata")]

    def wait_led_by(self, nodes):
        self._wait_for_all(lambda partition: partition["leader"] in nodes, f"{nodes} to lead every partition")

    def wait_in_sync(self):
        self._wait_for_all(lambda partition: len(partition["isr"]) == len(NODES), "every replica to catch up")

    def _listen_behind_relays(self, broker, index):
        advertised = f"PLAINTEXT://{broker.address}"
        for name, relay in self.relays.items():
            port, front = list(relay.fronts.items())[index]
            broker.properties["listeners"] += f",{name}://127.0.0.1:{port}"
            advertised += f",{name}://127.0.0.1:{front}"
        names = ("PLAINTEXT", "CONTROLLER", *self.relays)
        broker.properties |= {
            "advertised.listeners": advertised,
            "listener.security.protocol.map": ",".join(f"{name}:PLAINTEXT" for name in names),
        }

    def _wait_for_all(self, condition, what):
        wait_until(lambda: (partitions := self._partitions()) and all(map(condition, partitions)), what)

    def _partitions(self, name=None):
        """Of one topic or of all; none if the broker that was asked is down."""
        try:
            topics = asyncio.run(self._describe())
        except KafkaError:
            return []
        return [partition for t in topics if name in (None, t["topic"]) for partition in t["partitions"]]

    async def _describe(self):
        admin = AIOKafkaAdminClient(bootstrap_servers=self.address)
        try:
            await admin.start()
            return await admin.describe_topics()
        finally:
            await admin.close()
