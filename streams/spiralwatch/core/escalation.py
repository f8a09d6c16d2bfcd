"""Turns detectors' findings into a warning in the verdict and, when one is due, an alert.

The `episode` says whether an alert is due, and the `ladder`, which each alert climbs, what it recommends.
"""

from collections.abc import Sequence

from xxhash import xxh3_64_hexdigest

from spiralwatch.core import wording
from spiralwatch.core.context import EventContext, Findings
from spiralwatch.core.episode import Concern, Episode, PastEpisode
from spiralwatch.core.verdict import Verdict
from spiralwatch.detectors.base import proposed
from spiralwatch.detectors.meter import Meter
from spiralwatch.model.events import ANSWERS
from spiralwatch.model.signals import (
    DROPPED_UNANSWERED,
    Action,
    Alert,
    Cause,
    GroupSummary,
    PatternMatch,
    RecentStep,
    Recommendation,
    Severity,
    Wasted,
)
from spiralwatch.model.status import Phase


def open_episode(context: EventContext, findings: Findings) -> Episode:
    since = min((finding.since or Meter() for finding in findings.values()), key=lambda meter: meter.steps)
    return Episode(xxh3_64_hexdigest(context.identity("episode")), since, until=Meter())


def warn(
    context: EventContext,
    findings: Findings,
    severity: Severity,
    action: Action,
    suggestion: str | None = None,
) -> None:
    """Put findings into the verdict, unpublished. The suggestion defaults to their constraints."""
    session, verdict = context.session, context.verdict
    verdict.patterns = [
        PatternMatch(
            pattern=pattern,
            severity="warning" if finding.blameless else worst(severity, finding.severity),
            summary=finding.summary,
            evidence=finding.evidence,
        )
        for pattern, finding in findings.items()
    ]
    constraints = {pattern: finding.constraint for pattern, finding in findings.items()}
    session.ladder.constraints |= constraints
    options = next(filter(None, (proposed(finding).options for finding in findings.values())), None)
    verdict.recommendation = recommendation = _recommend(
        context, "halt" if session.halted else action, options
    )
    verdict.warning = " ".join(finding.summary for finding in findings.values())
    verdict.suggestion = suggestion or " ".join(dict.fromkeys(constraints.values()))
    if recommendation.action in ("force_complete", "halt"):
        verdict.suggestion = context.why_halted() if session.ladder.halted else recommendation.rationale


def announce(context: EventContext, findings: Findings, severity: Severity) -> None:
    """Like `warn`, for what only a person can mend. It leaves the ladder alone."""
    verdict = context.verdict
    verdict.patterns = [
        PatternMatch(pattern=pattern, severity=severity, summary=finding.summary, evidence=finding.evidence)
        for pattern, finding in findings.items()
    ]
    verdict.warning = " ".join(finding.summary for finding in findings.values())
    verdict.suggestion = " ".join(finding.constraint for finding in findings.values())
    verdict.recommendation = Recommendation(
        action="escalate", rationale=wording.FOR_A_PERSON, constraints=[], options=list(ANSWERS)
    )


def stand_by(context: EventContext, episode: Episode | None) -> None:
    """Count the latest step as the episode's waste, and recommend again what its last alert did."""
    if episode:
        episode.until = context.session.meter
        context.verdict.warning = episode.concern.summary if episode.concern else None
        context.verdict.recommendation = _recommend(
            context, "halt" if context.session.halted else episode.action
        )


def forgive(context: EventContext, episode: Episode) -> None:
    """Give back the levels that the episode added. Call it before the episode clears."""
    context.session.ladder.forgive(episode.levels_added)
    episode.levels_added = 0


def climb(context: EventContext, episode: Episode, severity: Severity) -> int:
    """Move up the ladder for an alert that is about to be published. Returns its delta."""
    ladder = context.session.ladder
    level_before = ladder.level
    episode.action, delta = ladder.climb(severity, context.profile)
    episode.levels_added += ladder.level - level_before
    return delta


