"""A real Apache Kafka broker from Maven Central, with no Docker.

`python -m tests.support.kafka` runs one until Ctrl-C.
"""

import argparse
import base64
import fcntl
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from tests.support.tools import free_port, how_to_get, wait_until

KAFKA_VERSION = "4.1.0"
OLDEST_JAVA = 17
COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:2.8:copy-dependencies"

POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>spiralwatch</groupId><artifactId>test-broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.logging.log4j</groupId><artifactId>log4j-slf4j-impl</artifactId>
      <version>2.24.3</version>
    </dependency>
  </dependencies>
</project>
"""

# A short-lived broker gains more from a quick start than from the optimising compiler.
JVM_FLAGS = [
    *("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=WARN"),
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),  # for a quicker start
]

DEFAULTS = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 8 * 1024 * 1024,
    "log.index.size.max.bytes": 256 * 1024,
    # A killed broker may not register again until its old session has run out.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 6000,
}


class BrokerUnavailable(Exception):
    """This machine lacks something that the broker needs."""


def find_java():
    java = shutil.which("java")
    if not java:
        raise BrokerUnavailable(how_to_get("java"))
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)', banner)
    if not version or int(version[1]) < OLDEST_JAVA:
        raise BrokerUnavailable(f"{java} is not Java {OLDEST_JAVA} or later; install a newer one")
    return java


def find_jars():
    """The folder of Kafka's jars, which the first call downloads."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "spiralwatch"
    cache.mkdir(parents=True, exist_ok=True)
    jars = cache / f"kafka-{KAFKA_VERSION}"
    with (cache / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            _download(jars)
    return jars


def _download(jars):
    maven = shutil.which("mvn")
    if not maven:
        raise BrokerUnavailable(how_to_get("mvn"))
    print(f"Fetching Apache Kafka {KAFKA_VERSION} into {jars}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=jars.parent) as folder:
        Path(folder, "pom.xml").write_text(POM)
        command = [maven, "--batch-mode", "--quiet", COPY_DEPENDENCIES]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if result.returncode:
            first_line = (result.stdout + result.stderr).strip().partition("\n")[0]
            raise BrokerUnavailable(f"Maven could not fetch it: {first_line}")
        Path(folder, "target", "dependency").rename(jars)


def new_cluster_id():
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class KafkaBroker:
    """One KRaft node on loopback. Its data and ports outlive `stop` and `kill`."""

    def __init__(self, folder, *, port=None, properties=None, cluster_id=None, format_arguments=()):
        self.java = [find_java(), *JVM_FLAGS, "-cp", f"{find_jars()}/*"]
        self.cluster_id = cluster_id or new_cluster_id()
        self._format_arguments = format_arguments
        self._process = None
        self.folder = Path(folder)
        self.log = self.folder / "broker.log"
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.controller_address = f"127.0.0.1:{free_port()}"
        self.properties = {
            **DEFAULTS,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{self.controller_address}",
            "controller.quorum.voters": f"1@{self.controller_address}",
            "log.dirs": self.folder / "data",
            **(properties or {}),
        }

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self, properties=None):
        self.launch(properties)
        try:
            wait_until(self._is_serving, f"Kafka to start; see {self.log}", timeout=180)
        except BaseException:
            self.kill()
            raise
        return self

    def launch(self, properties=None):
        """Start without waiting, as the nodes of a quorum must."""
        self.properties.update(properties or {})
        self.folder.mkdir(parents=True, exist_ok=True)
        config = self.folder / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in self.properties.items()))
        if not (self.folder / "data").exists():
            arguments = ["format", f"--cluster-id={self.cluster_id}", f"--config={config}"]
            if self._spawn("kafka.tools.StorageTool", *arguments, *self._format_arguments).wait():
                raise RuntimeError(f"Kafka could not format its storage:\n{self.log.read_text()}")
        self._process = self._spawn("kafka.Kafka", config)

    @property
    def pid(self):
        return self._process.pid

    def wait(self):
        return self._process.wait()

    def stop(self):
        self._end(signal.SIGTERM)

    def kill(self):
        self._end(signal.SIGKILL)

    def restart(self, properties=None):
        self.stop()
        return self.start(properties)

    def _spawn(self, *arguments):
        with self.log.open("ab") as log:
            return subprocess.Popen([*self.java, *arguments], stdout=log, stderr=log)

    def _end(self, signal_number):
        if self._process:
            self._process.send_signal(signal_number)
            self._process.wait()

    def _is_serving(self):
        if self._process.poll() is not None:
            raise RuntimeError(f"Kafka exited while starting:\n{self.log.read_text()[-4000:]}")
        # The broker opens its port only once the controller has let it serve.
        return self._accepts(self.address)

    @staticmethod
    def _accepts(address):
        host, _, port = address.partition(":")
        with socket.socket() as probe:
            return probe.connect_ex((host, int(port))) == 0


def greeting(address):
    return (
        f"Kafka {KAFKA_VERSION} is on {address}. Ctrl-C deletes it and its data.\n"
        "In each other terminal, paste:\n"
        f"  . .venv/bin/activate; export SPIRALWATCH_BROKER={address}"
    )


def main():
    parser = argparse.ArgumentParser(description="Run a throwaway Apache Kafka broker on loopback.")
    parser.add_argument("--port", type=int, default=9092)
    port = parser.parse_args().port
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except (OSError, OverflowError) as error:
        sys.exit(f"Cannot listen on port {port}: {error}. Choose another with --port.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            suppress(KeyboardInterrupt),
            tempfile.TemporaryDirectory(prefix="spiralwatch-kafka-") as folder,
            KafkaBroker(folder, port=port) as broker,
        ):
            print(greeting(broker.address), flush=True)
            broker.wait()
            sys.exit(f"Kafka exited:\n{broker.log.read_text()[-4000:]}")
    except BrokerUnavailable as error:
        sys.exit(f"Cannot run Apache Kafka: {error}.")


if __name__ == "__main__":
    main()
