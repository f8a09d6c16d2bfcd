"""Trouble is counted and logged, never raised into the agent."""

import logging
from dataclasses import dataclass

_log = logging.getLogger("spiralwatch")
_logged: set[str] = set()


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


def log_once(kind: str, message: str) -> None:
    """An agent that has a problem tends to have it at every step."""
    if kind not in _logged:
        _logged.add(kind)
        _log.warning("%s (said once; see guard.counts)", message)
