"""The headers that workers write, all in ASCII so that any Kafka tool shows them."""

import re
from collections.abc import Iterable

from aiokafka import ConsumerRecord

ORIGIN = "spiralwatch-origin"
"""On a forwarded event: `topic:partition:offset` of the record that it copies."""
SOURCE = "spiralwatch-source"
"""On a signal: `offset:index`, the event that caused it and its place among that event's signals."""
OFFSET = "spiralwatch-offset"
"""On stored state and tombstones: the last offset applied to the session."""

Header = tuple[str, bytes]
Source = tuple[int, int]

_ORIGIN = re.compile(rb"([\w.-]{1,249}:\d{1,10}):(\d{1,18})")
_SOURCE = re.compile(rb"(\d{1,18}):(\d{1,10})")


def origin_header(record: ConsumerRecord) -> Header:
    return ORIGIN, f"{record.topic}:{record.partition}:{record.offset}".encode()


def read_origin(headers: Iterable[Header]) -> tuple[str, int] | None:
    """`topic:partition`, and the offset there."""
    match = _ORIGIN.fullmatch(_find(headers, ORIGIN))
    return (match[1].decode(), int(match[2])) if match else None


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
