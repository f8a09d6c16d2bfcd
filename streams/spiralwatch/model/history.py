"""Episodes as the history keeps them, and reports on them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from spiralwatch.model.api import Query
from spiralwatch.model.events import MAX_LABEL_NAME
from spiralwatch.model.signals import Cause, ClearReason, Mode, Record, Severity, Wasted

Outcome = Literal[ClearReason, "open"]

NONE = "(none)"
"""The row of the episodes that have no agent, tool, pattern, cause or value of the label."""
OTHERS = "(others)"
"""The row of the groups that a report has no room for."""
NO_FAILURE = " (no failure)"
"""What follows the tool in the cause of a loop whose calls did not fail."""
BY_LABEL = "label:"


def check_by(by: str) -> str:
    """Raises `ValueError` unless episodes can be grouped in this way."""
    is_label = by.startswith(BY_LABEL) and 0 < len(by) - len(BY_LABEL) <= MAX_LABEL_NAME and by.isprintable()
    if not is_label and by not in ("agent", "tool", "pattern", "cause"):
        raise ValueError(f"{by!r:.60} is not agent, tool, pattern, cause or label:NAME")
    return by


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
    """`expired` also stands for an end that the server never heard of."""
    false_alarm: FalseAlarm | None
    silence: bool = False
    """It was a silence, and no loop, so it has no waste."""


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
    still_open: int = 0
    """How many of the loops are not over, and so are not in `recovered`."""
    key: str | None = None
    """Pass it as `group` to list the row's episodes. Null for the total and for `(others)`."""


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
    cut_short: int = 0
    """Those in which an operator closed a loop that was still open, so that its own end is unknown."""
    recovered: Estimate | None
    """The share of them that got out of every loop by themselves. One that still loops has not."""
    steps: Estimate | None
    """Wasted, by a session on average."""
    cost_usd: Estimate | None


class Comparison(Record):
    """Whether warnings help one agent, false alarms and all. Each difference is the warned less the held out.

    Its interval allows for the best and the worst that could have become of the sessions that were cut short.
    """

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


class HistoryQuery(Query):
    since: str | None = None
    """Only episodes that started then or later: an age, such as `7d`, or a date."""
    until: str | None = None
    """Only episodes that started before then."""
    agent: str | None = None
    label: str | None = None
    """`NAME=VALUE`. It can be repeated, and all must hold."""
    by: str = "agent"
    """`agent`, `tool`, `pattern`, `cause` or `label:NAME`."""


class WasteQuery(HistoryQuery):
    format: Literal["json", "csv", "html", "table"] = "json"
    brief: bool = False
    """Leave a page's further groupings out. Each takes as long as the report itself."""


class EpisodesQuery(HistoryQuery):
    group: str | None = None
    """The `key` of a row of the report that has the same `by`."""
    session_id: str | None = None
    """A session's id, or a group's address."""
    pattern: str | None = None
    """Any that the episode's alerts named."""
    false_alarm: bool | None = None
    """Only false alarms, or only the rest."""
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    before: str | None = None
    """The `next` of the page before."""
