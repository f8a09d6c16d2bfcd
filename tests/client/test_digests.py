import re

import pytest

from spiralwatch.client.fleet.digests import without_content
from spiralwatch.detectors.actions.signs import SIGNS
from spiralwatch.model.codec import decode_event, encode_event, parse_event
from spiralwatch.model.policy import Policy
from tests.support.run import Run
from tests.support.scenarios import CASES, EXPECTED, scenario_events
from tests.support.workers import expected_signals


def digested(events):
    sent = filter(None, (without_content(event, Policy()) for event in events))
    return [decode_event(encode_event(event)) for event in sent]


def patterns(events):
    alerts = [signal for signal in expected_signals(events) if hasattr(signal, "patterns")]
    return {match.pattern for alert in alerts for match in alert.patterns}


@pytest.mark.parametrize(
    "fields",
    [
        {"type": "tool_action", "tool": "sh", "args": "sleep 5; cat private", "result": "queued: private"},
        {"type": "tool_action", "tool": "sh", "args": "rm private", "args_hash": "private"},
        {"type": "message", "role": "user", "text": "private"},
        {"type": "session_start", "task": "private"},
        {"type": "session_end", "outcome": "private"},
        {"type": "iteration", "iteration": 1, "file_hashes": {"a.py": "private"}},
    ],
)
def test_no_content_leaves(fields):
    (event,) = digested([parse_event({"session_id": "s", **fields})])
    assert b"private" not in encode_event(event)


@pytest.mark.parametrize("name", EXPECTED)
def test_digests_keep_repeats_and_add_no_alarm(name):
    events = scenario_events(name)
    full, seen = patterns(events), patterns(digested(events))
    assert full or not seen
    assert full & {"REPEATED_ACTION", "CYCLE", "STALLED_WAIT", "OSCILLATION"} <= seen


@pytest.mark.parametrize(("text", "sent"), [("", ""), (" \n", ""), (None, None)])
def test_an_empty_reply_stays_empty_and_an_unknown_one_unknown(text, sent):
    (event,) = digested(
        [parse_event({"type": "message", "session_id": "s", "role": "assistant", "text": text})]
    )
    assert event.text == sent


def test_a_compaction_stays_one_without_its_summary():
    fields = {"type": "message", "session_id": "s", "role": "system", "text": "private", "compaction": True}
    (event,) = digested([parse_event(fields)])
    assert event.compaction is True
    assert "private" not in event.text


def as_a_guard_sends(events):
    run = Run()
    for event in events:
        signs = run.engine.apply(run.session, event).signs
        yield decode_event(encode_event(without_content(event, run.engine.policy, signs)))


def first_stagnation(events):
    alerts = [signal for signal in expected_signals(events) if hasattr(signal, "patterns")]
    found = [(alert.event_id, match) for alert in alerts for match in alert.patterns]
    return next(((at, match.evidence["kinds"]) for at, match in found if match.pattern == "STAGNATION"), None)


@pytest.mark.parametrize("name", CASES.expected)
def test_with_signs_the_fleet_sees_the_guards_stagnation_and_adds_no_alarm(name):
    events = CASES.events(name)
    sent = list(as_a_guard_sends(events))
    assert first_stagnation(sent) == first_stagnation(events)
    assert patterns(events) or not patterns(sent)


def test_nothing_leaves_the_cases_but_digests_fixed_words_and_signs():
    allowed = re.compile(r"(?:queued |no match |service unavailable |sleep 1(?:; )?|patch )?(?:[a-z]{8})? *")
    shown = set()
    for name in CASES.expected:
        for event in as_a_guard_sends(CASES.events(name)):
            for field in ("args", "result", "args_hash", "result_hash", "text"):
                assert allowed.fullmatch(getattr(event, field, None) or ""), (name, event.event_id)
            shown.update(getattr(event, "signs", None) or ())
    assert shown
    assert shown <= SIGNS.keys()
