from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.iterations.history import LatestIteration
from spiralwatch.model.thresholds import Profile


def _check(latest: LatestIteration, profile: Profile) -> Finding | None:
    return _stalled(latest, profile) if profile.judge_by_progress else _small_gains(latest, profile)


def _stalled(latest: LatestIteration, profile: Profile) -> Finding | None:
    stall, score = latest.long_stall(profile), latest.current.score
    if stall is None or score is None or score >= 1:
        return None
    gains = [one.gain for one in latest.history.passes[-stall.iterations :] if one.gain is not None]
    return Finding(
        summary=f"The last {stall.iterations} iterations made no real progress; the score is {score:.3g}.",
        evidence={"gains": gains, "score": score, "iterations": stall.iterations},
        constraint="Tick what is finished. If this item is stuck, note why and take the next one.",
        since=stall.since,
        severity=stall.severity(score, profile),
    )


def _small_gains(latest: LatestIteration, profile: Profile) -> Finding | None:
    span, delta, score = (
        profile.diminishing_returns_span,
        profile.diminishing_returns_delta,
        latest.current.score,
    )
    passes = latest.history.passes[-span:]
    small = [
        one.gain for one in passes if one.gain is not None and one.gain < delta and not one.finished_an_item
    ]
    if len(small) < span or score is None or score >= 1:
        return None
    return Finding(
        summary=f"Each of the last {span} iterations gained less than {delta:g}; the score is {score:.3g}.",
        evidence={"gains": small, "score": score},
        constraint="Call this item done and take the next one.",
        since=passes[0].before,
        severity="warning" if score < profile.diminishing_returns_critical_score else "critical",
    )


DIMINISHING_RETURNS = Detector(
    pattern="DIMINISHING_RETURNS",
    finds="The checklist score has nearly stopped rising, short of 1. With `checklist_total`, one more item "
    "done is never a small gain. Critical when the score is already high. With `judge_by_progress`, the "
    "stall must be longer than the span, a deleted item counts as done, and an iteration that moves on to "
    "other files counts half.",
    example="The score goes 0.50, 0.53, 0.55.",
    thresholds=(
        "diminishing_returns_span",
        "diminishing_returns_delta",
        "diminishing_returns_critical_score",
        "judge_by_progress",
    ),
    false_alarms="A long checklist worked through one item at a time: send `checklist_total`.",
    check=_check,
)
