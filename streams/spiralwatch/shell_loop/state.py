"""What one call leaves for the next: one byte of format version, then MessagePack, under the git dir."""

import os
from pathlib import Path

import msgspec
from xxhash import xxh3_128_hexdigest

from spiralwatch.files import atomic_write
from spiralwatch.shell_loop import LoopError
from spiralwatch.shell_loop.checkout import Snapshot

VERSION = 2
MOST_UNSCORED = 3


class LoopState(msgspec.Struct):
    iteration: int = 0
    time: float | None = None
    """When the last call ended, in Unix seconds."""
    files: Snapshot | None = None
    session: bytes | None = None
    """The core's own state, unless a server keeps it."""
    prompt: str = ""
    """What the last call printed."""
    may_go_unscored: int = 0
    """For how many more iterations the checklist may be unreadable: none, until it has once been read."""


class StateFile:
    def __init__(self, git_dir: Path, session_id: str) -> None:
        name = xxh3_128_hexdigest(os.fsencode(session_id))  # an id may hold anything, `../` included
        self.path = git_dir / "spiralwatch" / f"{name}.state"

    def load(self, *, or_discard: bool = False) -> LoopState:
        """`or_discard` passes over damaged state. That of a newer release is always refused."""
        try:
            stored = self.path.read_bytes()
        except FileNotFoundError:
            return LoopState()
        if stored and stored[0] > VERSION:
            raise LoopError(
                f"{self.path} has format version {stored[0]}, and this release reads up to {VERSION}: "
                "run the newer spiralwatch that wrote it, or choose another --session"
            )
        try:
            state = msgspec.msgpack.decode(stored[1:], type=LoopState)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            if or_discard:
                return LoopState()
            raise LoopError(f"{self.path} is damaged ({error}): begin afresh with --start") from None
        if stored[0] == 1 and state.iteration:  # version 1 recorded no pass that it could not score
            state.may_go_unscored = MOST_UNSCORED
        return state

    def save(self, state: LoopState) -> None:
        self.path.parent.mkdir(exist_ok=True)
        with atomic_write(self.path, mode=0o666) as file:
            file.write(bytes([VERSION]) + msgspec.msgpack.encode(state))
