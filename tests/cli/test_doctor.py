"""Each failure, with its cure. Every address here is that of a socket which the test holds."""

import json
import re
import socket
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from typer.testing import CliRunner

from spiralwatch.cli.app import build_app
from spiralwatch.doctor.findings import judging
from spiralwatch.hooks.agents import AGENTS
from spiralwatch.hooks.install import install
from spiralwatch.kafka.wire import HEARTBEAT_KEY
from spiralwatch.model.status import Heartbeat
from tests.server.events import failing
from tests.support.secured_kafka import make_certificates
from tests.support.servers import AGENT_TOKEN, OPERATOR_TOKEN, Server
from tests.support.workers import Deployment

APP = build_app()


@pytest.fixture(autouse=True)
def _empty_home(tmp_path, monkeypatch):
    for agent in AGENTS.values():
        for variable in filter(None, (agent.folder_variable, agent.home_variable, "XDG_CONFIG_HOME")):
            monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("serve"), tokens=True) as server:
        yield server


def doctor(*arguments, token=OPERATOR_TOKEN):
    """Each check's findings, as lines."""
    done = CliRunner().invoke(APP, ["doctor", "--format=json", *arguments], env={"SPIRALWATCH_TOKEN": token})
    document, found = json.loads(done.stdout), {}
    for each in document["findings"]:
        assert each["state"] == "ok" or each["cure"]
        line = " | ".join(filter(None, (each["state"], each["subject"], each["what"], each["cure"])))
        found[each["check"]] = f"{found.get(each['check'], '')}{line}\n"
    has_failed = any(each["state"] == "failed" for each in document["findings"])
    assert (done.exit_code, document["ok"]) == (int(has_failed), not has_failed)
    assert not token or token not in done.output
    return found


