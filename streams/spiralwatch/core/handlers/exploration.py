"""Judges exploration, and carries out the commands that steer it. Commands go to the mode used last."""

from collections.abc import Sequence
from typing import Any

from spiralwatch.core.context import EventContext
from spiralwatch.detectors.base import proposed
from spiralwatch.detectors.exploration import NUDGES, REASONS
from spiralwatch.detectors.exploration.brief import Brief
from spiralwatch.detectors.exploration.walk import Walk
from spiralwatch.detectors.utterances import meant, stated
from spiralwatch.model.events import EXPLORATION_COMMANDS, Exploration, ExplorationCommand
from spiralwatch.model.planning import Reach
from spiralwatch.model.signals import Converge
from spiralwatch.text.words import Utterance

_STANDARD = Brief()


def on_exploration(context: EventContext, event: Exploration) -> None:
    session, brief = context.session, context.session.brief or _STANDARD
    walks = session.walks = session.walks or []
    walk = next((walk for walk in walks if walk.mode == event.mode), None)
    walk = walk or Walk.start(event.mode, brief, getattr(context.policy.exploration, event.mode))
    walks[:] = [*(other for other in walks if other is not walk), walk]
    stride = walk.add(event, brief, context.policy, context.profile)
    if walk.converged:
        return
    reason, finding = next(iter(context.detect(REASONS, stride).items()), (None, None))
    passes = (
        context.profile.ultrathink_passes if (brief.preset, walk.mode) == ("ultrathink", "integration") else 1
    )
    if reason == "depth_limit" and walk.passes_done + 1 < passes:
        walk.passes_done += 1
        walk.forget_ground()
        message = f"Integration pass {walk.passes_done} of {passes} is done."
        context.advise("next_pass", "integrate_again", message, done=walk.passes_done, passes=passes)
    elif reason and finding:
        _converge(context, walk, reason, finding.summary, proposed(finding).options)
        return
    nudges = context.detect(NUDGES, stride)
    walk.told_budget_near |= "budget_near" in nudges
    context.advise_on(nudges)


def on_exploration_words(context: EventContext, said: Utterance) -> None:
    book = context.policy.phrases
    alone = {"enough": book.enough_alone, "keep_going": book.keep_going_alone}
    as_meant, as_stated = meant(said, book), stated(said, book)
    for command in EXPLORATION_COMMANDS:
        heard = as_stated if command == "enough" else as_meant
        is_all = command in alone and heard.without(book.bare_replies).is_only(alone[command])
        if is_all or heard.says(getattr(book, command)):
            steer(context, command)


def steer(context: EventContext, command: ExplorationCommand) -> None:
    if not context.session.walks:
        context.refuse(command, "This session has sent no exploration event.")
        return
    walk = context.session.walks[-1]
    if command == "summarise":
        context.advise("summary", "continue", _summary(walk), **_account(context, walk))
    elif command == "enough" and walk.converged:
        context.refuse(command, "The exploration has already converged.")
    elif command == "enough":
        _converge(
            context, walk, "requested", "A person has said that this is enough.", ["Sum up what was found."]
        )
    elif ceiling := _extend(walk, command, getattr(context.policy.exploration, walk.mode)):
        context.refuse(command, f"The {walk.mode} mode is at its ceiling of {ceiling}.", ceiling=ceiling)
    else:
        walk.reopen()
        tokens = walk.budget(context.session.brief or _STANDARD, context.profile)
        limits: dict[str, Any] = {
            "depth_limit": walk.depth_limit,
            "breadth_limit": walk.breadth_limit,
            "token_limit": tokens,
        }
        message = (
            f"The exploration goes on ({command.replace('_', ' ')}), to depth {walk.depth_limit} at most."
        )
        context.confirm(command, message, exploration_mode=walk.mode, **limits)


def _extend(walk: Walk, command: ExplorationCommand, reach: Reach) -> int | None:
    """Returns the ceiling, if one stands in the way."""
    match command:
        case "deeper":
            if walk.depth_limit >= reach.depth[-1]:
                return reach.depth[-1]
            walk.depth_limit += 1
        case "broader" if reach.breadth and walk.breadth_limit:
            if walk.breadth_limit >= reach.breadth[-1]:
                return reach.breadth[-1]
            walk.breadth_limit += 1
        case "keep_going":
            walk.budgets += 1
            walk.told_budget_near = False
        case "new_angle":
            walk.forget_ground()
    return None


def _converge(context: EventContext, walk: Walk, reason: str, why: str, next_steps: Sequence[str]) -> None:
    walk.converged = True
    summary = f"{why} {_summary(walk)}"
    message = " ".join([summary, *next_steps])
    context.emit(
        Converge,
        "converge",
        message,
        reason=reason,
        summary=summary,
        next_steps=next_steps,
        **_account(context, walk),
    )


def _summary(walk: Walk) -> str:
    return (
        f"So far in {walk.mode}: steps {walk.steps}, depth {walk.deepest}, "
        f"concepts {len(walk.concepts)}, insights {walk.insight_count}."
    )


def _account(context: EventContext, walk: Walk) -> dict[str, Any]:
    ceiling = getattr(context.policy.exploration, walk.mode).depth[-1]
    return {
        "exploration_mode": walk.mode,
        "concepts": [name for row in walk.log for name in row.new_names],
        "insights": list(walk.insights),
        "path": [row.node for row in walk.log if row.node],
        "unexplored": list(walk.unexplored),
        "depths_not_reached": list(range(walk.deepest + 1, ceiling + 1)),
        "questions": list(walk.questions),
        "log": [
            {
                "step": row.step,
                "node": row.node,
                "depth": row.depth,
                "new_concepts": row.new_names,
                "new_count": row.new_concepts,
                "insights": row.insights,
            }
            for row in walk.log
        ],
    }
