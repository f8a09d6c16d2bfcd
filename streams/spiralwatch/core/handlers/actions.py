"""Judges tool calls, messages and the budget. All their patterns share one episode."""

from spiralwatch.core import escalation, wording
from spiralwatch.core.causes import cause_of
from spiralwatch.core.prices import Spend, spend_of
from spiralwatch.core.report import Findings, Report
from spiralwatch.core.session import Session
from spiralwatch.detectors.actions import ON_ACTION, ON_MESSAGE, ON_SPENDING, ON_WAIT
from spiralwatch.detectors.actions.budget import Spending, has_budget, uses
from spiralwatch.detectors.actions.talk import Prompt
from spiralwatch.detectors.actions.trail import TRAIL_LENGTH, CallExcerpt
from spiralwatch.detectors.actions.waits import LatestTry
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.action import fingerprint, with_result
from spiralwatch.model.events import Message, ToolAction
from spiralwatch.model.policy import ToolHints
from spiralwatch.model.signals import ClearReason


def on_action(report: Report, event: ToolAction) -> None:
    session = report.session
    before = session.meter
    # With no time on the event, its duration is all that is known to have passed.
    untimed_ms = 0 if event.time else round(event.duration_ms or 0)
    session.meter = before.plus(1, untimed_ms, *_spend(report, event))
    if event.stopped:  # Judged, its new outcome would look like a way out of the loop.
        escalation.stand_by(report, session.tool_episode)
        return
    hints = report.policy.hints_for(event.tool, event.agent)
    findings: Findings = {}
    if not hints.ignore:
        findings = _find_patterns(report, event, hints, before)
        findings |= report.ask_plug_ins(event, before)
    findings |= check_budget(report, before)
    if findings:
        _looping_step(report, findings)
    elif not hints.ignore:
        _other_step(report)


def on_message(report: Report, event: Message) -> None:
    session = report.session
    before = session.meter
    session.meter = before.plus(0, 0, *_spend(report, event))
    if event.role == "system" or event.compaction:
        _on_automatic_message(report, event, before)
    elif event.role == "user":
        _forgive(report, "user_turn")
        report.forget_actions()
    else:
        _on_remark(report, event, before)


def _spend(report: Report, event: ToolAction | Message) -> Spend:
    model = report.session.model = event.model or report.session.model
    return spend_of(event, model, report.policy)


def _on_remark(report: Report, event: Message, before: Meter) -> None:
    session, own = report.session, event.role == "assistant"
    findings: Findings = {}
    # The words that go with an action are part of that step. Only talk that goes on is a step of its own.
    is_step, was_prompted = bool(session.talk.remarks), bool(session.talk.prompt)
    if event.text is not None and (own or event.text.strip()):
        findings = report.detect(ON_MESSAGE, session.talk.add(event.text, own, before, report.profile))
        findings |= report.ask_plug_ins(event, before)
        if own:
            session.window.past.hear_narration(event.text)
        if is_step or findings:
            _show(session, CallExcerpt.of_message(before.steps, event.role, event.text, report.policy))
        if findings and not was_prompted:  # or the prompt has counted this turn
            session.meter = session.meter.plus_turn()
    if is_step or findings or not session.tool_episode:
        findings |= check_budget(report, before)
    if findings:
        _looping_step(report, findings)
    elif is_step:
        _other_step(report)


def _on_automatic_message(report: Report, event: Message, before: Meter) -> None:
    """A compaction or a continuation is a step, but never one of a recovery: the agent did not take it."""
    session = report.session
    has_spent = session.meter != before
    findings = _hear_prompt(report, event, before) if event.text or event.compaction else {}
    if findings or has_spent or not session.tool_episode:
        findings |= check_budget(report, before)
    if findings:
        _looping_step(report, findings)


def _hear_prompt(report: Report, event: Message, before: Meter) -> Findings:
    session, talk, text = report.session, report.session.talk, event.text or ""
    continues, follows_action = talk.turn_ended, not (talk.remarks or talk.prompt)
    latest = talk.add_automatic(text, bool(event.compaction), before)
    if continues or event.compaction or latest.idle:
        session.meter = session.meter.plus_turn()
        kind = "compaction" if event.compaction else event.role
        _show(session, CallExcerpt.of_message(before.steps, kind, text, report.policy))
    told = talk.prompt if follows_action else Prompt.NONE
    session.window.note_automatic_message(text, bool(event.compaction), told, before)
    return report.detect(ON_MESSAGE, latest) | report.ask_plug_ins(event, before)


