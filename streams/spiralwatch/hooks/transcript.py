"""Finds in an agent's transcript what its hooks leave out: refused calls, exit codes and tokens.

`forward` does this, since only the agent's machine has the file. It does so at every call, so this
module imports nothing slow, not even `pathlib` or `dataclasses`.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

from spiralwatch.hooks.wire import NOTES

Json = dict[str, Any]

_MOST_BYTES = 2 * 1024 * 1024
_MOST_RECORDS = 200
# A call is listed again by the next few hooks, in case one is lost. The server counts it once.
_REPLIES_LISTED = 4
_WITHIN_A_TURN = ("PreToolUse", "PostToolUse", "PreModelRequest", "BeforeTool", "AfterTool", "BeforeModel")
_TURN_ENDS = ("Stop", "AfterAgent")
_CODEX_RAN = ("Chunk ID", "Wall time", "Exit code: 0")
_GEMINI_ENDED = ("success", "error", "cancelled")


class _Reply:
    """One reply of the model. Its calls have the fields of a hook's input."""

    def __init__(self, reply_id: str, usage: Json | None = None) -> None:
        self.id, self.usage = reply_id, usage
        self.calls: list[Json] = []

    def notes(self, call: Json) -> Json:
        """Only the last call carries the tokens, so that they count once."""
        return {"batch_id": self.id, "usage": self.usage if call is self.calls[-1] else None}


def add_findings(agent: str, payload: Json) -> Json:
    """A transcript that is missing, or in a layout that is not known, adds nothing."""
    path = payload.get("transcript_path")
    is_wanted = agent in _READERS and payload.get("hook_event_name") in (*_WITHIN_A_TURN, *_TURN_ENDS)
    if is_wanted and isinstance(path, str) and os.path.isfile(path):  # noqa: PTH113
        with suppress(OSError, LookupError, TypeError, AttributeError, RecursionError):
            return payload | _READERS[agent](path, payload)
    return payload


def _in_codex(path: str, payload: Json) -> Json:
    replies: list[_Reply] = []
    calls: dict[str, Json] = {}
    notes: Json = {}
    is_complete = True
    own_id = payload.get("parent_tool_use_id") or payload.get("tool_use_id")
    for record in _turn(path, lambda record: record.get("payload", {}).get("type") == "task_started"):
        item = record.get("payload", {})
        kind = item.get("type") or record["type"]
        if is_complete and kind in ("function_call", "custom_tool_call", "token_usage_record"):
            replies.append(_Reply(item.get("call_id", "")))
            is_complete = False
        if kind in ("function_call", "custom_tool_call"):
            call = calls[item["call_id"]] = {"tool_name": item["name"], "tool_use_id": item["call_id"]}
            call |= {
                "tool_input": item.get("arguments", item.get("input")),
                "namespace": item.get("namespace"),
            }
            replies[-1].calls.append(call)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            is_complete, output = True, item.get("output")
            if item["call_id"] in calls and isinstance(output, str) and not output.startswith(_CODEX_RAN):
                calls[item["call_id"]]["tool_response"] = output
        elif kind == "token_usage_record":
            is_complete, replies[-1].usage = True, _codex_usage(item["usage"])
        elif kind == "item_completed" and item["item"].get("id") == own_id and "exit_code" in item["item"]:
            notes["success"] = item["item"]["exit_code"] == 0
    return _findings(payload, replies, calls.get(str(own_id)), notes)


def _codex_usage(usage: Json) -> Json:
    return {
        "input_tokens": _count(usage, "input_tokens"),
        "output_tokens": _count(usage, "output_tokens"),
        "cached_tokens": _count(usage, "cached_input_tokens"),
        "cache_write_tokens": _count(usage, "cache_write_input_tokens"),
    }


def _in_gemini(path: str, payload: Json) -> Json:
    """A message is written again whenever it changes."""
    replies: dict[str, _Reply] = {}
    scheduled: set[str] = set()
    waiting: list[Json] = []
    for message in _turn(path, _is_gemini_prompt):
        if message.get("type") != "gemini":
            continue
        reply = replies[message["id"]] = _Reply(message["id"], usage=_gemini_usage(message))
        waiting = []
        for made in message.get("toolCalls", ()):
            call = {"tool_name": made["name"], "tool_use_id": made["id"], "tool_input": made["args"]}
            reply.calls.append(call)
            if made["status"] not in _GEMINI_ENDED:
                scheduled.add(made["id"])
                waiting.append(call)
            # If it was never written as waiting, AfterTool may have reported it with no id.
            elif made["status"] == "error" and made["id"] in scheduled:
                call["tool_response"] = {"error": made["result"][0]["functionResponse"]["response"]["error"]}
    own = _most_alike(waiting, payload)
    findings = _findings(payload, list(replies.values()), own, {})
    # Equal calls of one reply cannot be told apart, so only a call that may be listed later gets its id.
    if own and ("tool_response" not in payload or payload["tool_response"].get("error")):
        findings["tool_use_id"] = own["tool_use_id"]
    return findings


def _is_gemini_prompt(message: Json) -> bool:
    return message.get("type") == "user" and not any(
        "functionResponse" in part for part in message["content"]
    )


def _gemini_usage(message: Json) -> Json | None:
    if not (tokens := message.get("tokens")):
        return None
    return {
        "model": message.get("model"),
        "input_tokens": _count(tokens, "input", "tool"),
        "output_tokens": _count(tokens, "output", "thoughts"),
        "cached_tokens": _count(tokens, "cached"),
    }


def _most_alike(calls: list[Json], payload: Json) -> Json | None:
    """Gemini CLI gives a hook no call id, and may have rewritten some of the arguments."""
    return max(
        (call for call in calls if call["tool_name"] == payload.get("tool_name")),
        key=lambda call: sum(item in call["tool_input"].items() for item in payload["tool_input"].items()),
        default=None,
    )


def _findings(payload: Json, replies: list[_Reply], own: Json | None, notes: Json) -> Json:
    for reply in replies:
        if own and any(call is own for call in reply.calls):
            notes |= reply.notes(own)
    if payload["hook_event_name"] in _TURN_ENDS and replies and not replies[-1].calls:
        notes["usage"] = replies[-1].usage
    listed = [
        call | {NOTES: reply.notes(call)}
        for reply in replies[-_REPLIES_LISTED:]
        for call in reply.calls
        if "tool_response" in call
    ]
    return {NOTES: notes, "tool_calls": listed}


def _turn(path: str, is_start: Callable[[Json], bool]) -> list[Json]:
    """The latest records of the current turn, oldest first. Earlier turns may be those of an earlier run."""
    newest = islice(_newest_first(path), _MOST_RECORDS)
    return list(takewhile(lambda record: not is_start(record), newest))[::-1]


def _newest_first(path: str) -> Iterator[Json]:
    with open(path, "rb") as file:  # noqa: PTH123
        file.seek(max(0, file.seek(0, os.SEEK_END) - _MOST_BYTES))
        lines = file.read(_MOST_BYTES).split(b"\n")
    for line in reversed(lines):
        with suppress(ValueError):  # the first may be cut off, and the last half written
            yield json.loads(line)


def _count(fields: Json, *names: str) -> int:
    return sum(count for name in names if isinstance(count := fields.get(name), int) and count > 0)


_READERS = {"codex": _in_codex, "gemini-cli": _in_gemini}
