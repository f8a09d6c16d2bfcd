from itertools import takewhile

from spiralwatch.detectors.actions.novelty import Step
from spiralwatch.detectors.actions.window import LatestCall
from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.model.thresholds import Profile


def _check(latest: LatestCall, profile: Profile) -> Finding | None:
    if attempts := _blind_retries(latest, profile.max_action_repeats):
        return _finding(latest, attempts, profile)
    attempts = latest.same_call
    if len(attempts) < profile.max_action_attempts:
        return None
    if profile.require_no_progress:
        if len(attempts) == len(latest.same_call_and_result) and latest.step.result:
            return None
        attempts = _since_progress(latest)
        one_result = all(attempt.repeats(latest.step) for attempt in attempts)
        if len(attempts) < profile.max_action_attempts or one_result:
            return None
    return _finding(latest, attempts, profile)


def _blind_retries(latest: LatestCall, least: int) -> list[Step]:
    """The same call failing with nothing in between needs no error text to be a loop."""
    if latest.step.result or not (call := latest.step.call):
        return []
    newest_first = reversed(latest.steps)
    retries = list(
        takewhile(lambda step: step.call == call and step.failed and not step.result, newest_first)
    )
    return retries[::-1] if len(retries) >= least else []


def _finding(latest: LatestCall, attempts: list[Step], profile: Profile) -> Finding:
    progress = " without progress" if profile.require_no_progress else ""
    return Finding(
        summary=f"{latest.excerpt.describe()} was tried {len(attempts)} times{progress}.",
        evidence={
            **latest.excerpt.evidence(),
            "count": len(attempts),
            "distinct_results": len({attempt.result for attempt in attempts}),
        },
        constraint="Change something before making this call again.",
        since=attempts[0].before,
    )


def _since_progress(latest: LatestCall) -> list[Step]:
    attempts: list[Step] = []
    results: set[int] = set()
    edited = learned = False
    for step in latest.steps:
        if step.call != latest.step.call:
            edited, learned = edited or step.changed, learned or step.fresh
            continue
        new_result = not step.result or step.result not in results
        if (new_result and edited) if step.failed else (new_result or learned):
            attempts.clear()
        attempts.append(step)
        results.add(step.result)
        edited = learned = False
    return attempts


REPEATED_ATTEMPT = Detector(
    pattern="REPEATED_ATTEMPT",
    finds="One call is made again and again, with varying results and no progress. "
    "A different failure is progress only if an edit came before it. A call whose failures have no known "
    "result is found after `max_action_repeats` of them, if nothing lies between.",
    example="`make migrate` fails seven times with seven different errors, with no edit in between.",
    thresholds=("max_action_attempts", "max_action_repeats", "require_no_progress"),
    false_alarms="The fixes are made with a tool that does not read as an edit: give it `edits = true`. "
    "A flaky test that is rerun on purpose.",
    check=_check,
)
