import json
import os
import socket
import string
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from spiralwatch.hooks.agents import AGENTS
from spiralwatch.hooks.install import install
from tests.cli.running import COMMAND, spiralwatch
from tests.support.hook_payloads import failed_build, hook
from tests.support.servers import AGENT_TOKEN
from tests.support.tools import wait_until

PAYLOAD = json.dumps(failed_build("codex", "s"))


@contextmanager
def ailing_server(ailment):
    done = threading.Event()

    def serve():
        with suppress(OSError), listener.accept()[0] as connection:
            if ailment == "stranger":
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<html>")
            if ailment == "trickling":
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")
            while not done.wait(0.05):
                connection.sendall(b" " if ailment == "trickling" else b"")

    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if ailment != "down":
            listener.listen()
            threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            done.set()


def test_the_installed_command_warns_under_the_names_given(server, tmp_path, monkeypatch):
    (tmp_path / "json.py").write_text("raise SystemExit('the project was imported')")
    command = AGENTS["gemini-cli"].handler(server.url)["command"]
    variables = {"TOKEN": AGENT_TOKEN, "SESSION": "nuit-été", "AGENT": "fixer", "LABELS": "équipe=東京"}
    for name, value in variables.items():
        monkeypatch.setenv(f"SPIRALWATCH_{name}", value)

    def one_pass():
        payload = json.dumps(failed_build("gemini-cli", uuid.uuid4().hex, output="no rule\n" * 200_000))
        return json.loads(subprocess.check_output(command, shell=True, input=payload, text=True))

    # On a busy machine a call may run out of patience, so the passes are not counted.
    assert wait_until(one_pass, "a warning")["hookSpecificOutput"]["additionalContext"]
    alert = server.alerts("agent=fixer")[0]
    assert (alert["session_id"], alert["labels"]) == ("nuit-été", {"équipe": "東京"})


def test_a_prompt_tells_of_command_hooks_that_are_out_of_date(server, home, monkeypatch):
    def prompt():
        payload = json.dumps(hook("BeforeAgent", uuid.uuid4().hex, prompt="go"))
        return spiralwatch("hook", "forward", "gemini-cli", f"--url={server.url}", stdin=payload).stdout

    monkeypatch.setenv("SPIRALWATCH_TOKEN", AGENT_TOKEN)
    install(AGENTS["gemini-cli"], path := home / ".gemini/settings.json", None)
    assert prompt() == "{}\n"
    path.write_text(path.read_text().replace("BeforeModel", "AfterModel"))
    wait_until(lambda: "hook install gemini-cli" in prompt(), "the notice")


def test_the_installed_http_hook_works_with_only_a_token_set(server):
    handler = AGENTS["claude-code"].handler(server.url)
    variables = dict.fromkeys(handler["allowedEnvVars"], "") | {"SPIRALWATCH_TOKEN": AGENT_TOKEN}
    headers = {name: string.Template(text).substitute(variables) for name, text in handler["headers"].items()}
    path = handler["url"].removeprefix(server.url)
    for _ in range(5):
        server.request(path, failed_build("claude-code", "over-http"), token=None, headers=headers)
    assert server.verdict("over-http")["warning"]


@pytest.mark.parametrize(
    ("ailment", "cause"),
    [("down", "cannot reach"), ("silent", "no answer"), ("trickling", "no answer"), ("stranger", "not a")],
)
def test_the_agent_goes_on_whatever_the_server_does(ailment, cause):
    with ailing_server(ailment) as url:
        done = spiralwatch("hook", "forward", "codex", f"--url={url}", stdin=PAYLOAD)
    assert (done.returncode, done.stdout) == (0, "{}\n")
    assert cause in done.stderr


@pytest.mark.parametrize(("words", "cause"), [(["codex"], "401"), (["cursor"], "404"), ([], "usage")])
def test_a_mistake_is_named_and_blocks_nothing(server, words, cause):
    done = spiralwatch("hook", "forward", *words, "--url", server.url, stdin=PAYLOAD)
    assert (done.returncode, done.stdout) == (0, "{}\n")
    assert cause in done.stderr


def test_an_input_that_never_ends_is_given_up(server):
    command = [*COMMAND, "hook", "forward", "codex", "--url", server.url]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 0


# Only a huge payload is shortened, and masked first, which takes the regex engine in pydantic_core.
@pytest.mark.parametrize(("words", "more"), [(10, set()), (600_000, {"pydantic_core", "typing_extensions"})])
def test_nothing_heavy_is_imported(server, words, more):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "hook", "forward", "codex"]
    variables = os.environ | {"SPIRALWATCH_URL": server.url, "SPIRALWATCH_TOKEN": AGENT_TOKEN}
    payload = json.dumps(failed_build("codex", "s", output="x " * words))
    done = subprocess.run(command, input=payload, env=variables, capture_output=True, text=True, check=True)
    names = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines()]
    assert ("spiralwatch.hooks.shorten" in names) == bool(more)
    packages = {name.partition(".")[0] for name in names[names.index("spiralwatch") :]}
    assert packages - sys.stdlib_module_names - more == {"spiralwatch"}


def test_the_manuals_trial_warns_at_the_fifth_call(server):
    page = (Path(__file__).parents[2] / "docs/coding-agents.md").read_text(encoding="utf-8")
    trial = page.partition("```shell\n")[2].partition("```")[0]
    script = f'program=("$@"); spiralwatch() {{ "${{program[@]}}" "$@"; }}\n{trial}'
    variables = os.environ | {"SPIRALWATCH_URL": server.url, "SPIRALWATCH_TOKEN": AGENT_TOKEN}
    *quiet, warning = subprocess.check_output(
        ["bash", "-c", script, "bash", *COMMAND], env=variables
    ).splitlines()
    assert quiet == [b"{}"] * 4
    assert b"failed in the same way 5 times" in warning
