from typing import Any

from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.iterations.history import LatestIteration
from spiralwatch.model.thresholds import Profile

_CONSTRAINT = "Stop refining: the work is done."


def _check(latest: LatestIteration, profile: Profile) -> Finding | None:
    if profile.judge_by_progress:
        return _lingering(latest, profile) or _inventing(latest, profile)
    return _refining(latest)


def _refining(latest: LatestIteration) -> Finding | None:
    current = latest.current
    if current.score != 1 or current.gain != 0 or current.finished_an_item or not latest.modified:
        return None
    return Finding(
        summary=f"The work was complete, yet this iteration changed {latest.phrase(latest.modified)}.",
        evidence=_files(latest),
        constraint=_CONSTRAINT,
        since=current.before,
    )


def _lingering(latest: LatestIteration, profile: Profile) -> Finding | None:
    """Needs no modified file, since checking finished work again leaves none."""
    stall = latest.long_stall(profile)
    if stall is None or latest.current.score != 1:
        return None
    return Finding(
        summary=f"The work is complete, yet the loop has gone on for {stall.iterations} more iterations.",
        evidence=_files(latest) | {"iterations": stall.iterations},
        constraint=_CONSTRAINT,
        since=stall.since,
        severity=stall.severity(1, profile),
    )


def _inventing(latest: LatestIteration, profile: Profile) -> Finding | None:
    headway = latest.history.headway
    extras, planned = headway.extras, headway.planned
    if extras is None or not extras.latest or latest.current.score is None:
        return None
    total = headway.readings[-1].total
    if extras.iterations < profile.gold_plating_span or total < planned * profile.gold_plating_growth:
        return None
    return Finding(
        summary=f"The plan of {planned} items was all but complete, yet {extras.iterations} iterations "
        f"have since added items and ticked them, and it now has {total}.",
        evidence=_files(latest) | {"iterations": extras.iterations, "planned": planned, "total": total},
        constraint="Add no more items: the planned work is done.",
        since=extras.since,
    )


def _files(latest: LatestIteration) -> dict[str, Any]:
    return {"files": latest.names(latest.modified), "count": len(latest.modified)}


GOLD_PLATING = Detector(
    pattern="GOLD_PLATING",
    finds="The score was already 1, still is, and files are still being modified. With "
    "`judge_by_progress`: the loop runs on at a score of 1 for longer than `diminishing_returns_span`, "
    "even if it changes nothing, or it keeps adding ticked items to a plan that was 95% done.",
    example="Every box is ticked, and the next iteration renames variables.",
    thresholds=("judge_by_progress", "gold_plating_span", "gold_plating_growth"),
    false_alarms="Wanted work that is missing from the checklist.",
    check=_check,
)
