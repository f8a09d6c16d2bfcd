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
from spiralwatch.fingerprint.action import Fingerprint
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
    Wasted,
)
from spiralwatch.text.words import Utterance

Seen = TypeVar("Seen")
Findings = dict[str, Finding]
FaultHandler = Callable[[str, Exception], None]


class Report:
    __slots__ = (
        "_event_id",
        "_on_fault",
        "fingerprint",
        "pause_ms",
        "policy",
        "profile",
        "session",
        "signals",
        "spoken",
        "time",
        "verdict",
    )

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
        self.profile = policy.profile_for(
            session.profile, session.agent, session.progress.tier if session.progress else None
        )
        self.signals: list[Signal] = []
        self.verdict = Verdict(policy.mode_for(session.agent), session.ladder.level, self.signals)
        self._event_id = event_id
        self.time = time
        self.fingerprint: Fingerprint | None = None  # if it was taken ahead
        self.pause_ms = 0  # since the event before
        self.spoken = False  # the event is a person's message, so its commands came in words
        self._on_fault = on_fault

    def detect(self, detectors: Sequence[Detector[Seen]], seen: Seen) -> Findings:
        """Run detectors. A fault in one stops neither the others nor the stream."""
        findings: Findings = {}
        profile = self.profile
        disabled = profile.disabled
        for detector in detectors:
            if detector.pattern not in disabled:
                try:
                    if finding := detector.check(seen, profile):
                        findings[detector.pattern] = finding
                except Exception as error:
                    self._on_fault(detector.pattern, error)
        return findings

    def open_episode(self, findings: Findings) -> Episode:
        since = min((finding.since for finding in findings.values()), key=lambda meter: meter.steps)
        return Episode(xxh3_64_hexdigest(self._identity("episode")), since, until=Meter())

    def read(self, text: str | None) -> Utterance:
        book = self.policy.phrases
        return Utterance(text or "", book.fillers, book.negations)

    def warn(
        self, findings: Findings, severity: Severity, action: Action, suggestion: str | None = None
    ) -> None:
        """Put findings into the verdict, unpublished. The suggestion defaults to their constraints."""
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
        constraints = {pattern: finding.constraint for pattern, finding in findings.items()}
        session.ladder.constraints |= constraints
        options = next((finding.options for finding in findings.values() if finding.options), None)
        verdict.recommendation = recommendation = self._recommend(
            "halt" if session.halted else action, options
        )
        verdict.warning = " ".join(finding.summary for finding in findings.values())
        verdict.suggestion = suggestion or " ".join(dict.fromkeys(constraints.values()))
        if recommendation.action in ("force_complete", "halt"):
            verdict.suggestion = wording.HALTED if session.ladder.halted else recommendation.rationale

    def climb(self, episode: Episode, severity: Severity) -> int:
        """Move up the ladder for an alert that is about to be published. Returns its delta."""
        ladder = self.session.ladder
        level_before = ladder.level
        episode.action, delta = ladder.climb(severity, self.profile)
        episode.levels_added += ladder.level - level_before
        return delta

    def alert_alone(self, findings: Findings) -> None:
        """Publish an alert that opens no episode."""
        if findings:
            severity = worst(*(finding.severity for finding in findings.values()))
            action, delta = self.session.ladder.climb(severity, self.profile)
            is_forced = any(finding.action == "force_complete" for finding in findings.values())
            self.warn(findings, "warning", "force_complete" if is_forced else action)
            self.alert(None, delta, self.session.events, [])

    def hold(self, findings: Findings) -> None:
        """Escalate without moving the level, and halt the session until that is answered."""
        if findings:
            ladder = self.session.ladder
            self.warn(findings, "critical", "escalate")
            self.verdict.recommendation = self._recommend("escalate")
            self.alert(None, 0, self.session.events, [])
            ladder.held_for = list(dict.fromkeys([*ladder.held_for, *findings]))

    def alert(self, episode: Episode | None, delta: int, step: int, recent_steps: list[RecentStep]) -> None:
        """Publish the warning that is in the verdict."""
        session, verdict = self.session, self.verdict
        for match in verdict.patterns:
            session.pattern_counts[match.pattern] = session.pattern_counts.get(match.pattern, 0) + 1
        severity = worst(*(match.severity for match in verdict.patterns))
        self.publish(
            Alert,
            f"spiral_{severity}",
            f"{verdict.warning} {verdict.suggestion}",
            episode_id=episode.id if episode else None,
            step=step,
            patterns=verdict.patterns,
            recommendation=verdict.recommendation,
            commitment_level=session.ladder.level,
            commitment_delta=delta,
            pattern_counts=session.pattern_counts,
            recent_steps=recent_steps,
            wasted=episode.wasted if episode else Wasted(),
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

    def advise_on(self, findings: Findings) -> None:
        for name, finding in findings.items():
            action = finding.action or "continue"
            self.advise(finding.reason or name, action, finding.summary, finding.options, **finding.evidence)

    def confirm(self, command: str, message: str, **details: Any) -> None:
        """Tell the agent of a command that was carried out, and whether it is still halted."""
        ladder = self.session.ladder
        if self.session.halted and command != "halt":
            message += f" {wording.HALTED if ladder.halted else wording.HELD}"
        standing = {"halted": ladder.halted, "held": bool(ladder.held_for), "spoken": self.spoken}
        action = "halt" if self.session.halted else command
        self.advise("operator", action, message, (), command=command, **standing, **details)

    def refuse(self, command: str, why: str, **details: Any) -> None:
        self.advise("command_refused", "none", f"`{command}` was refused. {why}", command=command, **details)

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
                time=self.time,
                mode=self.verdict.mode,
                policy_digest=self.policy.digest,
                message=message,
                **fields,
            )
        )

    def finish(self) -> Verdict:
        verdict, ladder = self.verdict, self.session.ladder
        verdict.level, verdict.halted = ladder.level, ladder.halted
        if self.session.halted and verdict.action != "halt":
            verdict.warning = verdict.warning or (wording.HALTED if ladder.halted else wording.HELD)
            verdict.recommendation = self._recommend("halt")
        return verdict

    def _recommend(self, action: Action, options: Sequence[str] | None = None) -> Recommendation:
        return Recommendation(
            action=action,
            rationale=wording.RATIONALES[action],
            constraints=self.session.ladder.standing_constraints(),
            options=list(options or (() if action == "constrain" else ANSWERS)),
        )

    def _identity(self, kind: str) -> bytes:
        return self.session.seed + f"\0{self.session.events}\0{kind}\0{len(self.signals)}".encode()


def worst(*severities: Severity) -> Severity:
    return "critical" if "critical" in severities else "warning"
