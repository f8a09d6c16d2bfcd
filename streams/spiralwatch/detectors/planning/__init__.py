"""Patterns in planning. A name in capitals is an alert; any other is the reason of an advice."""

from spiralwatch.detectors.planning import habits, limits, phases, revisions, signs

PLANNING_ADVICE = (
    limits.REVISION_LADDER,
    limits.LIMIT_NEAR,
    revisions.COSMETIC_CHANGE,
    phases.PHASE_LEFT_EARLY,
    phases.PHASE_COMPLETE,
)
PLANNING_ALERTS = (limits.HARD_LIMIT, revisions.PERFECTION_PARALYSIS, revisions.SCOPE_CREEP)
REPLY_ADVICE = signs.SIGNS
REPLY_ALERTS = (habits.POLITENESS_LOOP, habits.ANALYSIS_PARALYSIS)
