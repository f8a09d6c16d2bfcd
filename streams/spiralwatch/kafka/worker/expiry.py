"""The `expire` record, which a worker appends to the events topic to have a session deleted.

Deleting a session deletes its replay guard, so the decision goes through the log like any other change.
The record names the session's last offset, and applies only if that is still the last one. It is not
an event: no schema lists it, and intake topics refuse it.
"""

from typing import Annotated, Literal, NamedTuple

import msgspec

Cause = Literal["idle", "cap"]


class _Record(msgspec.Struct):
    type: Literal["expire"]
    session_id: str
    last_offset: Annotated[int, msgspec.Meta(ge=0)]
    cause: Cause = "idle"


_decoder = msgspec.json.Decoder(_Record)


class Expire(NamedTuple):
    session_id: str
    last_offset: int


def encode_expire(session_id: str, last_offset: int, cause: Cause = "idle") -> bytes:
    return msgspec.json.encode(_Record("expire", session_id, last_offset, cause))


def read_expire(raw: bytes) -> Expire | None:
    """None for any other record."""
    try:
        record = _decoder.decode(raw)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return Expire(record.session_id, record.last_offset)


def read_cause(raw: bytes) -> Cause:
    """Of a record that `read_expire` accepts."""
    return _decoder.decode(raw).cause
