"""Which findings an operator has muted. A muted finding is dropped, as if the detector had not made it."""

from collections.abc import Mapping, Sequence

import orjson

from spiralwatch.core.limits import LIMITS
from spiralwatch.core.session import Session
from spiralwatch.detectors.actions.call_excerpts import CallExcerpt
from spiralwatch.detectors.base import Finding
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.model.live_policy import Mute

Call = tuple[str, Fingerprint]


def muted_among(
    findings: Mapping[str, Finding], mutes: Sequence[Mute], session: Session, call: Call | None
) -> list[str]:
    """The patterns to drop. `call` is the tool call that they were found at, if it was one."""
    own = [
        one
        for one in mutes
        if one.agent in (None, session.agent) and one.labels.items() <= session.labels.items()
    ]
    return [
        pattern
        for pattern in findings
        if any(_is_for(mute, pattern) and _covers(mute, findings, pattern, session, call) for mute in own)
    ]


def _is_for(mute: Mute, pattern: str) -> bool:
    is_alert = pattern.isupper()
    return mute.pattern == pattern if mute.pattern else is_alert and pattern not in LIMITS


def _covers(
    mute: Mute, findings: Mapping[str, Finding], pattern: str, session: Session, call: Call | None
) -> bool:
    """By the latest call, by any call of a cycle that holds, or by half of the calls of the finding."""
    finding = findings[pattern]
    if not (mute.tool or mute.text):
        return True
    if call is None:  # a group's finding may name one
        return _matches(mute, finding.evidence.get("tool"), str(finding.evidence.get("args") or ""))
    tool, taken = call
    if _matches(mute, tool, taken.args_text.decode(errors="replace")):
        return True
    if cycle := findings.get("CYCLE"):
        return any(_matches_excerpt(mute, excerpt) for excerpt in session.trail[-cycle.evidence["length"] :])
    since = finding.since.steps if finding.since else 0
    calls = [_matches_excerpt(mute, excerpt) for excerpt in session.trail if excerpt.step > since]
    return any(calls) and 2 * sum(calls) >= len(calls)


def _matches_excerpt(mute: Mute, excerpt: CallExcerpt) -> bool:
    excerpt.mask()  # as it would be after a restart
    return _matches(mute, excerpt.tool, excerpt.args or "")


def _matches(mute: Mute, tool: object, args: str) -> bool:
    """Arguments are compared as JSON, in which the quotes of a command are escaped."""
    text = mute.text or ""
    return mute.tool in (None, tool) and (text in args or orjson.dumps(text).decode()[1:-1] in args)
