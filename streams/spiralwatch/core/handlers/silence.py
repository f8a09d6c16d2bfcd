"""Follows whose turn it is, and announces a session that has it and sends nothing."""

from datetime import datetime, timedelta

from spiralwatch.core import escalation
from spiralwatch.core.context import EventContext
from spiralwatch.core.membership import parent_of, presume_dead
from spiralwatch.core.mutes import muted_among
from spiralwatch.core.session import Session
from spiralwatch.detectors.base import Finding
from spiralwatch.detectors.silent import SILENT
from spiralwatch.model.events import FALSE_ALARM, Event
from spiralwatch.model.signals import ClearReason
from spiralwatch.model.thresholds import Profile

_MINUTE_MS = 60_000


def on_any_event(context: EventContext, event: Event) -> None:
    """For a session that has announced its start."""
    session = context.session
    is_false_alarm = event.type == "control" and event.command == FALSE_ALARM
    if event.type != "session_end" and not is_false_alarm:  # which clear it themselves
        break_silence(context, "operator" if event.type == "control" else "recovered")
    session.has_turn = _has_turn(event, bool(session.has_turn), context.profile)


def break_silence(context: EventContext, reason: ClearReason) -> None:
    context.clear(context.session.silence, reason, is_silence=True)
    context.session.silence = None


def id_seed(context: EventContext) -> bytes:
    """For the ids of signals that no event causes. They count as none, so later ids are the same without."""
    return context.identity(f"silence {context.session.pattern_counts.get(SILENT.pattern, 0)}")


def is_awaited(session: Session) -> bool:
    """Whether more silence would be news."""
    if not session.has_turn or session.halted or session.waiting:
        return False
    return not (session.silence and session.silence.criticals)


def patience_ms(context: EventContext) -> int | None:
    session, profile = context.session, context.profile
    if not is_awaited(session) or SILENT.pattern in profile.disabled:
        return None
    if context.mutes and muted_among({SILENT.pattern: Finding("", {})}, context.mutes, session, None):
        return None
    waited = profile.silent_minutes if session.silence else 0
    return round((_minutes_when_due(session, profile) - waited) * _MINUTE_MS)


def on_overdue(context: EventContext) -> None:
    session, profile = context.session, context.profile
    if patience_ms(context) is None:
        return
    minutes = _minutes_when_due(session, profile)
    if findings := context.detect([SILENT], minutes):
        severity = findings[SILENT.pattern].severity
        context.id_seed = id_seed(context)
        context.time = _later(context, minutes)
        if not session.silence:
            context.verdict.memos = presume_dead(session)
        episode = session.silence = session.silence or escalation.open_episode(context, findings)
        episode.criticals += severity == "critical"
        recent = [excerpt.as_recent_step(context.policy.excerpts) for excerpt in session.trail]
        escalation.announce(context, findings, severity)
        escalation.alert(context, episode, 0, session.meter.steps, recent)


def _minutes_when_due(session: Session, profile: Profile) -> float:
    return profile.silent_minutes * (profile.silent_critical_multiplier if session.silence else 1)


def _later(context: EventContext, minutes: float) -> datetime | None:
    try:
        return context.time and context.time + timedelta(minutes=minutes)
    except OverflowError:
        return None


def _has_turn(event: Event, had_turn: bool, profile: Profile) -> bool:
    match event.type:
        case "session_start":  # with no task, it waits for its person's first words
            return had_turn or bool(event.task or event.task_id or parent_of(event) or event.pipeline)
        case "message" if event.role == "assistant":
            return False
        case "message" if event.role == "system":  # with no text, it only reports tokens
            return had_turn or bool(event.text and not event.compaction)
        case "planning":
            return event.activity != "question"
        case "iteration":  # a shell loop never says that it is over
            return not profile.judge_by_progress and event.checklist_score != 1
        case "control":
            return had_turn
    return True
