import pytest

from spiralwatch.formats.coding_agents import any_call, any_outcome, codex_call, codex_command, codex_outcome
from spiralwatch.model.policy import Policy

PATCH = "*** Begin Patch\n*** Add File: a.txt\n+one\n*** End Patch"
MAKE = ("Bash", {"command": "make 'a b'"})


@pytest.mark.parametrize(
    ("asked", "call"),
    [
        (("exec_command", """{"cmd": "make 'a b'", "yield_time_ms": 500}"""), MAKE),
        (("shell_command", {"command": "make 'a b'", "workdir": "/"}), MAKE),
        (("shell", {"command": ["bash", "-lc", "make 'a b'"]}), MAKE),
        (("local_shell", {"command": ["make", "a b"]}), MAKE),
        (("apply_patch", PATCH), ("apply_patch", {"command": PATCH})),
        (
            ("exec_command", {"cmd": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}),
            ("apply_patch", {"command": PATCH}),
        ),
        (("find", '{"item": 1}', "mcp__shop"), ("mcp__shop__find", {"item": 1})),
        (("exec_command", '{"cmd": '), ("exec_command", '{"cmd": ')),
    ],
)
def test_a_codex_call_is_spelled_as_its_hooks_spell_it(asked, call):
    assert codex_call(*asked) == call


def test_a_command_line_gives_the_script_that_the_model_wrote():
    assert codex_command('''/bin/bash -lc "make 'a b'"''') == MAKE
    assert codex_command("echo 'open") == ("Bash", {"command": "echo 'open"})
    huge = f"sh -c '{'x' * 5_000_000}'"
    assert codex_command(huge).args["command"] is huge


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Chunk ID: e3\nWall time: 0.1 seconds\nProcess exited with code 1\nOutput:\n", ("", False)),
        ("Wall time: 0.2 seconds\nProcess running with session ID 4\nOutput:\nup", ("up", None)),
        ("Wall time: 0.0 seconds\nOutput:\nExit code: 0\nWall time: 0 seconds\nOutput:\nA a", ("A a", True)),
        ('{"output": "no", "metadata": {"exit_code": 2}}', ("no", False)),
    ],
)
def test_a_codex_outcome_loses_its_timings(output, outcome):
    assert codex_outcome(output) == any_outcome("Bash", output) == outcome


def test_an_unnamed_agent_keeps_all_but_the_spellings_of_a_known_one():
    assert any_call("exec_command", {"cmd": "make 'a b'"}) == MAKE
    assert any_call("shell", '{"command": "ls", "host": "a"}') == ("shell", {"command": "ls", "host": "a"})
    failure = '{"output": "Exit Code: 1\\nProcess Group PGID: 7"}'
    assert any_outcome("run_shell_command", failure) == ("Exit Code: 1", False)
    assert any_outcome("search", "Exit Code: 1") == ("Exit Code: 1", None)


def test_hints_for_exec_command_reach_the_shell_of_codex_and_of_no_other_agent():
    policy = Policy(tools={"exec_command": {"polls": True}})
    assert policy.hints_for("Bash", "codex").polls
    assert not policy.hints_for("Bash", "claude-code").polls
