import socket

import pytest

from spiralwatch.shell_loop import judges
from tests.shell_loop.test_command import stray
from tests.support.servers import AGENT_TOKEN, Server


def test_a_server_judges_refuses_and_halts(repo, tmp_path, monkeypatch):
    with Server(tmp_path / "server", tokens=True) as server:
        monkeypatch.setenv("SPIRALWATCH_URL", server.url)
        refused = repo.call()
        assert refused.exit_code == 2
        assert "SPIRALWATCH_TOKEN" in refused.stderr

        monkeypatch.setenv("SPIRALWATCH_TOKEN", AGENT_TOKEN)
        repo.call("--start")
        results = stray(repo, 5)
        assert [result.exit_code for result in results] == [0, 0, 0, 0, 3]
        assert "stray.txt" in results[0].stdout
        assert [alert["step"] for alert in server.alerts()] == [1, 2, 3, 4, 5]

        assert repo.call("--start").exit_code == 0
        assert repo.call().exit_code == 0
        server.control("loop", "halt")
        halted = repo.call()
        assert halted.exit_code == 3
        assert "operator has halted" in halted.stdout


@pytest.mark.parametrize("hangs", [False, True])
def test_the_loop_goes_on_when_the_server_is_down(repo, monkeypatch, hangs):
    monkeypatch.setattr(judges, "TIMEOUT_SECONDS", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if hangs:
            port.listen()
        result = repo.call("--url", f"http://127.0.0.1:{port.getsockname()[1]}")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "not available" in result.stderr


def test_what_is_no_url_is_not_taken_for_an_outage(repo):
    result = repo.call("--url", "no url")
    assert result.exit_code == 2
    assert "--url must look like" in result.stderr
