import pytest

from tests.support.run import Run, patterns

THREE = ["a.py", "b.py", "c.py"]


@pytest.mark.parametrize(
    ("baseline", "path", "inside"),
    [
        (["src/"], "./src/a.py", True),
        (["src"], "src\\pkg\\a.py", True),
        (["src"], "src2/a.py", False),
        (["src"], "src/../secrets.py", False),
        (["docs/*.md"], "docs/a.md", True),
        (["docs/*.md"], "docs/deep/a.md", False),
        (["src/**/*.py"], "src/a.py", True),
        (["src/**/*.py"], "src/x/y/a.py", True),
        (["*.md"], "docs/a.md", True),
        (["packages/*/src"], "packages/ui/src/a.ts", True),
        (["app/[id]/page.tsx"], "app/[id]/page.tsx", True),
        (["."], "a.py", True),
        (["."], "../a.py", False),
        ([], "a.py", False),
        ([], "[REDACTED]", True),
        (["[REDACTED]"], "a.py", True),
    ],
)
def test_scope(baseline, path, inside):
    run = Run()
    run.send("session_start", scope_baseline=baseline)
    assert patterns(run.iterate(files=[path])) == ([] if inside else ["SCOPE_CREEP"])


def test_scope_tolerance():
    run = Run(scope_creep_tolerance=1)
    assert not run.iterate(files=["a", "./a"], scope_baseline=[])
    assert run.iterate(files=["a", "b"])


def test_oscillation_needs_the_same_files_in_every_iteration():
    run = Run()
    verdicts = [run.iterate(files=files) for files in (THREE, THREE, THREE[:2], THREE, THREE, THREE)]
    assert [bool(verdict) for verdict in verdicts] == [False] * 5 + [True]
    assert "Freeze a.py, b.py, c.py" in verdicts[-1].recommendation.constraints[0]


def test_new_content_under_a_flat_score_is_oscillation():
    run = Run(disabled=["DIMINISHING_RETURNS"])
    for version in "xyz":
        verdict = run.iterate(0.5, THREE, file_hashes=dict.fromkeys(THREE, version))
    assert patterns(verdict) == ["OSCILLATION"]


@pytest.mark.parametrize(
    ("contents", "fires"), [("ABA", False), ("AAAA", False), ("ABAC", False), ("ABCDEABCDE", True)]
)
def test_a_file_must_change_back_twice(contents, fires):
    run = Run()
    for content in contents:
        run.iterate(files=["a.py"], file_hashes={"a.py": content})
        run.iterate(files=["b.py"])
    assert bool(run.alerts) == fires


@pytest.mark.parametrize(
    ("scores", "total", "severity"),
    [
        ([0.1, 0.2, 0.3], None, None),
        ([0.5, 0.4, 0.3], None, "warning"),
        ([0.7, 0.75, 0.8], None, "critical"),
        ([0.9, 0.95, 1.0], None, None),
        ([0.5, None, 0.5, 0.5], None, None),
        ([0.03, 0.07, 0.1], 30, None),
        ([0.1, 0.1, 0.1], 30, "warning"),
    ],
)
def test_diminishing_returns(scores, total, severity):
    run = Run()
    for score in scores:
        run.iterate(score, checklist_total=total)
    assert [alert.severity for alert in run.alerts] == ([severity] if severity else [])


@pytest.mark.parametrize(
    ("ms", "score", "fires"), [(4001, 0.5, True), (4000, 0.5, False), (9000, 0.51, False)]
)
def test_thrashing_is_measured_against_the_mean_of_iterations_that_ran(ms, score, fires):
    run = Run()
    run.iterate(0.2, time_spent_ms=1000)
    assert not run.iterate(0, time_spent_ms=10**6, success=False).signals
    run.iterate(0.5, time_spent_ms=3000)
    assert patterns(run.iterate(score, time_spent_ms=ms)) == (["THRASHING"] if fires else [])


def test_an_alert_takes_the_worst_severity_of_its_patterns():
    run = Run()
    run.iterate(0.5, time_spent_ms=10, scope_baseline=[])
    (alert,) = run.iterate(0.5, ["a"], time_spent_ms=100).signals
    assert alert.type == "spiral_critical"
    assert [(m.pattern, m.severity) for m in alert.patterns] == [
        ("SCOPE_CREEP", "warning"),
        ("THRASHING", "critical"),
    ]
    assert (alert.wasted.steps, alert.wasted.time_ms) == (1, 100)
