from math import ceil

from spiralwatch.detectors.actions.novelty import Step
from spiralwatch.detectors.actions.window import LatestCall
from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.model.thresholds import Profile


def _check(latest: LatestCall, profile: Profile) -> Finding | None:
    if len(latest.same_call_and_result) < profile.cycle_laps - 1 or latest.step.fresh:
        return None
    steps = latest.steps
    calls = [step.call for step in steps[-1 - profile.max_cycle_length :]]
    if calls.count(latest.step.call) == len(calls):
        return None
    for length in range(2, min(profile.max_cycle_length, len(steps) - 1) + 1):
        if calls[-1 - length] != calls[-1] or len(set(calls[-length:])) == 1:
            continue
        covered = _steps_in_cycle(steps, length)
        if covered >= ceil(profile.cycle_laps * length):
            return Finding(
                summary=f"The last {covered} calls go round a cycle of {length} with the same results, "
                f"most recently {latest.excerpt.describe()}.",
                evidence={**latest.excerpt.evidence(), "length": length, "count": covered},
                constraint="Do not run this sequence of calls again.",
                since=steps[-covered].before,
            )
    return None


def _steps_in_cycle(steps: list[Step], length: int) -> int:
    covered = length
    while covered < len(steps) and steps[-1 - covered].repeats(steps[-1 - covered + length]):
        covered += 1
    return covered


CYCLE = Detector(
    pattern="CYCLE",
    finds="A sequence of calls, not all alike, comes round with the same results.",
    example="Write `a.py`, run the tests, write the same `a.py`, get the same failure, write it again.",
    thresholds=("cycle_laps", "max_cycle_length"),
    false_alarms="A watch over several things that have not changed yet: give those tools `polls = true`.",
    check=_check,
)
