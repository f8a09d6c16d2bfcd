"""Adds a warning to a request, after all that a provider may have cached."""

from typing import Any

from spiralwatch.formats.transcripts.values import Fields, fields_of
from spiralwatch.gateway.history import end_of, messages_of

_TEXT_OUTPUTS = ("function_call_output", "custom_tool_call_output")


def with_warning(request: Fields, warning: str) -> Fields:
    """The field to replace. Nothing of `request` is changed, since the proxy keeps it for its logs.

    The last message grows where it can. A new one in the user's role makes some providers drop the model's
    earlier reasoning, and with it their cache, and others refuse it after a tool's result.
    """
    field, text_type = ("messages", "text") if "messages" in request else ("input", "input_text")
    history = messages_of(request)
    end = end_of(history)
    if end and (grown := _grown(fields_of(history[end - 1]), warning, text_type)):
        return {field: [*history[: end - 1], grown, *history[end:]]}
    return {field: [*history[:end], {"role": "user", "content": warning}, *history[end:]]}


def _grown(holder: Fields, warning: str, text_type: str) -> Fields | None:
    """A message or a tool's result with the warning at its end. None if it is marked, or holds no text."""
    field = "output" if holder.get("type") in _TEXT_OUTPUTS else "content"
    content: Any = holder.get(field)
    if "cache_control" in holder or not isinstance(content, str | list):
        return None
    if isinstance(content, str):
        return holder | {field: f"{content}\n\n{warning}"}
    last = fields_of(content[-1] if content else None)
    if last.get("type") == "tool_result" and (grown := _grown(last, warning, text_type)):
        return holder | {field: [*content[:-1], grown]}
    return holder | {field: [*content, {"type": text_type, "text": warning}]}
