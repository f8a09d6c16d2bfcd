"""The events that agents send. A field that is None is unknown, and two unknowns are never equal."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Final, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    WithJsonSchema,
)
from pydantic_core import CoreSchema, PydanticKnownError, core_schema

from spiralwatch.model.pipeline import StageName
from spiralwatch.model.planning import ExplorationMode, Preset

MAX_FILES = 20_000
MAX_IDENTIFIER = 512
MAX_LABELS = 16
MAX_LABEL_NAME, MAX_LABEL_VALUE = 64, 512
MAX_NAME = 256
MAX_NOTE = 1000
MAX_PATH = 4096
MAX_TAGS = 32
UNVERIFIED = "unverified"
"""The tag of a `user` message that an agent passed on. It cannot approve or change a plan."""
LINKS = ("group_id", "parent_session_id", "task_id")
"""The fields that tie a session to others."""
MAX_GLOBS = 200
MAX_GLOB_BYTES = 32_768


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path or "[" in path


def _assume_utc(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _as_note(value: Any) -> str:
    """A command is never refused for what it says beside it."""
    return str(value)[:MAX_NOTE]


def _few_globs(baseline: list[str]) -> list[str]:
    # Plain paths are stored as digests, but globs must be kept whole.
    globs = [entry for entry in baseline if is_glob(entry)]
    if len(globs) > MAX_GLOBS or sum(len(glob.encode()) for glob in globs) > MAX_GLOB_BYTES:
        raise ValueError(f"holds more than {MAX_GLOBS} globs, or more than {MAX_GLOB_BYTES} bytes of them")
    return baseline


@dataclass(frozen=True)
class _AtMost:
    """Counts a table's entries first. Pydantic counts them last, and keeps an error for each bad one."""

    entries: int

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        table = handler.generate_schema(Annotated[source, Field(max_length=self.entries)])
        return core_schema.no_info_before_validator_function(self._count, table)

    def _count(self, table: Any) -> Any:
        if isinstance(table, dict) and len(table) > self.entries:
            sizes = {"max_length": self.entries, "actual_length": len(table)}
            raise PydanticKnownError("too_long", {"field_type": "Dictionary", **sizes})
        return table


Time = Annotated[datetime, AfterValidator(_assume_utc)]
Identifier = Annotated[str, Field(min_length=1, max_length=MAX_IDENTIFIER)]
Name = Annotated[str, Field(max_length=MAX_NAME)]
Note = Annotated[str, BeforeValidator(_as_note)]
FilePath = Annotated[str, Field(max_length=MAX_PATH)]
Count = Annotated[int, Field(ge=0, le=10**12)]
Amount = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]
Measure = Annotated[float, Field(allow_inf_nan=False)]
Labels = Annotated[
    dict[Annotated[str, Field(max_length=MAX_LABEL_NAME)], Annotated[str, Field(max_length=MAX_LABEL_VALUE)]],
    _AtMost(MAX_LABELS),
]
Baseline = Annotated[list[FilePath], Field(max_length=MAX_FILES), AfterValidator(_few_globs)]
Answer = Literal["continue", "accept", "skip", "halt"]
ANSWERS: tuple[Answer, ...] = get_args(Answer)
ExplorationCommand = Literal["deeper", "broader", "keep_going", "new_angle", "summarise", "enough"]
EXPLORATION_COMMANDS: tuple[ExplorationCommand, ...] = get_args(ExplorationCommand)
PlanCommand = Literal[
    "accept_plan",
    "add_checkpoint",
    "remove_checkpoint",
    "all_checkpoints",
    "full_auto",
    "approve",
    "add",
    "add_other",
    "keep_plan",
]
PLAN_COMMANDS: tuple[PlanCommand, ...] = get_args(PlanCommand)
FALSE_ALARM: Final = "false_alarm"
Command = Literal[Answer, ExplorationCommand, PlanCommand, "false_alarm"]
Notes = Annotated[list[str], Field(max_length=1000)]


class BaseEvent(BaseModel):
    """What any event may carry. Unknown fields are ignored."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, ser_json_inf_nan="constants")

    type: str
    session_id: Identifier
    """One run of one agent. It is also the Kafka key."""
    event_id: Annotated[str, Field(max_length=512)] | None = None
    """An id seen among the session's last 256 marks a redelivery, which counts once."""
    time: Time | None = None
    """RFC 3339, or Unix seconds or milliseconds. A time with no zone is taken as UTC."""
    agent: Name | None = None
    """The kind of agent, not the instance. Stays with the session."""
    profile: Name | None = None
    """The named set of thresholds to judge by. Stays with the session."""
    labels: Labels | None = None
    """Up to 16 short strings, such as a team or a link to the run. They stay with the session."""
    group_id: Identifier | None = None
    """Shared by sessions that work together, as in one channel. The first one given stays."""
    parent_session_id: Identifier | None = None
    """The session that started this one. The label `parent` says the same. The first one given stays."""
    task_id: Identifier | None = None
    """Shared by an agent's runs of one task, so not new for each try. The first one given stays."""
    retry_key: tuple[Annotated[str, Field(max_length=32)], Count] | None = None
    """A name for the session's part of a batch, and this event's place in it. A place counts once."""


class Usage(BaseEvent):
    """An event that may carry what the model call behind it used. `tokens` and `cost_usd` follow from it."""

    model: Name | None = None
    """As the provider names it. It stays with the session."""
    input_tokens: Count | None = None
    """All of them, those read from and written to the cache too."""
    output_tokens: Count | None = None
    """With any reasoning."""
    cached_tokens: Count | None = None
    """Of the input tokens, those read from the provider's cache."""
    cache_write_tokens: Count | None = None
    """Of the input tokens, those written to it."""


