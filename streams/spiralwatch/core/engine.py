"""Applies events to sessions under one policy. This is the way into the core.

`Engine.apply` drops an event that the session has seen, and gives any other to the handler for its type, in
`handlers`. The handler changes the session and runs its detectors. An `EventContext` collects the signals,
which come back in the verdict.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from datetime import datetime
from math import inf
from typing import Any

from spiralwatch.core import escalation, groups
from spiralwatch.core.containment import contain
from spiralwatch.core.context import EventContext
from spiralwatch.core.faults import FaultHandler, FaultLog
from spiralwatch.core.handlers import false_alarms, silence
from spiralwatch.core.handlers.actions import on_action, on_message
from spiralwatch.core.handlers.control import clear_episodes, on_control
from spiralwatch.core.handlers.exploration import on_exploration, on_exploration_words
from spiralwatch.core.handlers.iterations import on_iteration
from spiralwatch.core.handlers.oversight import on_plan_words, on_stage, start_pipeline
from spiralwatch.core.handlers.planning import on_planning, on_planning_reply
from spiralwatch.core.membership import memos_of, pass_up, relay
from spiralwatch.core.memos import Body, Memo, Memos, Order, Shortcut
from spiralwatch.core.session import Session
from spiralwatch.core.status import PHASES, phase_of, status_of, time_at
from spiralwatch.core.verdict import Effect, Verdict
from spiralwatch.detectors.exploration.brief import Brief
from spiralwatch.detectors.groups.fact import Fact
from spiralwatch.detectors.iterations.scope import Scope
from spiralwatch.detectors.plug_ins import plug_ins_of, with_defaults
from spiralwatch.fingerprint.action import Fingerprint, fingerprint
from spiralwatch.model.events import (
    FALSE_ALARM,
    UNVERIFIED,
    Control,
    Event,
    Message,
    SessionEnd,
    SessionStart,
)
from spiralwatch.model.groups import is_address
from spiralwatch.model.live_policy import Mute
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Signal
from spiralwatch.model.status import SessionStatus


def _on_start(context: EventContext, event: SessionStart) -> None:
    if event.scope_baseline is not None:
        context.session.scope = Scope.of(event.scope_baseline)
    if event.task or event.preset:
        context.session.brief = Brief.of(event, context.policy.phrases)
    if event.pipeline:
        start_pipeline(context, event, event.pipeline)


def _on_message(context: EventContext, event: Message) -> None:
    session = context.session
    on_message(context, event)
    if event.role == "user" and not event.compaction:
        context.spoken = True
        if session.plan:
            on_planning_reply(context, event, session.plan)
        if session.walks:
            on_exploration_words(context, context.read(event.text))
        if session.progress and UNVERIFIED not in (event.tags or ()):
            on_plan_words(context, context.read(event.text), session.progress, event.sender or "user")


def _on_control(context: EventContext, event: Control) -> None:
    if event.note:
        context.note = {"note": context.policy.masking.masker().text(event.note)}
    if event.command != FALSE_ALARM:
        (groups.on_command if is_address(context.session.id) else on_control)(context, event)
    elif context.session.is_running:
        false_alarms.on_false_alarm(context, event)
    else:
        false_alarms.after_the_run(context, event)


def _on_end(context: EventContext, event: SessionEnd) -> None:
    clear_episodes(context, "ended")


_HANDLERS: dict[str, Callable[[EventContext, Any], None]] = {
    "tool_action": on_action,
    "message": _on_message,
    "planning": on_planning,
    "exploration": on_exploration,
    "stage": on_stage,
    "iteration": on_iteration,
    "control": _on_control,
    "session_start": _on_start,
    "session_end": _on_end,
}


def _handle(context: EventContext, event: Event) -> None:
    session = context.session
    if session.has_turn is not None or event.type == "session_start":
        silence.on_any_event(context, event)
    _HANDLERS[event.type](context, event)
    if memos := memos_of(session, event, context.fingerprint, context.policy.masking):
        context.verdict.memos = memos
    if event.type == "session_end":
        session.end()
        if event.expired:
            session.run = 0  # as after the expiry itself, the next run is the first


class Engine:
    """Holds no state of its own: the same session and event always give the same verdict."""

    def __init__(self, policy: Policy | None = None, on_fault: FaultHandler | None = None) -> None:
        self.policy = with_defaults(policy or Policy())
        self._plug_ins = tuple(contain(plug_in, self.policy) for plug_in in plug_ins_of(self.policy))
        self._on_fault = on_fault or FaultLog()
        self._mutes: Sequence[Mute] = ()

    def under(self, policy: Policy) -> "Engine":
        return Engine(policy, self._on_fault)

    def with_mutes(self, mutes: Sequence[Mute]) -> "Engine":
        muted = copy(self)
        muted._mutes = mutes
        return muted

    def fingerprint(self, event: Event) -> Fingerprint | None:
        """The part of judging a tool call that needs no session, for those who do it ahead of `apply`."""
        if event.type != "tool_action" or event.stopped:
            return None
        hints = self.policy.hints_for(event.tool, event.agent)
        try:
            return None if hints.ignore else fingerprint(event, hints)
        except Exception:  # `apply` will meet the same fault, and report it
            return None

    def apply(self, session: Session, event: Event, precomputed: Fingerprint | None = None) -> Verdict:
        """Changes `session` in place. `precomputed` is what `fingerprint` gave for this event, if asked."""
        if session.held_facts:  # a group judges its buffered facts first, so that an answer covers them too
            first, verdict = self.release(session, inf), self.apply(session, event)
            verdict.signals = [*first.signals, *verdict.signals]
            verdict.memos = [*first.memos, *verdict.memos]
            return verdict
        if event.type == "control" and not session.is_running:
            if event.command == FALSE_ALARM:
                _on_control(context := self._context(session, event.event_id, event.time), event)
                return escalation.finish(context)
            if event.if_running:
                return self.standing_verdict(session)
        clock_ms = session.meter.ms
        is_new = session.admit(event, self.policy.masking)
        context = EventContext(self.policy, session, event.event_id, event.time, self._on_fault, self._mutes)
        context.pause_ms = session.meter.ms - clock_ms
        if context.pause_ms:
            session.window.note_pause(context.pause_ms, context.profile)
        context.fingerprint, context.plug_ins = precomputed, self._plug_ins
        context.verdict.duplicate = not is_new
        if is_new:
            try:
                _handle(context, event)
            except Exception as error:  # one odd event must not stop a partition for ever
                self._on_fault(event.type, error)
            is_step = event.type in ("tool_action", "iteration")
            session.steps_after_halt = session.steps_after_halt + is_step if session.halted else 0
        return escalation.finish(context)

    def receive(self, session: Session, body: Body, arrived_ms: int | None = None) -> Effect:
        """Take a memo. With `arrived_ms`, a group holds a fact until `release`, to judge it in its turn."""
        if is_address(session.id):
            return self._hear(session, body, arrived_ms) if isinstance(body, Fact) else Effect()
        if isinstance(body, Order):
            command = Control(
                session_id=session.id, event_id=body.id, command=body.command, by=body.group, if_running=True
            )
            verdict = self.apply(session, command)
            return Effect(verdict.signals, (), verdict if verdict.signals else None)
        if isinstance(body, Shortcut):
            if session.membership:
                session.membership.ancestor = body.ancestor
            return Effect()
        # A parent whose children are at work is not silent.
        context = self._context(session, body.event_id, time_at(body.time_ms))
        context.id_seed = silence.id_seed(context)
        silence.break_silence(context, "recovered")
        memos = relay(session, body) if isinstance(body, Fact) else pass_up(session, body)
        return Effect(context.signals, memos, self.standing_verdict(session) if context.signals else None)

    def deliver(
        self, memos: Memos, open_session: Callable[[str], Session]
    ) -> Iterator[tuple[Session, Effect]]:
        """For a host that has every session at hand: these memos, and then those that they give rise to."""
        waiting = deque(memos)
        while waiting:
            to, body = waiting.popleft()
            effect = self.receive(session := open_session(to), body)
            waiting += effect.memos
            yield session, effect

    def release(self, session: Session, until_ms: float) -> Effect:
        """Judge the facts that a group holds, of the events that arrived before then."""
        return self._judge_facts(session, groups.release(session, until_ms))

    def patience_ms(self, session: Session) -> int | None:
        """How long it may stay quiet, from its last event or timer, until `overdue`. None for no limit."""
        if session.group_episode:
            return groups.patience_ms(session, self._context(session).profile)
        if not session.has_turn:
            return None
        return silence.patience_ms(self._context(session))

    def overdue(self, session: Session, waited_ms: int | None = None) -> Effect:
        """`waited_ms` is the patience that the timer was set with, which another policy may have given."""
        if waited_ms is not None and waited_ms < (self.patience_ms(session) or 0):
            return Effect()
        context = self._context(session, session.last_event_id, time_at(session.last_time_ms))
        (groups.on_overdue if session.group else silence.on_overdue)(context)
        verdict = self.standing_verdict(session) if context.signals else None
        return Effect(context.signals, context.verdict.memos, verdict)

    def standing_verdict(self, session: Session) -> Verdict:
        """What holds between events: the level, and any halt or hold."""
        return escalation.finish(self._context(session))

    def status(self, session: Session, verdict: Verdict | None = None) -> SessionStatus:
        """`verdict` is the one on the latest event that counted, which stored state does not hold."""
        return status_of(session, self.standing_verdict(session) if verdict is None else verdict)

    def expire(self, session: Session) -> Sequence[Signal]:
        """Drop a session that has gone idle, or is one too many."""
        phase = phase_of(session)
        session.events += 1
        context = self._context(session)
        if PHASES[phase].waits_on_operator:
            escalation.announce_drop(context, phase)
        clear_episodes(context, "expired")
        groups.clear_episode(context, "expired")
        session.end()
        return context.signals

    def _hear(self, group: Session, fact: Fact, arrived_ms: int | None) -> Effect:
        # A session that joins a halted group must not wait for its halt.
        if arrived_ms is None or groups.is_stopping(group, self.policy.mode_for(group.agent)):
            return self._judge_facts(group, [*groups.release(group, inf), fact])
        return self._judge_facts(group, groups.hold(group, fact, arrived_ms))

    def _judge_facts(self, group: Session, facts: Sequence[Fact]) -> Effect:
        signals: list[Signal] = []
        memos: list[Memo] = []
        for fact in facts:
            try:
                context = groups.on_fact(group, fact, self._context)
            except Exception as error:  # as for an event
                self._on_fault("fact", error)
            else:
                signals += context.signals
                memos += context.verdict.memos
        return Effect(signals, memos, self.standing_verdict(group) if facts else None)

    def _context(
        self, session: Session, event_id: str | None = None, time: datetime | None = None
    ) -> EventContext:
        return EventContext(self.policy, session, event_id, time, self._on_fault, self._mutes)
