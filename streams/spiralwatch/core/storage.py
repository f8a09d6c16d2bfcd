"""A session as bytes: one byte of format version, then MessagePack."""

import msgspec

from spiralwatch.core.session import Session

STATE_VERSION = 2  # adds fields to version 1, which opens with their defaults

_encoder = msgspec.msgpack.Encoder()
_decoder = msgspec.msgpack.Decoder(Session)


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
        return _decoder.decode(memoryview(stored)[1:])
    except msgspec.DecodeError as error:
        raise UnreadableState(f"session state is damaged: {error}") from None
