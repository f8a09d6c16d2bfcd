"""Makes an event of whatever an agent hands over, giving up as little of it as possible."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import orjson
from xxhash import xxh3_64_hexdigest

from spiralwatch.client.feedback import WARNING_KEY, without_warnings
from spiralwatch.model.codec import InvalidEvent, decode_event, parse_event
from spiralwatch.model.events import MAX_FILES, Event, ToolAction

_WARNING_MARK = WARNING_KEY.encode()
_NAMES = ("tool", "agent", "profile", "sender", "by")
_LONGEST_NAME = 256
_CONTENT = ("args", "result", "text", "task", "outcome")
_LONGEST_CONTENT = 200_000  # characters: two such fields fit an event even at six bytes each
_DEEPEST = 64
_MOST_VALUES = 200_000


def read_strictly(fields: Mapping[str, Any]) -> Event:
    """The event as it would arrive over the wire, less any warning of ours that has come back in it."""
    try:
        raw = orjson.dumps(fields)
    except TypeError:
        event = parse_event(fields)
    else:
        event = decode_event(raw)
        if _WARNING_MARK not in raw:
            return event
    if not isinstance(event, ToolAction):
        return event
    return event.model_copy(
        update={"args": without_warnings(event.args), "result": without_warnings(event.result)}
    )


def read_leniently(given: Mapping[str, Any]) -> Event:
    """Shortens what is too long, and leaves out what is invalid. Raises if a required field is."""
    fields = {name: _fitted(name, _Copier().copy(value)) for name, value in given.items()}
    while True:
        try:
            return read_strictly(fields)
        except InvalidEvent as error:
            culprit = (error.field or "").partition(".")[0]
            if error.reason == "too_large":
                culprit = max(fields, key=lambda name: len(str(fields[name])))
            if fields.pop(culprit, None) is None:
                raise


def shortened(text: str, limit: int) -> str:
    """Keeps both ends, where programs complain, and a digest, so that different texts stay different."""
    if len(text) <= limit:
        return text
    gap = f"[...{xxh3_64_hexdigest(text.encode(errors='replace'))}...]"
    kept = (limit - len(gap)) // 2
    return text[:kept] + gap + text[-kept:]


def _fitted(name: str, value: Any) -> Any:
    if value is None:
        return None
    if name in _NAMES:
        return shortened(str(value), _LONGEST_NAME)
    if name in _CONTENT:
        value = without_warnings(value)
        text = str(value)
        stays = len(text) <= _LONGEST_CONTENT and name in ("args", "result")
        return value if stays else shortened(text, _LONGEST_CONTENT)
    if name == "files_modified":
        return value[:MAX_FILES] if isinstance(value, list) else [value]
    if name in ("event_id", "batch_id"):
        return shortened(str(value), _LONGEST_NAME)
    return value


class _Copier:
    """Copies a value into plain JSON types, within a depth and a number of values."""

    def __init__(self) -> None:
        self._room = _MOST_VALUES
        self._ancestors: set[int] = set()

    def copy(self, value: Any) -> Any:
        self._room -= 1
        if value is None or isinstance(value, str | float | bool):
            return value
        if id(value) in self._ancestors or len(self._ancestors) >= _DEEPEST:
            return "[...]"
        self._ancestors.add(id(value))
        try:
            return self._copy_inside(value)
        except Exception:  # the object's own methods may raise anything
            return f"<{type(value).__name__}>"
        finally:
            self._ancestors.remove(id(value))

    def _copy_inside(self, value: Any) -> Any:
        if isinstance(value, int):
            return value if value.bit_length() < 64 else hex(value)
        if isinstance(value, bytes | bytearray):
            return value.decode(errors="replace")
        if isinstance(value, BaseException):
            return f"{type(value).__name__}: {value}"
        if not isinstance(value, Mapping | list | tuple | set | frozenset):
            return str(value)
        if len(value) > self._room:
            return self._summary(value)
        if isinstance(value, Mapping):
            return {str(self.copy(key)): self.copy(inner) for key, inner in value.items()}
        items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
        return [self.copy(inner) for inner in items]

    def _summary(self, value: Any) -> str:
        if self._room <= 0:
            return "[...]"
        self._room -= min(self._room, _MOST_VALUES // 10)
        try:
            return shortened(orjson.dumps(value).decode(), _LONGEST_CONTENT // 10)
        except TypeError:
            return f"{[self.copy(inner) for inner in islice(value, 100)]} of {len(value)}"
