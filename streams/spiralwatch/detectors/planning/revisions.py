"""What revisions show: polishing, and requirements that keep growing."""

from spiralwatch.detectors.base import Detector, Finding, Proposal
from spiralwatch.detectors.planning.plan import PlanningStep
from spiralwatch.model.thresholds import Profile


def _cosmetic_change(step: PlanningStep, _profile: Profile) -> Finding | None:
    if step.activity != "revision" or not step.plan.cosmetic_running:
        return None
    summary = f"This revision of {step.subject} changed only the format, or a word or two."
    return Proposal(summary, {"section": step.section}, action="finalise")


def _perfection_paralysis(step: PlanningStep, profile: Profile) -> Finding | None:
    count = step.plan.cosmetic_running
    if step.activity != "revision" or count < profile.max_cosmetic_revisions:
        return None
    evidence = {"count": count, "section": step.section}
    return Finding(f"The last {count} revisions were cosmetic.", evidence, "Ask whether it will do as it is.")


def _scope_creep(step: PlanningStep, profile: Profile) -> Finding | None:
    count, requirements = step.plan.growth_running, step.plan.requirements
    if not step.requirements_grew or count < profile.max_growing_revisions:
        return None
    return Finding(
        f"The requirements grew in {count} revisions running, to {requirements}.",
        {"count": count, "requirements": requirements},
        "Ask for approval of the larger scope.",
    )


COSMETIC_CHANGE = Detector(
    pattern="cosmetic_change",
    finds="A revision differs from that section's last only in format, order or a word or two. "
    "The action is `finalise`.",
    example="A paragraph comes back as a list, in bold.",
    thresholds=(),
    false_alarms="The one word that changed is `not`, or a number.",
    check=_cosmetic_change,
)
PERFECTION_PARALYSIS = Detector(
    pattern="PERFECTION_PARALYSIS",
    finds="Revision after revision is cosmetic.",
    example="A section is reformatted, and then reformatted again.",
    thresholds=("max_cosmetic_revisions",),
    false_alarms="Formatting is what was asked for.",
    check=_perfection_paralysis,
)
SCOPE_CREEP = Detector(
    pattern="SCOPE_CREEP",
    finds="The count of `requirements` grows in revision after revision.",
    example="Three revisions report 5, 7 and 9 requirements.",
    thresholds=("max_growing_revisions",),
    false_alarms="Early drafts, in which requirements are still being gathered.",
    check=_scope_creep,
)
