"""Compactions, empty replies and automatic continuations, in every format that records them."""

import pytest

from tests.formats.transcripts.files import atif, atif_step, claude, lines, read, result, save, use
from tests.formats.transcripts.test_formats import CODEX_CALL, codex

SUMMARY = "This session is being continued from a previous conversation. So far"
EMPTY = ("assistant", "")


def story(events):
    """A word for each event that tells of a step, with the text of a reply or a compaction."""

    def told(event):
        if event.type != "message":
            return "call"
        if event.compaction:
            assert event.role == "system"
            return "compaction", event.text
        return (event.role, event.text) if event.role == "assistant" else event.role

    return [
        told(event)
        for event in events
        if event.type != "message" or event.text is not None or event.compaction
    ]


@pytest.fixture
def story_of(tmp_path):
    return lambda content: story(read(save(tmp_path / "run", content)))


def boundary(**fields):
    return {"type": "system", "subtype": "compact_boundary", "sessionId": "s", "parentUuid": None, **fields}


def reply(name, *blocks):
    return claude("assistant", list(blocks), {"id": name})


def text(words):
    return {"type": "text", "text": words}


THOUGHT = {"type": "thinking", "thinking": "hm"}
FEEDBACK = claude("user", "Stop hook feedback:\ngo on")


@pytest.mark.parametrize(
    ("records", "summary"),
    [
        ([boundary(), claude("user", "So far", isCompactSummary=True)], "So far"),
        ([boundary(), claude("user", SUMMARY, isSynthetic=True)], SUMMARY),
        ([claude("user", "So far", isCompactSummary=True)], "So far"),
        ([boundary()], None),
        ([boundary(), boundary(subtype="microcompact_boundary")], None),
    ],
)
def test_claude_compactions_count_once_each(story_of, records, summary):
    assert story_of(lines(*records * 3)) == [("compaction", summary)] * 3


def test_a_claude_summary_that_comes_late_is_no_second_compaction(story_of):
    records = [boundary(), use("a"), result("a"), claude("user", SUMMARY)]
    assert story_of(lines(*records)) == [("compaction", None), "call", "system"]


def test_a_resumed_claude_session_does_not_compact_again(tmp_path):
    for name in "12":
        save(tmp_path / name, lines(boundary(uuid="1"), claude("user", SUMMARY, uuid="2")))
    assert story(read(tmp_path)) == [("compaction", SUMMARY)]


@pytest.mark.parametrize(
    ("records", "told"),
    [
        ([reply("a", text("")), FEEDBACK, reply("b")], [EMPTY, "system", EMPTY]),
        ([reply("a", text("")), reply("b", text(""))], [EMPTY, EMPTY]),
        ([reply("a", text("")), reply("a", text(" "))], [EMPTY]),
        ([reply("a", THOUGHT), FEEDBACK], [EMPTY, "system"]),
        ([reply("a", THOUGHT)], []),
        ([reply("m", THOUGHT), reply("m", text("\n\n")), use("c"), result("c")], ["call"]),
        ([use("c"), reply("m", text("")), result("c")], ["call"]),
        ([reply("a", text("")), reply("a", text("Hi")), reply("a", text(""))], [("assistant", "Hi")]),
        (
            [reply("a", text("Hi")), FEEDBACK, claude("user", "Stop hook feedback:\nand test")],
            [("assistant", "Hi"), "system", "system"],
        ),
    ],
)
def test_only_a_whole_claude_reply_is_empty(story_of, records, told):
    assert story_of(lines(claude("user", "go"), *records)) == ["user", *told]


def test_stream_json_leaves_out_empty_replies_and_they_still_count(story_of):
    start = {"type": "system", "subtype": "init", "session_id": "s"}
    nudge = claude("user", "[Your previous response had no visible output. Please continue.]")
    end = {"type": "result", "subtype": "success", "session_id": "s", "result": "", "num_turns": 4}
    assert story_of(lines(start, nudge, FEEDBACK, FEEDBACK, end)) == [EMPTY, "system"] * 3 + [EMPTY]
    assert story_of(lines(start, end | {"num_turns": 0})) == []


def said(role, words):
    return codex("message", role=role, content=[{"text": words}])


