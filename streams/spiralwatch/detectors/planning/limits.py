"""The five hard limits, and the steps that lead up to them."""

from typing import Any

from spiralwatch.detectors.base import Detector, Finding, Proposal
from spiralwatch.detectors.planning.plan import PlanningStep
from spiralwatch.model.thresholds import Profile

# An activity's counter, and the threshold that limits it.
_COUNTED = {
    "revision": ("revisions", "max_section_revisions"),
    "regeneration": ("regenerations", "max_regenerations"),
    "phase_change": ("phase_changes", "max_phase_changes"),
    "research_spawn": ("research_spawns", "max_research_spawns"),
    "question": ("questions", "max_questions_per_phase"),
}
_THRESHOLDS = tuple(threshold for _, threshold in _COUNTED.values())


def _standing(step: PlanningStep, profile: Profile) -> tuple[int, str, dict[str, Any]] | None:
    """How far the counter that just moved is from its limit, in a number, in words and as evidence."""
    if step.activity not in _COUNTED or (step.activity == "revision" and not step.revisions):
        return None
    counter, threshold = _COUNTED[step.activity]
    count, limit = step.counters[counter], getattr(profile, threshold)
    where = {"revisions": f" of {step.subject}", "questions": " in this phase"}.get(counter, "")
    evidence = {"counter": counter, "count": count, "limit": limit, "counters": step.counters}
    words = f"The count of {counter.replace('_', ' ')}{where} is {count}, and the limit is {limit}."
    return limit - count, words, evidence | {"section": step.section, "phase": step.plan.phase}


def _hard_limit(step: PlanningStep, profile: Profile) -> Finding | None:
    match _standing(step, profile):
        case (left, words, evidence) if left <= 0:
            options = ("finalise", "second_review", "hand_over")
            constraint = "Plan no further: finalise, get a second review, or hand over."
            return Proposal(
                words, evidence, constraint, severity="critical", action="force_complete", options=options
            )
    return None


def _limit_near(step: PlanningStep, profile: Profile) -> Finding | None:
    match _standing(step, profile):
        case (1, words, evidence):
            options = ("finalise", "revise_once", "second_review") if step.activity == "revision" else ()
            return Proposal(words, evidence, action="wrap_up", options=options)
    return None


def _revision_ladder(step: PlanningStep, profile: Profile) -> Finding | None:
    match _standing(step, profile):
        case (left, words, evidence) if left > 1 and step.revisions == profile.clarify_at_revision:
            questions = "Is the issue clear? Is it the right problem? Should we return to the requirements?"
            return Proposal(f"{words} {questions}", evidence, action="clarify")
    return None


HARD_LIMIT = Detector(
    pattern="HARD_LIMIT",
    finds="Planning has reached a limit on revisions of one section, regenerations, phase changes, "
    "research spawns or questions in one phase. Critical, with `force_complete` at any level, at the "
    "limit and at each step past it.",
    example="The section `tasks` is revised for the fifth time.",
    thresholds=_THRESHOLDS,
    false_alarms="A large plan whose parts all go under one `section` name.",
    check=_hard_limit,
)
LIMIT_NEAR = Detector(
    pattern="limit_near",
    finds="A planning counter is one short of its limit.",
    example="The approach is regenerated for the second time.",
    thresholds=_THRESHOLDS,
    false_alarms="As for HARD_LIMIT.",
    check=_limit_near,
)
REVISION_LADDER = Detector(
    pattern="revision_ladder",
    finds="One section has been revised often enough to ask what the issue really is. The action is "
    "`clarify`.",
    example="The section `tasks` is revised for the third time.",
    thresholds=("clarify_at_revision",),
    false_alarms="As for HARD_LIMIT.",
    check=_revision_ladder,
)
