import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from spiralwatch import load_policy
from tests.cli.running import loop, spiralwatch
from tests.fitting.runs import call, json_lines, labelled, sessions

FIT = ("fit", "runs.jsonl", "--labels", "labels.jsonl")
ODD = '[red]"\x1b[2J\u202e\n.é'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(*labelled())


def write(events, labels):
    Path("runs.jsonl").write_text(json_lines(events))
    Path("labels.jsonl").write_text(json_lines(labels))


def test_the_policy_that_it_prints_names_weights_that_judge_as_it_said():
    Path("conf").mkdir()
    (policy := Path("conf/policy.toml")).write_text("")
    done = spiralwatch(*FIT, "--policy", policy, "--output", "conf/mine.toml")
    assert "the new weights do better" in done.stdout
    policy.write_text(done.stdout.partition("add to the policy:")[2])

    report = json.loads(spiralwatch(*FIT, "--format", "json").stdout)
    assert load_policy(policy).profiles["default"].stagnation_weights == report["weights"]
    judged = json.loads(spiralwatch("evaluate", *FIT[1:], "--policy", policy, "--format", "json").stdout)
    assert judged["policies"][0]["overall"] == report["fitted"]["overall"] != report["shipped"]["overall"]


def test_false_alarms_in_a_pipe_stand_in_for_healthy_labels():
    events, labels = labelled()
    write(events, [row for row in labels if row["label"] == "spiral"])
    healthy = [row["session_id"] for row in labels if row["label"] == "healthy"]
    answers = [{"type": "control", "session_id": name, "command": "false_alarm"} for name in healthy]
    done = spiralwatch("fit", "-", *FIT[2:], "--format", "json", stdin=json_lines(events + answers))
    report = json.loads(done.stdout)
    before, after = (report[column]["overall"]["healthy_flagged"] for column in ("shipped", "fitted"))
    assert before["of"] == after["of"] == len(healthy)
    assert after["count"] < before["count"]


def test_runs_with_no_agent_and_labels_with_no_onset():
    events, labels = labelled()
    write([event | {"agent": None} for event in events], [row | {"onset": None} for row in labels])
    done = spiralwatch(*FIT)
    assert done.returncode == 0
    assert "say nothing of other agents" in done.stdout
    assert tomllib.loads(done.stdout[done.stdout.index("[profiles") :])["profiles"]["default"]


def test_an_agents_name_stays_text():
    events, labels = labelled()
    write([event | {"agent": event["agent"].replace("a", "[b]\x1b[2J")} for event in events], labels)
    assert r"[b]\x1b[2J" in spiralwatch(*FIT).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "./runs.jsonl"], "would overwrite"),
        (["--output", "labels.jsonl"], "would overwrite"),
        (["--output", "absent/mine.toml"], "a folder that exists"),
        (["--together", "a,z"], "no labelled session has the agent 'z'"),
        (["--never-fit", "a", "--never-fit", "b", "--output", "mine.toml"], "too few labels"),
    ],
)
def test_it_declines_and_writes_nothing(options, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = spiralwatch(*FIT, *options)
    assert (done.returncode, done.stdout, message in done.stderr) == (2, "", True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_hints_are_toml_whatever_a_tool_is_called():
    def script(rng):
        return [call(ODD, {"x": 1, ODD: rng.random()}, "warm")] * 4 + [call(ODD, {}, n) for n in "aaab"] * 2

    done = spiralwatch("fit", "-", stdin=json_lines(sessions(script)))
    assert done.stdout.replace("\n", "").isprintable()
    assert tomllib.loads(done.stdout) == {"tools": {ODD: {"polls": True}}}
    assert json.loads(spiralwatch("fit", "-", "--format", "json", stdin=loop(9)).stdout) == {"tools": {}}


def test_only_weights_need_the_extra():
    def without_extra(*arguments):
        code = "import sys, runpy; sys.modules.update(numpy=None, scipy=None); "
        code += "runpy.run_module('spiralwatch', run_name='__main__')"
        return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)

    assert "no tool hint" in without_extra("fit", "runs.jsonl").stdout
    assert "STAGNATION" in without_extra("replay", "runs.jsonl").stdout
    done = without_extra(*FIT)
    assert (done.returncode, "[fit]" in done.stderr) == (2, True)
