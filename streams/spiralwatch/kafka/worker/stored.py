"""A session as the changelog holds it: the core's state, inside what the worker must know about it.

    version  flags  offset  appended_at  len(origins)  origins   session
    1 byte   1      8       8            4             JSON      the core's own format

The fixed part can be read without decoding the rest, which keeps recovery quick.
"""

import struct
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from spiralwatch.core import Session, UnreadableState, dump_session, load_session
from spiralwatch.core.handlers.silence import is_awaited
from spiralwatch.core.status import RetentionClass, retention_class_of
from spiralwatch.core.storage import is_positional
from spiralwatch.kafka.errors import KafkaProblem

FORMAT_VERSION = 1

_FIXED = struct.Struct(">BBqqI")
_LIVE = 1
_SPIRALLING = 2
_HALTED = 4
_TIMED = 8
_SERVED = 16
_FLAGS: dict[RetentionClass, int] = {"ended": 0, "live": _LIVE, "halted": _LIVE | _HALTED}
_UNPACKED = [
    tuple(bool(flags & one) for one in (_LIVE, _SPIRALLING, _HALTED, _TIMED)) for flags in range(256)
]


class Summary(NamedTuple):
    offset: int
    appended_at: int
    live: bool
    spiralling: bool
    halted: bool = False
    timed: bool = False
    """It may fall silent, or holds facts."""

    @property
    def retention_class(self) -> RetentionClass:
        return "halted" if self.halted else "live" if self.live else "ended"


@dataclass(slots=True)
class StoredSession:
    session: Session
    offset: int = -1
    """The last offset applied. A replay skips everything up to it."""
    appended_at: int = 0
    """When the broker appended that record, in Unix milliseconds."""
    origins: dict[str, int] = field(default_factory=dict)
    """The highest position forwarded from each stream, and its latest time, as `admit_origin` keeps them."""
    is_served: bool = False
    """Its agent's latest event came through `serve`."""
    gist_written: int | None = None
    """Stands for the status that was published last. It is not stored."""


def pack(stored: StoredSession) -> bytes:
    session = stored.session
    flags = _FLAGS[retention_class_of(session)] | _SPIRALLING * session.spiralling
    flags |= _TIMED * bool(is_awaited(session) or session.held_facts or session.group_episode)
    flags |= _SERVED * stored.is_served
    origins = orjson.dumps(stored.origins) if stored.origins else b""
    fixed = _FIXED.pack(FORMAT_VERSION, flags, stored.offset, stored.appended_at, len(origins))
    return fixed + origins + dump_session(session)


def unpack(raw: bytes) -> StoredSession:
    flags, offset, appended_at, length = _read_fixed(raw)
    end = _FIXED.size + length
    origins = orjson.loads(raw[_FIXED.size : end]) if length else {}
    try:
        return StoredSession(load_session(raw[end:]), offset, appended_at, origins, bool(flags & _SERVED))
    except UnreadableState as error:
        raise KafkaProblem(f"{error}, or start afresh in a new --namespace") from error


def may_hide_a_checkpoint(raw: bytes) -> bool:
    """Beside a session of version 1 or 2, the flags do not say that it awaits approval."""
    flags, _, _, length = _read_fixed(raw)
    return flags & (_LIVE | _HALTED) == _LIVE and is_positional(raw[_FIXED.size + length :])


def summarise(raw: bytes) -> Summary:
    flags, offset, appended_at, _ = _read_fixed(raw)
    return Summary(offset, appended_at, *_UNPACKED[flags])


def _read_fixed(raw: bytes) -> tuple[int, ...]:
    if len(raw) < _FIXED.size or raw[0] != FORMAT_VERSION:
        raise KafkaProblem(
            f"the state topic holds a record that is not in format {FORMAT_VERSION}; "
            "run the newer spiralwatch that wrote it, or start afresh in a new --namespace"
        )
    return _FIXED.unpack_from(raw)[1:]
