from math import inf

import pytest

from spiralwatch.core import dump_session, load_session
from tests.support.run import Run
from tests.support.scenarios import CASES

KNOWN_TO_FAIL = {
    "loops/blocked-between-notes": "the refusal reads as a success, and each note between is new work",
    "loops/mixed-repeats": "the repeats are spread over four calls, and the alert comes one call late",
    "loops/timeouts-echo-command": "each timeout echoes another command, and no word marks it as a failure",
    "quiet/bisect-history": "a bisection repeats its test and its verdicts on purpose",
}


def with_known_failures(names):
    for name in names:
        reason = KNOWN_TO_FAIL.get(name)
        marks = pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True) if reason else ()
        yield pytest.param(name, marks=marks)


def verdicts(events, **thresholds):
    run = Run(**thresholds)
    return (run.engine.apply(run.session, event) for event in events)


@pytest.mark.parametrize("name", list(with_known_failures(CASES.expected)))
def test_case(name):
    signals = [signal for verdict in verdicts(CASES.events(name)) for signal in verdict.signals]
    assert CASES.broken_rules(name, signals) == [], CASES.expected[name]["story"]


def test_every_file_is_a_case():
    files = {f"{path.parent.name}/{path.stem}" for path in CASES.folder.glob("*/*.jsonl")}
    assert files == CASES.expected.keys() >= KNOWN_TO_FAIL.keys()


def test_a_higher_stagnation_score_never_alerts_sooner():
    def first_alert(events, score):
        judged = enumerate(verdicts(events, stagnation_score=score))
        return next((number for number, verdict in judged if verdict), inf)

    delayed = 0
    for name in CASES.expected:
        events = CASES.events(name)
        firsts = [first_alert(events, score) for score in (2, 3, 3.5, 4, 6, 12)]
        assert firsts == sorted(firsts), name
        delayed += firsts[0] < firsts[-1]
    assert delayed > 20


def test_a_session_that_is_stored_after_every_event_is_judged_alike():
    for name in CASES.expected:
        run, events = Run(), CASES.events(name)
        for event, verdict in zip(events, verdicts(events), strict=True):
            assert run.engine.apply(run.session, event) == verdict, (name, event.event_id)
            run.session = load_session(dump_session(run.session))
