"""Tells from a file's first records what it holds. It stops at the first that settles it, so a pipe flows."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import chain
from typing import Any

from spiralwatch.formats.json_records import Record, read_records
from spiralwatch.formats.source import SourceError
from spiralwatch.formats.spellings import snake_case
from spiralwatch.formats.transcripts.reading import reader_for
from spiralwatch.model.events import EVENT_TYPES

_WINDOW_BYTES = 1 << 20
_SQLITE_MAGIC = b"SQLite format 3"
_EVENT_TYPES = {name.replace("_", "") for name in EVENT_TYPES}
_TOOL_ACTION = re.compile(rb'"type"\s*:\s*"tool_action"')
_TRANSCRIPT_KEYS = re.compile(
    rb'"(?:ATIF-v[\d.]+|trajectory|traj|messages|history|resource(?:Spans|Logs)|scopeSpans|parentUuid|step_id)"'
    rb'|"role"\s*:\s*"\w+"\s*,\s*"content"'
)


class Content(Enum):
    EVENTS = auto()
    TRANSCRIPT = auto()
    DATABASE = auto()
    DOUBTFUL = auto()
    """Empty, or perhaps events with faults, which the reader of events can name best."""
    UNKNOWN = auto()
    UNREADABLE = auto()


class Opening:
    """The start of a stream, kept so that the stream can be read again from its first byte."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._rest = iter(chunks)
        self._head = bytearray()
        self._fault: SourceError | None = None
        self.content = self._recognise()

    def chunks(self) -> Iterator[bytes]:
        yield bytes(self._head)
        if self._fault:
            raise self._fault
        yield from self._rest

    def _window(self) -> Iterator[bytes]:
        try:
            while len(self._head) < _WINDOW_BYTES and (chunk := next(self._rest, None)) is not None:
                self._head += chunk
                yield chunk
        except SourceError as fault:
            self._fault = fault

    def _recognise(self) -> Content:
        has_hint, records = False, 0
        window = self._window()
        if (first := next(window, b"")).startswith(_SQLITE_MAGIC):
            return Content.DATABASE
        for record in read_records(chain([first], window)):
            if not isinstance(record, Record):
                continue
            has_session, has_type = _event_marks(record.fields)
            if has_session and has_type:
                return Content.EVENTS
            if reader_for(record.fields):
                return Content.TRANSCRIPT
            has_hint |= has_type or (has_session and "type" in record.fields)
            records += record.is_whole
        if self._fault:
            return Content.UNREADABLE
        if not records and len(self._head) >= _WINDOW_BYTES:  # One record fills the window.
            if _TRANSCRIPT_KEYS.search(self._head) and not _TOOL_ACTION.search(self._head):
                return Content.TRANSCRIPT
            has_hint |= self._head.lstrip(b"[ \t\r\n").startswith(b"{")
        is_empty = all(line.startswith((b"#", b"//")) for line in _lines_with_text(self._head))
        return Content.DOUBTFUL if has_hint or is_empty else Content.UNKNOWN


def _lines_with_text(data: bytearray) -> Iterator[bytearray]:
    return filter(None, (line.strip(b"[] \t\0") for line in data.splitlines()))


def _event_marks(fields: dict[str, Any]) -> tuple[bool, bool]:
    """Whether the record has a session id, and a type of ours, in any spelling."""
    plain = {_plain(name): value for name, value in fields.items()}
    kind = plain.get("type")
    return "sessionid" in plain, isinstance(kind, str) and _plain(kind) in _EVENT_TYPES


def _plain(word: str) -> str:
    return snake_case(word).replace("_", "")
