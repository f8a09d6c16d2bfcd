import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from spiralwatch.cli.app import build_app
from spiralwatch.cli.kafka_options import kafka_options, optional_kafka_options
from spiralwatch.kafka.errors import InvalidSettings
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings, TopicNames
from tests.support.secured_kafka import PASSWORD, make_certificates
from tests.support.tools import free_port


def invoke(*arguments, env=None, decorator=kafka_options):
    """The result of a command with the Kafka flags, and the settings it was given."""
    app, given = typer.Typer(), []

    @app.command()
    @decorator
    def command(kafka: KafkaSettings):
        given.append(kafka)

    return CliRunner().invoke(app, arguments, env=env), given


def test_a_group_with_its_own_advice_topic_has_its_own_status_topic():
    def status(**flags):
        return KafkaSettings.from_environment(broker="a:1", namespace="n", **flags).topics.status

    assert status() == status(alerts_topic="pages") == "n.spiralwatch.status"
    assert status(advice_topic="trial") == "n.trial.status"
    assert status(advice_topic="trial", status_topic="mine") == "n.mine"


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


def test_a_command_is_a_sender_unless_it_names_a_role():
    _, [worker] = invoke("--broker", "127.0.0.1:1", decorator=kafka_options.acting_as(Role.WORKER))
    _, [bare] = invoke("--broker", "127.0.0.1:1")
    assert (worker.role, bare.role) == (Role.WORKER, Role.SENDER)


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


LOGIN = ["--sasl-mechanism", "scram-sha-512", "--sasl-username", "u"]


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))


def test_variables_give_the_same_settings_without_the_command_line(monkeypatch):
    variables = {"BROKER": "a:1", "NAMESPACE": "n", "PARTITIONS": "3", "SASL_PASSWORD": PASSWORD, "GROUP": ""}
    for name, value in variables.items():
        monkeypatch.setenv(f"SPIRALWATCH_{name}", value)
    settings = KafkaSettings.from_environment(
        namespace="m", sasl_mechanism="SCRAM-SHA-512", sasl_username="u"
    )
    assert invoke("--namespace", "m", *LOGIN)[1] == [settings]
    assert (settings.group, settings.partitions) == ("m.spiralwatch", 3)


def test_from_environment_refuses_what_it_cannot_use(monkeypatch):
    with pytest.raises(InvalidSettings, match="SPIRALWATCH_BROKER"):
        KafkaSettings.from_environment()
    with pytest.raises(TypeError, match="no such setting: name_space"):
        KafkaSettings.from_environment(broker="a:1", name_space="n")
    monkeypatch.setenv("SPIRALWATCH_PARTITIONS", "many")
    with pytest.raises(InvalidSettings, match="SPIRALWATCH_PARTITIONS cannot be 'many'"):
        KafkaSettings.from_environment(broker="a:1")


def test_a_login_means_tls_and_its_password_is_never_shown():
    _, [settings] = invoke("--broker", "a:1", *LOGIN, env={"SPIRALWATCH_SASL_PASSWORD": PASSWORD})
    options = settings.client_options()
    assert (options["security_protocol"], options["sasl_plain_password"]) == ("SASL_SSL", PASSWORD)
    assert PASSWORD not in f"{settings} {options}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["", "\n", "\r\n  \r\n"])
def test_a_password_file_may_be_saved_in_any_usual_way(tmp_path, encoding, ending):
    (path := tmp_path / "password").write_bytes(f"pä ss{ending}".encode(encoding))
    _, [settings] = invoke("--broker", "a:1", *LOGIN, "--sasl-password-file", str(path))
    assert settings.security.sasl_password == "pä ss"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (LOGIN, "SASL needs a password"),
        (["--sasl-username", "u"], "SASL needs --sasl-mechanism"),
        (["--sasl-mechanism", "GSSAPI"], "choose from PLAIN"),
        ([*LOGIN, "--security-protocol", "PLAINTEXT"], "ignores the SASL login"),
        ([*LOGIN, "--sasl-password-file", PASSWORD], "cannot read the file that --sasl-password-file names"),
        ([*LOGIN, "--sasl-password-file", "ca.pem"], "the password alone"),
        (["--broker", f"u:{PASSWORD}@a:1"], "cannot hold a login"),
        (["--tls-ca", "ca.pem", "--security-protocol", "PLAINTEXT"], "ignores the TLS files"),
        (["--tls-ca", "missing.pem"], "No such file"),
        (["--tls-ca", "ca.key"], "holds no certificate"),
        (["--tls-key", "client.key"], "add --tls-cert"),
        (["--tls-cert", "client.pem"], "no key in client.pem"),
        (["--tls-cert", "client.pem", "--tls-key", "ca.key"], "give a matching pair"),
        (["--tls-cert", "client.pem", "--tls-key", "locked.key"], "is encrypted"),
    ],
)
def test_a_bad_security_setting_gets_one_line(certificates, monkeypatch, arguments, cause):
    monkeypatch.chdir(certificates)
    result, given = invoke("--broker", "a:1", *arguments)
    [line] = result.stderr.splitlines()
    assert (result.exit_code, given) == (2, [])
    assert cause in line
    assert PASSWORD not in line


def test_topics_prints_the_same_as_text_and_json_with_no_broker():
    def printed(*arguments):
        return CliRunner().invoke(build_app(), ["topics", "--namespace=n", *arguments]).stdout

    plan, lines = (
        json.loads(printed("--format=json")),
        {" ".join(line.split()) for line in printed().splitlines()},
    )
    assert [topic["name"] for topic in plan["topics"]] == list(TopicNames().prefixed("n.").all())
    for topic in plan["topics"]:
        assert {topic["name"], *(f"{key}={value}" for key, value in topic["config"].items())} <= lines
    for grants in plan["acls"].values():
        assert {f"{g['resource']} {g['name']} {', '.join(g['operations'])}" for g in grants} <= lines
