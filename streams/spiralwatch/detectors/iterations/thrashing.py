from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.iterations.history import LatestIteration
from spiralwatch.model.thresholds import Profile


def _check(latest: LatestIteration, profile: Profile) -> Finding | None:
    current, mean_ms = latest.current, latest.mean_earlier_ms
    if current.time_ms is None or current.gain is None or mean_ms is None:
        return None
    if profile.judge_by_progress and not latest.long_stall(profile):
        return None
    if (
        current.gain > 0
        or current.finished_an_item
        or current.time_ms <= profile.thrashing_time_multiplier * mean_ms
    ):
        return None
    return Finding(
        summary=f"The iteration took {current.time_ms / 1000:,.1f} s, not the usual {mean_ms / 1000:,.1f} s, "
        "and the score did not rise.",
        evidence={"time_spent_ms": current.time_ms, "mean_ms": round(mean_ms, 3), "gain": current.gain},
        constraint="Drop this approach and ask for another.",
        since=current.before,
        severity="critical",
    )


THRASHING = Detector(
    pattern="THRASHING",
    finds="An iteration takes far longer than the mean of the earlier ones, and gains nothing. Critical. "
    "With `judge_by_progress`, only in a stall that is itself too long.",
    example="Two iterations of a minute each, then one of five minutes that lowers the score.",
    thresholds=("thrashing_time_multiplier", "judge_by_progress"),
    false_alarms="Uneven work, where one item needs a long run-up. Raise `thrashing_time_multiplier`.",
    check=_check,
)
