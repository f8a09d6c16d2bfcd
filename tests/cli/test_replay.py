import contextlib
import gzip
import json
import os
import pty
import subprocess
from subprocess import PIPE

import pytest

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.model.codec import encode_event, encode_signal
from spiralwatch.model.policy import Policy
from tests.cli.running import COMMAND, loop, spiralwatch

HOSTILE = "[bold]x[/bold] :smile: \x1b[2J\x00\x9b\u202e\ud800"


def test_jsonl_is_exactly_the_cores_signals_with_sessions_running_on_across_files(tmp_path):
    events = list(SimulatedFleet())
    lines = [encode_event(event) + b"\n" for event in events]
    (tmp_path / "a.jsonl").write_bytes(b"".join(lines[:60]))
    (tmp_path / "b.gz").write_bytes(gzip.compress(b"".join(lines[60:120])))
    rest = b"".join(lines[120:]).decode()
    result = spiralwatch(
        "replay", "--format", "jsonl", tmp_path / "a.jsonl", tmp_path / "b.gz", "-", stdin=rest
    )
    fleet = InMemorySessions(Engine(Policy()))
    expected = [encode_signal(signal).decode() for event in events for signal in fleet.apply(event).signals]
    assert expected
    assert (result.returncode, result.stderr, result.stdout.splitlines()) == (0, "", expected)


def test_the_table_says_who_spiralled_at_which_step_and_on_what():
    recovery = "".join(loop(1, args=n, result=f"file {n}", success=True) for n in range(5))
    events = loop(5) + recovery + loop(12, "worse") + loop(2, "fine")
    output = spiralwatch("replay", "-", stdin=events).stdout
    rows = {line.split()[0]: line for line in output.splitlines() if line.strip()}
    assert rows["stuck"].split()[1:4] == ["5", "warning", "REPEATED_ACTION"]
    assert "recovered" in rows["stuck"]
    assert rows["worse"].split()[1:3] == ["5", "critical"]
    assert "still open" in rows["worse"]
    assert "fine" not in rows
    assert "2 sessions looped (1 critical) in 24 events" in output


@pytest.mark.parametrize(
    ("steps", "fail_on", "code"),
    [(4, "warning", 0), (5, "warning", 1), (5, "critical", 0), (12, "critical", 1)],
)
def test_fail_on(steps, fail_on, code):
    assert spiralwatch("replay", "--fail-on", fail_on, "-", stdin=loop(steps)).returncode == code


def test_bad_input_is_named_and_outranks_fail_on_and_the_rest_is_read(tmp_path):
    events = loop(2) + "oops\n" + loop(3)
    result = spiralwatch(
        "replay", "--format=jsonl", "--fail-on=warning", tmp_path / "gone", "-", stdin=events
    )
    missing, bad_line, total = result.stderr.splitlines()
    assert result.returncode == 2
    assert missing.startswith(f"{tmp_path / 'gone'}: cannot be read")
    assert bad_line.startswith("<stdin>:3: not a JSON object")
    assert "2 problems" in total
    assert json.loads(result.stdout)["type"] == "spiral_warning"


def test_the_policy_is_applied(tmp_path):
    (policy := tmp_path / "policy.toml").write_text("[profiles.default]\nmax_action_repeats = 2")
    assert spiralwatch("replay", "--policy", policy, "--fail-on=warning", "-", stdin=loop(2)).returncode == 1


@pytest.mark.parametrize("output", ["table", "jsonl"])
def test_outside_text_stays_text(output):
    events = loop(5, HOSTILE, tool=HOSTILE, result=HOSTILE) + loop(1, type=HOSTILE)
    result = spiralwatch("replay", "--format", output, "-", stdin=events)
    assert "[bold]x[/bold] :smile:" in result.stdout
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()


@pytest.mark.timeout(60)
def test_a_live_pipe_is_answered_at_once_and_a_closed_one_ends_quietly():
    command = [*COMMAND, "replay", "--format", "jsonl", "-"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0) as process:
        process.stdin.write(loop(5).encode())
        assert json.loads(process.stdout.readline())["type"] == "spiral_warning"
        process.stdout.close()
        process.stdin.write(loop(5, "another").encode())
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_table_for_a_closed_pipe_does_not_pass_for_a_spiral():
    with subprocess.Popen([*COMMAND, "replay", "-"], stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_terminal_gets_a_progress_bar_and_stdout_stays_clean(tmp_path):
    (log := tmp_path / "log").write_text(loop(5))
    screen, terminal = pty.openpty()
    command = [*COMMAND, "replay", "--format", "jsonl", log]
    with subprocess.Popen(
        command, stdout=PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        assert json.loads(process.stdout.read())["type"] == "spiral_warning"
    assert b"100%" in shown


def test_an_ascii_terminal_gets_escapes(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "caf\\xe9" in spiralwatch("replay", "-", stdin=loop(5, "café")).stdout


def test_several_processes_give_the_same_output_as_one(tmp_path):
    lines = [encode_event(event) + b"\n" for event in SimulatedFleet(sessions=900)]
    (first := tmp_path / "a.jsonl").write_bytes(b"".join(lines[:3000]) + b"junk\n")
    (second := tmp_path / "b.jsonl").write_bytes(b"".join(lines[3000:]))
    one, three = (spiralwatch("replay", "--format=jsonl", f"--jobs={jobs}", first, second) for jobs in (1, 3))
    assert "spiral_critical" in one.stdout
    assert (three.returncode, three.stdout, three.stderr) == (2, one.stdout, one.stderr)
