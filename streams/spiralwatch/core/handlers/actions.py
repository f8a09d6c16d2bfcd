"""Judges tool calls, messages and the budget. All their patterns share one episode.

A call's fingerprint joins the session's window of recent calls, which each detector then reads. Their
findings go to `escalation`. Enough steps without one clear the episode.
"""

from spiralwatch.core import escalation, wording
from spiralwatch.core.causes import cause_of
from spiralwatch.core.context import EventContext, Findings
from spiralwatch.core.prices import Spend, spend_of
from spiralwatch.core.session import Session
from spiralwatch.detectors.actions import ON_ACTION, ON_MESSAGE, ON_SPENDING, ON_WAIT
from spiralwatch.detectors.actions.budget import Spending, has_budget, uses
from spiralwatch.detectors.actions.call_excerpts import TRAIL_LENGTH, CallExcerpt
from spiralwatch.detectors.actions.talk import Prompt
from spiralwatch.detectors.actions.waits import LatestTry
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.action import fingerprint, with_result
from spiralwatch.model.events import Message, ToolAction
from spiralwatch.model.policy import ToolHints
from spiralwatch.model.signals import ClearReason


def on_action(context: EventContext, event: ToolAction) -> None:
    session = context.session
    before = session.meter
    # With no time on the event, its duration is all that is known to have passed.
    untimed_ms = 0 if event.time else round(event.duration_ms or 0)
    session.meter = before.plus(1, untimed_ms, *_spend(context, event))
    if event.stopped:  # Judged, its new outcome would look like a way out of the loop.
        escalation.stand_by(context, session.tool_episode)
        return
    hints = context.policy.hints_for(event.tool, event.agent)
    findings: Findings = {}
    if not hints.ignore:
        findings = _find_patterns(context, event, hints, before)
        findings |= context.ask_plug_ins(event, before)
    findings |= check_budget(context, before)
    if findings:
        _looping_step(context, findings)
    elif not hints.ignore:
        _other_step(context)


def on_message(context: EventContext, event: Message) -> None:
    session = context.session
    before = session.meter
    session.meter = before.plus(0, 0, *_spend(context, event))
    if event.role == "system" or event.compaction:
        _on_automatic_message(context, event, before)
    elif event.role == "user":
        _forgive(context, "user_turn")
        context.forget_actions()
    else:
        _on_remark(context, event, before)


def _spend(context: EventContext, event: ToolAction | Message) -> Spend:
    model = context.session.model = event.model or context.session.model
    return spend_of(event, model, context.policy)


def _on_remark(context: EventContext, event: Message, before: Meter) -> None:
    session, own = context.session, event.role == "assistant"
    findings: Findings = {}
    # The words that go with an action are part of that step. Only talk that goes on is a step of its own.
    is_step, was_prompted = bool(session.talk.remarks), bool(session.talk.prompt)
    if event.text is not None and (own or event.text.strip()):
        findings = context.detect(ON_MESSAGE, session.talk.add(event.text, own, before, context.profile))
        findings |= context.ask_plug_ins(event, before)
        if own:
            session.window.past.hear_narration(event.text)
        if is_step or findings:
            _show(session, CallExcerpt.of_message(before.steps, event.role, event.text, context.policy))
        if findings and not was_prompted:  # or the prompt has counted this turn
            session.meter = session.meter.plus_turn()
    if is_step or findings or not session.tool_episode:
        findings |= check_budget(context, before)
    if findings:
        _looping_step(context, findings)
    elif is_step:
        _other_step(context)


def _on_automatic_message(context: EventContext, event: Message, before: Meter) -> None:
    """A compaction or a continuation is a step, but never one of a recovery: the agent did not take it."""
    session = context.session
    has_spent = session.meter != before
    findings = _hear_prompt(context, event, before) if event.text or event.compaction else {}
    if findings or has_spent or not session.tool_episode:
        findings |= check_budget(context, before)
    if findings:
        _looping_step(context, findings)


