"""A session as bytes: one byte of format version, then a MessagePack map."""

import msgspec

from spiralwatch.core.session import Session

STATE_VERSION = 4

# Versions 1 and 2 are arrays of these fields. Version 1 lacks the last.
_BY_POSITION = (
    *("id", "seed", "events", "ended", "recent_ids", "last_time_ms", "agent", "profile", "labels", "ladder"),
    *("pattern_counts", "meter", "budget_granted", "budgets_near", "window", "waits", "talk", "trail"),
    *("tool_episode", "iteration_meter", "scope", "history", "iteration_episode", "plan", "replies", "brief"),
    *("walks", "progress", "clock_lag_ms"),
)

_encoder = msgspec.msgpack.Encoder()
_decoder = msgspec.msgpack.Decoder(Session)
_array_decoder = msgspec.msgpack.Decoder(list[msgspec.Raw])


class UnreadableState(Exception):
    """Stored state that this release cannot open. It must be left as it is."""


def dump_session(session: Session) -> bytes:
    session.talk.settle()
    for excerpt in session.trail:
        excerpt.mask()
    return bytes([STATE_VERSION]) + _encoder.encode(session)


def load_session(stored: bytes) -> Session:
    if stored and stored[0] > STATE_VERSION:
        raise UnreadableState(
            f"session state has format version {stored[0]}, and this release reads up to {STATE_VERSION}: "
            "run the newer spiralwatch that wrote it"
        )
    try:
        body = memoryview(stored)[1:]
        return _decoder.decode(_named(body) if is_positional(stored) else body)
    except msgspec.DecodeError as error:
        raise UnreadableState(f"session state is damaged ({error}): restore it from a backup") from None


def is_positional(stored: bytes) -> bool:
    """Whether it is of version 1 or 2, which had no status."""
    return stored[:1] in (b"\1", b"\2")


def _named(array: memoryview) -> bytes:
    return _encoder.encode(dict(zip(_BY_POSITION, _array_decoder.decode(array), strict=False)))