def _find_patterns(report: Report, event: ToolAction, hints: ToolHints, before: Meter) -> Findings:
    session, now_ms = report.session, report.session.meter.ms
    action = report.fingerprint = report.fingerprint or fingerprint(event, hints)
    report.tool = event.tool
    excerpt = CallExcerpt.of(session.meter.steps, event.tool, action, report.policy)
    _show(session, excerpt)
    session.talk.clear()
    if (result := session.window.counters.take_out(action)) is not None:
        action = with_result(action, result, False if action.failed else event.success, hints)
    if (waiting := session.waits.reason(action)) and hints.polls is not False:
        wait = session.waits.count(action, waiting, before, now_ms, report.profile)
        return report.detect(ON_WAIT, LatestTry(wait, event.time is not None, excerpt))
    session.window.slide(action.failed, round(event.duration_ms or 0), report.profile)
    latest = session.window.add(action, excerpt, before, event.signs, report.profile)
    report.verdict.signs = latest.signs
    session.waits.by_call.pop(action.call, None)
    if latest.step.fresh:
        session.waits.note_progress()
    return report.detect(ON_ACTION, latest)


def _show(session: Session, excerpt: CallExcerpt) -> None:
    session.trail.append(excerpt)
    del session.trail[:-TRAIL_LENGTH]


def _looping_step(report: Report, findings: Findings) -> None:
    session = report.session
    is_new = session.tool_episode is None
    episode = session.tool_episode = session.tool_episode or escalation.open_episode(report, findings)
    episode.until = session.meter
    episode.other_steps_running = 0
    if all(finding.blameless for finding in findings.values()):
        is_due, delta, suggestion = is_new, 0, wording.BLAMELESS_SUGGESTION
        episode.action = "constrain" if is_new else episode.action
    else:
        has_failures = any(excerpt.failed and excerpt.step > episode.since.steps for excerpt in session.trail)
        suggestion = wording.FAILURE_SUGGESTION if has_failures else wording.LOOP_SUGGESTION
        is_due = episode.count_looping_step(report.profile)
        blamed = (finding.severity for finding in findings.values() if not finding.blameless)
        delta = (
            escalation.climb(report, episode, escalation.worst(episode.severity, *blamed)) if is_due else 0
        )
    escalation.warn(report, findings, episode.severity, episode.action, suggestion)
    if is_due:
        recent = [excerpt.as_recent_step(report.policy.excerpts) for excerpt in session.trail]
        call = report.fingerprint if report.tool is not None else None
        cause = cause_of(session, episode, call, report.policy) if call else None
        escalation.alert(report, episode, delta, session.meter.steps, recent, cause=cause)


def _other_step(report: Report) -> None:
    if report.muted and report.has_muted(report.session.tool_episode):
        _forgive(report, "operator")
    elif episode := report.session.tool_episode:
        episode.other_steps_running += 1
        if episode.other_steps_running >= report.profile.clear_after_steps:
            _forgive(report, "recovered")
            report.session.window.drop_through(episode.until.steps)
            report.session.waits.by_call.clear()
            report.session.talk.clear()


def _forgive(report: Report, reason: ClearReason) -> None:
    session = report.session
    if episode := session.tool_episode:
        escalation.forgive(report, episode)
        report.clear(episode, reason)
        session.tool_episode = None


def check_budget(report: Report, before: Meter) -> Findings:
    session, profile = report.session, report.profile
    if not has_budget(profile) or "BUDGET" in profile.disabled:
        return {}
    spending = Spending(session.budget_granted, before, session.meter)
    for use in uses(spending, profile):
        is_near = profile.budget_near_share <= round(use.used / use.limit, 9) <= 1
        if is_near and use.measure not in session.budgets_near:
            session.budgets_near.append(use.measure)
            report.advise("budget_near", "wrap_up", f"The session has used {use}.", **use._asdict())
    return report.detect(ON_SPENDING, spending)
