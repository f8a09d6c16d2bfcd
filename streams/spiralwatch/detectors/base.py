"""What every detector is, built in or not: a rule that reports evidence, and the words that document it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from spiralwatch.detectors.meter import Meter
from spiralwatch.model.events import Iteration, Message, ToolAction
from spiralwatch.model.signals import Severity
from spiralwatch.model.thresholds import Section

Seen = TypeVar("Seen")
Limits = TypeVar("Limits", bound=Section)
Watched = TypeVar("Watched", bound=ToolAction | Message | Iteration)
State = TypeVar("State")

Mark = Annotated[Meter, "opaque"]
"""A point in a session, to keep in a state and give back as a finding's `since`. What is in it is private."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation(Generic[Watched, State]):
    """What a plug-in's check is shown."""

    event: Watched
    state: State  # changed in place, and kept until the next event
    mark: Mark  # just before this event
    failed: bool  # a tool call failed, by its `success` or by its result


@dataclass(slots=True)
class Finding:
    """A pattern holds. Whether that is published, and how loudly, is for the core to say."""

    summary: str
    evidence: dict[str, Any]
    constraint: str = ""
    since: Meter | None = None  # where the meter stood when the loop began
    severity: Severity = "warning"
    blameless: bool = False  # the cause lies outside the agent


@dataclass(slots=True)
class Proposal(Finding):
    """A finding that also says what to do next."""

    action: str | None = None  # of an advice, or in place of the ladder's
    options: tuple[str, ...] = ()
    reason: str | None = None  # of an advice, in place of the detector's name


_NO_PROPOSAL = Proposal("", {})


def proposed(finding: Finding) -> Proposal:
    return finding if isinstance(finding, Proposal) else _NO_PROPOSAL


@dataclass(frozen=True, slots=True, kw_only=True)
class Detector(Generic[Seen, Limits]):
    """A built-in one is shown its family's history, and names thresholds of the profile.

    A plug-in is shown an `Observation` of each event that it `watches`, with a `state` of its own.
    """

    pattern: str
    finds: str
    example: str
    false_alarms: str
    check: Callable[[Seen, Limits], Finding | None]
    thresholds: type[Limits] | tuple[str, ...] = ()
    watches: tuple[type[ToolAction | Message | Iteration], ...] = ()
    state: type | None = None


def gist(detector: Detector[Any, Any]) -> str:
    """The first sentence of what it finds."""
    return detector.finds.partition(". ")[0].removesuffix(".") + "."
