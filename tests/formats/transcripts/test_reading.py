import json
import os
import threading
from itertools import cycle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spiralwatch.formats import BadRecord, read_events
from spiralwatch.model.codec import MAX_EVENT_BYTES, encode_event
from tests.formats.transcripts.files import (
    RECORDINGS,
    atif,
    atif_step,
    calls,
    lines,
    read,
    records_in,
    result,
    save,
    use,
)
from tests.formats.transcripts.test_formats import CHAT, CODEX_CALL, V0, V1


@pytest.mark.parametrize(
    "content", ["a,b\n1,2\n", '{"name": "package"}', "[1, 2]", lines({"a": 1}, {"a": 2})]
)
def test_an_unknown_format_is_named_once(tmp_path, content):
    (bad,) = read_events([save(tmp_path / "file", content)])
    assert bad.reason.startswith("unknown format")


def test_an_empty_folder_is_said_to_be_empty(tmp_path):
    (bad,) = read_events([tmp_path])
    assert bad.reason.startswith("this folder is empty")


def test_a_folder_sums_up_what_it_passed_over(tmp_path):
    for name in "abcd":
        save(tmp_path / name, "notes")
    (bad,) = read_events([tmp_path])
    assert "holds no events or transcripts" in bad.reason
    save(tmp_path / "deep" / "run", atif(atif_step("a")))
    notes = []
    assert [event.tool for event in read_events([tmp_path], on_note=notes.append)] == ["Bash"]
    assert [note.endswith("a, b, c and 1 more") for note in notes] == [True]


@pytest.mark.parametrize("fields", [{}, {"session_id": "same"}])
def test_runs_get_distinct_ids_that_are_stable(tmp_path, fields):
    for name in "ab":
        save(tmp_path / name / "trajectory.json", atif(atif_step("a"), atif_step("a"), **fields))
    events = read(tmp_path)
    assert len({event.session_id for event in events}) == 2
    assert len({(event.session_id, event.event_id) for event in events}) == 4
    assert read(tmp_path) == events


def test_a_half_written_line_costs_only_itself(tmp_path):
    text = lines(use("a"), result("a")) + json.dumps(use("b"))[:-30] + "\n" + lines(use("c"), result("c"))
    first, bad, second = read_events([save(tmp_path / "run", text)])
    assert (first.result, bad.line, second.result) == ("ok", 3, "ok")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_document_that_is_cut_short_gives_its_first_part(tmp_path, indent):
    text = json.dumps(atif(atif_step("a"), atif_step("b"), {"message": "x" * 99}), indent=indent)[:-50]
    bad, *events = read_events([save(tmp_path / "run", text)])
    assert "cut short" in bad.reason
    assert len(calls(events)) == 2


def test_huge_results_are_shortened_and_still_differ(tmp_path):
    half = "x" * (MAX_EVENT_BYTES // 2)
    events = read(
        save(tmp_path / "run", atif(*(atif_step("a", content=half + mark + half) for mark in "112")))
    )
    assert events[0].result == events[1].result != events[2].result
    assert len(encode_event(events[0])) < MAX_EVENT_BYTES


def test_a_record_over_the_limit_is_refused_and_the_rest_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr("spiralwatch.formats.json_records.MAX_RECORD_BYTES", 1 << 20)
    bad, call = read_events(
        [save(tmp_path / "run", lines(use("a"), result("b", "x" * (2 << 20)), result("a")))]
    )
    assert (bad.line, call.result) == (2, "ok")
    assert "over the limit of 1,048,576 bytes" in bad.reason


@pytest.mark.timeout(20)
def test_a_transcript_flows_through_an_open_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    seen = threading.Event()

    def write():
        with pipe.open("wb", buffering=0) as file:
            file.write(lines(use("a"), result("a")).encode())
            seen.wait()

    threading.Thread(target=write, daemon=True).start()
    events = read_events([pipe])
    assert next(events).result == "ok"
    seen.set()
    assert list(events) == []


LOGS = [
    [use("a"), result("a")],
    [atif(atif_step("a"))],
    [CODEX_CALL],
    [{"trajectory": [{"action": "ls", "observation": ""}]}],
    [{"trajectory_format": "mini-swe-agent-1", "messages": CHAT}],
    CHAT,
    V0,
    V1,
]
JUNK = [[[1]], {"type": {}}, None, 1, -1e400, "", "\ud800", [], {}]


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.sampled_from(LOGS),
    st.data(),
    st.sampled_from(JUNK),
)
def test_a_value_of_any_wrong_type_never_raises(tmp_path_factory, log, data, junk):
    log = json.loads(json.dumps(log))
    holder, key = data.draw(st.sampled_from(list(places(log))))
    holder[key] = junk
    assert_is_read_or_reported(save(tmp_path_factory.getbasetemp() / "junk", lines(*log)))


@pytest.mark.parametrize("path", sorted(RECORDINGS.rglob("*.json*")), ids=lambda path: path.name)
def test_nor_does_one_in_each_field_of_a_recording(tmp_path, path):
    for name in {key for _, key in places(records_in(path)) if isinstance(key, str)}:
        log = records_in(path)
        for (holder, key), junk in zip([place for place in places(log) if place[1] == name], cycle(JUNK)):
            holder[key] = junk
        assert_is_read_or_reported(save(tmp_path / "junk", lines(*log)))


def assert_is_read_or_reported(path):
    for item in read_events([path]):
        assert item.reason if isinstance(item, BadRecord) else encode_event(item)
