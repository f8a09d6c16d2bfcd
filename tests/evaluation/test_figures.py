from spiralwatch.evaluation import Recorder, Truth, evaluate
from spiralwatch.evaluation.figures import Rate
from spiralwatch.model.codec import parse_event
from spiralwatch.model.policy import Policy
from tests.support.scenarios import scenario_events

# Warns at the third repeat, and is critical at the fifth.
QUICK = Policy(profiles={"default": {"max_action_repeats": 3, "critical_after_steps": 2}})


def run(session_id, steps, outcome=None):
    call = {"type": "tool_action", "session_id": session_id, "tool": "make", "args": "all", "result": "error"}
    costs = {"tokens": 10, "cost_usd": 0.5, "duration_ms": 1000}
    calls = [parse_event(call | costs | {"event_id": f"e{step}"}) for step in range(steps)]
    return [*calls, parse_event({"type": "session_end", "session_id": session_id, "outcome": outcome})]


def evaluated(events, truths):
    recorder = Recorder([QUICK])
    for event in events:
        recorder.add(event)
    return evaluate(recorder, ["quick"], truths)


def test_catches_false_alarms_delay_and_savings():
    events = run("stuck", 10, "Failed") + run("fine", 8, "failure") + run("short", 2, "shrug")
    truths = {
        "stuck": Truth("spiral", onset=2),
        "fine": Truth("healthy", "success"),
        "short": Truth("spiral"),
        "absent": Truth("healthy"),
    }
    evaluation = evaluated([event for event in events for _redelivered in range(2)], truths)
    (result,) = evaluation.policies
    figures = result.overall
    assert (figures.spirals_caught, figures.healthy_flagged) == (Rate(1, 2, 50), Rate(1, 1, 100))
    assert figures.median_delay == 2
    saved = figures.after_first_critical["failure"]
    assert (saved.steps, saved.tokens) == (Rate(5, 20, 25), Rate(50, 200, 25))
    assert (saved.cost_usd, saved.time_ms) == (Rate(2.5, 10, 25), Rate(5000, 20_000, 25))
    assert figures.after_first_critical["success"].steps.count == 3
    assert [one.session_id for one in result.false_alarms + result.missed] == ["fine", "short"]
    assert result.by_pattern["REPEATED_ACTION"].flagged == Rate(2, 3, 66.7)
    assert (evaluation.unmatched_labels, evaluation.unread_outcomes) == (["absent"], {"shrug": 1})


def test_a_run_with_no_tool_calls_is_counted_in_iterations():
    (result,) = evaluated(scenario_events("iterations/thrashing"), {}).policies
    assert [(one.steps, one.first_alert) for one in result.flagged] == [(3, 3)]
    assert result.overall.spirals_caught == Rate(0, 0, None)
