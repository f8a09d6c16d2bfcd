from dataclasses import replace

import pytest

from spiralwatch import Policy, parse_event
from spiralwatch.evaluation import Truth
from spiralwatch.fitting import validation
from spiralwatch.fitting.examples import read_example
from spiralwatch.fitting.validation import TooFewLabels, fit
from spiralwatch.model.weights import SHIPPED_WEIGHTS
from tests.fitting.runs import labelled

POLICY = Policy()


@pytest.fixture(scope="module")
def examples():
    events, labels = labelled()
    return [
        read_example(
            [parse_event(event) for event in events if event["session_id"] == row["session_id"]],
            Truth(row["label"], onset=row.get("onset")),
            POLICY,
        )
        for row in labels
    ]


def flipped(examples, agent):
    return [
        replace(run, truth=Truth("healthy" if run.is_spiral else "spiral")) if run.agent == agent else run
        for run in examples
    ]


@pytest.fixture
def judging(monkeypatch):
    """The weights that judge an agent's runs: shipped, then validated, then fitted."""
    replay, used = validation._replay, {}

    def spy(example, policy):
        used.setdefault(example.session_id, []).append(policy.profiles["default"].stagnation_weights)
        return replay(example, policy)

    def judging(examples, kept=(), **options):
        used.clear()
        fit(examples, kept, POLICY, **options)
        return {agent: used[f"{agent}-0"][1] for agent in "abc"}

    monkeypatch.setattr(validation, "_replay", spy)
    return judging


def test_new_weights_mend_false_alarms_and_leave_unseen_signs_alone(examples):
    result = fit(examples, [], POLICY)
    new, shipped = result.validated.overall, result.shipped.overall
    assert result.left_out == "agents"
    assert new.healthy_flagged.count < shipped.healthy_flagged.count
    assert new.spirals_caught.count == 36
    assert result.weights["staring"] == SHIPPED_WEIGHTS["staring"]
    assert fit(examples, [], POLICY, from_scratch=True).weights["staring"] == 0


def test_an_agents_labels_do_not_affect_the_weights_that_judge_it(examples, judging):
    before, after = judging(examples), judging(flipped(examples, "a"))
    assert [before[agent] == after[agent] for agent in "abc"] == [True, False, False]


def test_nor_do_its_runs_to_keep(examples, judging):
    kept = flipped(examples, "a")[20:42]
    rest = examples[:20] + examples[42:]
    before, after = judging(rest), judging(rest, kept)
    assert [before[agent] == after[agent] for agent in "abc"] == [True, False, False]


def test_agents_that_are_together_are_left_out_as_one(examples, judging):
    before, after = (judging(runs, together=[["a", "b"]]) for runs in (examples, flipped(examples, "a")))
    assert [before[agent] == after[agent] for agent in "abc"] == [True, True, False]


def test_runs_never_to_fit_are_scored_and_do_not_affect_the_weights(examples):
    runs = flipped(examples, "a")
    result = fit(runs[:20] + runs[42:], runs[20:42], POLICY, never_fit=["a"])
    assert result.weights == fit(runs[42:], [], POLICY).weights != fit(runs, [], POLICY).weights
    assert "a" in result.validated.by_agent


def test_with_one_agent_sessions_are_left_out(examples):
    assert fit([replace(run, agent="") for run in examples], [], POLICY).left_out == "sessions"


def test_healthy_runs_count_even_if_they_show_no_sign(examples):
    clean = [example if example.is_spiral else replace(example, sums=[]) for example in examples]
    assert fit(clean, [], POLICY).validated.overall.healthy_flagged.of >= validation.LEAST_HEALTHY


def test_too_few_labels(examples):
    with pytest.raises(TooFewLabels, match="12 usable loops and 30 healthy"):
        fit(examples[:42], [], POLICY)
