"""Where a session stands. The core works it out, and everything else only stores or shows it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from spiralwatch.model.events import ANSWERS, FALSE_ALARM, Control
from spiralwatch.model.signals import (
    Action,
    Advice,
    GroupSummary,
    Mode,
    PatternMatch,
    Recommendation,
    Record,
    Severity,
    Signal,
    Wasted,
)

Phase = Literal["unknown", "ended", "halted", "held", "awaiting_approval", "silent", "looping", "working"]


class SessionVerdict(Record):
    """What the agent is told after an event. The defaults say that all is well."""

    session_id: str
    event_id: str | None = None
    """The last event that this verdict covers. On Kafka it can be an earlier one than the last sent."""
    mode: Mode = "advise"
    action: Action = "continue"
    level: int = 0
    """The commitment level, from 0 (free) to 5 (take the work as it stands)."""
    should_stop: bool = False
    """Whether the agent's run should end here."""
    halted: bool = False
    """An operator's halt stands."""
    warning: str | None = None
    """What was seen, in words fit for the agent's prompt. Null when all is well."""
    suggestion: str | None = None
    patterns: list[PatternMatch] = Field(default=[])
    recommendation: Recommendation | None = None
    advice: list[Signal] = Field(default=[])
    """That event's signals of the advice topic."""


class OpenEpisode(Record):
    """A loop that has not cleared. Its severity, patterns and summary are those of its latest alert."""

    episode_id: str
    severity: Severity
    patterns: list[str]
    summary: str | None
    wasted: Wasted
    overlap: Wasted = Wasted()
    """The part of `wasted` that other episodes count too."""


class SessionSummary(Record):
    """A session as an operator sees it. Nothing is hidden under `observe`."""

    session_id: str
    phase: Phase
    """Later releases may add phases."""
    run: int
    """Which run of this id it is, from 1. The count starts again once the id has expired."""
    events: int
    """How many events of this run have counted."""
    agent: str | None
    labels: dict[str, str]
    mode: Mode
    severity: Severity | None
    """The worst of its open episodes and its hold. Null if it has neither."""
    patterns: list[str]
    summary: str | None
    """What the worst of them found."""
    episodes: list[OpenEpisode]
    level: int
    spent: Wasted
    """By this run, wasted or not."""
    wasted: Wasted
    """By its open episodes, up to their latest looping step. What both cover counts once."""
    halted: bool
    held: bool
    """It broke its pipeline's plan, and is told to stop until an operator answers."""
    waiting: list[str]
    """The stages that wait on approval."""
    steps_after_halt: int
    """Tool calls and iterations since the halt or hold that stands."""
    time: datetime | None
    """Of its latest event that had one."""
    parent_session_id: str | None = None
    groups: list[str] = Field(default=[])
    """The addresses of the groups that it knows itself to be in. Only a root knows its tree."""
    group: GroupSummary | None = None
    """If this is the status of a group, whose address is then its `session_id`."""


class SessionStatus(SessionSummary):
    """All that is told of a session, to operators and to its agent."""

    verdict: SessionVerdict
    refusal: str | None
    """Why the latest event was refused, if it was a command that does not fit the session."""
    answers: list[Advice]
    """This run's latest operator commands, oldest first."""

    @property
    def is_running(self) -> bool:
        return self.phase not in ("unknown", "ended")

    def why_not_applied(self, command: Control) -> str | None:
        """This must be the status from just after the command."""
        if command.command == FALSE_ALARM:  # which an ended session takes too, and which does no harm twice
            return self.refusal
        if not self.is_running:
            return (
                f"the session {'has ended' if self.phase == 'ended' else 'is unknown'}, so nothing was done"
            )
        is_latest = self.verdict.event_id == command.event_id
        if command.command in ANSWERS:  # which are never refused, and are remembered if this is a retry
            answered = ((answer.event_id, answer.details.get("command")) for answer in self.answers)
            is_applied = (command.event_id, command.command) in answered
        elif is_latest and self.refusal:
            return self.refusal
        else:
            is_applied = is_latest
        return None if is_applied else "the session has already had an event with this event_id"


class QuietSession(Record):
    """Its events come through `serve`, and none has come for too long. Unless no server was up."""

    session_id: str
    last_offset: int
    patience_ms: int
    """A server that has been up for this long appends the `overdue` record."""
    state_topic: str


class Heartbeat(Record):
    """A worker owns this partition."""

    delay_seconds: float
    """How long the oldest event that the worker has yet to judge has waited, at most."""
    complete_from: int | None = None
    """Every session of the partition has a status at or after this offset of it. Null until that is so."""
    quiet: list[QuietSession] = Field(default=[])
    policy_revision: int = 0
    """Of the live policy that the partition is judged by."""
    policy_problem: str | None = None
    """Why the worker cannot follow the latest revision."""