def note(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def compacted(summary):
    return {"type": "compacted", "payload": {"message": summary}}


@pytest.mark.parametrize("summary", ["So far", ""])
def test_codex_compactions_count_once_each(story_of, summary):
    records = [
        said("assistant", "So far") | {"metadata": {"compaction_output": True}},
        compacted(summary),
        note("context_compacted"),
        note("task_complete", last_agent_message=None),
    ]
    assert story_of(lines(*records * 3)) == [("compaction", summary or None)] * 3


@pytest.mark.parametrize(
    "nudge",
    [
        said("user", '<hook_prompt hook_run_id="stop:1">go on</hook_prompt>'),
        said("user", '<codex_internal_context source="goal">go on</codex_internal_context>'),
        said("developer", "Continue working toward the active thread goal."),
    ],
)
@pytest.mark.parametrize("silence", [said("assistant", ""), codex("reasoning")])
def test_codex_continuations_are_no_person_and_empty_turns_count(story_of, nudge, silence):
    turn = [silence, note("task_complete", last_agent_message=None)]
    assert story_of(lines(said("user", "go"), *turn, nudge, *turn)) == ["user", EMPTY, "system", EMPTY]


def test_an_empty_codex_message_beside_a_call_is_no_turn(story_of):
    assert story_of(lines(said("user", "go"), said("assistant", ""), CODEX_CALL)) == ["user", "call"]


def test_a_codex_fork_counts_only_its_own_words_and_compactions(tmp_path):
    turn = [said("assistant", "Hi"), compacted("So far")]
    parent = [{"type": "session_meta", "payload": {"id": "p"}}, *turn]
    save(tmp_path / "1", lines(*parent))
    save(
        tmp_path / "2",
        lines({"type": "session_meta", "payload": {"id": "f", "forked_from_id": "p"}}, *parent, *turn),
    )
    assert [event.session_id for event in read(tmp_path)] == ["p", "p", "f", "f"]


def step(source, message="", **fields):
    return {"step_id": 1, "source": source, "message": message, **fields}


MARKED = step("system", "Compacted", extra={"context_management": {"type": "compaction"}})


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        ([MARKED], [("compaction", None)]),
        ([MARKED | {"observation": {"results": [{"content": "So far"}]}}], [("compaction", "So far")]),
        ([MARKED, step("user", SUMMARY)], [("compaction", SUMMARY)]),
        ([MARKED | {"is_copied_context": True}], []),
        ([step("system", "Context compacted: So far")], [("compaction", "So far")]),
        (
            [
                step("system", "Performed context summarization and handoff to continue task."),
                step("user", "Here are the answers the other agent provided. Go on."),
            ],
            [("compaction", None), "system"],
        ),
        ([step("agent"), step("system", "go on"), step("agent")], [EMPTY, "system", EMPTY]),
        ([step("agent", reasoning_content="hm"), step("agent"), atif_step("b")], ["call"]),
    ],
)
def test_atif(story_of, steps, told):
    assert story_of(atif(step("system", "You are a coder."), atif_step("a"), *steps)) == ["call", *told]


def v0(action, source="agent", **args):
    return {"source": source, "action": action, "args": args}


def v1(kind, source, words="", **fields):
    return {"kind": kind, "source": source, "llm_message": {"content": [text(words)]}, **fields}


@pytest.mark.parametrize(
    "log",
    [
        [
            v0("condensation_request"),
            v0("condensation", summary="So far"),
            v0("message"),
            v0("message", "user", content="Please continue on whatever approach you like"),
        ],
        [
            {"source": "agent", "observation": "condense", "content": "So far"},
            v0("message"),
            v0("message", "environment", content="go on"),
        ],
        [
            v1("CondensationRequest", "environment"),
            v1("Condensation", "environment", summary="So far"),
            v1("CondensationSummaryEvent", "environment", summary="So far"),
            v1("MessageEvent", "agent"),
            v1("MessageEvent", "user", "Your last response did not include a function call or a message."),
        ],
    ],
)
def test_openhands(story_of, log):
    assert story_of(log * 2) == [("compaction", "So far"), EMPTY, "system"] * 2


def chat(role, content, **fields):
    return {"role": role, "content": content, **fields}


@pytest.mark.parametrize(
    ("messages", "told"),
    [
        ([chat("assistant", None), chat("system", "go on"), chat("assistant", "")], [EMPTY, "system", EMPTY]),
        ([chat("assistant", "", tool_calls=[{"function": {"name": "ls"}}])], ["call"]),
        ([chat("assistant", [], type="message"), {"type": "function_call", "name": "ls"}], ["call"]),
        ([chat("assistant", [THOUGHT])], []),
        ([chat("user", SUMMARY)], [("compaction", SUMMARY)]),
        ([{"type": "compaction", "encrypted_content": "x"}], [("compaction", None)]),
        ([chat("assistant", [{"type": "compaction", "content": "So far"}])], [("compaction", "So far")]),
    ],
)
def test_chat(story_of, messages, told):
    assert story_of([chat("system", "You are a coder."), chat("user", "go"), *messages]) == ["user", *told]


def test_an_empty_reply_of_swe_agent_or_mini_swe_agent(story_of):
    steps = [{"action": action, "observation": "", "response": ""} for action in ("", "ls")]
    assert story_of({"trajectory": steps}) == [EMPTY, "call"]
    messages = [chat("user", "go"), chat("assistant", ""), chat("user", "Give one action")]
    assert story_of({"trajectory_format": "mini-swe-agent-1", "messages": messages}) == [
        "user",
        EMPTY,
        "system",
    ]
