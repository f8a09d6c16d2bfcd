"""The signals that spiralwatch publishes."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from spiralwatch.model.groups import GroupKind, is_address

SCHEMA_VERSION = 1
DROPPED_UNANSWERED = "DROPPED_UNANSWERED"

Mode = Literal["observe", "advise", "enforce"]
Severity = Literal["warning", "critical"]
Action = Literal["continue", "constrain", "escalate", "force_complete", "halt"]
ClearReason = Literal["recovered", "user_turn", "operator", "ended", "expired"]
TOP_LEVEL = 5


class Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class PatternMatch(Record):
    """One pattern that holds, and why."""

    pattern: str
    severity: Severity
    summary: str
    """One factual sentence."""
    evidence: dict[str, Any]


class Recommendation(Record):
    action: Action
    rationale: str
    constraints: list[str]
    """What the agent should hold to from here on."""
    options: list[str]
    """The answers open to an operator. Empty unless the alert is escalated."""


class RecentStep(Record):
    """A tool call or an iteration, cut short and with secrets masked."""

    step: int
    """Counts the session's tool calls from 1, or is the iteration's number."""
    tool: str
    """The tool's name, or `iteration`."""
    args: str | None
    result: str | None
    failed: bool
    call_id: str | None
    """Equal for equal calls, so that a loop shows even with excerpts turned off."""


class Wasted(Record):
    """What has been spent since the loop began."""

    steps: int = 0
    time_ms: int = 0
    tokens: int = 0
    cost_usd: float = 0.0
    """As far as it is known."""
    unpriced_tokens: int = 0
    """Those of `tokens` whose cost is unknown, and so is not in `cost_usd`."""

    def less(self, part: "Wasted") -> "Wasted":
        amounts = {name: max(0, amount - getattr(part, name)) for name, amount in self}
        return Wasted(**amounts | {"cost_usd": round(amounts["cost_usd"], 6)})


class Cause(Record):
    """What an episode turns on. Episodes with the same tool and failure have one cause, in any session."""

    tool: str
    failure: str | None
    """A digest of the complaint, less its names, paths and numbers. Null if the calls did not fail."""
    example: str | None
    """That complaint or, if nothing failed, the call's arguments. Null with excerpts turned off."""


class GroupMember(Record):
    session_id: str
    agent: str | None
    parent_session_id: str | None
    running: bool
    involved: bool
    """The group's open episode names it."""
    spent: Wasted
    """By its run, wasted or not, as far as it has reported."""
    sends_to: list[str]
    """The members that its recent messages went to."""


class GroupSummary(Record):
    """Sessions that are judged together."""

    address: str
    """It stands where a session's id would, to ask for the group's status or to command it."""
    kind: GroupKind
    name: str
    """The `group_id`; the root's session id; or the agent, a slash, and the `task_id` or a digest."""
    sessions: int
    """How many have joined it."""
    members: list[GroupMember]
    """At most 50. In a signal, those that are involved, and their parents."""


class BaseSignal(Record):
    type: str
    signal_id: str
    """The same for the same events, wherever and however often they are processed."""
    session_id: str
    event_id: str | None
    """Of the event that caused the signal."""
    agent: str | None
    labels: dict[str, str]
    time: datetime | None
    """The causing event's own time, if it had one."""
    mode: Mode
    """Under `observe` the signal should reach neither the agent nor a pager."""
    policy_digest: str
    schema_version: int = SCHEMA_VERSION
    message: str
    """A few sentences fit for a person or for the agent's prompt. It never quotes a tool's result."""


