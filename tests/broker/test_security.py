import asyncio
import json
import logging
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from typer.testing import CliRunner

from spiralwatch.cli.app import build_app
from spiralwatch.formats.policy_file import load_settings
from spiralwatch.kafka.connection import open_admin
from spiralwatch.kafka.environment import variable_of
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.model.codec import decode_signal, encode_event
from spiralwatch.model.events import ToolAction
from spiralwatch.model.live_policy import PolicyHistory
from tests.support.aws import use_dummy_keys
from tests.support.commands import in_process
from tests.support.issuer import CLIENT_SECRET, new_key
from tests.support.kafka import BrokerUnavailable
from tests.support.notifiers import NotifierProcess, Webhook
from tests.support.secured_kafka import PASSWORD, SecuredBroker
from tests.support.servers import Server
from tests.support.tools import unavailable, wait_until
from tests.support.workers import SPIRALWATCH, Deployment, by_session, expected_signals

pytestmark = pytest.mark.broker

TEAMS = ("red", "blue")
USERS = ["plain", "partial", *(f"{team}_{role}" for team in (*TEAMS, "old", "live") for role in Role)]
CA = ["--tls-ca=ca.pem"]
GUARD = """
import sys
from spiralwatch import Guard

guard = Guard("halted", broker=sys.argv[1])
guard.record_action("read", "a.py", "import os", True)
assert guard.flush(60) and guard.verdict.halted and not guard.counts.dropped
"""
REPORTING_GUARD = GUARD.replace('"halted"', '"by-guard"').replace(" and guard.verdict.halted", "")


def run(*arguments, password=None, stdin=None):
    env = {"SPIRALWATCH_SASL_PASSWORD": password} if password else {}
    return CliRunner().invoke(build_app(), arguments, env=env, input=stdin, catch_exceptions=False)


def plan_of(namespace):
    return json.loads(run("topics", f"--namespace={namespace}", "--partitions=2", "--format=json").stdout)


def login(user, mechanism="PLAIN", password_file="password"):
    return [
        f"--sasl-mechanism={mechanism}",
        f"--sasl-username={user}",
        f"--sasl-password-file={password_file}",
    ]


def without(name, topics_or_grants):
    return [entry for entry in topics_or_grants if entry["name"] != name]


def only_line(result):
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1
    return line


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    try:
        broker = SecuredBroker(tmp_path_factory.mktemp("secured"), USERS)
    except BrokerUnavailable as error:
        unavailable(f"needs Apache Kafka, but {error}")
    (broker.folder / "password").write_text(f"{PASSWORD}\n")
    (broker.folder / "wrong").write_text(f"{PASSWORD} \n")
    (broker.folder / "secret").write_text(CLIENT_SECRET)
    with broker:
        plan = plan_of("open")
        broker.provide(plan["topics"], dict.fromkeys(["plain", "scram", "CN=client"], plan["acls"]["sender"]))
        for team in (*TEAMS, "oauth"):
            plan = plan_of(team)
            broker.provide(plan["topics"], {f"{team}_{role}": acls for role, acls in plan["acls"].items()})
        yield broker


@pytest.fixture(autouse=True)
def beside_the_certificates(kafka, monkeypatch):
    monkeypatch.chdir(kafka.folder)


@pytest.fixture
def as_user(kafka):
    def flags(user, namespace):
        place = [f"--broker={kafka.listeners['LOGIN']}", f"--namespace={namespace}"]
        return [*place, f"--tls-ca={kafka.folder}/ca.pem", *login(user, "PLAIN", kafka.folder / "password")]

    return flags


@pytest.mark.parametrize(
    ("listener", "flags"),
    [
        ("TLS", CA),
        ("MTLS", [*CA, "--tls-cert=client.pem", "--tls-key=client.key"]),
        ("MTLS", [*CA, "--tls-cert=client.pem", "--tls-key=locked.key", "--tls-key-password-file=password"]),
        ("LOGIN", [*CA, *login("plain")]),
        ("LOGIN", [*CA, *login("scram", "SCRAM-SHA-256")]),
        ("LOGIN", [*CA, *login("scram", "SCRAM-SHA-512")]),
        ("CLEAR", ["--security-protocol=SASL_PLAINTEXT", *login("plain")]),
    ],
)
def test_each_listener_takes_an_event_and_no_log_has_the_password(kafka, listener, flags, caplog):
    caplog.set_level(logging.DEBUG)
    place = [f"--broker={kafka.listeners[listener]}", "--namespace=open"]
    result = run("control", "s", "halt", "--wait=0", *place, *flags)
    assert (result.exit_code, result.stdout) == (0, "Sent halt to session s.\n")
    assert "ProduceRequest" in caplog.text
    assert PASSWORD not in caplog.text
    assert "SaslAuthenticate" not in caplog.text


