"""Carries out an operator's command."""

from spiralwatch.core import wording
from spiralwatch.core.handlers.exploration import steer
from spiralwatch.core.handlers.oversight import on_plan_command
from spiralwatch.core.handlers.silence import break_silence
from spiralwatch.core.ladder import Ladder
from spiralwatch.core.membership import Membership
from spiralwatch.core.report import Report
from spiralwatch.detectors.iterations.history import History
from spiralwatch.model.events import ANSWERS, EXPLORATION_COMMANDS, PLAN_COMMANDS, Answer, Control
from spiralwatch.model.groups import is_address
from spiralwatch.model.signals import ClearReason

_MOST_GROUPS = 3


def on_control(report: Report, event: Control) -> None:
    if event.command in EXPLORATION_COMMANDS:
        steer(report, event.command)
    elif event.command in PLAN_COMMANDS:
        on_plan_command(report, event.command, event.stage, event.by)
    elif event.command in ANSWERS:
        _answer(report, event.command, event.by)


def _answer(report: Report, answer: Answer, by: str | None) -> None:
    session = report.session
    if by and is_address(by):
        _obey_group(report, answer, by)
        return
    if session.membership and answer in ("halt", "continue"):
        session.membership.halted_by = ()
    _carry_out(report, answer)
    _confirm(report, answer, wording.ANSWERED[answer], by)


def _obey_group(report: Report, answer: Answer, group: str) -> None:
    """A group neither takes over nor lifts a halt that is not its own."""
    session = report.session
    own = session.membership = session.membership or Membership()  # a guard may know of no group yet
    if answer == "halt" and group not in own.halted_by and (own.halted_by or not session.ladder.halted):
        own.halted_by = (*own.halted_by[-_MOST_GROUPS:], group)
        _carry_out(report, answer)
        _confirm(report, answer, wording.halted_with(group), group)
    elif answer == "continue" and group in own.halted_by:
        own.halted_by = tuple(other for other in own.halted_by if other != group)
        if not own.halted_by:
            _carry_out(report, answer)
        _confirm(report, answer, wording.ANSWERED[answer], group)


def _carry_out(report: Report, answer: Answer) -> None:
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
            session.settle_past_levels()


def _confirm(report: Report, answer: Answer, message: str, by: str | None) -> None:
    level, constraints = report.session.ladder.level, report.session.ladder.standing_constraints()
    report.confirm(answer, message, by=by, commitment_level=level, constraints=constraints)


def clear_episodes(report: Report, reason: ClearReason) -> None:
    session = report.session
    report.clear(session.tool_episode, reason)
    report.clear(session.iteration_episode, reason)
    session.tool_episode = session.iteration_episode = None
    break_silence(report, reason)


def _restart_evidence(report: Report) -> None:
    session = report.session
    clear_episodes(report, "operator")
    session.forget_actions()
    session.history = session.replies = session.plug_ins = None
    session.plan = session.plan and session.plan.restarted()
    session.ladder.release(*session.ladder.held_for)
    session.grant_budget()
