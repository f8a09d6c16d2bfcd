"""Lets a stagnation that began in version 1 of the stored session run its course.

Those steps kept their novelty and no signs. While a stretch starts with one of them, it is also scored as
that version scored it, so that an upgrade delays no alert.
"""

from spiralwatch.detectors.actions.novelty import Novelty, Step

_ADDED = {
    Novelty.FAILED_AGAIN: 1.2,
    Novelty.REPEAT: 1.0,
    Novelty.SAME_FAILURE: 0.8,
    Novelty.REWORDED: 0.8,
    Novelty.SIMILAR_FAILURE: 0.6,
    Novelty.OLD_EDIT: 0.6,
    Novelty.REREAD: 0.4,
    Novelty.SMALL_EDIT: 0.1,
}
_KEPT = {
    Novelty.NEW_RESULT: 0.6,
    Novelty.NEW_EDIT: 0.7,
    Novelty.NEW_TARGET: 0.8,
    Novelty.NEW_FAILURE: 0.6,
    Novelty.FEW_NEW_LINES: 0.9,
    Novelty.RECHECK: 1.0,
}
_NEARLY_EMPTY = 0.5


def inherited_stagnation(steps: list[Step], threshold: float) -> tuple[float, list[Step]] | None:
    if steps[0].staleness is not None or steps[-1].novelty in _KEPT or steps[-1].edited:
        return None
    score, start = 0.0, 0
    for index, step in enumerate(steps):
        if step.novelty in _KEPT:
            score *= _KEPT[step.novelty]
            if score < _NEARLY_EMPTY:
                start = index + 1
        else:
            score += _ADDED[step.novelty]
    began_before = start == 0 or steps[start - 1].staleness is None
    return (score, steps[start:]) if score >= threshold and began_before else None
