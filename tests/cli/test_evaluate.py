import json

from tests.cli.running import loop, spiralwatch


def test_with_no_labels_it_lists_what_was_flagged_and_no_empty_rate():
    done = spiralwatch("evaluate", "-", stdin=loop(12, "[red]\x1b[2J") + loop(1, "fine"))
    assert done.returncode == 0
    assert "50.0% (1 of 2)" in done.stdout
    assert r"[red]\x1b[2J" in done.stdout
    assert "of 0" not in done.stdout
    assert "Loops caught" not in done.stdout


def test_two_policies_side_by_side(tmp_path):
    (policy := tmp_path / "eager.toml").write_text("[profiles.default]\nmax_action_repeats = 2")
    (labels := tmp_path / "labels.csv").write_text("session_id,label\nbrief,healthy\ngone,spiral\n")
    arguments = ("evaluate", "-", "--compare", policy, "--labels", labels)
    events = loop(2, "brief", agent="coder") + loop(1, "same")

    done = spiralwatch(*arguments, "--format", "json", stdin=events)
    report = json.loads(done.stdout)
    assert [one["by_agent"]["coder"]["healthy_flagged"]["count"] for one in report["policies"]] == [0, 1]
    assert [[one["first_alert"] for one in row] for row in report["differences"]] == [[None, 2]]
    assert "1 of 2 sessions match no session read: 'gone'" in done.stderr
    assert "policies differ: 1" in spiralwatch(*arguments, stdin=events).stdout


def test_bad_input_exits_with_2(tmp_path):
    damaged = spiralwatch("evaluate", "-", stdin=loop(2) + "oops\n")
    assert (damaged.returncode, "1 session" in damaged.stdout) == (2, True)
    unlabelled = spiralwatch("evaluate", "-", "--labels", tmp_path / "absent.csv", stdin=loop(2))
    assert (unlabelled.returncode, unlabelled.stdout) == (2, "")
