import copy
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from spiralwatch.core import Engine, Session
from spiralwatch.core.storage import dump_session
from spiralwatch.model.codec import decode_event, encode_event, encode_signal, parse_event
from spiralwatch.model.masking import Masking, masked_event
from spiralwatch.model.policy import Policy
from spiralwatch.text.secrets import named
from tests.support.run import Run
from tests.support.secret_shapes import SECRET, STRUCTURES, TEXTS, leaky_sessions, planted
from tests.support.strategies import seeded


def written_by(run):
    status = run.engine.status(run.session).model_dump_json().encode()
    return b"".join(map(encode_signal, run.signals)) + status + dump_session(run.session)


def events_that_say(text):
    """Each kind of event with `text` in each of its fields for free text, often enough to be quoted."""
    thought = {"mode": "association", "node": text, "concepts": [text], "text": text, "insight": text}
    thought |= {"questions": [text], "unexplored": [text + " too"], "depth": 99}
    return [
        {"type": "session_start", "task": text, "scope_baseline": ["src"], "labels": {text[:64]: "a"}},
        {"type": "iteration", "iteration": 1, "files_modified": [text], "file_hashes": {text: "a"}},
        *[{"type": "tool_action", "tool": text, "args": text, "result": text, "success": False}] * 5,
        *[{"type": "message", "role": "assistant", "text": text}] * 6,
        *[{"type": "planning", "activity": "revision", "section": text, "phase": text, "content": text}] * 4,
        *[{"type": "exploration", **thought, "claims": {text: truth}} for truth in (True, False)],
    ]


def run_of(events, policy=None):
    run = Run(policy)
    for event in events:
        run.send(event["type"], **event)
    return run


def test_no_shape_reaches_a_signal_a_status_or_stored_state():
    for events in leaky_sessions(SECRET):
        run = run_of(events)
        assert run.alerts
        assert b"hunter" not in written_by(run), events[0]


@seeded
@given(st.sampled_from(TEXTS + STRUCTURES), st.sampled_from([0, 5, 5000]), st.booleans())
def test_a_structure_that_is_cut_short_keeps_its_secret(shape, length, as_text):
    value = {"a": [planted(shape, SECRET)], "b": "a line\n" * length}
    run = Run()
    for _ in range(5):
        run.call("run", *[json.dumps(value, indent=1) if as_text else value] * 2, success=False)
    assert run.alerts
    assert b"hunter" not in written_by(run)


@pytest.mark.parametrize(
    ("text", "masking"),
    [
        (f"token=\x1b[31m{SECRET}", {}),
        ("AKIAHUNTER0123456789", {}),
        ("hunterQ7xZ2kVb9XqJ4wK8zR", {}),
        ("badge hunter-7", {"patterns": [r"hunter-\d"]}),
        ("badge hunter", {"patterns": [r"badge (?P<secret>\w+)"]}),
        ("oldBadgeCode: hunter", {"names": ["badge_code"]}),
    ],
)
def test_every_field_of_every_event_is_masked_by_the_policy(text, masking):
    events, policy = events_that_say(text), {"masking": masking}
    assert b"hunter" not in written_by(run_of(events, policy)).lower()
    mask = Masking(**masking).masker(b"")
    for fields in events:
        masked = encode_event(masked_event(parse_event(fields | {"session_id": "s"}), mask))
        assert b"hunter" not in masked.lower()
    if masking:
        assert b"hunter" in written_by(run_of(events))


def test_the_last_net_can_be_lifted():
    run = run_of(events_that_say("hunterQ7xZ2kVb9XqJ4wK8zR"), {"masking": {"random_strings": False}})
    assert b"hunterQ7x" in written_by(run)


