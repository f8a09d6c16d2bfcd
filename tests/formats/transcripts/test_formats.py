import json

import pytest

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.formats import read_events
from spiralwatch.model.policy import Policy
from tests.formats.transcripts.files import (
    atif,
    atif_step,
    calls,
    claude,
    lines,
    outcomes,
    read,
    result,
    roles,
    save,
    total,
    use,
)

LS = {"command": "ls"}


@pytest.fixture
def events_of(tmp_path):
    return lambda content: read(save(tmp_path / "run", content))


def test_claude_parallel_calls_share_a_batch_and_their_tokens_count_once(events_of):
    events = events_of(
        lines(
            use("a"),
            use("b", "pwd"),
            {"type": "new-kind"},
            result("b", "no", True),
            result("a"),
            use("c", reply="n"),
        )
    )
    assert outcomes(events) == [
        ("Bash", {"command": "pwd"}, "no", False),
        ("Bash", LS, "ok", True),
        ("Bash", LS, None, None),
    ]
    assert [call.batch_id for call in events] == ["m", "m", "n"]
    assert total(events, "tokens") == 14


def test_claude_harness_text_is_not_a_person(events_of):
    events = events_of(
        lines(
            claude("user", "<system-reminder>x</system-reminder> fix it"),
            claude("user", "<task-notification>done</task-notification>"),
            claude("user", "Stop hook feedback: go on"),
            claude("user", "a summary", isCompactSummary=True),
            claude("user", "search", isSidechain=True),
        )
    )
    assert roles(events) == ["user", "system", "system", "system", "agent"]


@pytest.mark.parametrize("mark", [{"isSidechain": True, "agentId": "x"}, {"parent_tool_use_id": "x"}])
def test_claude_subagents_are_sessions_of_their_own(events_of, mark):
    events = events_of(lines(use("a"), use("b", **mark), result("b", **mark), result("a")))
    assert [event.session_id for event in events] == ["s/x", "s"]


def test_a_resumed_claude_session_counts_its_copy_once(tmp_path):
    old = [use("a", uuid="1"), result("a", uuid="2")]
    save(tmp_path / "1.jsonl", lines(*old))
    save(
        tmp_path / "2.jsonl",
        lines(*(record | {"sessionId": "t"} for record in [*old, use("b"), result("b")])),
    )
    assert [call.session_id for call in calls(read(tmp_path))] == ["s", "t"]


def test_one_run_as_stream_json_and_as_atif_alerts_at_the_same_step(events_of):
    def first_alert(events):
        fleet = InMemorySessions(Engine(Policy()))
        alerts = (
            any(signal.type == "spiral_warning" for signal in fleet.apply(event).signals) for event in events
        )
        return len(calls(events[: list(alerts).index(True) + 1]))

    ids = [str(number) for number in range(12)]
    records = [
        use("0", "broken off"),
        *(r for n in ids for r in (use(n, reply=n), result(n, "Error: no", True))),
    ]
    stream = events_of(
        "Starting up\n"
        + lines({"type": "system", "subtype": "init", "session_id": "s"}, *records)
        + lines({"type": "result", "subtype": "success", "session_id": "s", "total_cost_usd": 0.5})
    )
    document = events_of(atif(*(atif_step(n, content="Error: no") for n in ids)))
    assert len(calls(stream)) == len(calls(document)) == 12
    assert first_alert(stream) == first_alert(document)
    assert total(stream, "cost_usd") == 0.5


def test_atif_skips_copied_context_and_splits_off_subagents(events_of):
    events = events_of(
        atif(
            atif_step("a", is_copied_context=True),
            atif_step("b", metrics={"prompt_tokens": 5, "completion_tokens": 1, "cost_usd": 0.25}),
            {
                "source": "agent",
                "message": '{"commands": ["pwd"]}',
                "observation": {"results": [{"content": "/"}]},
            },
            session_id="s",
            subagent_trajectories=[atif(atif_step("c"), session_id="s", trajectory_id="t")],
        )
    )
    assert [(call.session_id, call.args) for call in events] == [("s", LS), ("s", ["pwd"]), ("s/t", LS)]
    assert (events[0].tokens, events[0].cost_usd) == (6, 0.25)


