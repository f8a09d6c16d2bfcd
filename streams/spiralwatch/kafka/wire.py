"""What workers and readers agree on besides events and signals: headers, and a session's partition.

Headers are all in ASCII, so that any Kafka tool shows them.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from aiokafka import ConsumerRecord
from aiokafka.partitioner import murmur2

ORIGIN = "spiralwatch-origin"
"""On a forwarded event: `topic:partition:offset` of the record that it copies.

An event made from a span, or a memo, adds `:index`: its place among those that the record gave.
"""
ORIGIN_TIME = "spiralwatch-origin-time"
"""Beside it: that record's timestamp, which tells it from one that had its offset in a deleted topic."""
SOURCE = "spiralwatch-source"
"""On a signal: `offset:index`, the event that caused it and its place among that event's signals."""
OFFSET = "spiralwatch-offset"
"""On stored state, statuses and their tombstones: the last offset applied to the session."""
REPLY = "spiralwatch-reply"
"""On an event whose sender waits: the worker publishes the session's status at once, whatever the change."""
SERVED = "spiralwatch-served"
"""On an event that came through `serve`. Only a server can then say that its session is silent."""
RESTATED = "spiralwatch-restated"
"""On a status that was made from stored state, and so lacks the verdict on the latest event."""

HEARTBEAT_KEY = b""
"""In the status topic. No session has an empty id."""
HEARTBEAT_SECONDS = 3
POLICY_KEY = b""
"""In the state topic: the last `policy` record that the partition adopted."""

MAX_EVENTS_PER_RECORD = 100_000
MAX_ORIGINS = 1024
"""Two for each stream: a position and a time."""
LOG_APPEND_TIME = 1
"""The `timestamp_type` of a record whose time is the broker's."""

Header = tuple[str, bytes]
Source = tuple[int, int]

_ORIGIN = re.compile(rb"([\w.-]{1,249}:\d{1,10}):(\d{1,18})")
_SPAN_ORIGIN = re.compile(rb"([\w.-]{1,249}:\d{1,10}):(\d{1,13}):(\d{1,5})")
_TIME = re.compile(rb"\d{1,18}")
_SOURCE = re.compile(rb"(\d{1,18}):(\d{1,10})")


@lru_cache(maxsize=65_536)
def home_partition(session_id: str, partitions: int) -> int:
    """Where Java's producer and aiokafka's put a record that has this key."""
    return int(murmur2(session_id.encode()) & 0x7FFFFFFF) % partitions


def origin_header(record: ConsumerRecord, index: int | None = None) -> Header:
    place = f"{record.topic}:{record.partition}:{record.offset}"
    return ORIGIN, (place if index is None else f"{place}:{index}").encode()


def origin_headers(record: ConsumerRecord, index: int | None = None) -> tuple[Header, Header]:
    return origin_header(record, index), (ORIGIN_TIME, b"%d" % record.timestamp)


def read_origin(headers: Iterable[Header]) -> tuple[str, int] | None:
    """The stream that an event was forwarded from, and a position that rises with each event in it."""
    value = _find(headers, ORIGIN)
    if match := _ORIGIN.fullmatch(value):
        return match[1].decode(), int(match[2])
    if match := _SPAN_ORIGIN.fullmatch(value):
        # The offset alone would pass a record's second event off as a copy of its first.
        return f"{match[1].decode()}:spans", int(match[2]) * MAX_EVENTS_PER_RECORD + int(match[3])
    return None


def read_origin_time(headers: Iterable[Header]) -> int | None:
    value = _find(headers, ORIGIN_TIME)
    return int(value) if _TIME.fullmatch(value) else None


def is_second_copy(origins: dict[str, int], record: ConsumerRecord, last_appended_at: int) -> bool:
    """Whether a record of the events topic was forwarded before. If not, its session's `origins` note it."""
    if not record.headers or not (origin := read_origin(record.headers)):
        return False
    return not admit_origin(origins, *origin, read_origin_time(record.headers), last_appended_at)


def admit_origin(
    origins: dict[str, int], stream: str, position: int, time: int | None = None, last_appended_at: int = 0
) -> bool:
    """Note a forwarded event among its session's highest positions. False if it was forwarded before.

    A copy is no later than the stream's latest event, so a low position with a later time is in a new topic
    of the same name. Older workers noted no times, and then that of the session's last record stands in.
    A time's key names its position, since an older worker would move the position and leave the time.
    """
    highest = origins.get(stream, -1)
    clock = f"{stream}@{highest}"
    latest = origins.get(clock, last_appended_at if stream in origins else 0)
    if position <= highest and (time is None or time <= latest):
        return False
    origins.pop(stream, None)
    origins.pop(clock, None)
    origins[stream] = position
    if time is not None:
        origins[f"{stream}@{position}"] = max(time, latest)
    while len(origins) > MAX_ORIGINS:
        del origins[next(iter(origins))]
    return True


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


def has_header(headers: Iterable[Header], name: str) -> bool:
    return any(key == name for key, _ in headers)


def _find(headers: Iterable[Header], name: str) -> bytes:
    for key, value in headers:
        if key == name:
            return value or b""
    return b""