@pytest.mark.parametrize(
    ("listener", "flags", "cause"),
    [
        ("LOGIN", [*CA, *login("plain", "PLAIN", "wrong")], "refused the PLAIN login of plain"),
        ("LOGIN", [*CA, *login("scram", "SCRAM-SHA-512", "wrong")], "ends with white space"),
        ("LOGIN", CA, "wants a SASL login"),
        ("TLS", ["--tls-ca=stranger.pem"], "certificate that is not trusted"),
        ("TLS", ["--security-protocol=SSL"], "its authority with --tls-ca"),
        ("TLS", [], "expects TLS; give --security-protocol SSL"),
        ("TLS", [*CA, *login("plain")], "takes no SASL login"),
        ("MTLS", CA, "client certificate; give --tls-cert"),
        ("MTLS", [*CA, "--tls-cert=stranger.pem", "--tls-key=stranger.key"], "certificate stranger.pem"),
        ("CLEAR", login("plain"), "does not speak TLS"),
        ("CLEAR", ["--security-protocol=SASL_PLAINTEXT", *login("scram", "SCRAM-SHA-256")], "does not offer"),
    ],
)
def test_a_refused_connection_gets_one_line(kafka, listener, flags, cause):
    line = only_line(run("control", "s", "halt", f"--broker={kafka.listeners[listener]}", *flags))
    assert cause in line
    assert PASSWORD not in line


def test_a_wrong_host_name_gets_one_line(kafka):
    address = kafka.listeners["TLS"].replace("127.0.0.1", "localhost")
    assert "certificate that is not for localhost" in only_line(run("tail", f"--broker={address}", *CA))


@pytest.mark.parametrize("command", [["send", "-"], ["tail"], ["export"], ["demo"], ["topics", "--check"]])
def test_every_command_logs_in(kafka, command):
    flags = [f"--broker={kafka.listeners['LOGIN']}", *CA, "--sasl-mechanism=PLAIN", "--sasl-username=plain"]
    assert "refused the PLAIN login" in only_line(run(*command, *flags, password="wrong"))


def refusal_of(*arguments):
    result = subprocess.run([*SPIRALWATCH, *arguments], capture_output=True, text=True, timeout=60)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    return line


def test_a_worker_names_what_is_wrong_with_tls(kafka):
    assert "client certificate" in refusal_of("worker", f"--broker={kafka.listeners['MTLS']}", *CA)


def loop_of(session):
    return [ToolAction(session_id=session, tool="bash", args="pytest", result="1 failed") for _ in range(12)]


def send(folder, events, *flags):
    (path := folder / "events.jsonl").write_bytes(b"\n".join(map(encode_event, events)))
    assert run("send", str(path), *flags).exit_code == 0


def tail(folder, count, *flags):
    output = folder / "tail.jsonl"
    command = [*SPIRALWATCH, "tail", "--from-beginning", "--format=jsonl", *flags]
    with output.open("w") as file, subprocess.Popen(command, stdout=file) as process:
        try:
            wait_until(lambda: output.read_text().count("\n") == count > 0, "tail to print the signals")
        finally:
            process.kill()
    return [decode_signal(line) for line in output.read_bytes().splitlines()]


