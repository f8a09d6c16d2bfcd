from spiralwatch.detectors.actions.novelty import Step
from spiralwatch.detectors.actions.window import LatestCall
from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.model.thresholds import Profile

# An error that turns up now and then amid other work is a nuisance, not a spiral.
_MOST_STEPS_BETWEEN = 3


def _check(latest: LatestCall, profile: Profile) -> Finding | None:
    if not latest.step.failure:
        return None
    stretch = _unbroken_stretch(latest)
    attempts = _different_attempts(stretch, latest.step.failure)
    if attempts < profile.max_same_errors:
        return None
    return Finding(
        summary=f"{attempts} different attempts ended in the same failure, "
        f"most recently {latest.excerpt.describe()}.",
        evidence={**latest.excerpt.evidence(), "count": attempts},
        constraint="Find the cause of this failure before trying another variation.",
        since=stretch[0].before,
    )


def _unbroken_stretch(latest: LatestCall) -> list[Step]:
    """The steps since this failure began to keep coming back."""
    steps = latest.steps
    start = len(steps) - 1
    for index in range(start - 1, -1, -1):
        step = steps[index]
        it_worked_once = step.call and step.call == latest.step.call and not step.failed
        if it_worked_once or start - index > _MOST_STEPS_BETWEEN + 1:
            break
        if step.failure == latest.step.failure:
            start = index
    return steps[start:]


def _different_attempts(stretch: list[Step], failure: int) -> int:
    attempts = 0
    tried: set[int] = set()
    batches: set[int] = set()
    for step in stretch:
        if step.changed:
            tried.clear()
        if step.failure == failure:
            if (not step.call or step.call not in tried) and (not step.batch or step.batch not in batches):
                attempts += 1
            tried.add(step.call)
            batches.add(step.batch)
    return attempts


SAME_ERROR = Detector(
    pattern="SAME_ERROR",
    finds="Different attempts end in the same failure. An attempt is a new call, or an old one after a new "
    f"edit, within {_MOST_STEPS_BETWEEN + 1} steps of the last. The calls of one batch count once.",
    example="`ssh` is tried with five sets of flags, and each gets `Permission denied (publickey)`.",
    thresholds=("max_same_errors",),
    false_alarms="Calls issued together that carry no `batch_id`. "
    "A framework that gives one fixed sentence for every error. Patient debugging of one hard failure.",
    check=_check,
)
