"""What goes wrong in a guard is counted and logged, never raised into the agent."""

import atexit
import logging
import sys
import traceback
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from spiralwatch.core.faults import FaultLog

_log = logging.getLogger("spiralwatch")
_logged: set[str] = set()
_notes: deque[tuple[int, str]] = deque(maxlen=100)


@dataclass(slots=True)
class Counts:
    """What became of one guard's events."""

    recorded: int = 0
    degraded: int = 0
    """Recorded with a value shortened or left out."""
    unusable: int = 0
    """Not recorded, for want of a type or a required field."""
    sent: int = 0
    """Acknowledged by the broker or the server."""
    dropped: int = 0
    """Never to be sent: pushed out of a full buffer, or refused by the other side."""


@dataclass(slots=True)
class Ticket:
    """Lets one event through once, though a signal handler and the call under it may both hand it in."""

    counts: Counts
    is_used: bool = False


def log_once(kind: str, message: str) -> None:
    """An agent that has a problem tends to have it at every step."""
    note_once(kind, message)
    log_notes()


def note_once(kind: str, message: str) -> None:
    """For whoever holds a guard's lock, and so must not wait for those of `logging`."""
    if kind not in _logged:
        _logged.add(kind)
        _notes.append((logging.WARNING, f"{message} (said once; see guard.counts)"))


def fault_log() -> FaultLog:
    return FaultLog(lambda text: _notes.append((logging.ERROR, text)))


@atexit.register
def log_notes() -> None:
    """In a signal handler that has interrupted `logging`, they are left for the next call."""
    if _notes and not _is_inside_logging():
        with suppress(IndexError, RuntimeError):  # none is left, or a write to the stream was interrupted
            while True:
                _log.log(*_notes.popleft())


def _is_inside_logging() -> bool:
    return any(frame.f_globals is vars(logging) for frame, _ in traceback.walk_stack(sys._getframe()))