def test_two_namespaces_run_on_exactly_the_printed_acls(kafka, as_user, tmp_path):
    with ExitStack() as stack:
        teams = {
            team: stack.enter_context(Deployment(kafka.address, team, tmp_path / team, 2)) for team in TEAMS
        }
        for team, deployment in teams.items():
            deployment.launch(*as_user(f"{team}_worker", team), "--verbose")
        for team, deployment in teams.items():
            trusted, untrusted = loop_of(f"{team}-trusted"), loop_of(f"{team}-untrusted")
            send(tmp_path, trusted, *as_user(f"{team}_sender", team))
            send(
                tmp_path,
                untrusted,
                *as_user(f"{team}_agent", team),
                "--events-topic=agent.iterations",
                "--intake-topics=",
            )
            deployment.produce(deployment.topics.events, [{"value": b"not an event"}])
            deployment.wait_ready()
            deployment.wait_drained()
            assert by_session(deployment.signals()) == by_session(expected_signals(trusted + untrusted))
            assert len(deployment.read(deployment.topics.dead_letters)) == 1
            assert len(run("export", *as_user(f"{team}_exporter", team)).stdout.splitlines()) == 24
            assert deployment.workers[0].stop() == 0
            assert f"Authenticated as {team}_worker" in deployment.workers[0].log
            assert PASSWORD not in deployment.workers[0].log

        # Recovery reads the changelog and the last signals, which a first start has none of.
        red = teams["red"]
        red.launch(*as_user("red_worker", "red"))
        signals = red.signals()
        assert by_session(tail(tmp_path, len(signals), *as_user("red_reader", "red"))) == by_session(signals)
        red.wait_ready()


@pytest.mark.parametrize("role", Role)
def test_check_passes_a_role_in_its_own_namespace_alone(as_user, role):
    own = run("topics", "--check", f"--role={role}", *as_user(f"red_{role}", "red"))
    assert (own.exit_code, own.stderr) == (0, "")
    assert ("Not checked" in own.stdout) == (role != "worker")
    other = run("topics", "--check", f"--role={role}", *as_user(f"red_{role}", "blue"))
    assert other.exit_code == 1
    assert len(other.stderr.splitlines()) == len(plan_of("blue")["acls"][role])


@pytest.mark.parametrize(
    ("user", "command", "cause"),
    [
        ("red_agent", ["control", "s", "halt"], "lacks Write on the topic red.agent.events"),
        ("red_exporter", ["control", "s", "halt"], "lacks Write on the topic red.agent.events"),
        ("blue_reader", ["tail"], "lacks Read on the topic red.spiralwatch.alerts"),
        ("red_sender", ["demo"], "lacks Read on the topic red.spiralwatch.alerts"),
        ("red_sender", ["export"], "lacks Read on the topic red.agent.events"),
    ],
)
def test_a_missing_permission_is_named(as_user, user, command, cause):
    assert cause in only_line(run(*command, *as_user(user, "red")))


def test_check_finds_an_agent_that_could_send_commands(as_user):
    result = run("topics", "--check", "--role=agent", *as_user("red_sender", "red"))
    assert "may write to red.agent.events" in result.stderr


def test_a_worker_names_a_permission_that_it_lacks_on_the_group(kafka, as_user):
    plan = plan_of("grey")
    *on_topics, on_group = plan["acls"]["worker"]
    kafka.provide(plan["topics"], {"partial": [*on_topics, on_group | {"operations": ["Describe"]}]})
    assert "lacks Read on the group grey.spiralwatch; grant" in refusal_of(
        "worker", *as_user("partial", "grey")
    )


def test_a_worker_names_a_topic_that_it_may_not_create(kafka, as_user):
    plan = plan_of("green")
    kafka.provide(without("green.spiralwatch.state", plan["topics"]), {"partial": plan["acls"]["worker"]})
    line = refusal_of("worker", *as_user("partial", "green"))
    assert "green.spiralwatch.state does not exist, and this principal may not create it" in line


