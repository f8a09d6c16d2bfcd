"""Finds the newest step in a request's history. It reads the two ends, however much lies between."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from spiralwatch.formats.transcripts.harness import is_summary
from spiralwatch.formats.transcripts.responses import is_call, is_output
from spiralwatch.formats.transcripts.values import Fields, digest, fields_of, name_of, objects_in, words_of
from spiralwatch.gateway.wire import MOST_MESSAGES, GatewayStep

_REACH = 64  # messages, from either end
_MOST_RECENT_CALLS = 32
_MOST_EARLIER_WORDS = 4000
_COUNTED_ID = re.compile(r".*[:_]\d{1,4}")  # as in `call_0` and `functions.bash:0`
_SHORTEST_UNIQUE_ID = 20
_ASKS_FOR_SUMMARY = "What did we do so far?"  # opencode keeps its summary as the answer to this


def messages_of(request: Fields) -> list[Any]:
    """The request's own list, in any of the three APIs."""
    history = request.get("messages", request.get("input"))
    if isinstance(history, str):
        return [{"role": "user", "content": history}]
    return history if isinstance(history, list) else []


def end_of(history: Sequence[Any]) -> int:
    """Words that are put in the model's mouth at the end are no reply of its own."""
    return _run_start(history, len(history), of_model=True)


def newest_step(request: Fields) -> GatewayStep:
    history = messages_of(request)
    end = end_of(history)
    start = _step_start(history, end)
    summary, after_summary, rest = _compaction(history)
    if start < after_summary:  # All that was kept from before the summary has been seen.
        start, messages = after_summary, [*rest, *objects_in(history[after_summary:end])]
    else:
        messages = objects_in(history[start:end])
    if not start:
        messages = [message for message in messages if not _is_instruction(message)]
    recent = unique_call_ids(reversed(history[max(0, start - _REACH) : end]))
    return GatewayStep(
        messages=messages[-MOST_MESSAGES:],
        position=start,
        opening=_opening(history),
        recent_calls=list(islice(recent, _MOST_RECENT_CALLS)),
        earlier_words=words_beside_results(history[_step_start(history, start) : start])[
            :_MOST_EARLIER_WORDS
        ],
        summary=summary,
        offers_tools=bool(request.get("tools") or request.get("functions")),
    )


def unique_call_ids(messages: Iterable[Any]) -> Iterator[str]:
    """Some providers number calls from 0 in every conversation, or even in every reply."""
    for call in (call for message in messages for call in _calls_in(fields_of(message))):
        call_id = name_of(call.get("call_id") or call.get("id"))
        if len(call_id) >= _SHORTEST_UNIQUE_ID and not _COUNTED_ID.fullmatch(call_id):
            yield call_id


def has_results(message: Fields) -> bool:
    blocks = objects_in(message.get("content"))
    is_result = is_output(message) or message.get("role") in ("tool", "function")
    return is_result or any(block.get("type") == "tool_result" for block in blocks)


def words_beside_results(step: list[Any]) -> str:
    messages = objects_in(step)
    words = [message.get("content") for message in messages if message.get("role") == "user"]
    return words_of(words) if any(map(has_results, messages)) else ""


def is_from_model(message: Fields) -> bool:
    is_reply_item = message.get("type") in ("reasoning", "item_reference") or is_call(message)
    return is_reply_item or message.get("role") == "assistant"


def _is_instruction(message: Fields) -> bool:
    return message.get("role") in ("system", "developer")


def _calls_in(message: Fields) -> list[Fields]:
    if message.get("role") != "assistant":
        return [message] if is_call(message) else []
    blocks = [block for block in objects_in(message.get("content")) if block.get("type") == "tool_use"]
    return objects_in(message.get("tool_calls")) or objects_in([message.get("function_call")]) or blocks


def _step_start(history: Sequence[Any], end: int) -> int:
    return _run_start(history, _run_start(history, end, of_model=False), of_model=True)


def _run_start(history: Sequence[Any], end: int, *, of_model: bool) -> int:
    while end and is_from_model(fields_of(history[end - 1])) == of_model:
        end -= 1
    return end


def _opening(history: list[Any]) -> str | None:
    """The prompt will not do, since a fleet starts many runs from one."""
    first = next((at for at, message in enumerate(history) if _calls_in(fields_of(message))), None)
    if first is None:
        return None
    if call_id := next(unique_call_ids(history[first : first + _REACH]), None):
        return call_id
    earlier = [message for message in objects_in(history[:first]) if not _is_instruction(message)]
    calls = [
        {name: value for name, value in call.items() if name != "cache_control"}
        for call in _calls_in(history[first])
    ]
    return digest(words_of([message.get("content") for message in earlier]), calls)


def _compaction(history: list[Any]) -> tuple[str | None, int, list[Fields]]:
    """The summary at the top, the place after its message, and what else that message goes on to say."""
    asked = False
    for after, message in enumerate(map(fields_of, history[:_REACH]), 1):
        content = message.get("content")
        if is_from_model(message):
            return (words_of(content), after, []) if asked else (None, 0, [])
        parts = content if isinstance(content, list) else [content]
        for number, text in enumerate(map(words_of, parts), 1):
            if is_summary(text):
                return text, after, [message | {"content": parts[number:]}] if parts[number:] else []
            asked = text == _ASKS_FOR_SUMMARY
    return None, 0, []
