"""Where a session stands, as far as its published signals tell.

Kafka keeps no order between the two signal topics, so each fact is taken from one of them alone:
open episodes from the alerts topic, and halts from the advice topic.
"""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from spiralwatch.core import Verdict, wording
from spiralwatch.model.events import ANSWERS, Control, Event, Iteration
from spiralwatch.model.signals import (
    ALERT_TYPES,
    Advice,
    Alert,
    CheckPassed,
    Mode,
    Recommendation,
    Signal,
    SpiralCleared,
)
from spiralwatch.server.backend import MOST_ANSWERS, SessionView, answers_in, tell_agent

_CLEARING = ("continue", "accept", "skip")
_MOST_CAUSES = 32


class Cause(NamedTuple):
    """The event behind a signal."""

    event_id: str | None
    time: datetime | None
    iteration: int | None


def certain_cause(event: Event) -> Cause | None:
    """None unless the event is sure to give a signal."""
    if isinstance(event, Iteration) and event.success is not False:
        return Cause(event.event_id, event.time, event.iteration)
    return Cause(event.event_id, event.time, None) if isinstance(event, Control) else None


@dataclass(slots=True)
class Standing:
    session_id: str
    seen_at: float = 0
    steps_after_halt: int = 0
    halted: bool = False
    held: bool = False  # for a breach of its pipeline's plan
    waiting: list[str] = field(default_factory=list)  # stages, for approval
    heard: int = 0
    _causes: deque[tuple[int, Cause]] = field(default_factory=lambda: deque(maxlen=_MOST_CAUSES))
    _event_id: str | None = None
    _mode: Mode = "advise"
    _level: int = 0
    _open: dict[str | None, Alert] = field(default_factory=dict)  # by episode, the latest last
    _levels_added: int = 0  # by the open episode of tool calls
    _advice: list[Signal] = field(default_factory=list)
    _answers: list[Advice] = field(default_factory=list)

    def hear(self, signal: Signal) -> None:
        self.heard += 1
        self._mode = signal.mode
        if signal.type == "spiral_cleared":
            self._hear_cleared(signal)
            return
        cause = Cause(signal.event_id, signal.time, _iteration_of(signal))
        if not self._is_overtaken(cause):
            self._move_to(cause)
        self._causes.append((self.heard, cause))
        if isinstance(signal, Alert):
            self._hear_alert(signal)
        if signal.type not in ALERT_TYPES and signal.event_id == self._event_id:
            self._advice = [*self._advice, signal][-_MOST_CAUSES:]
        self._hear_checkpoints(signal)
        for answer in answers_in([signal]):
            self._hear_answer(answer)

    def covers(self, event: Event, heard_before: int) -> bool:
        """Whether all has arrived that an event with a `certain_cause` must give."""
        wanted = certain_cause(event)
        # With an id, an earlier signal will do: the event was a redelivery, and gives no other.
        if not any(cause == wanted and (event.event_id or n > heard_before) for n, cause in self._causes):
            return False
        if isinstance(event, Iteration):
            steps = (_iteration_of(alert) for alert in self._open.values())
            return all(step is None or step >= event.iteration for step in steps)
        return not (isinstance(event, Control) and event.command in _CLEARING and self._open)

    def end(self, event_id: str | None) -> None:
        self._event_id, self.halted, self.held = event_id, False, False
        self._level = self._levels_added = self.steps_after_halt = 0
        self._open, self._advice, self._answers, self.waiting = {}, [], [], []

    def view(self) -> SessionView:
        verdict = Verdict(self._mode, self._level, self._advice, halted=self.halted)
        if alert := self._open.get(None) or next(reversed(self._open.values()), None):
            verdict.patterns, verdict.recommendation = alert.patterns, alert.recommendation
            verdict.warning = " ".join(match.summary for match in alert.patterns)
            verdict.suggestion = alert.message.removeprefix(verdict.warning).strip()
        if (self.halted or self.held) and verdict.action != "halt":
            if not self.held:  # a hold keeps its alert, which says why
                verdict.warning, verdict.suggestion, verdict.patterns = wording.HALTED, None, ()
            verdict.recommendation = Recommendation(
                action="halt",
                rationale=wording.RATIONALES["halt"],
                constraints=self._answers[-1].details.get("constraints", []) if self._answers else [],
                options=list(ANSWERS),
            )
        told = tell_agent(self.session_id, self._event_id, verdict)
        return SessionView(told, self._answers, self.steps_after_halt, self.held, self.waiting)

    def _is_overtaken(self, cause: Cause) -> bool:
        """A passing iteration's signal can arrive after the alert of a later one."""
        steps = (_iteration_of(alert) or 0 for alert in self._open.values())
        return cause.iteration is not None and cause.iteration < max(steps, default=0)

    def _move_to(self, cause: Cause) -> None:
        if not self._causes or self._causes[-1][1][:2] != cause[:2] or cause[:2] == (None, None):
            self._advice = []
            # An alert that stands alone is about its own event only, unless it holds the session.
            if not self.held:
                self._open.pop(None, None)
        self._event_id = cause.event_id

    def _hear_alert(self, alert: Alert) -> None:
        if alert.episode_id and _iteration_of(alert) is None:
            self._levels_added += min(alert.commitment_delta, max(0, alert.commitment_level - self._level))
        if _iteration_of(alert) is not None and self._event_id != alert.event_id:  # numbering began anew
            self._event_id, self._advice = alert.event_id, []
        self._open.pop(alert.episode_id, None)
        self._open[alert.episode_id] = alert
        self.held |= alert.severity == "critical" and not alert.commitment_delta
        self._level = alert.commitment_level

    def _hear_cleared(self, cleared: SpiralCleared) -> None:
        alert = self._open.pop(cleared.episode_id, None)
        if cleared.reason in ("ended", "expired"):
            self.end(cleared.event_id)
        elif alert and _iteration_of(alert) is None:
            if cleared.reason != "operator":
                self._level = max(0, self._level - self._levels_added)
                self._event_id, self._advice = cleared.event_id, []
            self._levels_added = 0

    def _hear_checkpoints(self, signal: Signal) -> None:
        answers = answers_in([signal])
        if signal.type == "checkpoint_required":
            self.waiting = list(dict.fromkeys([*self.waiting, signal.stage]))
        elif signal.type == "checkpoint_plan":
            self.waiting = [stage for stage in self.waiting if stage in signal.checkpoints]
        elif any(answer.details.get("command") == "approve" for answer in answers):
            approved = answers[0].details.get("stage")
            self.waiting = [stage for stage in self.waiting if approved not in (None, stage)]

    def _hear_answer(self, answer: Advice) -> None:
        self._answers = [*self._answers, answer][-MOST_ANSWERS:]
        self.halted = answer.details.get("halted", self.halted)
        self._level = answer.details.get("commitment_level", self._level)
        self.held = answer.details.get("held", self.held)
        if not self.held:
            self._open.pop(None, None)
        if not self.halted:
            self.steps_after_halt = 0


def _iteration_of(signal: Signal) -> int | None:
    if isinstance(signal, CheckPassed):
        return signal.iteration
    if isinstance(signal, Alert) and signal.recent_steps and signal.recent_steps[-1].tool == "iteration":
        return signal.step
    return None
