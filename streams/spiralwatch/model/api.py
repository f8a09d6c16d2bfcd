"""The bodies of the HTTP API. `schemas/openapi.json` is generated from these models."""

from datetime import datetime
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from spiralwatch.model.codec import RefusalReason
from spiralwatch.model.events import MAX_IDENTIFIER, MAX_LABEL_NAME, MAX_LABEL_VALUE
from spiralwatch.model.signals import (
    Advice,
    Alert,
    ClearReason,
    Mode,
    Signal,
    Wasted,
)
from spiralwatch.model.status import SessionSummary, SessionVerdict

MAX_BODY_BYTES = 8 * 1024 * 1024
"""As sent, and again once unzipped."""
MAX_BATCH_EVENTS = 10_000
MAX_SOURCES = 500

WayIn = Literal["events", "hook", "otlp", "gateway"]


def session_path(session_id: str) -> str:
    """The start of a session's routes. An id may hold any character."""
    return f"/v1/sessions/{quote(session_id, safe='')}"


class Body(BaseModel):
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class CommandReceipt(SessionVerdict):
    """The verdict after a command, and what became of the command."""

    applied: bool
    """False if it was refused, or if it is durable but no worker has come to it yet."""
    refusal: str | None
    """Why it was refused: it does not fit the session, the session is not running, or its id was used."""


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
    """How many are now durable. A redelivery is accepted, and counts once by its `event_id`."""
    rejected: list[Rejection] = []
    verdicts: list[SessionVerdict] = []
    """One for each session of the batch, if `verdict=true` was asked."""


class Answers(Body):
    """The latest 32 operator commands of a session's current run, oldest first."""

    session_id: str
    answers: list[Advice]
    """The `advice` signals with reason `operator`. `signal_id` tells a new one from one already heard."""
    policy_revision: int = 0
    """Of the live policy. A guard reads `/v1/policy` when it changes."""


class Stop(Body):
    """Why an agent's run should end."""

    session_id: str
    """The session's own, that of a subagent, or the address of the group that halted it."""
    action: Literal["halt", "force_complete"]
    why: str


class Spiral(Body):
    """One episode. Its patterns and summary are those of its latest alert."""

    session_id: str
    """Or the address of the session's tree."""
    episode_id: str
    patterns: list[str]
    summary: str
    wasted: Wasted
    cleared: ClearReason | None
    """Null while it is open."""


class SessionReport(Body):
    """For whoever supervises an agent's process. It covers the session's subagents too."""

    session_id: str
    running: bool
    run: int
    events: int
    """Of the session's own in this run, less operators' answers."""
    mode: Mode
    stop: Stop | None
    """It stands until an operator answers, or the loop is over."""
    spirals: list[Spiral]
    """Those of the latest 200 alerts, oldest first. Under `observe`, only an operator is told of them."""
    trouble: str | None
    """Why this may be out of date: the broker is gone, no worker runs, or the workers lag."""


class AlertPage(Body):
    """Signals of the alerts topic, newest first."""

    alerts: list[Signal]
    next: str | None
    """Pass it as `before` for the next page, to the same server. Null on the last."""


class SessionDetail(SessionSummary):
    """One session or group, with the signals behind its summary. Its `groups` has a descendant's tree too."""

    trouble: str | None
    """Why this may be out of date: the broker is gone, no worker runs, or the workers lag."""
    open_alerts: list[Alert]
    """The latest alert of each open episode and of its hold, if still kept. The worst comes first."""
    history: list[Signal]
    """Its latest 100 signals other than passes, newest first."""
    arrived: dict[str, datetime] = Field(default={})
    """By id, when the server last had news of the session or of a signal here that has no `time`."""


class Overview(Body):
    """The sessions and groups that are spiralling, silent, halted, held or waiting, or in a chosen phase."""

    sessions: list[SessionSummary]
    """One page of those that pass the filters, worst first. Working and ended ones come latest first."""
    next: str | None = None
    """Pass it as `after` for the next page. Null on the last."""
    counts: dict[str, int]
    """Of all that pass the filters but `only`: `total`, `critical`, `warning`, `stopped` and `waiting`."""
    wasted: Wasted
    """By the same."""
    arrived: dict[str, datetime] = Field(default={})
    """By id, when the server last had news of each session or lone alert here that has no `time`."""
    lone_alerts: list[Alert]
    """The latest 20 alerts that stand alone and pass the filters, newest first."""
    agents: list[str]
    """What there is to filter by."""
    patterns: list[str]
    trouble: str | None
    """Why this may be out of date: the broker is gone, no worker runs, or the workers lag."""


class Source(Body):
    """One kind of agent, on one way in."""

    way: WayIn
    name: str
    """The agent's or the service's. If it gave none, the program in its User-Agent."""
    events: int
    last_event: datetime | None
    """When its latest event arrived. Null if nothing that it sent has yielded one."""
    last_heard: datetime


class SourceList(Body):
    """Who has sent to this server."""

    since: datetime
    """When the server started."""
    sources: list[Source]
    """The 500 that were heard last, the latest first."""


class Problem(Body):
    """Why a request was refused as a whole."""

    error: str


class Query(BaseModel):
    # A mistyped filter would otherwise select everything.
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, extra="forbid")


class EventsQuery(Query):
    verdict: bool = False
    """Answer with a verdict for each session of the batch."""


class CommandQuery(Query):
    force: bool = False
    """Apply the command even to an id that is unknown or has ended, so that it holds for the next run."""


class ReportQuery(Query):
    wait: Annotated[float, Field(ge=0, le=60)] = 0
    """Hold the answer back for this many seconds, or until there is a stop."""
    enforce: bool = False
    """Take `force_complete` for a stop under `advise` too."""


def _is_label(text: str) -> str:
    if "=" not in text:
        raise ValueError("write NAME=VALUE, such as team=payments")
    return text


_Label = Annotated[str, Field(max_length=MAX_LABEL_NAME + 1 + MAX_LABEL_VALUE), AfterValidator(_is_label)]
_ShownPhase = Literal["halted", "held", "awaiting_approval", "silent", "looping", "working", "ended", "all"]


class OverviewQuery(Query):
    q: Annotated[str, Field(max_length=MAX_IDENTIFIER)] | None = None
    """A part of an id, agent, label, pattern or summary, in either case. No character is special."""
    agent: str | None = None
    pattern: str | None = None
    label: _Label | None = None
    """`NAME=VALUE`."""
    phase: _ShownPhase | None = None
    """Left out, every phase but `working` and `ended`."""
    only: Literal["critical", "warning", "stopped", "waiting"] | None = None
    """List only the sessions behind this one of `counts`."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 200
    after: Annotated[str, Field(pattern=r"^[0-9]{1,7}-[0-9a-f]{16}$")] | None = None
    """The `next` of the page before."""


class AlertFilter(Query):
    session_id: str | None = None
    """A session's id, or a group's address. A group's alert is also under the member that opened it."""
    agent: str | None = None
    type: Literal["spiral_warning", "spiral_critical", "spiral_cleared"] | None = None
    pattern: str | None = None


class AlertsQuery(AlertFilter):
    open: bool = False
    """Only the latest alert of each episode that has not cleared."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    before: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    """The `next` of the page before."""
