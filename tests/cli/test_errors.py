"""A command that is run wrongly says what to do next."""

import re
import shlex
import socket
import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from spiralwatch.cli.app import build_app
from spiralwatch.server.database import APPLICATION_ID, SCHEMA_VERSION
from spiralwatch.server.run import log
from tests.cli.running import loop
from tests.support.commands import in_process


@pytest.fixture
def ports(tmp_path, monkeypatch, caplog):
    """Also a folder of files, most of them wrong, in no git checkout."""
    caplog.set_level("INFO", log.name)  # as `serve` does, but this is undone afterwards
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setattr("spiralwatch.kafka.logs.set_up_logging", lambda verbose: None)
    (tmp_path / "events.jsonl").write_text(loop(1))
    (tmp_path / "damaged.jsonl").write_text(loop(1) + "{oops\n")
    (tmp_path / "broken.toml").write_text("mode = [")
    with closing(sqlite3.connect("newer.db")) as db:
        db.executescript(
            f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION + 1}"
        )
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {"taken": taken.getsockname()[1], "closed": f"http://127.0.0.1:{closed.getsockname()[1]}"}


@pytest.mark.parametrize(
    ("line", "code", "cure"),
    [
        ("replay gone.jsonl", 2, "No such file or directory; check the path"),
        ("replay damaged.jsonl", 2, "the rest (1 event) was read, and the result covers it"),
        ("policy check gone.toml", 2, "check the path"),
        ("policy check broken.toml", 2, "mend it there"),
        ("policy history --url {closed}", 1, "start it with `spiralwatch serve`"),
        ("policy history --url nowhere", 2, "--url must look like http://"),
        ("report events.jsonl --label team", 2, "as in --label team=build"),
        ("evaluate events.jsonl --labels gone.csv", 2, "check the path"),
        ("control s halt --episode e --url {closed}", 2, "give SESSION false_alarm"),
        ("control s stop", 2, "mean halt?); give one of continue, accept, skip, halt, false_alarm\n"),
        ("control halt run-7", 2, "spiralwatch control run-7 halt"),
        ("hook install", 2, "claude-code, codex"),
        ("explain force-complete", 2, "what an alert recommends: the agent should stop"),
        ("mute add --reason why --for 1h --url {closed}", 2, "give at least one of --agent"),
        ("iteration --session s --start", 2, "`git init`"),
        ("serve --port 0 --db new.db --tokens gone", 2, "check the path"),
        ("serve --port {taken} --db new.db", 2, "in use); stop what uses it, or change --host or --port"),
        ("serve --port 0 --db newer.db", 2, "or name another file with --db"),
        ("topics --tls-ca gone.pem", 2, "check the path"),
        ("topics --sasl-mechanism PLAIN --sasl-username u --sasl-password-file .", 2, "name a file, not a"),
    ],
)
def test_the_error_says_what_to_do(ports, line, code, cure):
    result = in_process(*shlex.split(line.format(**ports)))
    assert result.exit_code == code
    assert cure in result.stderr


def test_a_missing_file_of_labels_has_no_rows_to_mend(ports):
    assert "rows" not in in_process("evaluate", "events.jsonl", "--labels", "gone.csv").stderr


@pytest.mark.parametrize(
    ("word", "hint"), [("halt", "SESSION halt"), ("status", "console"), ("help", "COMMAND --help")]
)
def test_a_likely_word_that_is_no_command_gets_a_pointer(word, hint):
    result = CliRunner().invoke(build_app(), [word, "run-7"])
    assert (result.exit_code, hint in result.stderr) == (2, True)


@pytest.mark.parametrize(("folder", "cause"), [("gone", "No such file"), ("bare", "this folder is empty")])
def test_a_missing_or_empty_folder_takes_one_line(ports, tmp_path, folder, cause):
    (tmp_path / "bare").mkdir()
    result = in_process("report", folder)
    [line] = result.stderr.splitlines()
    assert (result.exit_code, cause in line) == (2, True)


@pytest.mark.parametrize("wait", [0, 0.1])
def test_an_answer_that_waits_for_a_worker_may_be_dropped(broker, namespace, wait):
    words = ("s", "halt", "--broker", broker, "--namespace", namespace, "--partitions=1", "--wait", wait)
    assert re.search("It is dropped if .* --force", in_process("control", *words).stderr)
    assert "dropped" not in in_process("control", *words, "--force").stderr


def test_installing_hooks_says_what_to_expect(ports):
    said = in_process("hook", "install", "claude-code", "--project").stdout
    assert ("only warned" in said, "spiralwatch doctor" in said) == (True, True)


def test_a_second_server_is_told_of_the_first(ports):
    with closing(sqlite3.connect("held.db")) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert "already running" in in_process("serve", "--port=0", "--db=held.db").stderr