def test_a_cluster_that_was_set_up_before_there_was_a_status_topic(kafka, as_user, tmp_path):
    plan, status = plan_of("old"), "old.spiralwatch.status"
    grants = {f"old_{role}": acls for role, acls in plan["acls"].items()}
    kafka.provide(
        without(status, plan["topics"]), {user: without(status, own) for user, own in grants.items()}
    )
    # Entering it would create the topic.
    with ExitStack() as stack:
        deployment = stack.push(Deployment(kafka.address, "old", tmp_path, 2))
        worker = deployment.launch(*as_user("old_worker", "old"), "--session-timeout=60")
        events = loop_of("looping") + loop_of("halted")
        send(tmp_path, events, *as_user("old_sender", "old"))
        halt = run("control", "halted", "halt", *as_user("old_sender", "old"))
        assert (halt.exit_code, halt.stdout) == (0, "Sent halt to session halted.\n")
        assert "cannot read statuses" in halt.stderr
        refusal = refusal_of("serve", "--port=0", *as_user("old_serve", "old"))
        assert f"lacks Read on the topic {status}; grant it the serve ACLs" in refusal

        deployment.wait_drained()
        [warning] = [line for line in worker.log.splitlines() if "publishing no status" in line]
        assert status in warning
        assert "`spiralwatch topics` prints" in warning
        expected = expected_signals(events)
        heard = by_session(tail(tmp_path, len(expected) + 1, *as_user("old_reader", "old")))
        assert [answer.action for answer in heard.pop(("halted", False))] == ["halt"]
        assert heard == by_session(expected)
        everyone = run("control", "--agent=nobody", "halt", *as_user("old_serve", "old"))
        assert (everyone.exit_code, "no open episodes" in everyone.stdout) == (0, True)
        settings = {
            "SPIRALWATCH_NAMESPACE": "old",
            "SPIRALWATCH_TLS_CA": "ca.pem",
            "SPIRALWATCH_SASL_MECHANISM": "PLAIN",
            "SPIRALWATCH_SASL_USERNAME": "old_serve",
            "SPIRALWATCH_SASL_PASSWORD": PASSWORD,
        }
        guard = [sys.executable, "-c", GUARD, kafka.listeners["LOGIN"]]
        subprocess.run(guard, env=os.environ | settings, check=True, timeout=90)

        kafka.provide([topic for topic in plan["topics"] if topic["name"] == status], grants)
        wait_until(lambda: "status of every stored session" in worker.log, "the statuses")
        server = stack.enter_context(Server(tmp_path, *as_user("old_serve", "old")))
        assert [server.status(name)["phase"] for name in ("looping", "halted")] == ["looping", "halted"]
        released = run("control", "halted", "continue", *as_user("old_serve", "old"))
        assert (released.exit_code, "Applied; now working" in released.stderr) == (0, True)
        assert worker.log.count("Ready, with") == 1


def test_only_an_operator_changes_the_policy_and_a_worker_that_may_not_read_it_goes_on(
    kafka, as_user, tmp_path
):
    plan, topic = plan_of("live"), "live.spiralwatch.policy"
    grants = {f"live_{role}": acls for role, acls in plan["acls"].items()}
    kafka.provide(plan["topics"], {user: without(topic, own) for user, own in grants.items()})
    kafka.provide([], {"live_operator": grants["live_operator"]})
    (policy := tmp_path / "policy.toml").write_text("[profiles.default]\nmax_action_repeats = 7")

    def as_role(role, *command):
        return in_process(*command, *as_user(f"live_{role}", "live"))

    with Deployment(kafka.address, "live", tmp_path, 2) as deployment:
        deployment.launch(*as_user("live_worker", "live"), "--session-timeout=60")
        assert f"on the topic {topic}" in only_line(as_role("serve", "policy", "apply", policy))
        assert "lacks" in only_line(as_role("sender", "policy", "apply", policy))
        assert f"may not read {topic}" in only_line(as_role("reader", "mute", "list"))
        deployment.wait_ready()
        # As if the operator's command had been cut short before it could copy the change to the partitions.
        settings, checked = load_settings(policy)
        change = PolicyHistory().to_apply(settings, checked.digest, "on-call").model_dump_json().encode()
        deployment.produce(topic, [{"key": b"1", "value": change, "partition": 0}])
        apply = ["operator", "policy", "apply", policy]
        wait_until(lambda: f"may not read {topic}" in only_line(as_role(*apply, "--wait=0.5")), "the cause")

        send(tmp_path, events := loop_of("looping"), *as_user("live_sender", "live"))
        deployment.wait_drained()
        assert by_session(deployment.signals()) == by_session(expected_signals(events))
        shadow = as_role("exporter", "shadow", policy, "--since=1h", "--for=0s")
        assert f"may not read {topic}" in shadow.stderr
        assert (shadow.exit_code, "opens 1 differently" in shadow.stdout) == (0, True)

        policy.write_text('mode = "observe"')
        assert "Recorded" in (applied := as_role(*apply, "--wait=60").stdout)
        assert applied.endswith("It is in force.\n")


