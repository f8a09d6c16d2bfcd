"""The headers that workers write, all in ASCII so that any Kafka tool shows them."""

import re
from collections.abc import Iterable

from aiokafka import ConsumerRecord

ORIGIN = "spiralwatch-origin"
"""On a forwarded event: `topic:partition:offset` of the record that it copies.

An event made from a span adds `:index`, its place among that record's events.
"""
SOURCE = "spiralwatch-source"
"""On a signal: `offset:index`, the event that caused it and its place among that event's signals."""
OFFSET = "spiralwatch-offset"
"""On stored state and tombstones: the last offset applied to the session."""

MAX_EVENTS_PER_RECORD = 100_000

Header = tuple[str, bytes]
Source = tuple[int, int]

_ORIGIN = re.compile(rb"([\w.-]{1,249}:\d{1,10}):(\d{1,18})")
_SPAN_ORIGIN = re.compile(rb"([\w.-]{1,249}:\d{1,10}):(\d{1,13}):(\d{1,5})")
_SOURCE = re.compile(rb"(\d{1,18}):(\d{1,10})")


def origin_header(record: ConsumerRecord, index: int | None = None) -> Header:
    place = f"{record.topic}:{record.partition}:{record.offset}"
    return ORIGIN, (place if index is None else f"{place}:{index}").encode()


def read_origin(headers: Iterable[Header]) -> tuple[str, int] | None:
    """The stream that an event was forwarded from, and a position that rises with each event in it."""
    value = _find(headers, ORIGIN)
    if match := _ORIGIN.fullmatch(value):
        return match[1].decode(), int(match[2])
    if match := _SPAN_ORIGIN.fullmatch(value):
        # The offset alone would pass a record's second event off as a copy of its first.
        return f"{match[1].decode()}:spans", int(match[2]) * MAX_EVENTS_PER_RECORD + int(match[3])
    return None


def source_header(source: Source) -> Header:
    return SOURCE, b"%d:%d" % source


def read_source(headers: Iterable[Header]) -> Source | None:
    match = _SOURCE.fullmatch(_find(headers, SOURCE))
    return (int(match[1]), int(match[2])) if match else None


def offset_header(offset: int) -> Header:
    return OFFSET, b"%d" % offset


def read_offset(headers: Iterable[Header]) -> int | None:
    value = _find(headers, OFFSET)
    return int(value) if value.isdigit() else None


def _find(headers: Iterable[Header], name: str) -> bytes:
    for key, value in headers:
        if key == name:
            return value or b""
    return b""
