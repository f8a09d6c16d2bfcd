"""Episodes as the history keeps them, and reports on them."""

from datetime import datetime
from typing import Literal

from spiralwatch.model.signals import Cause, ClearReason, Mode, Record, Severity, Wasted

Outcome = Literal[ClearReason, "open"]


class FalseAlarm(Record):
    by: str | None
    note: str | None
    time: datetime


class PastSpiral(Record):
    """One episode, open or over."""

    episode_id: str
    session_id: str
    """Or a group's address."""
    agent: str | None
    labels: dict[str, str]
    mode: Mode
    held_out: bool | None
    severity: Severity
    patterns: list[str]
    """All that its alerts named, the first first."""
    summary: str | None
    cause: Cause | None
    wasted: Wasted
    """Less what other episodes count."""
    started: datetime
    """Of its first alert: the event's own time or, if it had none, when the alert was published."""
    ended: datetime | None
    outcome: Outcome
    false_alarm: FalseAlarm | None


class EpisodePage(Record):
    """The newest first."""

    episodes: list[PastSpiral]
    next: str | None
    """Pass it as `before` for the next page. Null on the last."""


class Row(Record):
    """The episodes of one agent, tool, pattern, cause or value of a label. False alarms are left out."""

    group: str
    episodes: int
    sessions: int
    steps: int
    tokens: int
    cost_usd: float
    recovered: float | None
    """The share of the loops that are over in which the agent got out by itself. Null if none is over."""
    unpriced_tokens: int
    first_seen: datetime | None
    last_seen: datetime | None
    example: str | None = None
    """Of a cause."""


class Period(Record):
    """One bar of the chart over time."""

    start: datetime
    episodes: int
    steps: int
    tokens: int
    cost_usd: float


class Estimate(Record):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class Arm(Record):
    """The sessions that had a loop, among those that were warned or those that were held out."""

    sessions: int
    recovered: Estimate | None
    steps: Estimate | None
    """Wasted, by a session on average."""
    cost_usd: Estimate | None


class Comparison(Record):
    """Whether warnings help one agent. Each difference is the warned less the held out."""

    agent: str
    warned: Arm
    held_out: Arm
    recovered: Estimate | None
    """Null, as the other differences are, if there are too few sessions."""
    steps: Estimate | None
    cost_usd: Estimate | None
    conclusion: str


class WasteReport(Record):
    by: str
    since: datetime | None
    until: datetime
    rows: list[Row]
    """The dearest first. They add up to `total`, except in `sessions`."""
    total: Row
    false_alarms: int
    lone_alerts: int
    """Alerts that open no episode, such as those about planning. They have no waste, and are in no row."""
    period_hours: int
    periods: list[Period]
    hold_outs: list[Comparison]
    trouble: str | None = None
    """Why this may be out of date."""
