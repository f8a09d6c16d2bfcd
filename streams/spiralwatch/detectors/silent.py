"""The one pattern that no event shows. The host keeps the time, and says how long it has been."""

from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.model.thresholds import Profile


def _check(minutes: float, profile: Profile) -> Finding | None:
    if minutes < profile.silent_minutes:
        return None
    is_long = minutes >= profile.silent_minutes * profile.silent_critical_multiplier
    return Finding(
        f"The session has the turn, and has sent nothing for {minutes:,.10g} minute{'s' * (minutes != 1)}.",
        {"minutes": minutes},
        "It may hang, wait on a slow call, or have died without an end.",
        severity="critical" if is_long else "warning",
        blameless=True,
    )


SILENT = Detector(
    pattern="SILENT",
    finds="A session that announced its start and has the turn sends nothing. One that has answered, has "
    "asked a question, is halted or awaits approval does not have the turn. The alert adds no level, and "
    "clears at the next event.",
    example="A model's stream stalls after the second tool call, and no timeout ends it.",
    thresholds=("silent_minutes", "silent_critical_multiplier"),
    false_alarms="One call that takes that long, or waits for a person's permission. A session that is over "
    "and sent neither `session_end` nor a last reply.",
    check=_check,
)
