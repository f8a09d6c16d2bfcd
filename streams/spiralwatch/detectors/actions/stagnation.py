from collections import Counter

from spiralwatch.detectors.actions.novelty import Novelty, Step
from spiralwatch.detectors.actions.window import Latest
from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.model.thresholds import Profile

# A leaky bucket. A stale step pours this much in...
_STALENESS = {
    Novelty.FAILED_AGAIN: 1.2,
    Novelty.REPEAT: 1.0,
    Novelty.SAME_FAILURE: 0.8,
    Novelty.REWORDED: 0.8,
    Novelty.SIMILAR_FAILURE: 0.6,
    Novelty.OLD_EDIT: 0.6,
    Novelty.REREAD: 0.4,
    Novelty.SMALL_EDIT: 0.1,
}
# ...and any other step leaves this share of what was there.
_KEPT = {
    Novelty.NEW_RESULT: 0.6,
    Novelty.NEW_EDIT: 0.7,
    Novelty.NEW_TARGET: 0.8,
    Novelty.NEW_FAILURE: 0.6,
    Novelty.FEW_NEW_LINES: 0.9,
    Novelty.RECHECK: 1.0,
}
_NAMES = {novelty: novelty.name.lower() for novelty in _STALENESS}
_NEARLY_EMPTY = 0.5


def _check(latest: Latest, profile: Profile) -> Finding | None:
    if latest.step.novelty in _KEPT or latest.step.edited:
        return None
    score, stretch = _fill(latest.steps)
    if score < profile.stagnation_score or all(step.call == latest.step.call for step in stretch):
        return None
    kinds = Counter([_NAMES[step.novelty] for step in stretch if step.novelty in _NAMES])
    return Finding(
        summary=f"{kinds.total()} of the last {len(stretch)} calls brought nothing new, "
        f"most recently {latest.glimpse.describe()}.",
        evidence={
            **latest.glimpse.evidence(),
            "count": kinds.total(),
            "score": round(score, 2),
            "kinds": dict(kinds),
        },
        constraint="Do not go back over what has already been read or tried.",
        since=stretch[0].before,
    )


def _fill(steps: list[Step]) -> tuple[float, list[Step]]:
    """The bucket's level, and the steps since it was last nearly empty."""
    score, start = 0.0, 0
    for index, step in enumerate(steps):
        if step.novelty in _KEPT:
            score *= _KEPT[step.novelty]
            if score < _NEARLY_EMPTY:
                start = index + 1
        else:
            score += _STALENESS[step.novelty]
    return score, steps[start:]


STAGNATION = Detector(
    pattern="STAGNATION",
    finds="A stretch of mixed steps brings almost no new result lines and no new targets. Each stale step "
    "adds to one score: about 1 for a call and result seen before, less for a failure like an earlier "
    "one, a reworded call, an edit made before or a re-read. Each step that brings something new cuts the "
    "score by a fifth or more.",
    example="A search is reshuffled and gives the same lines, a file is read again, an edit is undone and "
    "redone.",
    thresholds=("stagnation_score",),
    false_alarms="Going back over old ground on purpose, as in a bisection or after the agent's context was "
    "compacted. Many lookups of different things that each fail as not found.",
    check=_check,
)
