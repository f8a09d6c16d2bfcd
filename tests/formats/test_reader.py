import codecs
import gzip
import json
import os
import threading
import tracemalloc
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spiralwatch.formats import BadRecord, read_events, total_bytes
from spiralwatch.formats.json_events import read_json_events
from spiralwatch.formats.json_frames import Damage, Frame, Framer, split_lines
from spiralwatch.model.codec import MAX_EVENT_BYTES, parse_event

RECORDS = [
    {"type": "tool_action", "session_id": "café", "tool": "bash", "args": {"cmd": 'echo "}{" \\'}},
    {"type": "iteration", "session_id": "7", "iteration": 1, "files_modified": ["a.py", "b.py"]},
    {"type": "tool_action", "session_id": "7", "tool": "ls", "result": [{"Name": "x"}, {"Name": "]"}]},
]
EVENTS = [parse_event(record) for record in RECORDS]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
CLEAN = "\n".join(LINES) + "\n"

SAVED_AS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "joined files, each with a mark": b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "blank lines": ("\n" + CLEAN.replace("\n", "\n \n\n")).encode(),
    "no last line end": CLEAN.strip().encode(),
    "no line ends": "".join(LINES).encode(),
    "commas": CLEAN.replace("\n", ",\n").encode(),
    "fence and comment": f"```json\n// exported today\n{CLEAN}```\n".encode(),
    "array": json.dumps(RECORDS).encode(),
    "array, an item a line": ("[\n" + ",\n".join(LINES) + "\n]").encode(),
    "pretty array": json.dumps(RECORDS, indent=2).encode(),
    "pretty objects": "\n".join(json.dumps(record, indent="\t") for record in RECORDS).encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "joined and padded gzip": b"".join(gzip.compress(f"{line}\n".encode()) for line in LINES) + bytes(9),
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(data):
        (tmp_path / "log").write_bytes(data.encode() if isinstance(data, str) else data)
        return list(read_events(["log"]))

    return read


@pytest.mark.parametrize("chunk_bytes", [1, 1 << 16])
@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_events(read, monkeypatch, form, chunk_bytes):
    monkeypatch.setattr("spiralwatch.formats.source.CHUNK_BYTES", chunk_bytes)
    assert read(SAVED_AS[form]) == EVENTS


@pytest.mark.parametrize("empty", ["", "\n\n", "[]", "\ufeff"])
def test_an_empty_file_has_no_events(read, empty):
    assert read(empty) == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_line_cut_anywhere_costs_only_that_line(read, line_end):
    for cut in range(1, len(LINES[0])):
        first, bad, *rest = read(line_end.join([LINES[0], LINES[0][:cut], *LINES[1:]]))
        assert [first, *rest] == EVENTS
        assert str(bad).startswith("log:2: not valid JSON")


@pytest.mark.parametrize("junk", ["[INFO] started", "42", "null", '"text"', "}", "{'a': 1}", "[1, 2]", "{}"])
def test_a_stray_line_is_named_once(read, junk):
    first, bad, *rest = read("\n".join([LINES[0], junk, *LINES[1:]]))
    assert [first, *rest] == EVENTS
    assert (bad.file, bad.line) == ("log", 2)


@pytest.mark.parametrize("damage", [('"bash",', '"bash'), ('"bash",', '"bash"'), ('"args": {', '"args": {{')])
def test_a_damaged_item_of_a_pretty_array_costs_only_that_item(read, damage):
    bad, *rest = read(json.dumps(RECORDS, indent=2).replace(*damage))
    assert bad.line == 2
    assert rest == EVENTS[1:]


def test_a_stray_item_costs_nothing_else_in_a_one_line_array(read):
    first, bad, *rest = read(json.dumps([RECORDS[0], "{", *RECORDS[1:]]))
    assert "not a JSON object" in bad.reason
    assert [first, *rest] == EVENTS


def test_an_array_that_stops_early_is_named(read):
    *events, bad = read(json.dumps(RECORDS)[:-1])
    assert events == EVENTS
    assert "never closed" in bad.reason