def test_doctor_tells_a_refusal_from_what_the_role_may_not_see(as_user, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))

    def states(*flags):
        result = run("doctor", "--format=json", *as_user("red_sender", "red"), *flags)
        assert PASSWORD not in result.output
        return {
            each["check"]: (each["state"], each["cure"]) for each in json.loads(result.stdout)["findings"]
        }

    own = states("--role=sender")
    assert [own[check][0] for check in ("topics", "judging", "source")] == ["ok", "warning", "warning"]
    assert states()["topics"] == ("failed", "grant it the reader ACLs that `spiralwatch topics` prints")
    assert "the password" in states("--sasl-password-file=wrong")["broker"][1]


@pytest.fixture
def on_oauth(kafka):
    return [
        f"--broker={kafka.listeners['OAUTH']}",
        "--namespace=oauth",
        f"--tls-ca={kafka.folder}/ca.pem",
        "--sasl-mechanism=OAUTHBEARER",
    ]


@pytest.fixture
def as_client(kafka, on_oauth):
    def flags(role):
        return [
            *on_oauth,
            f"--oauth-token-url={kafka.issuer.url}/token",
            f"--oauth-client-id=oauth_{role}",
            f"--oauth-client-secret-file={kafka.folder}/secret",
            "--sasl-extensions=logicalCluster=lkc-1,identityPoolId=pool-1",
        ]

    return flags


def holds_a_credential(text, kafka):
    return any(secret in text for secret in (CLIENT_SECRET, *kafka.issuer.issued))


def test_a_fleet_goes_on_past_the_expiry_of_its_tokens(kafka, as_client, tmp_path, monkeypatch):
    monkeypatch.setattr(kafka.issuer, "lifetime", 6)
    earlier, sent = set(kafka.issuer.issued), []

    def raise_an_alert(session):
        sent.extend(events := loop_of(session))
        server.send([json.loads(encode_event(event)) for event in events])
        wait_until(lambda: f'"{session}"' in json.dumps(webhook.accepted), f"the alert on {session}")
        wait_until(lambda: server.status(session)["phase"] == "looping", f"the status of {session}")

    with ExitStack() as stack:
        deployment = stack.enter_context(Deployment(kafka.address, "oauth", tmp_path, 2))
        worker = deployment.launch(*as_client("worker"), "--verbose", "--session-timeout=60")
        webhook = stack.enter_context(Webhook())
        flags = [webhook.flag, *as_client("notifier")]
        notifier = NotifierProcess(tmp_path / "notify.log", deployment.settings, *flags)
        stack.callback(notifier.kill)
        server = stack.enter_context(Server(tmp_path, *as_client("serve")))
        deployment.wait_ready()

        raise_an_alert("before")  # so all three have logged in
        last_expiry = max(at for token, at in dict(kafka.issuer.issued).items() if token not in earlier)
        asked = len(kafka.issuer.requests)
        expected = expected_signals(sent)
        assert by_session(tail(tmp_path, len(expected), *as_client("reader"))) == by_session(expected)
        wait_until(lambda: time.time() > last_expiry, "the tokens that they started on to expire")
        wait_until(lambda: server.request("/readyz").status == 200, "serve to be ready")
        raise_an_alert("after")
        renewed = {form["client_id"] for form in kafka.issuer.requests[asked:]}
        assert renewed >= {"oauth_worker", "oauth_serve", "oauth_notifier"}

        deployment.wait_drained()
        assert by_session(deployment.signals()) == by_session(expected_signals(sent))
        assert worker.log.count("Ready, with") == 1
        assert [each.process.poll() for each in (worker, server, notifier)] == [None] * 3
        assert not holds_a_credential(worker.log + server.log + notifier.log, kafka)


