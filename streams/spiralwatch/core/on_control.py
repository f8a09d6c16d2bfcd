"""Carries out an operator's answer."""

from spiralwatch.core import wording
from spiralwatch.core.ladder import Ladder
from spiralwatch.core.report import Report
from spiralwatch.detectors.iterations.history import History
from spiralwatch.model.events import Control
from spiralwatch.model.signals import ClearReason


def on_control(report: Report, event: Control) -> None:
    session = report.session
    match event.command:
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
    still_halted = session.halted and event.command != "halt"
    report.advise(
        "operator",
        "halt" if still_halted else event.command,
        f"{wording.ANSWERED[event.command]} {wording.HALTED}"
        if still_halted
        else wording.ANSWERED[event.command],
        command=event.command,
        by=event.by,
        commitment_level=session.ladder.level,
        constraints=session.ladder.standing_constraints(),
        halted=session.halted,
    )


def clear_episodes(report: Report, reason: ClearReason) -> None:
    session = report.session
    report.clear(session.tool_episode, reason)
    report.clear(session.iteration_episode, reason)
    session.tool_episode = session.iteration_episode = None


def _restart_evidence(report: Report) -> None:
    session = report.session
    clear_episodes(report, "operator")
    session.forget_actions()
    session.history = None
    session.budget_granted = session.meter
    session.budgets_near.clear()