def test_an_invalid_event_is_named_by_line_and_field(read):
    (bad,) = read('\n\n{"type": "tool_action", "session_id": "s"}')
    assert str(bad).startswith("log:3: tool: required")


def test_deep_nesting_is_refused(read):
    bad, *rest = read('{"args": ' + "[" * 100_000 + "]" * 100_000 + "}\n" + CLEAN)
    assert "nested" in bad.reason
    assert rest == EVENTS


def test_cut_gzip_gives_what_it_holds_and_is_named(read):
    *events, bad = read(gzip.compress(CLEAN.encode())[:-8])
    assert events == EVENTS
    assert "cut short" in bad.reason


def test_damaged_gzip_gives_all_that_came_before(read):
    packer = zlib.compressobj(wbits=31)
    *events, bad = read(packer.compress(CLEAN.encode()) + packer.flush(zlib.Z_FULL_FLUSH) + b"\xff" * 20)
    assert events == EVENTS
    assert "damaged" in bad.reason


def test_an_overlong_line_is_refused_without_being_held(tmp_path):
    path = tmp_path / "log.gz"
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.write(b'{"result": "')
        for _ in range(20):
            file.write(b"x" * MAX_EVENT_BYTES)
        file.write(b'"}\n' + CLEAN.encode())
    tracemalloc.start()
    try:
        bad, *rest = read_events([path])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (bad.line, rest) == (1, EVENTS)
    assert "over the limit" in bad.reason
    assert peak < 6 * MAX_EVENT_BYTES


@pytest.mark.parametrize("chunk_bytes", range(1, 8))
def test_the_limit_is_on_each_item_of_an_array_and_not_on_its_line(chunk_bytes):
    small = {"a": '\\"}{'}
    data = json.dumps([*[small] * 9, {"a": '\\"}' * 30}, *[small] * 9]).encode()
    chunks = [data[start : start + chunk_bytes] for start in range(0, len(data), chunk_bytes)]
    framer = Framer(30)
    found = [item for line in split_lines(chunks, 30) for item in framer.feed(line)]
    assert isinstance(found.pop(9), Damage)
    assert found == [Frame(1, json.dumps(small).encode())] * 18


def test_unreadable_files_are_named_and_the_rest_are_read(tmp_path):
    (tmp_path / "good").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "zip").write_bytes(b"PK\x03\x04 and so on")
    (tmp_path / "empty").mkdir()
    names = ("gone", "empty", "zip", "good")
    missing, folder, archive, *rest = read_events([tmp_path / name for name in names])
    assert missing == BadRecord(
        str(tmp_path / "gone"), 0, "cannot be read: No such file or directory; check the path"
    )
    assert "folder" in folder.reason
    assert "zip archive" in archive.reason
    assert rest == EVENTS


def test_progress_adds_up_to_the_size_on_disk(tmp_path):
    path = tmp_path / "log.gz"
    size = path.write_bytes(SAVED_AS["gzip"])
    counts = []
    list(read_events([path, path], counts.append))
    assert sum(counts) == total_bytes([path, path]) == 2 * size
    assert total_bytes([path, "-"]) is None


@pytest.mark.timeout(20)
@pytest.mark.parametrize("form", ["clean", "utf-16", "pretty objects", "gzip"])
def test_events_come_out_of_a_pipe_that_is_still_open(tmp_path, form):
    os.mkfifo(pipe := tmp_path / "pipe")
    seen = threading.Event()

    def write():
        with pipe.open("wb", buffering=0) as file:
            file.write(SAVED_AS[form] + (b"\n" if form == "pretty objects" else b""))
            seen.wait()

    threading.Thread(target=write, daemon=True).start()
    events = read_events([pipe])
    assert [next(events) for _ in EVENTS] == EVENTS
    seen.set()
    assert list(events) == []


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*map(str.encode, '{}[]",:\\ \t1a#'), b"\xff", b"\0"])).map(b"".join))
def test_no_line_of_junk_harms_the_lines_after_it(junk):
    items = read_json_events([junk + b"\n" + CLEAN.encode()])
    assert [item for item in items if not isinstance(item, Damage)] == EVENTS