def _hear_prompt(context: EventContext, event: Message, before: Meter) -> Findings:
    session, talk, text = context.session, context.session.talk, event.text or ""
    continues, follows_action = talk.turn_ended, not (talk.remarks or talk.prompt)
    latest = talk.add_automatic(text, bool(event.compaction), before)
    if continues or event.compaction or latest.idle:
        session.meter = session.meter.plus_turn()
        kind = "compaction" if event.compaction else event.role
        _show(session, CallExcerpt.of_message(before.steps, kind, text, context.policy))
    told = talk.prompt if follows_action else Prompt.NONE
    session.window.note_automatic_message(text, bool(event.compaction), told, before)
    return context.detect(ON_MESSAGE, latest) | context.ask_plug_ins(event, before)


def _find_patterns(context: EventContext, event: ToolAction, hints: ToolHints, before: Meter) -> Findings:
    session, now_ms = context.session, context.session.meter.ms
    action = context.fingerprint = context.fingerprint or fingerprint(event, hints)
    context.tool = event.tool
    excerpt = CallExcerpt.of(session.meter.steps, event.tool, action, context.policy)
    _show(session, excerpt)
    session.talk.clear()
    if (result := session.window.counters.take_out(action)) is not None:
        action = with_result(action, result, False if action.failed else event.success, hints)
    if (waiting := session.waits.reason(action)) and hints.polls is not False:
        wait = session.waits.count(action, waiting, before, now_ms, context.profile)
        return context.detect(ON_WAIT, LatestTry(wait, event.time is not None, excerpt))
    session.window.slide(action.failed, round(event.duration_ms or 0), context.profile)
    latest = session.window.add(action, excerpt, before, event.signs, context.profile)
    context.verdict.signs = latest.signs
    session.waits.by_call.pop(action.call, None)
    if latest.step.fresh:
        session.waits.note_progress()
    return context.detect(ON_ACTION, latest)


def _show(session: Session, excerpt: CallExcerpt) -> None:
    session.trail.append(excerpt)
    del session.trail[:-TRAIL_LENGTH]


def _looping_step(context: EventContext, findings: Findings) -> None:
    session = context.session
    is_new = session.tool_episode is None
    episode = session.tool_episode = session.tool_episode or escalation.open_episode(context, findings)
    episode.until = session.meter
    episode.other_steps_running = 0
    if all(finding.blameless for finding in findings.values()):
        is_due, delta, suggestion = is_new, 0, wording.BLAMELESS_SUGGESTION
        episode.action = "constrain" if is_new else episode.action
    else:
        has_failures = any(excerpt.failed and excerpt.step > episode.since.steps for excerpt in session.trail)
        suggestion = wording.FAILURE_SUGGESTION if has_failures else wording.LOOP_SUGGESTION
        is_due = episode.count_looping_step(context.profile)
        blamed = (finding.severity for finding in findings.values() if not finding.blameless)
        delta = (
            escalation.climb(context, episode, escalation.worst(episode.severity, *blamed)) if is_due else 0
        )
    escalation.warn(context, findings, episode.severity, episode.action, suggestion)
    if is_due:
        recent = [excerpt.as_recent_step(context.policy.excerpts) for excerpt in session.trail]
        call = context.fingerprint if context.tool is not None else None
        cause = cause_of(session, episode, call, context.policy) if call else None
        escalation.alert(context, episode, delta, session.meter.steps, recent, cause=cause)


def _other_step(context: EventContext) -> None:
    if context.muted and context.has_muted(context.session.tool_episode):
        _forgive(context, "operator")
    elif episode := context.session.tool_episode:
        episode.other_steps_running += 1
        if episode.other_steps_running >= context.profile.clear_after_steps:
            _forgive(context, "recovered")
            context.session.window.drop_through(episode.until.steps)
            context.session.waits.by_call.clear()
            context.session.talk.clear()


def _forgive(context: EventContext, reason: ClearReason) -> None:
    session = context.session
    if episode := session.tool_episode:
        escalation.forgive(context, episode)
        context.clear(episode, reason)
        session.tool_episode = None


def check_budget(context: EventContext, before: Meter) -> Findings:
    session, profile = context.session, context.profile
    if not has_budget(profile) or "BUDGET" in profile.disabled:
        return {}
    spending = Spending(session.budget_granted, before, session.meter)
    for use in uses(spending, profile):
        is_near = profile.budget_near_share <= round(use.used / use.limit, 9) <= 1
        if is_near and use.measure not in session.budgets_near:
            session.budgets_near.append(use.measure)
            context.advise("budget_near", "wrap_up", f"The session has used {use}.", **use._asdict())
    return context.detect(ON_SPENDING, spending)
