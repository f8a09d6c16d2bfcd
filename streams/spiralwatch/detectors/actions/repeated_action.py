from spiralwatch.detectors.actions.novelty import Step
from spiralwatch.detectors.actions.window import LatestCall
from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.model.thresholds import Profile


def _check(latest: LatestCall, profile: Profile) -> Finding | None:
    repeats = latest.same_call_and_result
    if len(repeats) >= profile.max_action_repeats and not latest.step.failed:
        repeats = _since_something_new(latest)
    if len(repeats) < profile.max_action_repeats:
        return None
    outcome = "failed in the same way" if latest.step.failed else "gave the same result"
    or_more = " or more" if len(repeats) == profile.window_actions else ""
    aside = ", times and ids aside" if latest.noisy and not latest.step.failed else ""
    return Finding(
        summary=f"{latest.excerpt.describe()} {outcome} {len(repeats)} times{or_more}{aside}.",
        evidence={**latest.excerpt.evidence(), "count": len(repeats), "failed": latest.step.failed},
        constraint="Do not make this call again until something has changed.",
        since=repeats[0].before,
    )


def _since_something_new(latest: LatestCall) -> list[Step]:
    """The repeats since another call brought something new, or a later message showed this one's effect."""
    repeats = []
    call, result = latest.step.call, latest.step.result
    for step in reversed(latest.steps):
        if step.call == call and step.result == result:
            if step.shown:
                break
            repeats.append(step)
        elif step.fresh:
            break
    return repeats[::-1]


REPEATED_ACTION = Detector(
    pattern="REPEATED_ACTION",
    finds="One call gives one result again and again. Failures count whatever lies between them. "
    "A success counts afresh after a step that brought something new.",
    example="`pytest -q` fails five times with the same ModuleNotFoundError; only its timings differ.",
    thresholds=("max_action_repeats",),
    false_alarms="A status check whose answer does not read as a wait: give the tool `polls = true`. "
    "A call with a real effect and a constant reply, such as pressing the Down key. A running total "
    "that every result ends with, which is taken for the harness's counter.",
    check=_check,
)
