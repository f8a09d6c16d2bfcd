"""The JSON objects of a transcript, which may be far larger than an event."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import orjson
from pydantic_core import from_json

from spiralwatch.formats.encodings import from_windows_1252
from spiralwatch.formats.json_frames import NOT_AN_OBJECT, Damage, Frame, Framer, Line, split_lines

MAX_RECORD_BYTES = 256 << 20

_PIECE_BYTES = 1 << 20
_TOO_LONG = "the record is over the limit of {:,} bytes; split it, with one run in each file or line"


class Record(NamedTuple):
    line: int
    fields: dict[str, Any]
    array: int = 0
    """The line on which the array around it starts, if there is one."""
    is_whole: bool = True
    """False for the first part of an object that was cut short."""


def read_records(chunks: Iterable[bytes]) -> Iterator[Record | Damage]:
    """Plain text before the first record, such as a program's banner, is no damage."""
    has_begun = False
    for found in _read_all(chunks):
        if isinstance(found, Record):
            has_begun = True
            yield found
        elif found.reason != NOT_AN_OBJECT:
            yield found
        elif has_begun:
            yield Damage(found.line, "not a JSON object")


def _read_all(chunks: Iterable[bytes]) -> Iterator[Record | Damage]:
    framer = Framer(MAX_RECORD_BYTES, _TOO_LONG)
    for line in split_lines(chunks, _PIECE_BYTES):
        if isinstance(line, Damage):
            yield line
        elif framer.idle and (record := _decode_clean(line)):
            yield record
        else:
            yield from _decode_framed(framer, framer.feed(line))
    yield from _decode_framed(framer, framer.finish())


def _decode_clean(line: Line) -> Record | None:
    if line.starts and line.ends and line.data.startswith(b"{"):
        with suppress(orjson.JSONDecodeError):
            return Record(line.number, orjson.loads(line.data))
    return None


def _decode_framed(framer: Framer, frames: Iterable[Frame | Damage]) -> Iterator[Record | Damage]:
    for found in frames:
        if isinstance(found, Damage):
            yield found
            yield from _salvage(found.line, framer.take_abandoned())
            continue
        try:
            text = from_windows_1252(found.data).decode(errors="replace")
            yield Record(found.line, json.loads(text, strict=False), framer.array_line)
        except json.JSONDecodeError as error:
            line = found.line + error.lineno - 1
            yield Damage(line, f"not valid JSON: {error.msg} (column {error.colno})")
            yield from _salvage(found.line, text[: error.pos].encode())
        except RecursionError:
            yield Damage(found.line, "the JSON is nested too deeply")
        except ValueError as error:
            yield Damage(found.line, f"not valid JSON: {error}")


def _salvage(line: int, data: bytes) -> Iterator[Record]:
    with suppress(ValueError):
        yield Record(line, from_json(data.rstrip(), allow_partial=True), is_whole=False)
