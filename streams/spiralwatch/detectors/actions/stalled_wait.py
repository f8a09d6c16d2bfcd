from spiralwatch.detectors.actions.waits import LatestTry
from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.fingerprint.intent import Waiting
from spiralwatch.model.thresholds import Profile


def _check(latest: LatestTry, profile: Profile) -> Finding | None:
    wait = latest.wait
    minutes = (wait.last_ms - wait.since.ms) / 60_000 if latest.timed else None
    outage = wait.waiting is Waiting.OUTAGE
    # A failure that does not say that it will pass may be a lock, and may be for ever.
    keeps_failing = latest.excerpt.failed and not outage and wait.tries >= profile.failing_wait_tries
    is_long = minutes is None or minutes >= profile.stalled_wait_minutes
    if not (keeps_failing or (is_long and wait.tries >= profile.stalled_wait_tries)):
        return None
    met = "has failed in the same way" if latest.excerpt.failed else "has shown no change"
    met = "has met an outage or rate limit" if outage else met
    duration = "" if minutes is None else f" over {minutes:.0f} minutes"
    return Finding(
        summary=f"{latest.excerpt.describe()} {met} for {wait.tries} tries{duration}.",
        evidence={
            **latest.excerpt.evidence(),
            "count": wait.tries,
            "minutes": minutes and round(minutes, 1),
            "outage": outage,
        },
        constraint="Retry less often." if outage else "Stop polling, and find out why nothing moves.",
        since=wait.since,
        blameless=outage,
    )


STALLED_WAIT = Detector(
    pattern="STALLED_WAIT",
    finds="A wait shows no change for many tries and, where times are known, many minutes. A wait is a "
    "call that sleeps, polls or follows a bare sleep, or whose short result says queued, running, "
    "rate-limited or unavailable. No other pattern but BUDGET judges it. Against an outage or rate limit "
    "it stays one warning and adds no level. A wait that keeps ending in any other failure gets fewer tries, "
    "however little time they take.",
    example="`sleep 30; gh run view 7` says `queued` twenty times in ten minutes.",
    thresholds=("stalled_wait_tries", "stalled_wait_minutes", "failing_wait_tries"),
    false_alarms="A job that rightly takes longer, and reports no progress meanwhile.",
    check=_check,
)
