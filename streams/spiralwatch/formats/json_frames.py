"""Finds the JSON objects in a stream: one a line, pretty-printed, or the items of an array.

Framing only matches braces and quotes; parsing comes later. Indentation bounds the harm of a damaged object:
a line that is indented no deeper than the object's first cannot belong to it, unless it closes it.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spiralwatch.formats.source import SourceError

_LINE_ENDS = (b"\n", b"\r")
_COMMENTS = (b"//", b"#", b"```")
_FILLER = re.compile(rb"(?>[\s,\x00\x1a\x1e]|\xef\xbb\xbf|\xc2\xa0)*+")
_BRACE_OR_QUOTE = re.compile(rb'[{}"]')
_STRING_BODY = re.compile(rb'(?>[^"\\]++|\\.)*+', re.DOTALL)
_STRAY_ITEM = re.compile(rb'"(?>[^"\\]++|\\.)*+"|.[^,\]{]*+', re.DOTALL)
NOT_AN_OBJECT = 'not a JSON object; an event looks like {"type": ..., "session_id": ...}'
_TOO_LONG = "the event is over the limit of {:,} bytes; shorten it, or send result_hash"


class Line(NamedTuple):
    """A line, or a piece of one that is too long to hold."""

    number: int
    data: bytes
    starts: bool
    ends: bool


class Frame(NamedTuple):
    line: int
    data: bytes


class Damage(NamedTuple):
    line: int
    reason: str


def split_lines(chunks: Iterable[bytes], limit: int) -> Iterator[Line | Damage]:
    """Lines that end in LF, CRLF or CR. One over `limit` comes in pieces."""
    number, held, starts, after_cr = 1, b"", True, False
    fault = None
    try:
        for chunk in filter(None, chunks):
            parts = (chunk.removeprefix(b"\n") if after_cr else chunk).splitlines(keepends=True)
            after_cr = chunk.endswith(b"\r")
            for part in parts:
                held += part
                ends = part.endswith(_LINE_ENDS)
                if ends or len(held) > limit:
                    yield Line(number, held.rstrip(b"\r\n"), starts, ends)
                    number, held, starts = number + ends, b"", ends
    except SourceError as error:
        fault = str(error)
    if held or not starts:
        yield Line(number, held, starts, True)
    if fault:
        yield Damage(number if number > 1 or held else 0, fault)


class Framer:
    """Feed it lines, then call `finish`. It never holds much more than `limit` bytes."""

    def __init__(self, limit: int, too_long: str = _TOO_LONG) -> None:
        self._too_long_reason = too_long.format(limit)
        self._abandoned = b""
        self._limit = limit
        self._line_indent = 0
        self._skip_line = False
        self._skip_indented = False
        self._array_line = 0
        self._array_has_objects = False
        # The object being gathered:
        self._depth = 0
        self._first_line = 0
        self._indent = 0
        self._data = bytearray()
        self._too_long = False
        self._in_string = False
        self._escaped = False

    @property
    def idle(self) -> bool:
        """Between objects, where the caller may take a line for itself."""
        return not (self._depth or self._skip_indented or self._array_line)

    @property
    def array_line(self) -> int:
        """Where the open array starts, or 0."""
        return self._array_line

    def take_abandoned(self) -> bytes:
        """What there was of the object that was last reported as cut short."""
        data, self._abandoned = self._abandoned, b""
        return data

    def feed(self, line: Line) -> Iterator[Frame | Damage]:
        if line.starts:
            yield from self._start_line(line.data)
        position = 0
        while position < len(line.data) and not self._skip_line:
            step = self._inside_object if self._depth else self._between_objects
            position, found = step(line, position)
            if found:
                yield found
        if line.ends and self._depth:
            if self._in_string:
                yield from self._abandon(f"a string on line {line.number} is never closed")
            elif not self._too_long:
                self._data += b"\n"

    def finish(self) -> Iterator[Damage]:
        if self._depth:
            yield from self._abandon("the object is never closed")
        elif self._array_line:
            yield Damage(self._array_line, "the array is never closed; was the file cut short?")

    def _start_line(self, data: bytes) -> Iterator[Damage]:
        text = data.removeprefix(codecs.BOM_UTF8).lstrip()
        self._line_indent = len(data.removeprefix(codecs.BOM_UTF8)) - len(text)
        if not (not text or self._line_indent > self._indent or text.startswith((b"}", b'"'))):
            if self._depth and not text.startswith(b"]"):
                yield from self._abandon("the object is never closed")
            self._skip_indented = False
        self._skip_line = self._skip_indented

    def _between_objects(self, line: Line, position: int) -> tuple[int, Damage | None]:
        data = line.data
        position = _end_of(_FILLER, data, position)
        char = data[position : position + 1]
        if char == b"{":
            self._first_line, self._indent = line.number, self._line_indent
            self._depth, self._data = 1, bytearray(char)
            self._too_long = self._in_string = self._escaped = False
            self._array_has_objects = bool(self._array_line)
        elif char == b"[" and not self._array_line:
            self._array_line, self._array_has_objects = line.number, False
        elif char == b"]" and self._array_line:
            self._array_line, self._array_has_objects = 0, False
        elif data.startswith(_COMMENTS, position):
            self._skip_line = True
        elif char and self._array_has_objects:
            return _end_of(_STRAY_ITEM, data, position), Damage(line.number, NOT_AN_OBJECT)
        elif char:
            if self._array_line == line.number:  # It was a log line such as "[INFO] started".
                self._array_line = 0
            self._skip_line = True
            return position, Damage(line.number, NOT_AN_OBJECT)
        return position + 1, None

    def _inside_object(self, line: Line, position: int) -> tuple[int, Frame | Damage | None]:
        end = self._scan(line.data, position)
        if self._too_long:
            return end, None
        self._data += line.data[position:end]
        if len(self._data) > self._limit:
            self._too_long, self._data = True, bytearray()
            if self._depth and not self._array_line:  # Only in an array is it worth finding the exact end.
                self._depth, self._skip_line, self._skip_indented = 0, True, True
            return end, Damage(self._first_line, self._too_long_reason)
        return end, None if self._depth else Frame(self._first_line, bytes(self._data))

    def _scan(self, data: bytes, position: int) -> int:
        """Go on to just past the object's closing brace, or to the end of the data."""
        while self._depth and position < len(data):
            if self._in_string:
                position = _end_of(_STRING_BODY, data, position + self._escaped)
                stop = data[position : position + 1]
                self._in_string, self._escaped = stop != b'"', stop == b"\\"
                position += len(stop)
            elif token := _BRACE_OR_QUOTE.search(data, position):
                position = token.end()
                self._in_string = token[0] == b'"'
                self._depth += (token[0] == b"{") - (token[0] == b"}")
            else:
                return len(data)
        return position

    def _abandon(self, reason: str) -> Iterator[Damage]:
        self._depth, self._skip_indented = 0, True
        if not self._too_long:
            self._abandoned = bytes(self._data)
            yield Damage(self._first_line, f"not valid JSON: {reason}; was it cut short?")


def _end_of(pattern: re.Pattern[bytes], data: bytes, position: int) -> int:
    match = pattern.match(data, position)
    return match.end() if match else position
