from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.iterations.history import Latest
from spiralwatch.model.thresholds import Profile


def _check(latest: Latest, profile: Profile) -> Finding | None:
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
    "done is never a small gain. Critical when the score is already high.",
    example="The score goes 0.50, 0.53, 0.55.",
    thresholds=(
        "diminishing_returns_span",
        "diminishing_returns_delta",
        "diminishing_returns_critical_score",
    ),
    false_alarms="A long checklist worked through one item at a time: send `checklist_total`.",
    check=_check,
)
