import tomllib

import pytest

from tests.cli.running import spiralwatch


def test_show_fills_in_defaults_and_its_output_is_the_same_policy(tmp_path):
    (own := tmp_path / "own.toml").write_text("[profiles.default]\nmax_steps = 40\n[profiles.mine]")
    shown = spiralwatch("policy", "show", "--policy", own).stdout
    mine = tomllib.loads(shown)["profiles"]["mine"]
    assert (mine["max_steps"], mine["max_action_repeats"]) == (40, 5)

    (copy := tmp_path / "copy.toml").write_text(shown)
    checked = spiralwatch("policy", "check", copy)
    assert checked.returncode == 0
    assert shown.startswith(f"# policy_digest: {checked.stdout.split()[-1]}\n")


@pytest.mark.parametrize("command", [("policy", "check"), ("replay", "-", "--policy")])
def test_a_wrong_key_gets_one_line(tmp_path, command):
    (policy := tmp_path / "policy.toml").write_text('mdoe = "observe"')
    result = spiralwatch(*command, policy)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == f"spiralwatch: {policy}: unknown key mdoe; did you mean mode?\n"


def test_check_needs_a_file():
    result = spiralwatch("policy", "check")
    assert result.returncode == 2
    assert "policy check FILE" in result.stderr
