from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.iterations.history import Latest
from spiralwatch.model.thresholds import Profile


def _check(latest: Latest, _profile: Profile) -> Finding | None:
    current = latest.current
    if current.score != 1 or current.gain != 0 or current.finished_an_item or not latest.modified:
        return None
    return Finding(
        summary=f"The work was complete, yet this iteration changed {latest.phrase(latest.modified)}.",
        evidence={"files": latest.names(latest.modified), "count": len(latest.modified)},
        constraint="Stop refining: the work is done.",
        since=current.before,
    )


GOLD_PLATING = Detector(
    pattern="GOLD_PLATING",
    finds="The score was already 1, still is, and files are still being modified.",
    example="Every box is ticked, and the next iteration renames variables.",
    thresholds=(),
    false_alarms="Wanted work that is missing from the checklist.",
    check=_check,
)
