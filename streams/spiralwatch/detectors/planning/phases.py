"""Whether it is time to leave a phase."""

from spiralwatch.detectors.base import Detector, Finding, Proposal
from spiralwatch.detectors.planning.plan import PlanningStep
from spiralwatch.model.thresholds import Profile


def _phase_complete(step: PlanningStep, _profile: Profile) -> Finding | None:
    if not (phase := step.completed):
        return None
    evidence = {"phase": phase.name, "facts": list(phase.exit_test)}
    return Proposal(f"The {phase.name} phase has met its exit test.", evidence, action="next_phase")


def _phase_left_early(step: PlanningStep, _profile: Profile) -> Finding | None:
    if not (phase := step.left):
        return None
    blockers = [name for name in phase.blockers if name in step.plan.true_facts.get(phase.name, ())]
    if not blockers:
        return None
    summary = f"The {phase.name} phase was left while this still stood: {', '.join(blockers)}."
    return Proposal(summary, {"phase": phase.name, "blockers": blockers}, action="go_back")


PHASE_COMPLETE = Detector(
    pattern="phase_complete",
    finds="The `facts` of a phase now meet its exit test. The action is `next_phase`.",
    example="In `research`: `findings_sufficient`, `search_exhausted` and `user_satisfied` are all true.",
    thresholds=(),
    false_alarms="The facts are the agent's own word.",
    check=_phase_complete,
)
PHASE_LEFT_EARLY = Detector(
    pattern="phase_left_early",
    finds="A `phase_change` moves forward while a blocker stands. The action is `go_back`.",
    example="`draft` is left for `review` with `sections_missing` true.",
    thresholds=(),
    false_alarms="The blocker was dealt with, but never reported as false.",
    check=_phase_left_early,
)