class ToolAction(Usage):
    """One finished tool call."""

    type: Literal["tool_action"] = "tool_action"
    tool: Annotated[Name, WithJsonSchema({"type": "string"})]
    """A name of over 256 characters is shortened to its two ends and a digest."""
    args: Any = None
    result: Any = None
    success: bool | None = None
    """Inferred from the result when unknown."""
    args_hash: str | None = None
    """The sender's own digest, in place of `args`."""
    result_hash: str | None = None
    """The sender's own digest, in place of `result`."""
    signs: Annotated[dict[Name, Annotated[float, Field(ge=0, le=1)]], _AtMost(64)] | None = None
    """The signs of stagnation that the sender measured on content that it keeps to itself."""
    batch_id: str | None = None
    """Shared by calls that were issued together."""
    stopped: bool | None = None
    """It was denied because the verdict said to stop. It counts as waste, and that verdict stands."""
    duration_ms: Amount | None = None
    tokens: Count | None = None
    cost_usd: Amount | None = None


class Iteration(BaseEvent):
    """One round of an agent's outer loop."""

    type: Literal["iteration"] = "iteration"
    iteration: Count
    files_modified: Annotated[list[FilePath], Field(max_length=MAX_FILES)] | None = None
    checklist_score: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)] | None = None
    """The share of the checklist that is done, from 0 to 1."""
    checklist_total: Count | None = None
    """The number of items on the checklist."""
    time_spent_ms: Amount | None = None
    success: bool | None = None
    """False when the iteration never ran. It is then not judged."""
    scope_baseline: Baseline | None = None
    """The paths, folders or globs that may be modified. The last one given stays in force."""
    file_hashes: Annotated[dict[FilePath, str | None], _AtMost(MAX_FILES)] | None = None
    """Path to content digest."""


class Message(Usage):
    """Words to or from the agent."""

    type: Literal["message"] = "message"
    role: Literal["user", "assistant", "agent", "system"]
    """`user` is a person, `assistant` the agent itself, `agent` another agent, `system` all else."""
    text: str | None = None
    """Empty for a turn in which the agent made no call and said nothing."""
    compaction: bool | None = None
    """The agent's context was just compacted; `text` is the summary, if known. Send it as `system`."""
    sender: Name | None = None
    """Of the role `agent`: the other's session id, or its `agent`."""
    recipient: Name | None = None
    """The same for the agent's own message to another agent."""
    choice: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """The option picked, from 1."""
    tags: Annotated[list[Name], Field(max_length=MAX_TAGS)] | None = None
    tokens: Count | None = None
    cost_usd: Amount | None = None


class SessionStart(BaseEvent):
    """Optional: a session starts with its first event of any type."""

    type: Literal["session_start"] = "session_start"
    task: str | None = None
    scope_baseline: Baseline | None = None
    preset: Preset | None = None
    """How far to explore. Left out, it is read from `task`."""
    pipeline: Name | None = None
    """The policy's pipeline to oversee the session by."""
    scope: Annotated[dict[str, bool | float | str | None], _AtMost(64)] | None = None
    """The size of the task, in the pipeline's terms."""
    flags: Annotated[list[Name], Field(max_length=32)] | None = None
    returning_user: bool | None = None


class SessionEnd(BaseEvent):
    """Ends the session and any open episode."""

    type: Literal["session_end"] = "session_end"
    outcome: str | None = None
    """Such as `success` or `failed`."""
    expired: bool | None = None
    """Set by `export` on an end that stands for an expiry, after which runs count from 1 again."""


class Planning(BaseEvent):
    """One step of planning."""

    type: Literal["planning"] = "planning"
    activity: Literal["revision", "regeneration", "phase_change", "research_spawn", "question", "status"]
    section: Name | None = None
    phase: Name | None = None
    """It stays in force. In a `phase_change` it is the new one."""
    content: str | None = None
    """The section's text after a revision."""
    requirements: Count | None = None
    facts: Annotated[dict[str, bool | None], _AtMost(1000)] | None = None
    """Facts add up within a phase."""


class Exploration(BaseEvent):
    """One step of open-ended thinking."""

    type: Literal["exploration"] = "exploration"
    mode: ExplorationMode
    node: str | None = None
    depth: Count | None = None
    breadth: Count | None = None
    concepts: Notes | None = None
    text: str | None = None
    claims: Annotated[dict[str, bool | None], _AtMost(1000)] | None = None
    """Statement to true or false."""
    insight: str | None = None
    goal_met: bool | None = None
    unexplored: Notes | None = None
    questions: Notes | None = None
    tokens: Count | None = None
    """This step's, not a running total."""


class Stage(BaseEvent):
    """A stage of the session's pipeline starts or completes."""

    type: Literal["stage"] = "stage"
    stage: StageName
    status: Literal["started", "completed"]
    duration_ms: Amount | None = None
    estimate_ms: Amount | None = None
    measures: Annotated[dict[str, Measure | bool | None], _AtMost(1000)] | None = None


class Control(BaseEvent):
    """An operator's answer, or a command for an exploration or a pipeline."""

    type: Literal["control"] = "control"
    command: Command
    stage: StageName | None = None
    by: Name | None = None
    note: Note | None = None
    """Why, for the record. The first 1,000 characters are kept."""
    episode_id: Note | None = None
    """Of `false_alarm`. Left out, it is the open episodes, or else the session's latest alert."""
    if_running: bool | None = None
    """Do nothing if the session is unknown or has ended. Otherwise the command starts a run."""


AnyEvent = (
    ToolAction | Iteration | Message | SessionStart | SessionEnd | Planning | Exploration | Stage | Control
)
Event = Annotated[AnyEvent, Field(discriminator="type")]
EVENT_TYPES: tuple[str, ...] = tuple(model.model_fields["type"].default for model in get_args(AnyEvent))