class Alert(BaseSignal):
    """A session is going round in circles."""

    type: Literal["spiral_warning", "spiral_critical"]
    episode_id: str | None
    """Shared by the alerts of one loop and by its `spiral_cleared`. Null for an alert that stands alone."""
    step: int
    """The number of the tool call or iteration; if it stands alone, of the event; of a group's finding."""
    patterns: list[PatternMatch]
    recommendation: Recommendation
    commitment_level: int
    """From 0 (free) to 5 (take the work as it stands), this alert included."""
    commitment_delta: int
    pattern_counts: dict[str, int]
    """How many of the session's alerts have named each pattern."""
    recent_steps: list[RecentStep]
    wasted: Wasted
    group: GroupSummary | None = None
    """If the alert is about a group. `session_id` is then the member that opened the episode."""
    overlap: Wasted = Wasted()
    """The part of `wasted` that other episodes count too. Take it off before adding episodes up."""
    cause: Cause | None = None
    """Null if the alert is not about tool calls."""
    held_out: bool | None = None
    """Whether the session is in its agent's hold-out. Null if the agent has none."""
    hold_out: float | None = None
    """The share of the agent's sessions that were being held out."""

    @property
    def severity(self) -> Severity:
        return "critical" if self.type == "spiral_critical" else "warning"


class SpiralCleared(BaseSignal):
    """An episode is over."""

    type: Literal["spiral_cleared"] = "spiral_cleared"
    episode_id: str
    reason: ClearReason
    wasted: Wasted
    """The episode's total."""
    silence: bool = False
    """The episode was a silence, and no loop."""
    group: GroupSummary | None = None
    overlap: Wasted = Wasted()
    """The part of `wasted` that other episodes count too. Take it off before adding episodes up."""
    false_alarm: bool = False
    """An operator said so, and `wasted` was no waste. The `reason` is then `operator`."""


class CheckPassed(BaseSignal):
    """An iteration showed no pattern."""

    type: Literal["spiral_check_passed"] = "spiral_check_passed"
    iteration: int


class Advice(BaseSignal):
    """Something that the agent should hear, short of an alert."""

    type: Literal["advice"] = "advice"
    reason: str
    action: str
    options: list[str]
    details: dict[str, Any]


class LogRow(Record):
    """One step of an exploration."""

    step: int
    node: str | None
    depth: int | None
    new_concepts: list[str]
    """The first few."""
    new_count: int
    insights: int
    """So far."""


class Converge(BaseSignal):
    """An exploration should stop. This is its report; long lists keep their latest entries."""

    type: Literal["converge"] = "converge"
    exploration_mode: str
    reason: str
    summary: str
    concepts: list[str]
    insights: list[str]
    path: list[str]
    """The nodes visited, in order."""
    unexplored: list[str]
    depths_not_reached: list[int]
    questions: list[str]
    next_steps: list[str]
    log: list[LogRow]


class PlanChange(Record):
    what: str
    stage: str | None
    when: datetime | None
    by: str | None


class CheckpointPlan(BaseSignal):
    """Where a person will be asked to approve. It is published again at each change."""

    type: Literal["checkpoint_plan"] = "checkpoint_plan"
    pipeline: str
    tier: str
    confidence: float
    """From 0 to 1. It falls as the inputs to the tier are missing or disagree."""
    rationale: str
    checkpoints: list[str]
    gates: list[str]
    """Stages whose check needs no person."""
    options: list[str]
    history: list[PlanChange]


class CheckpointRequired(BaseSignal):
    """No later stage should start until a person approves."""

    type: Literal["checkpoint_required"] = "checkpoint_required"
    stage: str
    purpose: str


AnySignal = Alert | SpiralCleared | CheckPassed | Advice | Converge | CheckpointPlan | CheckpointRequired
Signal = Annotated[AnySignal, Field(discriminator="type")]

# These go to the alerts topic, and every other type to the advice topic.
ALERT_TYPES = frozenset({"spiral_warning", "spiral_critical", "spiral_cleared"})


def group_of(signal: Signal) -> str | None:
    """The address of the group that it is about, if it is about one."""
    if isinstance(signal, Alert | SpiralCleared) and signal.group:
        return signal.group.address
    return signal.session_id if is_address(signal.session_id) else None


def is_silence(alert: Alert) -> bool:
    return [match.pattern for match in alert.patterns] == ["SILENT"]
