"""What can be checked of the Compose stack with no Docker engine."""

import re
import subprocess
from pathlib import Path

import typer
import yaml

from spiralwatch.cli.app import build_app
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import ensure_topics
from tests.support.kafka import KAFKA_VERSION
from tests.support.tools import free_port, require_tool

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / SERVICES["worker"]["build"]["dockerfile"]).read_text()
PROMETHEUS = ROOT / "deploy" / "prometheus" / "prometheus.yml"
KAFKA_ENV = SERVICES["kafka"]["environment"]
WORKER_ENV = (
    dict(re.findall(r"^ENV (SPIRALWATCH_\w+)=(.*)", DOCKERFILE, re.M)) | SERVICES["worker"]["environment"]
)


def test_images_are_pinned_and_kafka_is_the_version_tested():
    images = [service["image"] for service in SERVICES.values() if "image" in service]
    for image in images + re.findall(r"^FROM (\S+)", DOCKERFILE, re.M):
        assert re.search(r":v?\d+\.\d+\.\d+", image)
    assert f"apache/kafka:{KAFKA_VERSION}" in images


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}


def test_the_image_is_built_from_the_files_that_docker_is_shown():
    copied = {name for line in re.findall(r"^COPY ([^-].*)", DOCKERFILE, re.M) for name in line.split()[:-1]}
    assert copied == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / name).exists() for name in copied)


def test_the_worker_reads_every_variable_it_is_given():
    worker = typer.main.get_command(build_app()).commands["worker"]
    assert set(WORKER_ENV) <= {parameter.envvar for parameter in worker.params}


def test_the_services_find_each_other():
    assert f"://{WORKER_ENV['SPIRALWATCH_BROKER']}" in KAFKA_ENV["KAFKA_ADVERTISED_LISTENERS"]
    [job] = yaml.safe_load(PROMETHEUS.read_text())["scrape_configs"]
    [lookup] = job["dns_sd_configs"]
    assert (lookup["names"], lookup["port"]) == (["worker"], int(WORKER_ENV["SPIRALWATCH_METRICS_PORT"]))


def test_promtool_accepts_the_prometheus_configuration():
    result = subprocess.run([require_tool("promtool"), "check", "config", PROMETHEUS], capture_output=True)
    assert result.returncode == 0, result.stderr


async def test_kafka_runs_on_the_compose_settings(own_broker):
    """The image's translation of variables into properties, with every address moved to loopback."""
    addresses = {"9092": own_broker.address, "9093": own_broker.controller_address}
    addresses["19092"] = f"127.0.0.1:{free_port()}"
    own_broker.cluster_id = KAFKA_ENV["CLUSTER_ID"]
    own_broker.properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): re.sub(
            r"[\w.]*:(\d+)", lambda match: addresses[match[1]], value
        )
        for name, value in KAFKA_ENV.items()
        if name.startswith("KAFKA_")
    }
    own_broker.start({"log.dirs": own_broker.folder / "data"})
    for listener in ("9092", "19092"):
        assert await ensure_topics(KafkaSettings(broker=addresses[listener], partitions=1)) == 1
