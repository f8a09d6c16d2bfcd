"""What the dispatcher tracks, and what it asks to have delivered."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from xxhash import xxh3_64_hexdigest

from spiralwatch.model.signals import (
    DROPPED_UNANSWERED,
    Alert,
    ClearReason,
    Severity,
    Signal,
    group_of,
    is_silence,
)
from spiralwatch.text.terminal import printable

Occasion = Literal["opened", "grew", "reminder", "cleared", "false_alarm", "lapsed", "dropped", "expired"]
"""`dropped` ends the thread of a session that was dropped unanswered, or of the alert that says so.
`expired` ends one in which a session was forgotten with its spiral still open."""

KINDS = ("session", "group", "storm")
SILENT = "SILENT"

# Counts, addresses and request ids differ between sessions that one fault has stopped. Status codes stay.
_VARYING = re.compile(r"\b(?![45]\d\d\b(?!\.\d))[\w-]*\d[\w-]*")
_FAILURE_CHARS = 120


def short(text: str, limit: int = 200) -> str:
    """One printable line."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def digest(*parts: str) -> str:
    return xxh3_64_hexdigest("\0".join(parts).encode(errors="replace"))


class Fault(NamedTuple):
    """What sessions that are stuck on one thing have in common. An unknown part is empty."""

    severity: Severity
    agent: str = ""
    tool: str = ""
    failure: str = ""

    @classmethod
    def of(cls, alert: Alert) -> Self:
        if is_silence(alert):  # Its last step is not at fault, and one outage silences many agents.
            return cls(alert.severity, failure=SILENT)
        # A group must not vanish into a storm of sessions that met the same failure.
        steps = [] if alert.group else alert.recent_steps
        failed = steps[-1] if steps and steps[-1].failed else None
        tool = short(steps[-1].tool) if steps else ""
        if failed and failed.result:
            failure = _VARYING.sub("#", short(failed.result, 4 * _FAILURE_CHARS))
        else:
            failure = patterns_of(alert)
        return cls(alert.severity, short(alert.agent or ""), tool, short(failure, _FAILURE_CHARS))

    @property
    def id(self) -> str:
        return digest(*self)[:12]

    @property
    def is_assorted(self) -> bool:
        """Whether it stands for every fault that got no message of its own."""
        return self == Fault(self.severity)


def patterns_of(alert: Alert) -> str:
    return ", ".join(sorted(match.pattern for match in alert.patterns))


def subject_of(signal: Signal) -> str:
    """The session or group that it is about. A group's signals have a member's `session_id`."""
    return group_of(signal) or signal.session_id


def is_drop(alert: Alert) -> bool:
    """Whether it says that a session which waited on an operator is gone."""
    return any(match.pattern == DROPPED_UNANSWERED for match in alert.patterns)


@dataclass(frozen=True)
class Spiral:
    """An episode's first alert of one severity, or an alert that stands alone."""

    id: str
    alert: Alert
    fault: Fault
    partition: int
    offset: int
    since: float

    @property
    def overflow(self) -> Fault:
        """The summary that it joins if there is no room for its own. Drops must not hide among loops."""
        return Fault(self.fault.severity, failure=DROPPED_UNANSWERED if is_drop(self.alert) else "")


@dataclass(frozen=True)
class Notice:
    """One message, about a session, a group or a storm."""

    id: str
    occasion: Occasion
    storm: Fault | None
    spirals: tuple[Spiral, ...]
    """Those that are open, or else the last one to close."""
    since: float
    reason: ClearReason | None = None

    @property
    def firing(self) -> bool:
        return self.occasion in ("opened", "grew", "reminder")

    @property
    def ends_unfixed(self) -> bool:
        return self.occasion in ("dropped", "expired")

    @property
    def kind(self) -> str:
        return "storm" if self.storm else "group" if group_of(self.spirals[0].alert) else "session"
