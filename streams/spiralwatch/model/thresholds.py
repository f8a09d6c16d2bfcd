"""The numbers that detection goes by. A profile is one named set of them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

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
]

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
AtLeastZero = Annotated[int, Field(ge=0, le=10**12)]
AtLeastOne = Annotated[int, Field(ge=1, le=10**12)]
# Bounded, because each of these sizes something that a session stores.
Repeats = Annotated[int, Field(ge=2, le=256)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Profile(Section):
    """A named set of thresholds. What a profile leaves out, it takes from `default`."""

    disabled: tuple[PatternName, ...] = ()
    """Patterns that are switched off."""

    oscillation_file_count: AtLeastOne = 3
    """How many files must be modified in every iteration of the span."""
    oscillation_iteration_span: Repeats = 3
    """How many iterations running, the current one included."""
    scope_creep_tolerance: AtLeastZero = 0
    """How many modified files may lie outside the baseline."""
    diminishing_returns_span: Annotated[int, Field(ge=1, le=256)] = 2
    """How many small gains running."""
    diminishing_returns_delta: Share = 0.1
    """A gain under this is small."""
    diminishing_returns_critical_score: Share = 0.8
    """From this score on, small gains are critical."""
    thrashing_time_multiplier: Positive = 2.0
    """How many times the mean duration of earlier iterations is too long."""

    window_actions: Repeats = 64
    """How many actions the sliding window holds."""
    window_minutes: Positive = 30.0
    """Actions this much older than the newest leave the window."""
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
    """The score at which a stretch of steps is stagnant: about this many plain repeats running."""
    stalled_wait_tries: AtLeastOne = 20
    """How many tries a wait may show no change for."""
    stalled_wait_minutes: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 10.0
    """How long it may show no change for, where events have times."""
    max_message_repeats: Repeats = 4
    """How many near-identical replies may come with no action between."""
    max_phrase_repeats: Repeats = 10
    """How many times running one reply may say a phrase."""
    max_acknowledgements: Repeats = 8
    """How many bare acknowledgements agents may trade."""

    max_steps: AtLeastOne | None = None
    """A limit on the session's tool calls."""
    max_tokens: AtLeastOne | None = None
    """A limit on the session's tokens."""
    max_cost_usd: Positive | None = None
    """A limit on the session's cost."""
    max_minutes: Positive | None = None
    """A limit on the session's time."""
    budget_near_share: Share = 0.8
    """The share of a limit at which `budget_near` advice is given."""

    critical_after_steps: AtLeastOne = 5
    """How many more looping steps turn a warning into a critical."""
    repeat_critical_after_steps: AtLeastOne = 10
    """Looping steps until the second critical. The gap doubles each time."""
    clear_after_steps: AtLeastOne = 5
    """How many other steps running end an episode."""
    constrained_warnings: AtLeastZero = 2
    """How many of a session's warnings only constrain it. Later ones escalate."""
    forgive_after_iterations: AtLeastOne = 5
    """How many passing iterations running give back one commitment level."""

    @model_validator(mode="after")
    def _counts_fit_the_window(self) -> Self:
        for name in ("max_action_repeats", "max_action_attempts", "max_same_errors"):
            if getattr(self, name) > self.window_actions:
                raise ValueError(f"{name} can never be reached: lower it, or raise window_actions")
        return self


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
}
