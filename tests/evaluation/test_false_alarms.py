import pytest

from spiralwatch.core import InMemoryFleet
from spiralwatch.evaluation import Recorder, Truth, evaluate
from spiralwatch.evaluation.truth import combined
from spiralwatch.fitting.examples import read_example
from spiralwatch.model.codec import parse_event
from spiralwatch.model.policy import Policy
from tests.fitting.runs import labelled

PATIENT = Policy.model_validate({"profiles": {"default": {"max_action_repeats": 8}}})
POLL = {"type": "tool_action", "tool": "status", "args": "job", "result": "no change", "success": True}
WORK = [
    POLL | {"tool": "read", "args": f"{n}.py", "result": f"import part{n}\npart{n}.run()"} for n in range(8)
]
FALSE = {"type": "control", "command": "false_alarm"}
END = {"type": "session_end"}
TWO_LOOPS = [*[POLL] * 5, *WORK, *[POLL | {"args": "other"}] * 5]


def events(steps):
    return [parse_event({"session_id": "s", "event_id": f"e{n}"} | step) for n, step in enumerate(steps)]


def recorded(steps, *policies):
    recorder = Recorder(policies or [Policy()])
    for event in events(steps):
        recorder.add(event)
    return recorder


def naming(steps):
    """A false alarm for each episode, by the ids that a fleet gives them."""
    fleet = InMemoryFleet()
    signals = [signal for event in events(steps) for signal in fleet.apply(event)]
    return [FALSE | {"episode_id": one.episode_id} for one in signals if one.type == "spiral_warning"]


FIRST, SECOND = naming(TWO_LOOPS)
ELSEWHERE = FALSE | {"episode_id": "from-another-policy"}


@pytest.mark.parametrize(
    ("steps", "is_healthy"),
    [
        ([*[POLL] * 6, FALSE], True),
        ([*[POLL] * 6, END, FALSE], True),
        ([*[POLL] * 6, *WORK, ELSEWHERE], True),
        ([POLL, ELSEWHERE], True),
        ([*[POLL] * 6, FALSE, *[POLL] * 6], False),
        ([*[POLL] * 6, FALSE, *[POLL] * 6, FALSE], True),
        ([*TWO_LOOPS, FALSE], False),
        ([*TWO_LOOPS, END, FIRST], False),
        ([*TWO_LOOPS, END, FIRST, SECOND], True),
        ([*TWO_LOOPS, END, SECOND, SECOND], False),
        ([*TWO_LOOPS, ELSEWHERE, ELSEWHERE], False),
        ([*TWO_LOOPS, END, *[FALSE | {"event_id": "sent-twice"}] * 2], False),
    ],
)
def test_a_session_is_healthy_if_all_its_alerts_were_called_false(steps, is_healthy):
    found = recorded(steps).false_alarms
    assert (found.truths, found.in_doubt) == (({"s": Truth("healthy")}, []) if is_healthy else ({}, ["s"]))


def test_the_command_wipes_no_evidence_for_a_candidate():
    recorder = recorded([*[POLL] * 5, FALSE, *[POLL] * 4], Policy(), PATIENT)
    results = evaluate(recorder, ["live", "candidate"], {}).policies
    assert [[run.first_alert for run in result.false_alarms] for result in results] == [[5], [8]]


def test_nor_for_fitting():
    steps, _ = labelled()
    run = [step for step in steps if step["session_id"] == steps[0]["session_id"]]
    answered = [*run[:-3], FALSE | {"session_id": run[0]["session_id"]}, *run[-3:]]
    plain, other = (read_example(events(one), Truth("healthy"), Policy()) for one in (run, answered))
    assert plain.sums == other.sums != []


def test_a_label_that_is_given_wins():
    recorder = recorded([*[POLL] * 6, FALSE])
    for given, label in ((Truth("spiral"), "spiral"), (Truth(outcome="success"), "healthy")):
        assert evaluate(recorder, ["live"], {"s": given}).policies[0].flagged[0].label == label


def test_a_false_alarm_alone_is_no_run():
    result = evaluate(recorded([FALSE]), ["live"], {})
    assert (result.sessions, result.unmatched_labels) == (0, [])


def test_a_later_label_takes_its_steps_with_it():
    earlier, later = {"s": Truth("spiral", "failure", onset=3)}, {"s": Truth("healthy")}
    assert combined(earlier, later) == {"s": Truth("healthy", "failure")}