def alert_alone(context: EventContext, findings: Findings) -> None:
    """Publish an alert that opens no episode."""
    if findings:
        severity = worst(*(finding.severity for finding in findings.values()))
        ladder, level_before = context.session.ladder, context.session.ladder.level
        action, delta = ladder.climb(severity, context.profile)
        context.session.remember_past(PastEpisode(None, ladder.level - level_before))
        is_forced = any(proposed(finding).action == "force_complete" for finding in findings.values())
        warn(context, findings, "warning", "force_complete" if is_forced else action)
        alert(context, None, delta, context.session.events, [])


def hold(context: EventContext, findings: Findings) -> None:
    """Escalate without moving the level, and halt the session until that is answered."""
    if findings:
        ladder = context.session.ladder
        warn(context, findings, "critical", "escalate")
        context.verdict.recommendation = _recommend(context, "escalate")
        alert(context, None, 0, context.session.events, [])
        context.session.remember_past(PastEpisode(None, 0))
        context.session.hold_summary = context.verdict.patterns[0].summary
        ladder.held_for = list(dict.fromkeys([*ladder.held_for, *findings]))


def alert(
    context: EventContext,
    episode: Episode | None,
    delta: int,
    step: int,
    recent_steps: list[RecentStep],
    group: GroupSummary | None = None,
    cause: Cause | None = None,
) -> None:
    """Publish the warning that is in the verdict."""
    session, verdict = context.session, context.verdict
    for match in verdict.patterns:
        session.pattern_counts[match.pattern] = session.pattern_counts.get(match.pattern, 0) + 1
    severity = worst(*(match.severity for match in verdict.patterns))
    if episode:
        episode.concern = Concern.of(severity, verdict.patterns)
    held_out = None if session.progress else context.policy.holds_out(session.agent, session.id)
    context.emit(
        Alert,
        f"spiral_{severity}",
        f"{verdict.warning} {verdict.suggestion}",
        episode,
        episode_id=episode.id if episode else None,
        step=step,
        patterns=verdict.patterns,
        recommendation=verdict.recommendation,
        commitment_level=session.ladder.level,
        commitment_delta=delta,
        pattern_counts=session.pattern_counts,
        recent_steps=recent_steps,
        wasted=episode.wasted if episode else Wasted(),
        overlap=session.overlap(episode).spent_since(Meter()) if episode else Wasted(),
        group=group,
        cause=cause,
        held_out=held_out,
        hold_out=None if held_out is None else context.policy.agents[session.agent or ""].hold_out,
    )


def announce_drop(context: EventContext, phase: Phase) -> None:
    """Say that a session which waited on an operator is gone, and with it whatever held its agent back."""
    session, verdict = context.session, context.verdict
    evidence = {"phase": phase, "held_for": session.ladder.held_for, "waiting": session.waiting}
    verdict.warning, verdict.suggestion = wording.DROPPED[phase], wording.AFTER_A_DROP
    verdict.patterns = [
        PatternMatch(
            pattern=DROPPED_UNANSWERED, severity="critical", summary=verdict.warning, evidence=evidence
        )
    ]
    verdict.recommendation = Recommendation(
        action="escalate", rationale=wording.AFTER_A_DROP, constraints=[], options=[]
    )
    alert(context, None, 0, session.events, [])


def finish(context: EventContext) -> Verdict:
    verdict, ladder = context.verdict, context.session.ladder
    verdict.level, verdict.halted = ladder.level, ladder.halted
    if context.session.halted and verdict.action != "halt":
        verdict.warning = verdict.warning or context.why_halted()
        verdict.recommendation = _recommend(context, "halt")
    return verdict


def _recommend(context: EventContext, action: Action, options: Sequence[str] | None = None) -> Recommendation:
    return Recommendation(
        action=action,
        rationale=wording.RATIONALES[action],
        constraints=context.session.ladder.standing_constraints(),
        options=list(options or (() if action == "constrain" else ANSWERS)),
    )


def worst(*severities: Severity) -> Severity:
    return "critical" if "critical" in severities else "warning"
