import pytest

from spiralwatch.server.access import Caller, InvalidTokens, load_tokens
from tests.cli.running import spiralwatch
from tests.server.events import failing
from tests.support.servers import AGENT_TOKEN, Server

TOKEN = "0123456789abcdef"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/sessions", None),
        ("/v1/sessions/s", None),
        ("/v1/alerts", None),
        ("/v1/sources", None),
        ("/v1/alerts/stream", None),
        ("/v1/sessions/s/control", {"command": "halt"}),
    ],
)
def test_operators_routes_are_closed_to_others(server, path, body):
    statuses = [server.request(path, body, token=token).status for token in (None, "wrong", AGENT_TOKEN)]
    assert statuses == [401, 401, 403]


def test_a_command_among_events_needs_an_operator_and_bears_their_name(server, name):
    command = {"type": "control", "session_id": name, "command": "halt", "by": "someone else"}
    assert server.request("/v1/events", failing(name), token=None).status == 401
    receipt = server.request("/v1/events", [command, *failing(name)], token=AGENT_TOKEN).json
    assert (receipt["accepted"], receipt["rejected"][0]["reason"]) == (1, "not_allowed")
    assert not server.verdict(name)["halted"]
    server.send(command)
    server.control(name, "continue", by="someone else")
    assert [answer["details"]["by"] for answer in server.answers(name)] == ["on-call", "on-call"]


def test_pages_of_other_origins_are_refused(tmp_path):
    with Server(tmp_path) as server:

        def status(**headers):
            return server.request("/v1/events", failing("s"), token=None, headers=headers).status

        rebound = f"other.example:{server.port}"
        assert status() == status(Origin=server.url) == status(Host=f"localhost:{server.port}") == 200
        assert status(Origin="http://other.example") == status(Origin="null") == 403
        assert status(Origin="http://127.0.0.1:1") == status(Host=rebound, Origin=f"http://{rebound}") == 403


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
def test_any_address_but_loopback_needs_tokens(tmp_path, host):
    result = spiralwatch("serve", f"--host={host}", "--port=0", f"--db={tmp_path / 'serve.db'}")
    assert result.returncode == 2
    assert "needs tokens" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_of_tokens_as_people_save_it(tmp_path, encoding):
    path = tmp_path / "tokens"
    path.write_bytes(f"# on call\r\n\r\nOperator\trené  {TOKEN} # nights\r\n".encode(encoding))
    assert load_tokens(path, {}).identify(f"bearer {TOKEN}") == Caller("rené", is_operator=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no tokens"),
        (TOKEN, ":1: a line is three words"),
        (f"{TOKEN} a agent", "agent or operator"),
        ("agent a short", "16 to 512"),
        (f"agent a {TOKEN}\noperator b {TOKEN}", ":2: this token is already"),
    ],
)
def test_bad_tokens_are_explained_and_never_shown(tmp_path, text, cause):
    path = tmp_path / "tokens"
    path.write_text(text)
    with pytest.raises(InvalidTokens, match=cause) as caught:
        load_tokens(path, {})
    assert TOKEN not in str(caught.value)
