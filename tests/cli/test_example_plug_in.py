"""The example package through the commands. tests/test_install.py takes it through pip and a worker."""

import pytest

from spiralwatch.model.codec import decode_signal, encode_event
from tests.cli.running import spiralwatch
from tests.support.plug_ins import EXAMPLE_POLICY, register_example, undoing
from tests.support.servers import Server

BROKEN = """
import dataclasses
UNDONE_EDIT = dataclasses.replace(UNDONE_EDIT, check=lambda *_: {}["password=" + "hunter2"])
"""


@pytest.fixture(autouse=True)
def _example(tmp_path, monkeypatch):
    register_example(tmp_path / "site", monkeypatch)


def test_replay_in_several_processes():
    lines = b"\n".join(map(encode_event, undoing())).decode()
    done = spiralwatch("replay", "-", "--jobs=2", "--format=jsonl", "--policy", EXAMPLE_POLICY, stdin=lines)
    (alert,) = map(decode_signal, done.stdout.splitlines())
    assert alert.patterns[0].summary == "2 of the last 4 edits took an earlier edit back."


@pytest.mark.parametrize("command", [["replay"], ["replay", "--jobs=2"], ["evaluate"], ["report"]])
def test_a_broken_plug_in_does_not_pass_for_a_clean_result(tmp_path, command):
    with (tmp_path / "site/spiralwatch_undone_edit/__init__.py").open("a") as module:
        module.write(BROKEN)
    lines = b"\n".join(map(encode_event, undoing())).decode()
    done = spiralwatch(*command, "-", "--policy", EXAMPLE_POLICY, stdin=lines)
    assert done.stderr.count("UNDONE_EDIT raised KeyError: 'password=***") == 1
    assert "UNDONE_EDIT failed 4 times, so loops may have been missed" in done.stderr


def test_explain():
    shown = spiralwatch("explain", "undone-edit", "--policy", EXAMPLE_POLICY, "--profile=exploratory").stdout
    assert "max_undos = 5 (default: 3)  How many of the remembered edits" in shown
    assert "give a --policy that has [detectors.UNDONE_EDIT]" in spiralwatch("explain", "undone-edit").stderr


def test_the_embedded_server_remembers_across_a_restart(tmp_path):
    *early, last = (event.model_dump(mode="json") for event in undoing())
    with Server(tmp_path, "--policy", EXAMPLE_POLICY) as server:
        assert server.send(early)["patterns"] == []
        server.stop()
        server.start()
        assert server.send([last])["patterns"][0]["pattern"] == "UNDONE_EDIT"
        assert server.status("undoer")["wasted"]["tokens"] == 40
        assert 'pattern="UNDONE_EDIT"' in server.request("/metrics").text
