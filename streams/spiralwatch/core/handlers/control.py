"""Carries out an operator's command."""

from spiralwatch.core import wording
from spiralwatch.core.context import EventContext
from spiralwatch.core.handlers.exploration import steer
from spiralwatch.core.handlers.oversight import on_plan_command
from spiralwatch.core.handlers.silence import break_silence
from spiralwatch.core.ladder import Ladder
from spiralwatch.core.membership import Membership
from spiralwatch.detectors.iterations.history import History
from spiralwatch.model.events import ANSWERS, EXPLORATION_COMMANDS, PLAN_COMMANDS, Answer, Control
from spiralwatch.model.groups import is_address
from spiralwatch.model.signals import ClearReason

_MOST_GROUPS = 3


def on_control(context: EventContext, event: Control) -> None:
    if event.command in EXPLORATION_COMMANDS:
        steer(context, event.command)
    elif event.command in PLAN_COMMANDS:
        on_plan_command(context, event.command, event.stage, event.by)
    elif event.command in ANSWERS:
        _answer(context, event.command, event.by)


def _answer(context: EventContext, answer: Answer, by: str | None) -> None:
    session = context.session
    if by and is_address(by):
        _obey_group(context, answer, by)
        return
    if session.membership and answer in ("halt", "continue"):
        session.membership.halted_by = ()
    _carry_out(context, answer)
    _confirm(context, answer, wording.ANSWERED[answer], by)


def _obey_group(context: EventContext, answer: Answer, group: str) -> None:
    """A group neither takes over nor lifts a halt that is not its own."""
    session = context.session
    own = session.membership = session.membership or Membership()  # a guard may know of no group yet
    if answer == "halt" and group not in own.halted_by and (own.halted_by or not session.ladder.halted):
        own.halted_by = (*own.halted_by[-_MOST_GROUPS:], group)
        _carry_out(context, answer)
        _confirm(context, answer, wording.halted_with(group), group)
    elif answer == "continue" and group in own.halted_by:
        own.halted_by = tuple(other for other in own.halted_by if other != group)
        if not own.halted_by:
            _carry_out(context, answer)
        _confirm(context, answer, wording.ANSWERED[answer], group)


def _carry_out(context: EventContext, answer: Answer) -> None:
    session = context.session
    match answer:
        case "halt":
            session.ladder.halted = True
        case "continue":
            has_oscillated = bool(session.history and session.history.has_oscillated)
            _restart_evidence(context)
            session.history = History(has_oscillated=True) if has_oscillated else None
            session.ladder.halted = False
        case "accept" | "skip":
            _restart_evidence(context)
            session.ladder = Ladder(halted=session.ladder.halted)
            session.settle_past_levels()


def _confirm(context: EventContext, answer: Answer, message: str, by: str | None) -> None:
    level, constraints = context.session.ladder.level, context.session.ladder.standing_constraints()
    context.confirm(answer, message, by=by, commitment_level=level, constraints=constraints)


def clear_episodes(context: EventContext, reason: ClearReason) -> None:
    session = context.session
    context.clear(session.tool_episode, reason)
    context.clear(session.iteration_episode, reason)
    session.tool_episode = session.iteration_episode = None
    break_silence(context, reason)


def _restart_evidence(context: EventContext) -> None:
    session = context.session
    clear_episodes(context, "operator")
    session.forget_actions()
    session.history = session.replies = session.plug_ins = None
    session.plan = session.plan and session.plan.restarted()
    session.ladder.release(*session.ladder.held_for)
    session.grant_budget()
