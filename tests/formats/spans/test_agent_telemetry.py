"""What the recordings do not hold, in the shapes in which the agents send it."""

import json

import pytest

from spiralwatch.formats.spans import translate_export
from tests.support.traces import TRACE, export, judged, log, log_export, span


def claude(event, number=1, traced=False, **attributes):
    given = {"event.name": event, "session.id": "s", **attributes}
    return log(number, given, body={"stringValue": f"claude_code.{event}"}, traceId=TRACE if traced else "")


def codex(number, event="tool_result", **attributes):
    return log(number, {"event.name": f"codex.{event}", "conversation.id": "s", **attributes})


def gemini(name, done, number=1, **fields):
    """Gemini CLI cuts each attribute to 10,000 characters."""
    text = json.dumps(done)
    text = f"{text[:10_000]}...[TRUNCATED: original length {len(text)}]" if len(text) > 10_000 else text
    given = {"gen_ai.agent.name": "gemini-cli", "gen_ai.conversation.id": "s", "gen_ai.output.messages": text}
    return span(number, given | {"gen_ai.input.messages": REQUEST}, name=name, **fields)


REQUEST = {"callId": "1", "name": "run_shell_command", "args": {"command": "make"}}


def finished(status="success", **response):
    parts = [{"functionResponse": {"response": response}}]
    return {"status": status, "request": REQUEST, "response": {"responseParts": parts}}


def from_logs(*records):
    return translate_export(log_export(*records)).events


@pytest.mark.parametrize(
    ("tool", "traced", "events"), [("Bash", False, 1), ("Bash", True, 0), ("Edit", True, 1)]
)
def test_claude_codes_log_gives_way_only_to_a_span_with_the_output(tool, traced, events):
    assert len(from_logs(claude("tool_result", traced=traced, tool_name=tool, success="true"))) == events


def test_a_call_that_claude_code_refused_is_a_failure_with_the_whole_command():
    decision = {"tool_name": "Bash", "tool_parameters": {"full_command": "rm -r build"}}
    [call] = from_logs(*(claude("tool_decision", decision=said, **decision) for said in ("accept", "reject")))
    assert (call.args, call.success) == ({"command": "rm -r build"}, False)


def test_claude_codes_one_sentence_for_every_failed_command_is_no_result():
    failures = [
        claude("tool_result", n, tool_name="Bash", tool_input={"command": name}, success="false", error=error)
        for n, name in enumerate(("make", "ls a", "npm test", "git push", "pip show b", "which go"))
        for error in ["Shell command failed"]
    ]
    calls, _, alerts = judged(from_logs(*failures))
    assert (len(calls), alerts) == (6, [])


def test_a_subagent_has_a_session_of_its_own():
    [call] = from_logs(claude("tool_result", tool_name="Grep", agent_id="a1"))
    assert (call.session_id, call.agent, call.labels) == ("s/a1", "claude-code", {"parent": "s"})


def test_claude_codes_input_count_gains_the_cache():
    counts = {"input_tokens": 5, "cache_read_tokens": 80, "cache_creation_tokens": 15, "cost_usd": 0.25}
    [spent] = from_logs(claude("api_request", model="m", **counts))
    assert (spent.input_tokens, spent.cached_tokens, spent.cache_write_tokens) == (100, 80, 15)
    assert (spent.model, spent.cost_usd) == ("m", 0.25)


def test_a_person_who_asks_again_starts_the_count_again():
    failing = {"tool_name": "exec_command", "arguments": {"cmd": "make"}, "output": "no", "success": "false"}
    calls = [codex(number, **failing) for number in (1, 2, 3, 5, 6, 7)]
    assert judged(from_logs(*calls))[2]
    assert not judged(from_logs(*calls, codex(4, "user_prompt", prompt="[REDACTED]")))[2]


def test_log_records_that_overlap_are_a_batch():
    calls = from_logs(*(codex(n, tool_name="x", duration_ms=took) for n, took in ((1, 9), (2, 1500), (3, 9))))
    assert calls[0].batch_id == calls[1].batch_id != calls[2].batch_id


def test_outputs_that_codex_cut_are_equal_only_if_their_lengths_were():
    def cut(number, tokens):
        header = (
            f"Wall time: 0.{number} seconds\nProcess exited with code 1\nOriginal token count: {tokens}\n"
        )
        return codex(number, tool_name="x", output=f"{header}Output:\ncollected 90", output_truncated=True)

    first, same, longer = from_logs(cut(1, 900), cut(2, 900), cut(3, 950))
    assert (first.result == same.result != longer.result, first.success) == (True, False)


@pytest.mark.parametrize("shift", range(3))
def test_a_result_that_gemini_cli_cut_is_read_as_far_as_it_goes(shift):
    output = "Output: " + "x" * shift + "a\n" * 9000 + "Exit Code: 1"
    [call] = translate_export(export(gemini("tool_call", finished(output=output)))).events
    assert (call.args, call.result[:200]) == (REQUEST["args"], output[:200])
    assert call.success is not True


def test_a_call_that_gemini_cli_refused_counts_and_one_that_ran_counts_once():
    denied = finished("error", error="Denied by policy.")
    refusal = gemini("schedule_tool_calls", [denied], 1)
    run = gemini("tool_call", denied, 2, parentSpanId=f"{3:016x}"), gemini("schedule_tool_calls", [denied], 3)
    calls, _, _ = judged(translate_export(export(refusal, *run)).events)
    assert [(call.result, call.success) for call in calls] == [("Denied by policy.", False)] * 2
