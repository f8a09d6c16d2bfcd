"""Carries out an operator's command."""

from spiralwatch.core import wording
from spiralwatch.core.handlers.exploration import steer
from spiralwatch.core.handlers.oversight import on_plan_command
from spiralwatch.core.ladder import Ladder
from spiralwatch.core.report import Report
from spiralwatch.detectors.iterations.history import History
from spiralwatch.model.events import ANSWERS, EXPLORATION_COMMANDS, PLAN_COMMANDS, Answer, Control
from spiralwatch.model.signals import ClearReason


def on_control(report: Report, event: Control) -> None:
    if event.command in EXPLORATION_COMMANDS:
        steer(report, event.command)
    elif event.command in PLAN_COMMANDS:
        on_plan_command(report, event.command, event.stage, event.by)
    elif event.command in ANSWERS:
        _answer(report, event.command, event.by)


def _answer(report: Report, answer: Answer, by: str | None) -> None:
    session = report.session
    match answer:
        case "halt":
            session.ladder.halted = True
        case "continue":
            has_oscillated = bool(session.history and session.history.has_oscillated)
            _restart_evidence(report)
            session.history = History(has_oscillated=True) if has_oscillated else None
            session.ladder.halted = False
        case "accept" | "skip":
            _restart_evidence(report)
            session.ladder = Ladder(halted=session.ladder.halted)
    level, constraints = session.ladder.level, session.ladder.standing_constraints()
    report.confirm(answer, wording.ANSWERED[answer], by=by, commitment_level=level, constraints=constraints)


def clear_episodes(report: Report, reason: ClearReason) -> None:
    session = report.session
    report.clear(session.tool_episode, reason)
    report.clear(session.iteration_episode, reason)
    session.tool_episode = session.iteration_episode = None


def _restart_evidence(report: Report) -> None:
    session = report.session
    clear_episodes(report, "operator")
    session.forget_actions()
    session.history = session.replies = session.plug_ins = None
    session.plan = session.plan and session.plan.restarted()
    session.ladder.release(*session.ladder.held_for)
    session.budget_granted = session.meter
    session.budgets_near.clear()
