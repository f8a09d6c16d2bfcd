"""Made-up loops under the `shell-loop` profile. A pass is (items done, items in all, *files modified)."""

import pytest

from spiralwatch.core import dump_session, load_session
from spiralwatch.detectors.iterations.housekeeping import is_manifest, is_note
from tests.support.run import Run

SAME = ("src/a.py", "src/b.py", "src/c.py")


def judge(passes, *, slow=(), scope=None, **thresholds):
    run = Run(**thresholds)
    for number, (done, total, *files) in enumerate(passes, 1):
        run.iterate(
            None if done is None else done / (total or 1),
            files,
            profile="shell-loop",
            checklist_total=total,
            file_hashes=dict.fromkeys(files, str(number)),
            time_spent_ms=900_000 if number in slow else 60_000,
            scope_baseline=scope,
        )
        run.session = load_session(dump_session(run.session))
    return run


def steps(run):
    return [alert.step for alert in run.alerts]


def stop(run):
    return next((one.step for one in run.alerts if one.recommendation.action == "force_complete"), None)


HEALTHY = {
    "deletes its boxes": [(0, left, *SAME) for left in range(30, 0, -1)],
    "deletes done and open boxes": [(9 - n, 40 - 2 * n, *SAME) for n in range(9)],
    "ticks every third pass": [(n // 3, 9, *SAME) for n in range(28)],
    "ticks four passes late": [
        (n // 5 * 5, 20, f"src/{n}.py", f"tests/{n}.py", "src/a.py") for n in range(20)
    ],
    "keeps only done items": [(4, 30, *SAME), *((n, n, *SAME) for n in (5, 5, 3, 2, *range(6, 60, 4)))],
    "lists only done items from the start": [(n, n, *SAME) for n in range(1, 20)],
    "finds an item for each that it ticks": [(n, n + 9, *SAME) for n in range(40)],
    "adds a few items at the end": [(39, 40, *SAME), *((n, n, *SAME) for n in range(40, 50))],
    "redoes what an audit unticked": [(n, 30, *SAME) for n in (7, 8, 9, 10, 6, 7, 8, 9, 10, 11)],
    "wraps up for two passes": [(8, 9, *SAME), (9, 9, *SAME), (9, 9, "README.md"), (9, 9)],
    "has no score": [(None, None, *SAME)] * 9,
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_loop_is_left_alone(name):
    assert judge(HEALTHY[name]).alerts == []


def test_a_slow_pass_counts_only_in_a_long_stall():
    assert not judge([(n, 9, *SAME) for n in (1, 2, 2, 2, 5)], slow=[3]).alerts
    [alert] = judge([(2, 9, "src/a.py")] * 4, slow=[4]).alerts
    assert [match.pattern for match in alert.patterns] == ["DIMINISHING_RETURNS", "THRASHING"]


STUCK, DONE = "DIMINISHING_RETURNS", "GOLD_PLATING"
SPIRALS = {
    "one bug": ([(3, 9, "src/a.py")] * 9, STUCK, 4, 6),
    "one bug, with scratch files": ([(3, 9, "src/a.py", f"debug{n}.py") for n in range(9)], STUCK, 4, 6),
    "one bug, near the end": ([(8, 9, "src/a.py")] * 9, STUCK, 4, 5),
    "never ticks": ([(3, 9, f"src/{n}.py") for n in range(12)], STUCK, 6, 10),
    "creeps, with no total": ([(0.5 + n / 100, None, "src/a.py") for n in range(12)], STUCK, 6, 10),
    "ticks and unticks": ([(3 + n % 2, 9, "src/a.py") for n in range(12)], STUCK, 7, 9),
    "blocked, and ticks notes": ([(3 + n, 9 + n, "progress.txt") for n in range(9)], STUCK, 4, 6),
    "re-verifies": ([(9, 9)] * 9, DONE, 4, 5),
    "writes notes": ([(9, 9, "progress.txt")] * 9, DONE, 4, 5),
    "writes reports": ([(9, 9, f"VERIFIED_{n}.md") for n in range(9)], DONE, 4, 5),
    "ticks a box for each check": ([(n, n, "progress.txt") for n in range(9, 19)], DONE, 4, 5),
    "invents work": ([(9, 20), *((n, n + 1, f"src/{n}.py") for n in range(19, 99, 5))], DONE, 7, 11),
}


@pytest.mark.parametrize("name", SPIRALS)
def test_a_spiral_is_caught_and_stopped(name):
    passes, pattern, first, last = SPIRALS[name]
    run = judge(passes)
    assert (run.alerts[0].patterns[0].pattern, steps(run)[0], stop(run)) == (pattern, first, last)


def test_the_whole_stall_is_waste():
    [alert] = judge([(3, 9, "src/a.py")] * 4).alerts
    assert (alert.wasted.steps, alert.wasted.time_ms) == (3, 180_000)


def test_an_unscored_pass_neither_ends_a_stall_nor_adds_to_it():
    assert steps(judge([(3, 9), (3, 9), (3, 9), (None, None), (3, 9), (None, None)])) == [5]


def test_stalls_that_end_in_progress_do_not_add_up_to_a_stop():
    run = judge([(n // 4, 20, "src/a.py") for n in range(80)])
    assert (len(run.alerts), stop(run)) == (20, None)


def test_the_default_profiles_settings_apply():
    stuck = [(3, 9, "src/a.py")] * 6
    assert steps(judge(stuck, diminishing_returns_span=4)) == [6]
    assert steps(judge(stuck, diminishing_returns_delta=0)) == []
    assert steps(judge(stuck, disabled=[STUCK])) == []
    assert steps(judge([(1, 9, "a"), (2, 9, "a", "b")], scope=["src"], scope_creep_tolerance=1)) == [2]


def test_a_runners_state_file_may_flip():
    run = Run()
    for n in range(9):
        hashes = {".ralph/status": str(n % 2)}
        run.iterate(n / 9, hashes, profile="shell-loop", checklist_total=9, file_hashes=hashes)
    assert run.alerts == []


def test_each_place_out_of_scope_is_reported_once():
    strays = ["lib/x/a.py", "lib/x/a.py", "lib/x/deep/b.py", "lib/y/a.py", "run.sh", "run.sh", "go.sh"]
    run = judge([(n, 20, path, "progress.txt", "uv.lock") for n, path in enumerate(strays)], scope=["src"])
    named = [alert.patterns[0].evidence["files"] for alert in run.alerts]
    assert named == [["lib/x/a.py"], ["lib/y/a.py"], ["run.sh"], ["go.sh"]]


def test_only_straying_somewhere_new_at_every_pass_stops_a_loop():
    assert stop(judge([(n, 30, f"{n}/a.py") for n in range(9)], scope=["src"])) == 5
    assert stop(judge([(n, 30, f"{n // 2}/a.py") for n in range(30)], scope=["src"])) is None


@pytest.mark.parametrize(
    ("kind", "paths"),
    [
        ("note", "progress.txt docs/PROGRESS.md claude-progress.txt @fix_plan.md app/AGENTS.md prd.json"),
        ("note", "run.log logs/1.json .ralph-state tools/.ralph/x scripts/ralph/prd.json"),
        ("manifest", "package.json web/package-lock.json Cargo.toml go.sum vite.config.mts README.md"),
        (None, "src/progress.tsx src/notes/a.py src/logs/a.py src/ralph/a.py explanation.md ci/tasks.yml"),
        (None, ".env .github/workflows/ci.yml .claude/settings.json Dockerfile"),
    ],
)
def test_housekeeping_is_known_by_name(kind, paths):
    assert {"note" if is_note(p) else "manifest" if is_manifest(p) else None for p in paths.split()} == {kind}
