"""Collects what one event gives rise to: its signals, and the verdict on it."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar

from xxhash import xxh3_64_hexdigest, xxh3_128_hexdigest

from spiralwatch.core import wording
from spiralwatch.core.episode import Episode
from spiralwatch.core.session import Session
from spiralwatch.core.verdict import Verdict
from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.meter import Meter
from spiralwatch.model.events import ANSWERS
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import (
    Action,
    Advice,
    Alert,
    ClearReason,
    PatternMatch,
    RecentStep,
    Recommendation,
    Severity,
    Signal,
    SpiralCleared,
)

Seen = TypeVar("Seen")
Findings = dict[str, Finding]
FaultHandler = Callable[[str, Exception], None]


class Report:
    __slots__ = ("_event_id", "_on_fault", "_time", "policy", "profile", "session", "signals", "verdict")

    def __init__(
        self,
        policy: Policy,
        session: Session,
        event_id: str | None,
        time: datetime | None,
        on_fault: FaultHandler,
    ) -> None:
        self.policy = policy
        self.session = session
        self.profile = policy.profile_for(session.profile, session.agent)
        self.signals: list[Signal] = []
        self.verdict = Verdict(policy.mode_for(session.agent), session.ladder.level, self.signals)
        self._event_id = event_id
        self._time = time
        self._on_fault = on_fault

    def detect(self, detectors: Sequence[Detector[Seen]], seen: Seen) -> Findings:
        """Run detectors. A fault in one stops neither the others nor the stream."""
        findings: Findings = {}
        for detector in detectors:
            if detector.pattern not in self.profile.disabled:
                try:
                    if finding := detector.check(seen, self.profile):
                        findings[detector.pattern] = finding
                except Exception as error:
                    self._on_fault(detector.pattern, error)
        return findings

    def open_episode(self, findings: Findings) -> Episode:
        since = min((finding.since for finding in findings.values()), key=lambda meter: meter.steps)
        return Episode(xxh3_64_hexdigest(self._identity("episode")), since, until=Meter())

    def warn(self, episode: Episode, findings: Findings, severity: Severity, suggestion: str) -> None:
        """Put findings into the verdict without publishing them."""
        session, verdict = self.session, self.verdict
        verdict.patterns = [
            PatternMatch(
                pattern=pattern,
                severity="warning" if finding.blameless else worst(severity, finding.severity),
                summary=finding.summary,
                evidence=finding.evidence,
            )
            for pattern, finding in findings.items()
        ]
        verdict.warning = " ".join(finding.summary for finding in findings.values())
        session.ladder.constraints |= {pattern: finding.constraint for pattern, finding in findings.items()}
        verdict.recommendation = recommendation = self._recommend(episode.action)
        is_final = recommendation.action in ("force_complete", "halt")
        verdict.suggestion = recommendation.rationale if is_final else suggestion

    def climb(self, episode: Episode, severity: Severity) -> int:
        """Move up the ladder for an alert that is about to be published. Returns its delta."""
        ladder = self.session.ladder
        level_before = ladder.level
        episode.action, delta = ladder.climb(severity, self.profile)
        episode.levels_added += ladder.level - level_before
        return delta

    def alert(self, episode: Episode, delta: int, step: int, recent_steps: list[RecentStep]) -> None:
        """Publish the warning that is in the verdict."""
        session, verdict = self.session, self.verdict
        for match in verdict.patterns:
            session.pattern_counts[match.pattern] = session.pattern_counts.get(match.pattern, 0) + 1
        severity = worst(*(match.severity for match in verdict.patterns))
        self.publish(
            Alert,
            f"spiral_{severity}",
            f"{verdict.warning} {verdict.suggestion}",
            episode_id=episode.id,
            step=step,
            patterns=verdict.patterns,
            recommendation=verdict.recommendation,
            commitment_level=session.ladder.level,
            commitment_delta=delta,
            pattern_counts=session.pattern_counts,
            recent_steps=recent_steps,
            wasted=episode.wasted,
        )

    def clear(self, episode: Episode | None, reason: ClearReason) -> None:
        if episode:
            details = {"episode_id": episode.id, "reason": reason, "wasted": episode.wasted}
            self.publish(SpiralCleared, "spiral_cleared", wording.CLEARED[reason], **details)

    def advise(
        self, reason: str, action: str, message: str, options: Sequence[str] = (), **details: Any
    ) -> None:
        self.publish(
            Advice, "advice", message, reason=reason, action=action, options=options, details=details
        )

    def publish(self, model: Callable[..., Signal], kind: str, message: str, **fields: Any) -> None:
        session = self.session
        self.signals.append(
            model(
                type=kind,
                signal_id=xxh3_128_hexdigest(self._identity(kind)),
                session_id=session.id,
                event_id=self._event_id,
                agent=session.agent,
                labels=session.labels,
                time=self._time,
                mode=self.verdict.mode,
                policy_digest=self.policy.digest,
                message=message,
                **fields,
            )
        )

    def finish(self) -> Verdict:
        verdict, ladder = self.verdict, self.session.ladder
        verdict.level, verdict.halted = ladder.level, ladder.halted
        if ladder.halted and not verdict:
            verdict.warning, verdict.recommendation = wording.HALTED, self._recommend("halt")
        return verdict

    def _recommend(self, action: Action) -> Recommendation:
        ladder = self.session.ladder
        action = "halt" if ladder.halted else action
        return Recommendation(
            action=action,
            rationale=wording.RATIONALES[action],
            constraints=ladder.standing_constraints(),
            options=[] if action == "constrain" else list(ANSWERS),
        )

    def _identity(self, kind: str) -> bytes:
        return self.session.seed + f"\0{self.session.events}\0{kind}\0{len(self.signals)}".encode()


def worst(*severities: Severity) -> Severity:
    return "critical" if "critical" in severities else "warning"
