from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.iterations.history import LatestIteration
from spiralwatch.model.thresholds import Profile

_REVERTS = 2


def _check(latest: LatestIteration, profile: Profile) -> Finding | None:
    history, span = latest.history, profile.oscillation_iteration_span
    files = [path for path in latest.reverted if history.files.get(path).reverts >= _REVERTS]
    if files:
        summary = f"{latest.phrase(files)} changed back to earlier content more than once."
    elif profile.judge_by_progress and not latest.long_stall(profile):
        return None
    else:
        files = _churning(latest, span)
        if len(files) < profile.oscillation_file_count:
            return None
        summary = f"Each of the last {span} iterations modified {latest.phrase(files)}."
    return Finding(
        summary=summary,
        evidence={"files": latest.names(files), "count": len(files), "span": span},
        constraint=f"Freeze {latest.phrase(files)}: no further changes there.",
        since=history.passes[-span:][0].before,
        severity="critical" if history.has_oscillated else "warning",
    )


def _churning(latest: LatestIteration, span: int) -> list[str]:
    first, last = latest.history.passes[-span:][0].score, latest.current.score
    may_be_rising = first is None or last is None or last > first
    records = ((path, latest.history.files.get(path)) for path in latest.modified)
    return [
        path
        for path, record in records
        if record.modified_running >= span and not (may_be_rising and record.new_content_running >= span)
    ]


OSCILLATION = Detector(
    pattern="OSCILLATION",
    finds="The same files are modified in iteration after iteration. With `file_hashes` it is judged on "
    "content: new content under a rising score is work, and even one file that changes back twice is not. "
    "A warning the first time, then critical. With `judge_by_progress`, notes are left out, and files "
    "that do not change back count only in a stall that is itself too long.",
    example="`a.py`, `b.py` and `c.py` are all modified in three iterations running.",
    thresholds=("oscillation_file_count", "oscillation_iteration_span", "judge_by_progress"),
    false_alarms="A wide refactoring. Send `file_hashes`, or raise `oscillation_file_count`.",
    check=_check,
)
