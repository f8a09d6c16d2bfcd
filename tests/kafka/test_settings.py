import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from spiralwatch.cli.kafka_options import kafka_options, optional_kafka_options
from spiralwatch.kafka.settings import KafkaSettings, TopicNames
from tests.support.tools import free_port


def invoke(*arguments, env=None, decorator=kafka_options):
    """The result of a command with the Kafka flags, and the settings it was given."""
    app, given = typer.Typer(), []

    @app.command()
    @decorator
    def command(kafka: KafkaSettings):
        given.append(kafka)

    return CliRunner().invoke(app, arguments, env=env), given


def test_the_namespace_prefixes_every_name():
    settings = KafkaSettings(broker="127.0.0.1:1", namespace="staging")
    assert settings.topics.all() == tuple(f"staging.{name}" for name in TopicNames().all())
    assert settings.group == "staging.spiralwatch"


def test_flags_beat_variables():
    env = {"SPIRALWATCH_BROKER": "a:1, [::1]:2", "SPIRALWATCH_GROUP": "g", "SPIRALWATCH_ALERTS_TOPIC": "old"}
    _, [settings] = invoke("--alerts-topic", "new", "--intake-topics", "x, y", env=env)
    assert settings.client_options()["bootstrap_servers"] == ["a:1", "[::1]:2"]
    assert (settings.group, settings.topics.alerts, settings.topics.intake) == ("g", "new", ("x", "y"))


def test_intake_can_be_turned_off():
    _, [settings] = invoke("--broker", "a:1", "--intake-topics", "")
    assert settings.topics.intake == ()


def test_an_optional_broker_may_be_left_out():
    assert invoke(decorator=optional_kafka_options)[1] == [None]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--broker HOST:PORT"),
        (["--broker", "kafka://a:1"], "is not HOST:PORT"),
        (["--broker", "a:99999"], "is not HOST:PORT"),
        (["--broker", "a:1", "--namespace", "my team"], "is no Kafka name"),
        (["--broker", "a:1", "--namespace", "n", "--group", ""], "is no Kafka name"),
        (["--broker", "a:1", "--alerts-topic", "agent.events"], "agent.events is named for 2 purposes"),
    ],
)
def test_a_bad_setting_gets_one_line(arguments, cause):
    result, given = invoke(*arguments)
    [line] = result.stderr.splitlines()
    assert (result.exit_code, given) == (2, [])
    assert cause in line


@pytest.mark.parametrize("command", [["send", "-"], ["tail"], ["control", "s", "halt"]])
def test_an_unreachable_broker_gets_one_line(command):
    address = f"127.0.0.1:{free_port()}"
    result = subprocess.run(
        [sys.executable, "-m", "spiralwatch", *command, "--broker", address],
        input="",
        capture_output=True,
        text=True,
    )
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert f"cannot reach Kafka at {address}" in line


def test_help_loads_no_kafka_client():
    command = [sys.executable, "-X", "importtime", "-m", "spiralwatch", "send", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"faust", "aiokafka"}