@contextmanager
def answering(status, body, tls=None):
    """Yields a URL, and the headers of the requests that come to it."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as other:
        if tls:
            other.socket = tls.wrap_socket(other.socket, server_side=True)
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{other.server_port}", heard
        other.shutdown()


def test_it_lists_the_sources_and_is_not_one_of_them(server):
    assert doctor(f"--url={server.url}")["source"].startswith("warning | nothing has sent an event")
    server.send(failing("s", 3, agent="coder\x1b[2J"))
    server.request("/v1/traces", {"resourceSpans": []}, headers={"User-Agent": "shop/1"})
    found = doctor(f"--url={server.url}")
    assert [found[check][:2] for check in ("server", "token", "judging")] == ["ok"] * 3
    silent, sending = found["source"].splitlines()
    assert silent.startswith("warning | shop (otlp) | heard ")
    assert sending.endswith("s ago, of 3 events")
    assert server.status("doctor")["phase"] == "unknown"
    shown = CliRunner().invoke(
        APP, ["doctor", f"--url={server.url}"], env={"SPIRALWATCH_TOKEN": OPERATOR_TOKEN}
    )
    assert "(events): last event" in shown.stdout
    assert "\x1b[2J" not in shown.stdout


@pytest.mark.parametrize(
    ("token", "said"),
    [
        ("", "failed | the server needs a token | set SPIRALWATCH_TOKEN"),
        ("hunter2", "failed | the server does not know SPIRALWATCH_TOKEN | copy it from"),
        (AGENT_TOKEN, "ok | SPIRALWATCH_TOKEN is an agent's"),
        (OPERATOR_TOKEN, "ok | SPIRALWATCH_TOKEN is an operator's"),
    ],
)
def test_the_token(server, token, said):
    assert doctor(f"--url={server.url}", token=token)["token"].startswith(said)


@pytest.mark.parametrize(
    ("status", "body", "cure"),
    [
        (200, {"info": {"title": "shop"}}, "give the --url that `spiralwatch serve` prints"),
        (200, {"info": {"title": "spiralwatch", "version": "0.1.0"}, "paths": {}}, "upgrade"),
        (403, {"error": "only localhost"}, "start the server with --tokens"),
        (502, "bad gateway", "behind that proxy"),
    ],
)
def test_what_is_not_a_usable_server_never_gets_the_token(status, body, cure):
    with answering(status, body) as (url, heard):
        found = doctor(f"--url={url}")
    assert found["server"].startswith("failed")
    assert cure in found["server"]
    assert ["Authorization" in headers for headers in heard] == [False]


def test_tls_to_a_plain_server(server):
    assert "does not speak TLS | use http://" in doctor(f"--url=https://127.0.0.1:{server.port}")["server"]


def test_a_certificate_that_is_not_trusted_until_the_cure(tmp_path, monkeypatch):
    make_certificates(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("broker.pem", "broker.key")
    with answering(502, "bad gateway", tls) as (url, _):
        assert "authority in SSL_CERT_FILE" in doctor(f"--url={url}")["server"]
        monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
        assert "HTTP 502" in doctor(f"--url={url}")["server"]


def test_an_agents_token_cannot_list_the_sources(server):
    found = doctor(f"--url={server.url}", token=AGENT_TOKEN)
    assert found["source"].startswith("warning | an agent's token cannot list the sources | to see them")


def test_a_port_that_refuses_and_one_that_never_answers():
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{port.getsockname()[1]}"
        places = (f"--url=http://{address}", f"--broker={address}")
        found = doctor(*places)
        assert "start `spiralwatch serve`" in found["server"]
        assert found["broker"].startswith(f"failed | cannot reach Kafka at {address} | check the address")
        port.listen()
        found = doctor(*places, "--timeout=0.1")
        assert all("did not answer in 0.1 s | check" in found[check] for check in ("server", "broker"))


def test_hooks(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    agent, here = AGENTS["claude-code"], f"--url={server.url}"
    path = agent.settings_path(project=False)
    assert "hooks" not in doctor(here)
    missing = "claude-code | no hooks are installed | run `spiralwatch hook install claude-code`\n"
    assert doctor(here, "claude-code")["hooks"] == f"failed | {missing}"
    (tmp_path / "claude").touch(0o755)
    assert doctor(here)["hooks"] == f"warning | {missing}"

    install(agent, path, server.url)
    assert doctor(here)["hooks"].startswith("ok | claude-code | installed and current")
    path.write_text(path.read_text().replace("PostToolUseFailure", "Notification"))
    assert "out of date" in doctor(here)["hooks"]
    path.write_text(path.read_text().replace(server.url, "http://me:hunter2@127.0.0.1:1"))
    found = doctor(here)["hooks"]
    assert (
        f"report to http://127.0.0.1:1 | run `spiralwatch hook install claude-code --url {server.url}`"
        in found
    )
    assert "hunter2" not in found


def test_codex_has_yet_to_trust_its_hooks(server):
    install(AGENTS["codex"], AGENTS["codex"].settings_path(project=False), None)
    found = doctor(f"--url={server.url}")["hooks"]
    assert re.search(r"^failed \| codex .* \| .*trust them with /hooks", found, re.MULTILINE)


@pytest.mark.parametrize(
    ("trouble", "cure"),
    [
        ("the workers are 75 s behind", "add workers"),
        ("1 of 2 partitions have no worker", "start `spiralwatch worker`"),
        ("the workers have yet to publish the status of every stored session", "wait"),
        ("cannot write to the database: disk full", "make room"),
        ("cannot reach Kafka", "doctor --broker"),
    ],
)
def test_each_trouble_of_a_server_has_its_cure(trouble, cure):
    assert cure in judging(trouble).cure


def test_on_kafka(broker, namespace, tmp_path):
    place = (f"--broker={broker}", f"--namespace={namespace}")
    for _ in range(2):  # The first look creates nothing.
        found = doctor(*place)
        assert "does not exist | have it created" in found["topics"]
    assert "server" not in found
    with Deployment(broker, namespace, tmp_path, partitions=1) as site:
        found = doctor(*place)
        assert found["judging"].startswith("failed | no worker is running")
        assert "holds no events" in found["source"]
        assert "principal" not in found["topics"]
        events = [*failing("s", agent="coder"), *failing("s", first=2), *failing("t")]
        site.produce(
            site.topics.events, [{"value": json.dumps(event).encode()} for event in (*events, "junk")]
        )
        beat = Heartbeat(delay_seconds=0, complete_from=0).model_dump_json().encode()
        site.produce(site.topics.status, [{"key": HEARTBEAT_KEY, "value": beat}])
        found = doctor(*place)
    assert found["judging"].startswith("ok")
    sources = sorted(
        (line.split(" | ")[1], line.rpartition(", ")[2]) for line in found["source"].splitlines()
    )
    assert sources == [("coder (kafka)", "of 2 events"), ("unnamed (kafka)", "of 1 event")]
