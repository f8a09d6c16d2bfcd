"""Makes an event of whatever an agent hands over, giving up as little of it as possible."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import orjson

from spiralwatch.client.feedback import WARNING_KEY, without_warnings
from spiralwatch.fingerprint.noise import denoise
from spiralwatch.model.codec import InvalidEvent, decode_event, parse_event
from spiralwatch.model.events import MAX_FILES, MAX_NAME, Event, ToolAction
from spiralwatch.text.shortener import Shortener, shortened_name, unescaped

_WARNING_MARK = WARNING_KEY.encode()
_NAMES = ("tool", "agent", "profile", "sender", "recipient", "by", "event_id", "batch_id")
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
    fields = {name: _fitted(name, _Copier(name).copy(value)) for name, value in given.items()}
    while True:
        try:
            return read_strictly(fields)
        except InvalidEvent as error:
            culprit = (error.field or "").partition(".")[0]
            if error.reason == "too_large":
                culprit = max(fields, key=lambda name: len(str(fields[name])))
            if fields.pop(culprit, None) is None:
                raise


def _fitted(name: str, value: Any) -> Any:
    if value is None:
        return None
    if name in _NAMES:
        return shortened_name(str(value), MAX_NAME)
    if name in _CONTENT:
        value = without_warnings(value)
        text = str(value)
        if len(text) <= _LONGEST_CONTENT:
            return value if name in ("args", "result") else text
        return _shortened(name, text if isinstance(value, str) else unescaped(text), _LONGEST_CONTENT)
    if name == "files_modified":
        return value[:MAX_FILES] if isinstance(value, list) else [value]
    return value


def _shortened(field: str, text: str, limit: int) -> str:
    return Shortener(limit, limit // 2, denoise if field == "result" else None)(text)


class _Copier:
    """Copies a value into plain JSON types, within a depth and a number of values."""

    def __init__(self, field: str) -> None:
        self._field = field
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
            return _shortened(self._field, unescaped(orjson.dumps(value).decode()), _LONGEST_CONTENT // 10)
        except TypeError:
            return f"{[self.copy(inner) for inner in islice(value, 100)]} of {len(value)}"
