"""What each tracing convention calls things, and the envelopes that it puts round a tool's content."""

from typing import Any, NamedTuple

from spiralwatch.fingerprint.content import is_hidden, unwrap
from spiralwatch.formats.spans.span import Span
from spiralwatch.model.codec import REDACTION_MARKERS

_PROPERTY = "traceloop.association.properties."
_SESSION_KEYS = ("gen_ai.conversation.id", "session.id", f"{_PROPERTY}thread_id", f"{_PROPERTY}session_id")
_AGENT_KEYS = ("gen_ai.agent.name", "agent.name", f"{_PROPERTY}lc_agent_name")
_MODEL_OPERATIONS = ("chat", "text_completion", "completion", "generate_content")
_TOKEN_KEYS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
)
_ADK_SUMMARY = "(merged tools)"
_OPENAI_AGENTS_APOLOGIES = (
    "An error occurred while running the tool.",
    "An error occurred while running the tool. Please try again.",
)
_OPENAI_AGENTS_STATUS = "Error running tool"


class Call(NamedTuple):
    """`args` and `result` are None where they are unknown."""

    tool: Any
    args: Any
    result: Any
    failed: bool = False


def call_in(span: Span) -> Call | None:
    """The finished tool call that the span records, if it records one."""
    attributes = span.attributes
    # OpenLLMetry also sets the GenAI names, to its own envelopes, so it goes first.
    if attributes.get("traceloop.span.kind") == "tool":
        call = _openllmetry(span)
    elif attributes.get("openinference.span.kind") == "TOOL":
        call = _openinference(span)
    elif attributes.get("gen_ai.operation.name") == "execute_tool":
        call = _gen_ai(span)
    else:
        return None
    # ADK sums up parallel calls in one more span, and a deferred call has not run yet.
    if call.tool == _ADK_SUMMARY or "pydantic_ai.tool.deferral.name" in attributes:
        return None
    return _with_outcome(call._replace(args=_known(call.args), result=_known(call.result)), span)


def is_model_call(span: Span) -> bool:
    operation = span.first("gen_ai.operation.name", "llm.request.type")
    return operation in _MODEL_OPERATIONS or span.first("openinference.span.kind") == "LLM"


def tokens_of(span: Span) -> int:
    counts = (span.first(*names) for names in _TOKEN_KEYS)
    return sum(count for count in counts if isinstance(count, int))


def session_of(span: Span) -> str:
    return _first_name(span, _SESSION_KEYS) or span.trace_id


def agent_of(span: Span) -> str | None:
    service = str(span.resource.get("service.name") or "")
    return _first_name(span, _AGENT_KEYS) or (
        None if service.startswith("unknown_service") else service or None
    )


def _gen_ai(span: Span) -> Call:
    # After the standard names come those of pydantic-ai's older formats, of ADK and of Strands.
    args = span.first("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args")
    result = span.first("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response")
    if span.first("gcp.vertex.agent.tool_response") == "{}" == args:
        args = result = None  # ADK with capture off. Beside a real result, `{}` is a call with no arguments.
    return Call(
        span.first("gen_ai.tool.name") or span.name.removeprefix("execute_tool "),
        unwrap(span.of_event("gen_ai.tool.message", "content") if args is None else args),
        unwrap(span.of_event("gen_ai.choice", "message") if result is None else result),
    )


def _openinference(span: Span) -> Call:
    tool = span.first("tool.name") or span.name
    return Call(tool, unwrap(span.first("input.value")), *_out_of_message(unwrap(span.first("output.value"))))


def _openllmetry(span: Span) -> Call:
    tool = span.first("gen_ai.tool.name", "traceloop.entity.name") or span.name.removesuffix(".tool")
    args = unwrap(span.first("traceloop.entity.input", "gen_ai.tool.call.arguments"))
    match args:
        case {"inputs": inputs} if inputs is not None:
            args = inputs
        case {"input_str": text}:
            args = unwrap(text)
        case {"kwargs": {"inputs": inputs}} if inputs is not None:
            args = inputs
    result = unwrap(span.first("traceloop.entity.output", "gen_ai.tool.call.result"))
    match result:
        case {"output": output, **rest} if rest.keys() <= {"kwargs"}:
            result = output
    return Call(tool, args, *_out_of_message(result))


def _out_of_message(result: Any) -> tuple[Any, bool]:
    """The content of a serialised LangChain message, whose ids are new each time, and whether it failed."""
    match result:
        case (
            {"type": "tool", "data": {"content": content} as message}
            | {"kwargs": {"content": content} as message}
            | {"data": {"content": content, "tool_call_id": _} as message}
            | ({"content": content, "tool_call_id": _} as message)
        ):
            return unwrap(content), message.get("status") == "error"
    return result, False


def _with_outcome(call: Call, span: Span) -> Call:
    if call.result in _OPENAI_AGENTS_APOLOGIES:  # said of every exception, so it tells none from another
        call = call._replace(result=None, failed=True)
    failed = (
        call.failed
        or span.is_error
        or bool(span.first("error.type"))
        or span.first("gen_ai.tool.status") == "error"
        or span.first("gen_ai.task.status") == "failure"
    )
    # A tracer that hides the arguments may have blanked the error too, to the same words each time.
    explains = failed and call.result is None and call.args is not None
    return call._replace(failed=failed, result=_error_text(span) if explains else call.result)


def _error_text(span: Span) -> str | None:
    if message := _known(span.of_event("exception", "exception.message")):
        return f"{span.of_event('exception', 'exception.type') or 'Error'}: {message}"
    status = span.status_message.partition("Traceback (most recent call last)")[0].strip()
    return None if not _known(status) or status.startswith(_OPENAI_AGENTS_STATUS) else status


def _first_name(span: Span, keys: tuple[str, ...]) -> str | None:
    values = (_known(span.attributes.get(key)) for key in keys)
    return next((str(value) for value in values if value not in (None, "")), None)


def _known(value: Any) -> Any:
    return None if value in REDACTION_MARKERS or is_hidden(value) else value
