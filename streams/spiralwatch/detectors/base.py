"""What every detector is: a rule that reports evidence, and the words that document it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from spiralwatch.detectors.meter import Meter
from spiralwatch.model.signals import Severity
from spiralwatch.model.thresholds import PatternName, Profile

Seen = TypeVar("Seen")
_START = Meter()


@dataclass(slots=True)
class Finding:
    """A pattern holds. Whether that is published, and how loudly, is for the core to say."""

    summary: str
    evidence: dict[str, Any]
    constraint: str = ""
    since: Meter = _START  # where the meter stood when the spiral began
    severity: Severity = "warning"
    blameless: bool = False  # the cause lies outside the agent
    action: str | None = None  # of an advice, or in place of the ladder's
    options: tuple[str, ...] = ()
    reason: str | None = None  # of an advice, in place of the detector's name


@dataclass(frozen=True, slots=True)
class Detector(Generic[Seen]):
    pattern: PatternName
    finds: str
    example: str
    thresholds: tuple[str, ...]
    false_alarms: str
    check: Callable[[Seen, Profile], Finding | None]
