"""Spans as each emitter is documented to write them."""

import pytest

from spiralwatch.formats.spans import translate_export
from tests.support.traces import TOOL, TRACE, export, pairs, span

ARGS = {"query": "rain"}
ERROR = {"code": 2}
INFERENCE = {"openinference.span.kind": "TOOL", "tool.name": "bash"}
LLMETRY = {"traceloop.span.kind": "tool", "traceloop.entity.name": "bash"}
ASKED = TOOL | {"gen_ai.tool.call.arguments": ARGS}
VERCEL = {"ai.toolCall.name": "bash", "ai.toolCall.args": ARGS}
NAMED = {"name": "bash"}
MESSAGE = {"content": "wet", "tool_call_id": "call-81", "id": "fresh"}
ENVELOPE = {"input_str": str(ARGS), "inputs": ARGS, "metadata": {"langgraph_step": 7}}
WRAPPED = {"output": {"lc": 1, "kwargs": MESSAGE}, "kwargs": {"name": "bash"}}


def event(name, **attributes):
    return {"name": name, "attributes": pairs(attributes)}


def adk(args, result):
    return TOOL | {"gcp.vertex.agent.tool_call_args": args, "gcp.vertex.agent.tool_response": result}


def fuse(args, **fields):
    fields |= {"type": "tool", "input": args}
    return {f"langfuse.observation.{name}": value for name, value in fields.items()}


def strands(args, result):
    return {"events": [event("gen_ai.tool.message", content=args), event("gen_ai.choice", message=result)]}


def only(attributes, **fields):
    [found] = translate_export(export(span(1, attributes, **fields))).events
    return found


RAISED = {"events": [event("exception", **{"exception.type": "OSError", "exception.message": "full"})]}
CONTENT = {
    "GenAI": (ASKED | {"gen_ai.tool.call.result": "wet"}, {}, ARGS, "wet"),
    "capture off": (TOOL, {}, None, None),
    "OpenInference": (
        INFERENCE | {"input.value": ARGS, "output.value": {"type": "tool", "data": MESSAGE}},
        {},
        ARGS,
        "wet",
    ),
    "a bare argument": (INFERENCE | {"input.value": "rain", "tool.parameters": {"a": 1}}, {}, "rain", None),
    "a result that only looks wrapped": (
        INFERENCE | {"output.value": {"data": {"content": "x", "page": 2}}},
        {},
        None,
        {"data": {"content": "x", "page": 2}},
    ),
    "OpenInference hidden": (
        INFERENCE | {"input.value": "__REDACTED__", "output.value": "__REDACTED__"},
        {},
        None,
        None,
    ),
    "OpenLLMetry": (
        LLMETRY | {"traceloop.entity.input": ENVELOPE, "traceloop.entity.output": WRAPPED},
        {},
        ARGS,
        "wet",
    ),
    "OpenLLMetry under GenAI names": (
        LLMETRY | TOOL | {"gen_ai.tool.call.arguments": ENVELOPE, "gen_ai.tool.call.result": WRAPPED},
        {},
        ARGS,
        "wet",
    ),
    "Langfuse": (fuse({"args": [], "kwargs": ARGS}, output="wet"), NAMED, ARGS, "wet"),
    "Langfuse, by position": (fuse({"args": ["rain"], "kwargs": {}}, output=MESSAGE), NAMED, "rain", "wet"),
    "Langfuse, raising": (fuse(ARGS, level="ERROR", status_message="full"), NAMED, ARGS, "full"),
    "Vercel": (VERCEL | {"ai.toolCall.result": {"output": "wet"}}, {}, ARGS, {"output": "wet"}),
    "Vercel, raising": (VERCEL, {"status": ERROR, **RAISED}, ARGS, "OSError: full"),
    "Strands": (TOOL, strands(ARGS, [{"text": "wet"}]), ARGS, [{"text": "wet"}]),
    "Strands hidden": (TOOL, strands("[REDACTED]", "[REDACTED]"), None, None),
    "ADK with no arguments": (adk("{}", {"sky": "wet"}), {}, {}, {"sky": "wet"}),
    "ADK hidden": (adk("{}", "{}"), {}, None, None),
    "an exception": (ASKED, {"status": ERROR, **RAISED}, ARGS, "OSError: full"),
    "an exception with capture off": (TOOL, {"status": ERROR, **RAISED}, None, None),
    "a status": (
        ASKED,
        {"status": ERROR | {"message": "OSError('full')Traceback (most recent call last):\n  File"}},
        ARGS,
        "OSError('full')",
    ),
    "one sentence for every error": (
        ASKED | {"gen_ai.tool.call.result": "An error occurred while running the tool."},
        {"status": ERROR | {"message": "Error running tool (non-fatal)"}},
        ARGS,
        None,
    ),
}


