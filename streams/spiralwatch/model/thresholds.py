"""The numbers that detection goes by. A profile is one named set of them."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    WithJsonSchema,
    model_serializer,
    model_validator,
)

from spiralwatch.model.weights import SHIPPED_WEIGHTS, Weights

# Capitals name the pattern of an alert, and lower case the reason of an advice or a convergence.
PatternName = Literal[
    "OSCILLATION",
    "SCOPE_CREEP",
    "DIMINISHING_RETURNS",
    "THRASHING",
    "GOLD_PLATING",
    "REPEATED_ACTION",
    "REPEATED_ATTEMPT",
    "CYCLE",
    "SAME_ERROR",
    "STAGNATION",
    "STALLED_WAIT",
    "REPEATED_MESSAGE",
    "BUDGET",
    "SILENT",
    "RESPAWN",
    "RUNAWAY_DELEGATION",
    "MESSAGE_RING",
    "HARD_LIMIT",
    "PERFECTION_PARALYSIS",
    "POLITENESS_LOOP",
    "ANALYSIS_PARALYSIS",
    "CHECKPOINT_SKIPPED",
    "QUALITY_FLOOR",
    "revision_ladder",
    "limit_near",
    "cosmetic_change",
    "phase_left_early",
    "phase_complete",
    "user_satisfied",
    "user_defers",
    "decision_fatigue",
    "disengaged",
    "long_pause",
    "task_switch",
    "repeated_feedback",
    "contradictory_feedback",
    "revert_requested",
    "goal_met",
    "insight",
    "contradiction",
    "saturation",
    "budget",
    "depth_limit",
    "revisit",
    "breadth_exceeded",
    "budget_near",
    "adaptation",
    "gate_required",
    "ahead_of_estimate",
    "weak_thesis",
]
BUILT_IN_PATTERNS: tuple[str, ...] = get_args(PatternName)
PLUG_IN_NAME = r"^[A-Z][A-Z0-9_]{0,63}$"
# Only the whole policy knows which plug-ins are on, so it checks these.
AnyPattern = Annotated[
    str,
    WithJsonSchema({"type": "string", "anyOf": [{"enum": [*BUILT_IN_PATTERNS]}, {"pattern": PLUG_IN_NAME}]}),
]
PlugInTables = dict[str, dict[str, Any]]

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
AtLeastZero = Annotated[int, Field(ge=0, le=10**12)]
AtLeastOne = Annotated[int, Field(ge=1, le=10**12)]
# Bounded, because each of these sizes something that a session stores.
Repeats = Annotated[int, Field(ge=2, le=256)]
Remarks = Annotated[int, Field(ge=2, le=32)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Thresholds(Section):
    """A plug-in's thresholds are the fields of a subclass, each with a default and a docstring."""

    model_config = ConfigDict(allow_inf_nan=False)


_LATER_KEYS = ("detectors", "prices", "hold_out")


class SectionWithPlugIns(Section):
    @model_serializer(mode="wrap")
    def _leave_out_later_tables(self, dump: SerializerFunctionWrapHandler) -> Any:
        """So that a policy without them has the same digest, and the same file, in every release."""
        return {key: value for key, value in dump(self).items() if value or key not in _LATER_KEYS}


