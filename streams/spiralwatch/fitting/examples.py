"""Turns labelled runs into what the weights are fitted on: the signs that each call showed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.detectors.actions.stagnation import FITTED_SCORE, LEAK, is_left_to_counting
from spiralwatch.evaluation import Truth
from spiralwatch.evaluation.false_alarms import is_false_alarm
from spiralwatch.model.events import Event
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Alert

# A spiral should be caught from its fourth step to its ninth. Later ones are mostly the same again.
_FIRST_STEP, _LAST_STEP = 3, 8


@dataclass(slots=True)
class Example:
    session_id: str
    agent: str
    truth: Truth
    events: Sequence[Event]
    sums: list[Mapping[str, float]] = field(default_factory=list)
    """Each sign's fading sum, at each call where an alert is wanted or is not. A score is these, weighted."""

    @property
    def is_spiral(self) -> bool:
        return self.truth.label == "spiral"


def read_example(events: Sequence[Event], truth: Truth, policy: Policy) -> Example:
    """A run has no sums if the other patterns settle it: then no weight could put it right, or need to."""
    agent = next((event.agent for event in reversed(events) if event.agent), "")
    example = Example(events[0].session_id, agent, truth, events)
    judged = InMemorySessions(Engine(_without_stagnation(policy)))
    first, last = _wanted_steps(truth)
    sums: dict[str, float] = {}
    calls = stale = 0
    for event in filterfalse(is_false_alarm, events):
        verdict = judged.apply(event)
        calls += event.type == "tool_action" and not verdict.duplicate
        is_flagged = any(isinstance(signal, Alert) for signal in verdict.signals)
        if is_flagged and (not example.is_spiral or calls <= (truth.due or -1)):
            example.sums.clear()
            break
        if verdict.signs is None or not (steps := judged.sessions[event.session_id].window.steps):
            continue
        sums = {name: total * (1 - LEAK) for name, total in sums.items()} if len(steps) > 1 else {}
        for name, value in verdict.signs.items():
            sums[name] = sums.get(name, 0) + value
        stale += bool(verdict.signs)
        if (
            first <= calls <= last
            and stale >= FITTED_SCORE
            and not is_left_to_counting(steps[-_FIRST_STEP - 1 :])
        ):
            example.sums.append(sums)
    return example


def _wanted_steps(truth: Truth) -> tuple[float, float]:
    if truth.label == "spiral" and truth.due:
        return truth.onset or 0, truth.due
    if truth.label == "spiral" and truth.onset:
        return truth.onset + _FIRST_STEP, truth.onset + _LAST_STEP
    return 0, float("inf")


def _without_stagnation(policy: Policy) -> Policy:
    profiles = {
        name: profile.model_copy(update={"disabled": (*profile.disabled, "STAGNATION")})
        for name, profile in policy.profiles.items()
    }
    return policy.model_copy(update={"profiles": profiles})
