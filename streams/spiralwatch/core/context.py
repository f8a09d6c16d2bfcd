"""What a handler works with while it judges one event, much as a processor has its context in Kafka Streams.

It holds the session and the policy, runs detectors, and collects the signals and the verdict.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from xxhash import xxh3_128_hexdigest

from spiralwatch.core import wording
from spiralwatch.core.containment import Contained, Occasion, only_of
from spiralwatch.core.episode import Episode, GroupEpisode, PastEpisode
from spiralwatch.core.faults import FaultHandler
from spiralwatch.core.limits import LIMITS, mode_of
from spiralwatch.core.memos import Memo
from spiralwatch.core.mutes import muted_among
from spiralwatch.core.session import Session
from spiralwatch.core.verdict import Verdict
from spiralwatch.detectors.base import Detector, Finding, proposed
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.model.events import Iteration, Message, ToolAction
from spiralwatch.model.live_policy import Mute
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import (
    Advice,
    ClearReason,
    GroupSummary,
    Signal,
    SpiralCleared,
)
from spiralwatch.model.thresholds import Profile
from spiralwatch.text.words import Utterance

Seen = TypeVar("Seen")
Findings = dict[str, Finding]

_NO_NOTE: Mapping[str, str] = {}


class EventContext:
    __slots__ = (
        "_event_id",
        "_on_fault",
        "fingerprint",
        "id_seed",
        "muted",
        "mutes",
        "note",
        "pause_ms",
        "plug_ins",
        "policy",
        "profile",
        "session",
        "signals",
        "spoken",
        "time",
        "tool",
        "verdict",
    )

    def __init__(
        self,
        policy: Policy,
        session: Session,
        event_id: str | None,
        time: datetime | None,
        on_fault: FaultHandler,
        mutes: Sequence[Mute] = (),
    ) -> None:
        self.policy = policy
        self.mutes = mutes
        self.muted: Sequence[str] = ()  # the patterns that held, and were dropped
        self.session = session
        self.profile = policy.profile_for(
            session.profile, session.agent, session.progress.tier if session.progress else None
        )
        self.signals: list[Signal] = []
        self.verdict = Verdict(mode_of(session, policy), session.ladder.level, self.signals)
        self._event_id = event_id
        self.time = time
        self.fingerprint: Fingerprint | None = None  # of a tool call; it may have been taken ahead
        self.tool: str | None = None  # of a tool call that is judged
        self.note: Mapping[str, str] = _NO_NOTE  # of a command, for its answer's details
        self.plug_ins: Sequence[Contained] = ()
        self.pause_ms = 0  # since the event before
        self.spoken = False  # the event is a person's message, so its commands came in words
        self.id_seed = b""  # what signal ids are made from, if not the session's latest event
        self._on_fault = on_fault

    def detect(self, detectors: Sequence[Detector[Seen, Profile]], seen: Seen) -> Findings:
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
        if findings:
            findings = self._unmuted(findings) if self.mutes else findings
            if not LIMITS.isdisjoint(findings):
                self.leave_hold_out()
        return findings

    def leave_hold_out(self) -> None:
        """For this event. From the next one on, `mode_of` sees why."""
        self.verdict.mode = self.policy.mode_for(self.session.agent)

    def _unmuted(self, findings: Findings) -> Findings:
        call = (self.tool, self.fingerprint) if self.tool is not None and self.fingerprint else None
        muted = muted_among(findings, self.mutes, self.session, call)
        self.muted = [*self.muted, *muted]
        return {pattern: finding for pattern, finding in findings.items() if pattern not in muted}

    def has_muted(self, episode: Episode | None) -> bool:
        """Whether the episode would have gone on but for a mute, and so has not recovered."""
        patterns = episode.concern.patterns if episode and episode.concern else ()
        return any(pattern in self.muted for pattern in patterns)

    def ask_plug_ins(self, event: ToolAction | Message | Iteration, before: Meter) -> Findings:
        if not self.plug_ins:
            return {}
        states = only_of(self.plug_ins, self.session.plug_ins)  # one that was switched off leaves none behind
        failed = bool(self.fingerprint and self.fingerprint.failed)
        findings = self.detect(self.plug_ins, Occasion(event, before, failed, states))
        self.session.plug_ins = states or None
        return findings

    def forget_actions(self) -> None:
        """Forget tool calls and messages, as the built-in detectors and plug-ins remember them."""
        self.session.forget_actions()
        if self.session.plug_ins:
            spared = [one for one in self.plug_ins if set(one.watches) == {Iteration}]
            self.session.plug_ins = only_of(spared, self.session.plug_ins) or None

    def read(self, text: str | None) -> Utterance:
        book = self.policy.phrases
        return Utterance(text or "", book.fillers, book.negations)

    def send(self, memo: Memo) -> None:
        self.verdict.memos = [*self.verdict.memos, memo]

    def clear(
        self,
        episode: Episode | None,
        reason: ClearReason,
        *,
        is_silence: bool = False,
        is_false: bool = False,
        group: GroupSummary | None = None,
    ) -> None:
        if not episode:
            return
        session = self.session
        overlap = session.overlap(episode, is_ending=True)
        words = wording.SILENCE_CLEARED if is_silence else wording.GROUP_CLEARED if group else {}
        self.emit(
            SpiralCleared,
            "spiral_cleared",
            wording.FALSE_ALARM if is_false else words.get(reason) or wording.CLEARED[reason],
            episode,
            episode_id=episode.id,
            reason=reason,
            wasted=episode.wasted,
            overlap=overlap.spent_since(Meter()),
            silence=is_silence,
            false_alarm=is_false,
            group=group,
        )
        if is_false:
            session.remember_past(PastEpisode(episode.id, 0))
        else:
            session.wasted_before += episode.until - episode.since - overlap
            session.remember_past(PastEpisode(episode.id, episode.levels_added, episode.since, episode.until))

    def advise(
        self, reason: str, action: str, message: str, options: Sequence[str] = (), **details: Any
    ) -> None:
        self.emit(Advice, "advice", message, reason=reason, action=action, options=options, details=details)

    def advise_on(self, findings: Findings) -> None:
        for name, finding in findings.items():
            proposal = proposed(finding)
            reason, action = proposal.reason or name, proposal.action or "continue"
            self.advise(reason, action, finding.summary, proposal.options, **finding.evidence)

    def confirm(self, command: str, message: str, **details: Any) -> None:
        """Tell the agent of a command that was carried out, and whether it is still halted."""
        ladder = self.session.ladder
        if self.session.halted and command != "halt":
            message += f" {self.why_halted()}"
        standing = {"halted": ladder.halted, "held": bool(ladder.held_for), "spoken": self.spoken}
        action = "halt" if self.session.halted else command
        self.advise("operator", action, message, (), command=command, **standing, **details, **self.note)
        self.session.remember_answer(self.signals[-1])

    def why_halted(self) -> str:
        session = self.session
        if not session.ladder.halted:
            return wording.HELD
        groups = session.membership.halted_by if session.membership else ()
        return wording.halted_with(groups[0] if groups else None)

    def refuse(self, command: str, why: str, **details: Any) -> None:
        self.advise("command_refused", "none", f"`{command}` was refused. {why}", command=command, **details)

    def emit(
        self, model: Callable[..., Signal], kind: str, message: str, of: Episode | None = None, **fields: Any
    ) -> None:
        """Add a signal to the verdict. It is for the core's host to publish."""
        session = self.session
        self.signals.append(
            model(
                type=kind,
                signal_id=xxh3_128_hexdigest(self.identity(kind)),
                session_id=of.session_id if isinstance(of, GroupEpisode) else session.id,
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

    def identity(self, kind: str) -> bytes:
        """What the id of the next signal or episode is a digest of."""
        seed = self.id_seed or self.session.seed + b"\0%d" % self.session.events
        return seed + f"\0{kind}\0{len(self.signals)}".encode()
