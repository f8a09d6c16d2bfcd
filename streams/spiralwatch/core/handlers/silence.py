"""Follows whose turn it is, and announces a session that has it and sends nothing."""

from datetime import datetime, timedelta

from spiralwatch.core import escalation
from spiralwatch.core.membership import parent_of, presume_dead
from spiralwatch.core.mutes import muted_among
from spiralwatch.core.report import Report
from spiralwatch.core.session import Session
from spiralwatch.detectors.base import Finding
from spiralwatch.detectors.silent import SILENT
from spiralwatch.model.events import FALSE_ALARM, Event
from spiralwatch.model.signals import ClearReason
from spiralwatch.model.thresholds import Profile

_MINUTE_MS = 60_000


def on_any_event(report: Report, event: Event) -> None:
    """For a session that has announced its start."""
    session = report.session
    is_false_alarm = event.type == "control" and event.command == FALSE_ALARM
    if event.type != "session_end" and not is_false_alarm:  # which clear it themselves
        break_silence(report, "operator" if event.type == "control" else "recovered")
    session.has_turn = _has_turn(event, bool(session.has_turn), report.profile)


def break_silence(report: Report, reason: ClearReason) -> None:
    report.clear(report.session.silence, reason, is_silence=True)
    report.session.silence = None


def cause(report: Report) -> bytes:
    """For the ids of signals that no event causes. They count as none, so later ids are the same without."""
    return report.identity(f"silence {report.session.pattern_counts.get(SILENT.pattern, 0)}")


def is_awaited(session: Session) -> bool:
    """Whether more silence would be news."""
    if not session.has_turn or session.halted or session.waiting:
        return False
    return not (session.silence and session.silence.criticals)


def patience_ms(report: Report) -> int | None:
    session, profile = report.session, report.profile
    if not is_awaited(session) or SILENT.pattern in profile.disabled:
        return None
    if report.mutes and muted_among({SILENT.pattern: Finding("", {})}, report.mutes, session, None):
        return None
    waited = profile.silent_minutes if session.silence else 0
    return round((_minutes_when_due(session, profile) - waited) * _MINUTE_MS)


def on_overdue(report: Report) -> None:
    session, profile = report.session, report.profile
    if patience_ms(report) is None:
        return
    minutes = _minutes_when_due(session, profile)
    if findings := report.detect([SILENT], minutes):
        severity = findings[SILENT.pattern].severity
        report.cause = cause(report)
        report.time = _later(report, minutes)
        if not session.silence:
            report.verdict.memos = presume_dead(session)
        episode = session.silence = session.silence or escalation.open_episode(report, findings)
        episode.criticals += severity == "critical"
        recent = [excerpt.as_recent_step(report.policy.excerpts) for excerpt in session.trail]
        escalation.announce(report, findings, severity)
        escalation.alert(report, episode, 0, session.meter.steps, recent)


def _minutes_when_due(session: Session, profile: Profile) -> float:
    return profile.silent_minutes * (profile.silent_critical_multiplier if session.silence else 1)


def _later(report: Report, minutes: float) -> datetime | None:
    try:
        return report.time and report.time + timedelta(minutes=minutes)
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
