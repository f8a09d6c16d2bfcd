"""What can be checked of the Compose file without running it."""

import re
from pathlib import Path

from tests.deploy.files import DOCKERFILE, IMAGE_ENV, ROOT, load, variables_of
from tests.support.kafka import KAFKA_VERSION


def test_images_are_pinned_and_kafka_is_the_version_tested(services):
    images = [service["image"] for service in services.values() if "image" in service]
    for image in images + re.findall(r"^FROM (\S+)", DOCKERFILE, re.M):
        assert re.search(r":v?\d+\.\d+\.\d+", image)
    assert f"apache/kafka:{KAFKA_VERSION}" in images


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}


def test_mounted_folders_exist(services):
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    assert {Path(mount["source"]).is_dir() for mount in mounts if mount["type"] == "bind"} == {True}


def test_the_image_is_built_from_the_files_that_docker_is_shown():
    copied = {name for line in re.findall(r"^COPY ([^-].*)", DOCKERFILE, re.M) for name in line.split()[:-1]}
    assert copied == set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / name).exists() for name in copied)


def test_each_command_reads_every_variable_it_is_given(services):
    for name in ("worker", "serve", "notify", "demo"):
        assert set(services[name]["environment"]) <= variables_of(services[name]["command"][0])


def test_prometheus_looks_for_the_workers_where_they_listen():
    [lookup] = load("prometheus/prometheus.yml")["scrape_configs"][0]["dns_sd_configs"]
    assert (lookup["names"], lookup["port"]) == (["worker"], int(IMAGE_ENV["SPIRALWATCH_METRICS_PORT"]))
