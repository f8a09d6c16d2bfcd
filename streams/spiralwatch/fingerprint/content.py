"""Turns arguments and results of any shape into bytes that compare equal when they mean the same."""

import re
from collections.abc import Collection
from typing import Any

import msgspec
import orjson
from xxhash import xxh32_intdigest

from spiralwatch.model.codec import MAX_DEPTH, REDACTION_MARKERS
from spiralwatch.text.brackets import has_too_many_collections
from spiralwatch.text.search import searcher

UNKNOWN = 0

_PER_CALL_NAME = re.compile(
    r"(?i)(?:x[-_]?)?(?:(?:request|req|trace|span|correlation|call|tool[-_]?(?:call|use))[-_]?id"
    r"|nonce|idempotency[-_]?(?:key|token)|traceparent)"
)
_may_have_per_call_name = searcher(_PER_CALL_NAME.pattern + '":')
_names_a_time = searcher("(?i)duration|time|wait|delay|seconds|_ms$")
_names_a_handle = searcher("(?i:(?:^|_)p?id|session|shell|terminal)$|Id$")
_COMMAND_KEYS = ("command", "cmd", "script", "keystrokes")
# These say nothing of what a command does, so they are noise.
_BESIDE_THE_COMMAND = ("description", "explanation", "justification", "timeout", "timeout_ms", "duration")
_COLLECTIONS = frozenset({dict, list})
_NOISE_LEVELS = 16
_MOST_COLLECTIONS = 100_000  # in arguments with more, noise is looked for only at the top
_WORTH_COPYING_BYTES = 65_536


def digest(content: bytes) -> int:
    """32 bits are plenty to tell apart the few dozen steps of a window."""
    return xxh32_intdigest(content) or 1


def unwrap(value: Any) -> Any:
    """The structure inside a string of JSON, which is how many frameworks pass theirs."""
    if isinstance(value, str) and value.startswith(("{", "[")) and value[-2:].rstrip().endswith(("}", "]")):
        if has_too_many_collections(value):
            return value
        try:
            structure = orjson.loads(value)
            if value.count("[") + value.count("{") > MAX_DEPTH:
                orjson.dumps(structure)  # what is too deep to write out again stays text
            return structure
        except (orjson.JSONDecodeError, orjson.JSONEncodeError):
            pass
    return value


def is_hidden(value: Any) -> bool:
    """Whether a tracer has blanked every value, leaving only the keys."""
    if not value or not isinstance(value, (dict, list)):
        return False
    for inner in value.values() if isinstance(value, dict) else value:  # noqa: SIM110 (all() is slower)
        if inner not in REDACTION_MARKERS:
            return False
    return True


def command_of(args: Any) -> str:
    """The shell command or script in a call's arguments, if there is one."""
    if isinstance(args, dict):
        for key in _COMMAND_KEYS:
            if key in args:
                args = args[key]
                break
    if isinstance(args, list) and all(isinstance(word, str) for word in args):
        return " ".join(args)
    return args if isinstance(args, str) else ""


def is_timed_pause(args: Any) -> bool:
    """Nothing to type, and a time to allow: how an agent at a terminal waits for more output."""
    if not isinstance(args, dict) or "" not in args.values():
        return False
    if not any(value and _names_a_time(name) for name, value in args.items()):
        return False
    return not any(
        isinstance(value, str | list | dict) and value
        for name, value in args.items()
        if not (name in _BESIDE_THE_COMMAND or _names_a_time(name) or _names_a_handle(name))
    )


def render_args(args: Any, noise_names: Collection[str]) -> bytes:
    """Arguments in sorted order, less those that differ on every call."""
    if isinstance(args, str):
        return args.strip().encode()
    if isinstance(args, dict) and not args.keys().isdisjoint(_COMMAND_KEYS):
        args = {
            name: value.strip() if name in _COMMAND_KEYS and isinstance(value, str) else value
            for name, value in args.items()
            if name not in _BESIDE_THE_COMMAND
        }
    rendered = _dump(args)
    if noise_names or _may_have_per_call_name(rendered):
        is_vast = rendered.count(b"[") + rendered.count(b"{") > _MOST_COLLECTIONS
        rendered = _dump(_without_noise(args, noise_names, 1 if is_vast else _NOISE_LEVELS))
    return rendered


def render_result(result: Any) -> bytes:
    """A result as lines of text. A structure gets a line per value, in sorted order."""
    if isinstance(result, str):
        return result.encode()
    # Split afterwards, since indenting would make deep nesting cost more than its size.
    return _dump(result).replace(b',"', b',\n"').replace(b"\\n", b"\n")


def _without_noise(value: Any, noise_names: Collection[str], levels: int) -> Any:
    if levels and isinstance(value, dict):
        return {
            name: _without_noise(inner, noise_names, levels - 1)
            for name, inner in value.items()
            if name not in noise_names and not _PER_CALL_NAME.fullmatch(name)
        }
    if levels and isinstance(value, list) and not _COLLECTIONS.isdisjoint(map(type, value)):
        return [_without_noise(inner, noise_names, levels - 1) for inner in value]
    return value


def _dump(value: Any) -> bytes:
    try:
        dumped = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except TypeError:  # an integer past 64 bits
        return msgspec.json.encode(value, order="sorted")
    # orjson sets aside 256 bytes of address space for each item of a list, and its answer keeps them.
    return dumped if len(dumped) < _WORTH_COPYING_BYTES else bytes(memoryview(dumped))