@pytest.mark.parametrize(("attributes", "fields", "args", "result"), CONTENT.values(), ids=CONTENT)
def test_content_is_unwrapped_or_unknown(attributes, fields, args, result):
    action = only(attributes, **fields)
    assert (action.tool, action.args, action.result) == ("bash", args, result)


@pytest.mark.parametrize(
    ("attributes", "status", "success"),
    [
        (TOOL, {"code": 1}, None),
        (TOOL, ERROR, False),
        (TOOL, {"code": "2"}, False),
        (TOOL, {"code": "STATUS_CODE_ERROR"}, False),
        (TOOL | {"error.type": "_OTHER"}, {}, False),
        (TOOL | {"gen_ai.tool.status": "error"}, {}, False),
        (LLMETRY | {"gen_ai.task.status": "failure"}, {}, False),
        (INFERENCE | {"output.value": {"type": "tool", "data": MESSAGE | {"status": "error"}}}, {}, False),
    ],
)
def test_failure(attributes, status, success):
    assert only(attributes, status=status).success is success


def test_the_session_is_the_first_key_there_is_and_then_the_trace():
    prefix = "traceloop.association.properties."
    keys = ["gen_ai.conversation.id", "session.id", f"{prefix}thread_id", f"{prefix}session_id"]
    found = [only(TOOL | {key: key for key in reversed(keys[n:])}).session_id for n in range(5)]
    assert found == [*keys, TRACE]
    assert only(TOOL | {keys[0]: "", keys[1]: "__REDACTED__"}).session_id == TRACE


def test_the_agent_is_named_by_the_span_or_else_the_service():
    assert (only(TOOL | {"gen_ai.agent.name": "coder"}).agent, only(TOOL).agent) == ("coder", "shop")
    assert translate_export(export(span(1, TOOL), service="unknown_service:python")).events[0].agent is None


@pytest.mark.parametrize(
    "attributes",
    [
        {"http.request.method": "GET"},
        {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 900},
        TOOL | {"gen_ai.tool.name": "(merged tools)"},
        TOOL | {"pydantic_ai.tool.deferral.name": "ApprovalRequired"},
    ],
)
def test_other_spans_are_passed_over(attributes):
    assert translate_export(export(span(1, attributes))).events == []


def generation(usage, **more):
    fields = {"type": "generation", "model.name": "m", "usage_details": usage, **more}
    return {f"langfuse.observation.{name}": value for name, value in fields.items()}


def chat(given, **more):
    usage = {"input_tokens": given, "output_tokens": 7, "cache_read.input_tokens": 80}
    counts = {f"gen_ai.usage.{name}": count for name, count in usage.items()}
    return {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", **counts, **more}


OPENAI_USAGE = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 80}}
USAGE = {
    "GenAI": (chat(100), None, None),
    "a count that leaves out the cache": (chat(5, **{"gen_ai.usage.cache_write.input_tokens": 15}), 15, None),
    "a reported cost": (chat(100, **{"gen_ai.cost.total_cost": 0.25}), None, 0.25),
    "Langfuse on OpenAI": (generation(OPENAI_USAGE), None, None),
    "Langfuse's own names": (
        generation(
            {"input": 5, "input_cache_read": 80, "input_cache_creation": 15, "output": 7, "total": 107},
            cost_details={"input": 0.125, "output": 0.125},
        ),
        15,
        0.25,
    ),
}


@pytest.mark.parametrize(("attributes", "written", "cost"), USAGE.values(), ids=USAGE)
def test_input_tokens_include_the_cache(attributes, written, cost):
    spent = only(attributes)
    assert (spent.model, spent.input_tokens, spent.output_tokens, spent.cached_tokens) == ("m", 100, 7, 80)
    assert (spent.cache_write_tokens, spent.cost_usd) == (written, cost)