def codex(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind, **payload}}


CODEX_CALL = codex("function_call", name="shell", call_id="call_" + "x" * 24, arguments=json.dumps(LS))


@pytest.mark.parametrize("has_envelope", [True, False])
@pytest.mark.parametrize(
    "output",
    [
        json.dumps({"output": "no", "metadata": {"exit_code": 2, "duration_seconds": 0.1}}),
        "Exit code: 2\nWall time: 0.3 seconds\nOutput:\nno",
        "Chunk ID: 1f\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\nno",
    ],
)
def test_codex_output_is_unwrapped(events_of, output, has_envelope):
    records = [
        {
            "type": "session_meta",
            "payload": {"id": "s", "timestamp": "2025-01-01T00:00:00Z", "instructions": None},
        },
        codex("message", role="user", content=[{"text": "<environment_context>x</environment_context>"}]),
        CODEX_CALL,
        codex("function_call_output", call_id=CODEX_CALL["payload"]["call_id"], output=output),
    ]
    events = events_of(lines(*(record if has_envelope else record["payload"] for record in records)))
    assert outcomes(events) == [("Bash", LS, "no", False)]
    assert (roles(events), events[0].session_id) == (["system"], "s")


def test_a_codex_fork_counts_only_its_own_calls(tmp_path):
    parent = [{"type": "session_meta", "payload": {"id": "p"}}, CODEX_CALL]
    fork = {"type": "session_meta", "payload": {"id": "f", "forked_from_id": "p"}}
    save(tmp_path / "1", lines(*parent))
    save(tmp_path / "2", lines(fork, *parent, codex("web_search_call", action={"query": "q"})))
    assert [(call.session_id, call.tool) for call in read(tmp_path)] == [("p", "Bash"), ("f", "web_search")]


def test_swe_agent(events_of):
    info = {"exit_status": "submitted", "model_stats": {"instance_cost": 2}}
    events = events_of({"trajectory": [{"action": "ls -a\n", "observation": "a.py"}], "info": info})
    assert outcomes(events) == [("ls", {"command": "ls -a"}, "a.py", None)]
    assert (total(events, "cost_usd"), events[-1].outcome) == (2, "submitted")


@pytest.mark.parametrize("is_bare", [True, False])
@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ({"content": "```bash\nls\n```"}, {"role": "user"}),
        (
            {"content": None, "extra": {"actions": [LS | {"tool_call_id": "a"}]}},
            {"role": "user", "tool_call_id": "a"},
        ),
    ],
)
def test_in_mini_swe_agent_the_shell_is_not_a_person(events_of, reply, answer, is_bare):
    messages = [
        {"role": "user", "content": "the task"},
        {"role": "assistant", "content": "no command"},
        {"role": "user", "content": "Please always provide EXACTLY ONE action"},
        {"role": "assistant", **reply},
        {"content": "<returncode>1</returncode>\n<output>\nno</output>", **answer},
    ]
    events = events_of(
        messages if is_bare else {"trajectory_format": "mini-swe-agent-1", "messages": messages}
    )
    assert outcomes(events) == [("bash", LS, "no", False)]
    assert roles(events) == ["user", "assistant", "system"]


V0 = [
    {"id": 1, "source": "agent", "action": "run", "args": LS | {"thought": "hm"}},
    {
        "id": 2,
        "source": "agent",
        "observation": "run",
        "cause": 1,
        "content": "no",
        "extras": {"exit_code": 1},
    },
]
V1 = [
    {"kind": "ActionEvent", "source": "agent", "tool_name": "run", "tool_call_id": "a", "action": LS},
    {
        "kind": "ObservationEvent",
        "source": "environment",
        "tool_call_id": "a",
        "observation": {"content": [{"type": "text", "text": "no"}], "exit_code": 1},
    },
]


@pytest.mark.parametrize("log", [V0, V1])
def test_openhands_in_each_layout(events_of, tmp_path, log):
    for number, event in enumerate(log, 9):
        save(tmp_path / "talk" / "events" / f"{number}.json", event)
    for events in (
        events_of(log),
        events_of(lines(*log)),
        events_of({"history": log}),
        read(tmp_path / "talk"),
    ):
        assert outcomes(events) == [("run", LS, "no", False)]