@pytest.mark.parametrize(
    ("masking", "cause"),
    [
        ({"patterns": ["(?=a)"]}, "not an RE2 pattern"),
        ({"patterns": ["a*"]}, "empty"),
        ({"names": ["1"]}, "letter"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(masking, cause):
    with pytest.raises(ValidationError, match=cause):
        Policy(masking=masking)


def test_a_policy_that_has_masked_is_still_plain_data():
    policy = run_of(events_that_say("a"), {"masking": {"patterns": ["a"]}}).engine.policy
    assert pickle.loads(pickle.dumps(policy)) == copy.deepcopy(policy) == policy


def alerts_of(events):
    engine, session = Engine(), Session("s")
    masked = (masked_event(parse_event(event), Masking().masker(b"")) for event in events)
    return [signal for event in masked for signal in engine.apply(session, event).signals]


def test_masked_events_are_judged_alike():
    def page(token):
        call = {"tool": "list", "args": {"page_token": token}, "result": "ok", "success": True}
        return {"type": "tool_action", "session_id": "s", **call}

    assert alerts_of([page("first")] * 5)
    assert not alerts_of(map(page, ["first", "second", "third", "fourth", "fifth"]))


def test_a_masked_event_is_still_valid():
    def filled(length):
        return ("pwd=a " * length)[:length]

    paths = [f"{number}/{filled(4090)}" for number in range(3)] + [f"{n}/pwd=a" for n in range(300)]
    fields = {"type": "iteration", "session_id": "s", "iteration": 1, "labels": {filled(64): filled(512)}}
    event = parse_event(fields | {"scope_baseline": paths, "files_modified": paths})
    masked = decode_event(encode_event(masked_event(event, Masking().masker(b"key"))))
    assert masked.files_modified == masked.scope_baseline != paths


@pytest.mark.parametrize(
    "value",
    [
        {"apiVersion": "v1", "data": {"admin": SECRET, "ca.crt": "a b " * 200}, "kind": "Secret"},
        {"default": SECRET, "description": "a b " * 200, "name": "DB_PASSWORD"},
        {"items": [1, {"content": f"{SECRET} " * 200, "path": "/run/secrets/db"}]},
    ],
)
def test_a_label_counts_though_it_lies_past_the_cut(value):
    def written(content):
        run = Run()
        for _ in range(5):
            run.call("run", content, content, success=False)
        return written_by(run)

    assert b"hunter" not in written(value)
    plain = (
        json.dumps(value)
        .replace("Secret", "Map")
        .replace("PASSWORD", "HOST")
        .replace("secrets/db", "auth.py")
    )
    assert b"hunter" in written(json.loads(plain))


@pytest.mark.parametrize("folder", ["work/tmp8f3kq2zp7xw4m9vb1cde", "data/token=abc"])
def test_masked_files_stay_inside_their_masked_baseline(folder):
    def passes(files_in):
        fields = {"type": "iteration", "session_id": "s", "scope_baseline": [f"{folder}/**"]}
        return [{**fields, "iteration": n, "files_modified": [f"{files_in}/x{n}q.js"]} for n in range(5)]

    assert {signal.type for signal in alerts_of(passes(folder))} == {"spiral_check_passed"}
    assert "spiral_warning" in {signal.type for signal in alerts_of(passes("elsewhere"))}


@pytest.mark.parametrize(
    "filled",
    [lambda word: f"{word} " * 30_000, lambda word: [word] * 30_000, lambda word: [{word: 1}] * 30_000],
)
def test_what_is_too_dear_to_read_is_hidden_whole_and_still_tells_calls_apart(filled, monkeypatch):
    read, find = [], named.find
    monkeypatch.setattr(named, "find", lambda text, names: read.append(len(text)) or find(text, names))

    def masked(word):
        call = {"type": "tool_action", "session_id": "s", "tool": "t", "result": filled(word)}
        return encode_event(masked_event(parse_event(call), Masking().content_masker()))

    first = masked(f"password={SECRET}")
    assert sum(read) <= 250_000
    assert b"hunter" not in first
    assert first == masked(f"password={SECRET}") != masked("password=other")


def test_a_policys_patterns_do_not_spend_the_budget_on_plain_paths():
    paths = [f"src/part_{number}/main.py" for number in range(20_000)]
    event = parse_event({"type": "iteration", "session_id": "s", "iteration": 1, "files_modified": paths})
    assert masked_event(event, Masking(patterns=(r"badge-\d",)).content_masker()) == event


def test_a_commands_note_is_masked():
    command = parse_event({"type": "control", "session_id": "s", "command": "halt", "note": "pwd=hunter2"})
    assert "hunter2" not in masked_event(command, Masking().masker(b"")).note
