"""What the real programs wrote on a scripted model. tests/live/record_transcripts.py has the scripts."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from spiralwatch.formats import read_events
from tests.formats.transcripts.files import (
    RECORDINGS,
    alerts_of,
    calls,
    lines,
    outcomes,
    read,
    records_in,
    roles,
    save,
    total,
)

GEMINI_CHAT = RECORDINGS / "gemini/chats/session.jsonl"
OPENCODE_EXPORTS = [RECORDINGS / "opencode" / name for name in ("session.json", "subagent.json")]


def alerts(events):
    return [
        (alert.type, alert.step, match.pattern, match.evidence["tool"])
        for alert in alerts_of(events)
        for match in alert.patterns
    ]


def successes(events):
    return [(call.tool, call.success) for call in calls(events)]


def compactions(events):
    return [event.text for event in events if getattr(event, "compaction", False)]


@pytest.mark.parametrize(
    ("name", "step", "tool", "tokens"),
    [
        ("codex-exec.jsonl", 11, "Bash", 16 * 1050),
        ("gemini", 13, "run_shell_command", 22 * 1050),
        ("gemini-stream.jsonl", 13, "run_shell_command", 18 * 1050),
        ("opencode", 12, "bash", 16 * 1050 + 2 * 200_050),
        ("opencode-run.jsonl", 12, "bash", 14 * 1050 + 2 * 200_050),
    ],
)
def test_the_fifth_failure_raises_the_only_alert_and_each_request_counts_once(name, step, tool, tokens):
    events = read(RECORDINGS / name)
    assert alerts(events) == [("spiral_warning", step, "REPEATED_ACTION", tool)]
    assert total(events, "tokens") == total(events, "input_tokens") + total(events, "output_tokens") == tokens


@pytest.mark.parametrize("path", sorted(RECORDINGS.rglob("*.jsonl")), ids=lambda path: path.name)
def test_a_status_may_be_in_any_case(tmp_path, path):
    shouted = re.sub(
        r'(?<="status":)"(success|error|completed|failed)"', lambda found: found[0].upper(), path.read_text()
    )
    assert successes(read(save(tmp_path / "run", shouted))) == successes(read(path))


def test_codex_exec():
    assert outcomes(read(RECORDINGS / "codex-exec.jsonl"))[:6] == [
        ("Bash", {"command": "echo 'a b' \"c\""}, "a b c\n", True),
        ("Bash", {"command": "exit 1"}, "", False),
        ("apply_patch", None, None, True),
        ("Bash", {"command": "rm -rf refused"}, "", False),
        ("mcp__shop__find", {"item": "good"}, "3 left", True),
        ("mcp__shop__find", {"item": "bad"}, "sold out", False),
    ]


def test_edits_of_one_file_are_no_loop_though_codex_exec_prints_them_alike(tmp_path):
    edit = {"id": "a", "type": "file_change", "changes": [{"path": "a.py"}], "status": "completed"}
    events = read(save(tmp_path / "run", lines(*[{"type": "item.completed", "item": edit}] * 15)))
    assert (len(calls(events)), alerts(events)) == (15, [])


def test_a_gemini_chat():
    events = read(GEMINI_CHAT)
    assert [(call.result, call.success) for call in calls(events)[:7]] == [
        ("Output: hi", True),
        ("Output: (empty)\nExit Code: 1", False),
        ("Successfully created and wrote to new file: /repo/a.txt. Here is the updated code:\none", True),
        ("one", True),
        ("File not found: /repo/b.txt", False),
        ("3 left", True),
        ('Tool "nosuch" not found.', False),
    ]
    assert {call.model for call in calls(events)} == {"gemini-2.5-flash"}


def test_our_warning_in_a_gemini_chat_is_no_part_of_the_result():
    assert "<hook_context>spiralwatch:" in GEMINI_CHAT.read_text()
    loop = [call.result for call in calls(read(GEMINI_CHAT)) if call.args == {"command": "cat nosuch"}]
    assert loop == ["Output: cat: nosuch: No such file or directory\nExit Code: 1"] * 7


def test_the_turns_that_gemini_copies_when_it_compresses_count_once():
    events = read(GEMINI_CHAT)
    prompts = [event.text for event in events if getattr(event, "role", None) == "user"]
    assert prompts == ["fix the build", "go on", "once more"]
    assert [call.args["command"] for call in calls(events)[-3:]] == ["cat nosuch", "echo kept", "echo after"]
    assert compactions(events) == ["That is all."] * 2


def test_the_older_gemini_layout_and_its_resumed_copy_count_once(tmp_path):
    header, *log = records_in(GEMINI_CHAT)
    first_run = log[: next(place for place, record in enumerate(log) if "$patch" in record)]
    messages = {record["id"]: record for record in first_run if "id" in record}
    old = save(tmp_path / "chats/session.json", header | {"messages": list(messages.values())})
    assert outcomes(read(old)) == outcomes(read(GEMINI_CHAT))[:15]
    shutil.copy(GEMINI_CHAT, tmp_path / "chats")
    save(tmp_path / "logs.json", [{"sessionId": "s", "messageId": 0, "type": "user", "message": "go"}])
    save(tmp_path / ".project_root", "/repo")
    notes = []
    both = list(read_events([tmp_path], on_note=notes.append))
    assert (outcomes(both), roles(both), notes) == (outcomes(read(GEMINI_CHAT)), roles(read(GEMINI_CHAT)), [])
    assert len({event.session_id for event in both}) == 1


def test_a_gemini_stream_takes_what_it_does_not_show_as_unknown():
    assert [(call.result, call.success) for call in calls(read(RECORDINGS / "gemini-stream.jsonl"))[:5]] == [
        ("hi", None),
        ("Command exited with code: 1", False),
        (None, True),
        (None, True),
        ("File not found: /repo/b.txt", False),
    ]


@pytest.mark.parametrize("name", ["gemini", "opencode"])
def test_a_subagent_is_a_session_of_its_own_with_no_person_in_it(name):
    events = [event for event in read(RECORDINGS / name) if "/" in event.session_id]
    assert (roles(events)[0], calls(events)[0].args["command"]) == ("agent", "echo sub")


@pytest.mark.parametrize("name", ["opencode/session.json", "opencode-run.jsonl"])
def test_opencode(name):
    events = read(RECORDINGS / name)
    assert successes(events)[:7] == [
        ("bash", True),
        ("bash", False),
        ("write", True),
        ("bash", False),
        ("shop_find", True),
        ("shop_find", False),
        ("task", True),
    ]
    assert len(compactions(events)) == 1
    assert "user" not in roles(events)[1:]


@pytest.fixture
def database(tmp_path):
    """The exports, back in the columns that they came from."""
    with closing(sqlite3.connect(path := tmp_path / "opencode.db")) as tables, tables:
        tables.executescript(
            """CREATE TABLE session (id, parent_id, time_created); CREATE TABLE part (id, message_id, data);
            CREATE TABLE message (id, session_id, time_created, data)"""
        )
        for (export,) in map(records_in, OPENCODE_EXPORTS):
            info = export["info"]
            row = (info["id"], info.get("parentID"), info["time"]["created"])
            tables.execute("INSERT INTO session VALUES (?, ?, ?)", row)
            for about, parts in ((message["info"], message["parts"]) for message in export["messages"]):
                row = (about["id"], info["id"], about["time"]["created"], json.dumps(about))
                tables.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
                rows = [(part["id"], about["id"], json.dumps(part)) for part in parts]
                tables.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)
    return path


def test_opencodes_database_gives_what_its_exports_give_and_both_count_once(database):
    before = database.read_bytes()
    assert read(database.parent) == read(*OPENCODE_EXPORTS) == read(database, *OPENCODE_EXPORTS)
    assert database.read_bytes() == before


def test_a_damaged_database_is_reported_and_another_programs_is_passed_over(database):
    with closing(sqlite3.connect(other := database.with_name("state.db"))) as tables:
        tables.execute("CREATE TABLE notes (text)")
    database.write_bytes(database.read_bytes()[:5000])
    notes = []
    (bad,) = read_events([database.parent], on_note=notes.append)
    assert (bad.file, "opencode export" in bad.reason) == (str(database), True)
    assert notes[0].endswith(other.name)


def test_paging_in_a_browser_is_no_loop_when_each_step_ends_with_another_action(tmp_path):
    ((history,),) = map(dict.values, records_in(RECORDINGS / "browser-use.json"))
    for step in (paging := history[4:16]):
        step["model_output"]["action"].append({"scroll": {"down": True}})
        step["result"].append({"extracted_content": "Scrolled down"})
    events = read(save(tmp_path / "history.json", {"history": paging}))
    assert (len(calls(events)), alerts(events)) == (24, [])


def test_browser_use_pages_on_in_peace_and_loops_on_a_dead_button():
    events = read(RECORDINGS / "browser-use.json")
    assert successes(events)[:4] == [
        ("navigate", True),
        ("click", False),
        ("evaluate", False),
        ("click", True),
    ]
    first_dead_click = 3 + 12 + 1
    assert alerts(events)[0] == ("spiral_warning", first_dead_click + 4, "REPEATED_ACTION", "click")
    assert (roles(events), events[-1].outcome) == (["user", "system"], "failure")


@pytest.mark.parametrize("after", ["", "\nAnother hook's reason"])
def test_our_warning_is_no_part_of_an_error_that_gemini_prints(after, tmp_path):
    error = {"message": f"Not found\n\n<hook_context>spiralwatch: failed 5 times.</hook_context>{after}"}
    printed = lines(
        records_in(RECORDINGS / "gemini-stream.jsonl")[0],
        {"type": "tool_use", "tool_name": "read_file", "tool_id": "a", "parameters": {}},
        {"type": "tool_result", "tool_id": "a", "status": "error", "error": error},
    )
    [call] = calls(read(save(tmp_path / "printed.jsonl", printed)))
    assert (call.result, call.success) == (f"Not found{after}", False)