def overlaid(under: Any, over: Any) -> Any:
    """Plug-ins' tables, merged threshold by threshold. What is no table is left for validation to refuse."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {
        name: under[name] | table if isinstance(table, dict) and isinstance(under.get(name), dict) else table
        for name, table in over.items()
    }


class Profile(SectionWithPlugIns):
    """A named set of thresholds. What a profile leaves out, it takes from `default`."""

    disabled: tuple[AnyPattern, ...] = ()
    """Patterns that are switched off."""
    detectors: PlugInTables = Field(default={})
    """Thresholds of plug-in detectors, where they differ from those in the policy's own `detectors`."""

    oscillation_file_count: AtLeastOne = 3
    """How many files must be modified in every iteration of the span."""
    oscillation_iteration_span: Repeats = 3
    """How many iterations in a row, the current one included."""
    scope_creep_tolerance: AtLeastZero = 0
    """How many modified files may lie outside the baseline."""
    diminishing_returns_span: Annotated[int, Field(ge=1, le=256)] = 2
    """How many small gains in a row."""
    diminishing_returns_delta: Share = 0.1
    """A gain under this is small."""
    diminishing_returns_critical_score: Share = 0.8
    """From this score on, small gains are critical."""
    thrashing_time_multiplier: Positive = 2.0
    """How many times the mean duration of earlier iterations is too long."""
    judge_by_progress: bool = False
    """Judge iterations by the rules for shell loops, as the `shell-loop` profile does."""
    gold_plating_span: AtLeastOne = 5
    """With `judge_by_progress`, how many iterations must add ticked items to a finished plan."""
    gold_plating_growth: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 1.5
    """With `judge_by_progress`, how many times its planned size the list must then have reached."""

    window_actions: Repeats = 64
    """How many tool calls the sliding window holds."""
    window_minutes: Positive = 30.0
    """A call leaves the window once the pauses since it add up to this long."""
    max_action_repeats: Repeats = 5
    """How many times one call may give one result before the warning."""
    max_action_attempts: Repeats = 7
    """How many times one call may be made with varying results and no progress."""
    require_no_progress: bool = True
    """When false, `max_action_attempts` is a plain count of the call."""
    max_same_errors: Repeats = 5
    """How many different attempts may end in the same failure."""
    cycle_laps: Annotated[float, Field(ge=2, le=64)] = 2.5
    """How many laps a cycle must run."""
    max_cycle_length: Annotated[int, Field(ge=2, le=64)] = 16
    """The longest sequence of calls that counts as a cycle."""
    stagnation_score: Positive = 3.5
    """The score at which a stretch of steps is stagnant: about this many plain repeats in a row."""
    stagnation_weights: Weights = Field(default=SHIPPED_WEIGHTS)
    """What each sign adds to that score. In a policy file, this may name a file from `spiralwatch fit`."""
    stalled_wait_tries: AtLeastOne = 20
    """How many tries a wait may show no change for."""
    stalled_wait_minutes: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 10.0
    """How long it may show no change for, where events have times."""
    failing_wait_tries: AtLeastOne = 9
    """How many tries a wait may end in one failure that is no outage or rate limit."""
    max_message_repeats: Remarks = 4
    """How many near-identical replies, or compactions, may come with no tool call between."""
    max_idle_turns: Repeats = 7
    """How many automatic turns may bring nothing new with no tool call between."""
    max_phrase_repeats: Repeats = 10
    """How many times in a row one reply may say a phrase."""
    max_acknowledgements: Remarks = 8
    """How many bare acknowledgements agents may trade."""

    max_steps: AtLeastOne | None = None
    """A limit on the session's tool calls, compactions and automatic continuations."""
    max_tokens: AtLeastOne | None = None
    """A limit on the session's tokens."""
    max_cost_usd: Positive | None = None
    """A limit on the session's cost."""
    max_minutes: Positive | None = None
    """A limit on the session's time."""
    budget_near_share: Share = 0.8
    """The share of a limit at which `budget_near` advice is given."""

    silent_minutes: Annotated[float, Field(gt=0, le=10**6)] = 15.0
    """How long a session that has the turn may send nothing."""
    silent_critical_multiplier: Annotated[float, Field(gt=1, le=1000)] = 4.0
    """After how many times that long it is critical."""
    max_failed_runs: Remarks = 5
    """How many runs of one task may fail alike with no success between."""
    max_handoffs: Remarks = 5
    """How many times much the same brief may be handed down."""
    max_tree_depth: AtLeastOne = 10
    """A limit on the levels of subagents below a root."""
    max_tree_sessions: AtLeastOne | None = None
    """A limit on a tree's sessions, ended ones included."""
    max_tree_tokens: AtLeastOne | None = None
    """A limit on a tree's tokens."""
    max_tree_cost_usd: Positive | None = None
    """A limit on a tree's cost."""
    ring_laps: Remarks = 3
    """How many times much the same message may come by. A group remembers its latest 128 messages."""

    max_section_revisions: AtLeastOne = 5
    """The limit on revisions of one section."""
    max_regenerations: AtLeastOne = 3
    """The limit on regenerations of the approach."""
    max_phase_changes: AtLeastOne = 10
    """The limit on phase changes."""
    max_research_spawns: AtLeastOne = 5
    """The limit on research spawns."""
    max_questions_per_phase: AtLeastOne = 7
    """The limit on questions in one phase."""
    clarify_at_revision: AtLeastOne = 3
    """The revision of a section at which to ask what the issue is."""
    max_first_choices: AtLeastOne = 3
    """How many times in a row the first option is picked."""
    max_bare_replies: AtLeastOne = 3
    """How many bare replies in a row."""
    long_pause_minutes: Positive = 10.0
    """A reply that takes longer than this comes after a long pause."""
    max_cosmetic_revisions: AtLeastOne = 2
    """How many cosmetic revisions in a row."""
    max_growing_revisions: AtLeastOne = 2
    """In how many revisions in a row the requirements grow."""
    max_polite_requests: AtLeastOne = 3
    """How many replies praise the work and ask for more."""
    max_undecided_replies: AtLeastOne = 3
    """How many replies in the approaches phase choose nothing."""

    exploration_tokens: AtLeastOne = 2000
    """The token budget of each mode of exploration."""
    saturation_steps: Annotated[int, Field(ge=1, le=24)] = 3
    """How many of the latest steps are looked at for saturation."""
    saturation_new_share: Share = 0.2
    """With under this share of new concepts, they are saturated."""
    ultrathink_budget_factor: Annotated[int, Field(ge=1, le=1000)] = 4
    """How many times the budget `ultrathink` gets."""
    ultrathink_passes: AtLeastOne = 3
    """How many passes integration makes under `ultrathink`."""

    critical_after_steps: AtLeastOne = 5
    """How many more looping steps turn a warning into a critical."""
    repeat_critical_after_steps: AtLeastOne = 10
    """Looping steps until the second critical. The gap doubles each time."""
    clear_after_steps: AtLeastOne = 5
    """How many healthy steps in a row end an episode."""
    constrained_warnings: AtLeastZero = 2
    """How many of a session's warnings only constrain it. Later ones escalate."""
    forgive_after_iterations: AtLeastOne = 5
    """How many healthy iterations in a row give back one level."""

    @model_validator(mode="after")
    def _counts_fit_the_window(self) -> Self:
        for name in ("max_action_repeats", "max_action_attempts", "max_same_errors"):
            if getattr(self, name) > self.window_actions:
                raise ValueError(f"{name} can never be reached: lower it, or raise window_actions")
        return self


SHELL_LOOP = "shell-loop"

BUILT_IN_PROFILES: dict[str, dict[str, Any]] = {
    "default": {},
    "strict": {"max_action_repeats": 3, "max_action_attempts": 5, "max_same_errors": 3},
    "exploratory": {
        "max_action_repeats": 10,
        "max_action_attempts": 14,
        "max_same_errors": 10,
        "cycle_laps": 5.0,
        "window_actions": 128,
        "stagnation_score": 7.0,
    },
    SHELL_LOOP: {"judge_by_progress": True},
}
