import re
import subprocess

import pytest

from tests.cli.running import COMMAND, spiralwatch

ALL_CAUGHT = "Caught 7 of 7 stuck agents, and left 8 of 8 healthy ones alone."
ALL_GROUPS = "Across sessions, caught 3 of 3 looping groups, and "


def test_the_demo_shows_alerts_and_ends_with_a_summary():
    result = spiralwatch("demo", "--seconds", 0)
    assert (result.returncode, result.stderr) == (0, "")
    assert all(badge in result.stdout for badge in ("WARNING", "CRITICAL", "CLEARED"))
    assert ALL_CAUGHT in result.stdout
    assert f"{ALL_GROUPS}caught the hang." in result.stdout
    counted = sum(map(int, re.findall(r"\((\d+) critical\)", result.stdout)))
    assert counted == result.stdout.count("  critical  ")
    assert "--console" in result.stdout.splitlines()[-1]
    assert all(name in result.stdout for name in ("SILENT", "RESPAWN", "RUNAWAY_DELEGATION", "MESSAGE_RING"))


def test_the_summary_counts_what_the_core_found(tmp_path):
    (policy := tmp_path / "policy.toml").write_text('[profiles.default]\ndisabled = ["GOLD_PLATING"]')
    assert "Caught 6 of 7" in spiralwatch("demo", "--seconds", 0, "--policy", policy).stdout


def test_with_no_worker_it_says_how_to_start_one(broker, namespace):
    cluster = ("--broker", broker, "--namespace", namespace)
    result = spiralwatch("demo", *cluster, "--partitions", 1, "--seconds", 0, "--wait", 1)
    assert result.returncode == 1
    assert "no worker answered" in result.stderr
    assert result.stderr.endswith(f"spiralwatch worker {' '.join(cluster)}\n")


@pytest.mark.parametrize(("minutes", "hang"), [(15, "left demo-"), (0.05, "caught the hang")])
def test_it_drives_a_running_worker(broker, namespace, tmp_path, minutes, hang):
    (policy := tmp_path / "policy.toml").write_text(f"[profiles.default]\nsilent_minutes = {minutes}")
    cluster = ("--broker", broker, "--namespace", namespace, "--partitions", "2", "--policy", policy)
    with subprocess.Popen([*COMMAND, "worker", *cluster, "--metrics-port", "0"]) as worker:
        try:
            result = spiralwatch("demo", *cluster, "--seconds", 0, "--wait", 90)
        finally:
            worker.kill()
    assert (result.returncode, result.stderr) == (0, "")
    assert ALL_GROUPS + hang in result.stdout
    assert ALL_CAUGHT in result.stdout