CHAT = [
    {"role": "user", "content": "go"},
    {
        "role": "assistant",
        "tool_calls": [
            {"id": "a", "function": {"name": "sh", "arguments": json.dumps(LS)}},
            {"id": "b", "function": {"name": "sh", "arguments": "{oops"}},
        ],
    },
    {"role": "tool", "tool_call_id": "a", "content": "ok"},
    {"role": "assistant", "function_call": {"name": "old", "arguments": "{}"}},
    {"role": "function", "content": "fine"},
]


@pytest.mark.parametrize("content", [CHAT, lines(*CHAT), {"messages": CHAT}, [{"traj": CHAT}]])
def test_chat_messages_in_each_wrapper(events_of, content):
    assert outcomes(events_of(content)) == [
        ("sh", LS, "ok", None),
        ("sh", "{oops", None, None),
        ("old", {}, "fine", None),
    ]


@pytest.mark.parametrize("line", [CHAT, {"messages": CHAT}])
def test_each_line_of_a_data_set_is_a_session(events_of, line):
    assert len({event.session_id for event in events_of(lines(line, line))}) == 2


def test_otlp_is_sorted_across_the_file(events_of):
    def export(second):
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": f"t{second}"}
        span = {
            "traceId": "ab" * 16,
            "spanId": f"{second:016}",
            "name": "execute_tool",
            "startTimeUnixNano": f"170000000{second}000000000",
            "endTimeUnixNano": f"170000000{second}500000000",
            "attributes": [
                {"key": key, "value": {"stringValue": value}} for key, value in attributes.items()
            ],
        }
        return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}

    assert [call.tool for call in calls(events_of(lines(export(2), export(1))))] == ["t1", "t2"]


def test_a_source_in_capitals_and_a_number_in_quotes_are_understood(events_of):
    (call,) = events_of(atif(atif_step("a", source="Agent ", metrics={"prompt_tokens": "5"})))
    assert (call.tool, call.tokens) == ("Bash", 5)


def test_a_damaged_span_is_reported_and_the_rest_of_its_export_is_read(tmp_path):
    attributes = [{"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}}]
    good = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "execute_tool ls", "attributes": attributes}
    export = {"resourceSpans": [{"scopeSpans": [{"spans": [good | {"endTimeUnixNano": "soon"}, good]}]}]}
    damage, call = read_events([save(tmp_path / "spans.json", lines(export))])
    assert (damage.line, damage.reason) == (1, "span 1 is not in OTLP's JSON encoding")
    assert call.type == "tool_action"


def mini_after_a_call(*messages):
    reply = {"role": "assistant", "content": "", "extra": {"actions": [LS]}}
    opening = [{"role": "user", "content": "the task"}, reply]
    return {"trajectory_format": "mini-swe-agent-1.1", "messages": [*opening, *messages]}


def test_a_mini_swe_agent_command_that_timed_out_has_failed(events_of):
    text = "<exception>timed out</exception>\n<returncode>-1</returncode>\n<output>\nno</output>"
    (call,) = calls(events_of(mini_after_a_call({"role": "user", "content": text})))
    assert (call.result, call.success) == ("<exception>timed out</exception>\nno", False)


@pytest.mark.parametrize(
    ("text", "extra", "role"),
    [
        ("Commands not executed. The user rejected them", {"interrupt_type": "UserRejection"}, "user"),
        ("User command: pwd", {"actions": [{"command": "pwd"}]}, "user"),
        ("No tool calls found", {"interrupt_type": "FormatError"}, "system"),
    ],
)
def test_mini_swe_agent_interruptions_are_neither_calls_nor_results(events_of, text, extra, role):
    shell = {"role": "user", "content": "<returncode>0</returncode>\n<output>\nok</output>"}
    events = events_of(mini_after_a_call(shell, {"role": "user", "content": text, "extra": extra}))
    assert outcomes(events) == [("bash", LS, "ok", True)]
    assert roles(events) == ["user", role]
