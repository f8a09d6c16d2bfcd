"""The bodies of the HTTP API. `schemas/openapi.json` is generated from these models."""

from datetime import datetime
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field

from spiralwatch.model.codec import RefusalReason
from spiralwatch.model.signals import (
    Action,
    Advice,
    Alert,
    Mode,
    PatternMatch,
    Recommendation,
    Severity,
    Signal,
    Wasted,
)

MAX_BODY_BYTES = 8 * 1024 * 1024
"""As sent, and again once unzipped."""
MAX_BATCH_EVENTS = 10_000


def session_path(session_id: str) -> str:
    """The start of a session's routes. An id may hold any character."""
    return f"/v1/sessions/{quote(session_id, safe='')}"


class Body(BaseModel):
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class SessionVerdict(Body):
    """Where a session stands. The defaults say that all is well."""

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
    patterns: list[PatternMatch] = []
    recommendation: Recommendation | None = None
    advice: list[Signal] = []
    """That event's signals of the advice topic."""


class Rejection(Body):
    """One event that was not kept."""

    index: int
    """Its place in the body, from 0."""
    reason: RefusalReason
    field: str | None
    message: str


class Receipt(Body):
    """What became of a batch of events."""

    accepted: int
    """How many are now durable. A redelivery is accepted, and counts once."""
    rejected: list[Rejection] = []
    verdicts: list[SessionVerdict] = []
    """One for each session of the batch, if `verdict=true` was asked."""


class Answers(Body):
    """A session's latest operator commands, oldest first."""

    session_id: str
    answers: list[Advice]
    """The `advice` signals with reason `operator`. `signal_id` tells a new one from one already heard."""


class AlertPage(Body):
    """Signals of the alerts topic, newest first."""

    alerts: list[Signal]
    next: str | None
    """Pass it as `before` for the next page. Null on the last."""


class SessionSummary(Body):
    """A session as an operator sees it. Nothing is hidden under `observe`."""

    session_id: str
    agent: str | None
    labels: dict[str, str]
    mode: Mode
    severity: Severity | None
    """The worst of its open alerts. Null if it has none."""
    patterns: list[str]
    summary: str | None
    """What the worst open alert found."""
    level: int
    wasted: Wasted
    """As of the latest alert of each open episode."""
    halted: bool
    held: bool
    """It broke its pipeline's plan, and is told to stop until an operator answers."""
    waiting: list[str]
    """The stages that wait on approval."""
    steps_after_halt: int
    """Tool calls and iterations that this server has taken since the halt that stands."""
    time: datetime | None
    """Of its latest signal."""


class SessionDetail(SessionSummary):
    """One session, with the signals behind its summary."""

    open_alerts: list[Alert]
    """The latest alert of each open episode, and the one that it is held for. The worst comes first."""
    history: list[Signal]
    """Its latest 100 signals other than passes, newest first."""


class Overview(Body):
    """The sessions that are spiralling, halted, held or waiting on approval."""

    sessions: list[SessionSummary]
    """The worst 200 that pass the filters, worst first."""
    counts: dict[str, int]
    """Of all that pass the filters: `total`, `critical`, `warning`, `stopped` and `waiting`."""
    wasted: Wasted
    """By all that pass the filters."""
    lone_alerts: list[Alert]
    """The latest 20 alerts that stand alone and pass the filters, newest first."""
    agents: list[str]
    """What there is to filter by."""
    patterns: list[str]


class Problem(Body):
    """Why a request was refused as a whole."""

    error: str


class Query(BaseModel):
    # A mistyped filter would otherwise select everything.
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, extra="forbid")


class EventsQuery(Query):
    verdict: bool = False
    """Answer with a verdict for each session of the batch."""


class OverviewQuery(Query):
    agent: str | None = None
    pattern: str | None = None


class AlertFilter(Query):
    session_id: str | None = None
    agent: str | None = None
    type: Literal["spiral_warning", "spiral_critical", "spiral_cleared"] | None = None
    pattern: str | None = None


class AlertsQuery(AlertFilter):
    open: bool = False
    """Only the latest alert of each episode that has not cleared."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    before: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    """The `next` of the page before."""
