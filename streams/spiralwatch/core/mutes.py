"""Which findings an operator has muted. A muted finding is dropped, as if the detector had not made it."""

from collections.abc import Sequence

import orjson

from spiralwatch.core.session import Session
from spiralwatch.detectors.actions.trail import CallExcerpt
from spiralwatch.detectors.base import Finding
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.model.live_policy import Mute

# These enforce what an operator has set. Muting a noisy agent must not also take its budget away.
LIMITS = ("BUDGET", "HARD_LIMIT", "CHECKPOINT_SKIPPED", "QUALITY_FLOOR")


def mutes_for(mutes: Sequence[Mute], session: Session, pattern: str) -> list[Mute]:
    """Those that match but for their tool and text."""
    is_alert = pattern.isupper()
    return [
        mute
        for mute in mutes
        if (mute.pattern == pattern if mute.pattern else is_alert and pattern not in LIMITS)
        and mute.agent in (None, session.agent)
        and mute.labels.items() <= session.labels.items()
    ]


def covers(mute: Mute, session: Session, finding: Finding, call: tuple[str, Fingerprint] | None) -> bool:
    """By the latest call, by any call of a cycle, or by half of the calls that the finding is about."""
    if not (mute.tool or mute.text):
        return True
    if call is None:  # a group's finding may name one
        return _matches(mute, str(finding.evidence.get("tool")), str(finding.evidence.get("args") or ""))
    tool, taken = call
    if _matches(mute, tool, taken.args_text.decode(errors="replace")):
        return True
    since = finding.since.steps if finding.since else 0
    calls = [_matches_excerpt(mute, excerpt) for excerpt in session.trail if excerpt.step > since]
    return any(calls) and ("length" in finding.evidence or 2 * sum(calls) >= len(calls))


def _matches_excerpt(mute: Mute, excerpt: CallExcerpt) -> bool:
    excerpt.mask()  # as it would be after a restart
    return _matches(mute, excerpt.tool, excerpt.args or "")


def _matches(mute: Mute, tool: str, args: str) -> bool:
    """Arguments are compared as JSON, in which the quotes of a command are escaped."""
    text = mute.text or ""
    return mute.tool in (None, tool) and (text in args or orjson.dumps(text).decode()[1:-1] in args)
