"""Judges tool calls and messages. All their patterns share one episode."""

from spiralwatch.core import wording
from spiralwatch.core.report import Findings, Report
from spiralwatch.detectors.actions import ON_ACTION, ON_SPENDING
from spiralwatch.detectors.actions.budget import Spending, has_budget, uses
from spiralwatch.detectors.actions.trail import TRAIL_LENGTH, Glimpse
from spiralwatch.detectors.actions.window import Window
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.action import fingerprint
from spiralwatch.fingerprint.content import UNKNOWN, digest
from spiralwatch.model.events import Message, ToolAction
from spiralwatch.model.policy import ToolHints
from spiralwatch.model.signals import ClearReason

_NO_HINTS = ToolHints()


def on_action(report: Report, event: ToolAction) -> None:
    session = report.session
    before = session.meter
    # With no time on the event, its duration is all that is known to have passed.
    untimed_ms = 0 if event.time else round(event.duration_ms or 0)
    session.meter = before.plus(1, untimed_ms, event.tokens, event.cost_usd)
    hints = report.policy.tools.get(event.tool, _NO_HINTS)
    findings = {} if hints.ignore else _find_patterns(report, event, hints, before)
    findings |= _check_budget(report, before)
    if findings:
        _looping_step(report, findings)
    elif not hints.ignore:
        _other_step(report)


def on_message(report: Report, event: Message) -> None:
    session = report.session
    before = session.meter
    session.meter = before.plus(0, 0, event.tokens, event.cost_usd)
    if event.role == "user":
        _forgive(report, "user_turn")
        session.window = Window()
    elif event.role == "assistant" and (findings := _check_budget(report, before)):
        _looping_step(report, findings)


def _find_patterns(report: Report, event: ToolAction, hints: ToolHints, before: Meter) -> Findings:
    session = report.session
    action = fingerprint(event, hints)
    glimpse = Glimpse.of(session.meter.steps, event.tool, action, report.policy.excerpts)
    session.trail.append(glimpse)
    del session.trail[:-TRAIL_LENGTH]
    if action.waiting:
        return {}
    session.window.slide(session.meter.ms, report.profile)
    batch = digest(event.batch_id.encode()) if event.batch_id else UNKNOWN
    return report.detect(ON_ACTION, session.window.add(action, glimpse, batch, before))


def _check_budget(report: Report, before: Meter) -> Findings:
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


def _looping_step(report: Report, findings: Findings) -> None:
    session = report.session
    is_new = session.tool_episode is None
    episode = session.tool_episode = session.tool_episode or report.open_episode(findings)
    episode.until = session.meter
    episode.other_steps_running = 0
    if all(finding.blameless for finding in findings.values()):
        is_due, delta, suggestion = is_new, 0, wording.BLAMELESS_SUGGESTION
        episode.action = "constrain" if is_new else episode.action
    else:
        is_due, suggestion = episode.count_looping_step(report.profile), wording.LOOP_SUGGESTION
        delta = report.climb(episode, episode.severity) if is_due else 0
    report.warn(episode, findings, episode.severity, suggestion)
    if is_due:
        recent = [glimpse.as_recent_step(report.policy.excerpts) for glimpse in session.trail]
        report.alert(episode, delta, session.meter.steps, recent)


def _other_step(report: Report) -> None:
    if episode := report.session.tool_episode:
        episode.other_steps_running += 1
        if episode.other_steps_running >= report.profile.clear_after_steps:
            _forgive(report, "recovered")
            report.session.window.keep_last(episode.other_steps_running)


def _forgive(report: Report, reason: ClearReason) -> None:
    session = report.session
    if episode := session.tool_episode:
        report.clear(episode, reason)
        session.ladder.forgive(episode.levels_added)
        session.tool_episode = None