async def test_no_request_fails_when_a_session_ends_and_the_token_file_has_moved_on(kafka, tmp_path):
    path = tmp_path / "token"
    settings = KafkaSettings.from_environment(
        broker=kafka.listeners["OAUTH"], tls_ca="ca.pem", sasl_mechanism="OAUTHBEARER", oauth_token_file=path
    )
    path.write_text(first := kafka.issuer.mint("oauth_sender", 3))
    async with open_admin(settings) as admin:
        assert await admin.list_topics() == ["oauth.agent.events"]
        path.write_text(kafka.issuer.mint("oauth_notifier", 3600))
        await asyncio.sleep(kafka.issuer.issued[first] - time.time() + 0.1)
        assert await admin.list_topics() == ["oauth.spiralwatch.alerts"]


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ({"key": new_key()}, "; check its issuer and audience"),
        ({"audience": "another"}, "; check its issuer and audience"),
        ({"lifetime": -5}, ", which has expired; renew it"),
    ],
)
def test_a_bad_token_is_refused_in_one_line(kafka, on_oauth, tmp_path, caplog, flaw, cause):
    caplog.set_level(logging.DEBUG)
    (path := tmp_path / "token").write_text(kafka.issuer.mint("oauth_sender", **{"lifetime": 600} | flaw))
    line = only_line(run("control", "s", "halt", *on_oauth, f"--oauth-token-file={path}"))
    assert f"refused the token from --oauth-token-file{cause}" in line
    assert not holds_a_credential(line + caplog.text, kafka)


def test_the_other_commands_and_the_guard_log_in_by_oauth(kafka, as_client, tmp_path, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("HOME", str(tmp_path))
    asked = len(kafka.issuer.requests)
    send(tmp_path, [ToolAction(session_id="by-send", tool="read")], *as_client("sender"))
    assert len(kafka.issuer.requests) == asked + 1, "its clients share one token"
    assert run("control", "by-control", "halt", "--wait=0", *as_client("sender")).exit_code == 0
    assert "min.insync.replicas 1" in run("topics", "--check", *as_client("worker")).stdout
    assert "Kafka answers" in run("doctor", *as_client("reader")).stdout
    doctor = run("doctor", "--format=json", *as_client("reader"), "--oauth-client-secret-file=wrong")
    assert "refused the client oauth_reader (invalid_client)" in doctor.stdout

    pairs = (flag.removeprefix("--").partition("=") for flag in as_client("serve"))
    variables = {variable_of(name): value for name, _, value in pairs}
    guard = [sys.executable, "-c", REPORTING_GUARD, kafka.listeners["OAUTH"]]
    subprocess.run(guard, env=os.environ | variables, check=True, timeout=90)
    exported = run("export", *as_client("exporter")).stdout
    assert all(name in exported for name in ("by-send", "by-control", "by-guard"))
    assert not holds_a_credential(caplog.text + doctor.output, kafka)


@pytest.fixture
def on_iam(kafka, monkeypatch, tmp_path):
    """This broker is not MSK, so the most that it can do is refuse a signed token."""
    use_dummy_keys(monkeypatch, tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name, value in {
        "sasl_mechanism": "AWS_MSK_IAM",
        "aws_region": "eu-west-1",
        "tls_ca": "ca.pem",
    }.items():
        monkeypatch.setenv(variable_of(name), value)
    return kafka.listeners["OAUTH"]


@pytest.mark.parametrize("command", ["send -", "tail", "export", "demo", "topics --check", "control s halt"])
def test_each_command_brings_a_token_from_the_aws_signer(on_iam, command):
    assert "refused the token from AWS's signer" in only_line(run(*command.split(), f"--broker={on_iam}"))


@pytest.mark.parametrize("command", ["worker", "serve --port=0", "notify --webhook=http://127.0.0.1:1"])
def test_so_does_each_service(on_iam, command):
    assert "refused the token from AWS's signer" in refusal_of(*command.split(), f"--broker={on_iam}")


def test_so_do_the_doctor_and_the_guard(on_iam):
    assert (
        "refused the token from AWS's signer" in run("doctor", "--format=json", f"--broker={on_iam}").stdout
    )
    script = "import sys, time, spiralwatch; spiralwatch.Guard(broker=sys.argv[1]).start(); time.sleep(60)"
    with subprocess.Popen([sys.executable, "-c", script, on_iam], stderr=subprocess.PIPE, text=True) as agent:
        try:
            assert any("refused the token from AWS's signer" in line for line in agent.stderr)
        finally:
            agent.kill()
