"""Judges iterations. Each that ran gets exactly one of a pass, a warning and a critical."""

from msgspec.structs import replace

from spiralwatch.core import escalation
from spiralwatch.core.context import EventContext, Findings
from spiralwatch.core.handlers.actions import check_budget
from spiralwatch.detectors.iterations import ON_ITERATION
from spiralwatch.detectors.iterations.history import History
from spiralwatch.detectors.iterations.scope import Scope
from spiralwatch.model.events import Iteration
from spiralwatch.model.signals import CheckPassed


def on_iteration(context: EventContext, event: Iteration) -> None:
    session = context.session
    if event.scope_baseline is not None:
        session.scope = Scope.of(event.scope_baseline)
    if event.success is False:
        return
    before = session.iteration_meter
    # Iterations count their own steps and time. Tokens and cost are those of the calls made in them.
    own = before.plus(1, round(event.time_spent_ms or 0), None, None)
    session.iteration_meter = replace(session.meter, steps=own.steps, ms=own.ms, turns=0)
    history = session.history = session.history or History()
    latest = history.add(event, before, session.scope, context.profile, context.policy)
    findings = context.detect(ON_ITERATION, latest) | context.ask_plug_ins(event, before)
    if not session.meter.steps:  # otherwise the tool calls answer for the budget
        session.meter = session.meter.plus(0, 0 if event.time else own.ms - before.ms, None, None)
        findings |= check_budget(context, before)
    if findings:
        history.has_oscillated |= "OSCILLATION" in findings
        if context.profile.judge_by_progress and "SCOPE_CREEP" in findings:
            history.strays.tell(latest.out_of_scope(context.profile))
        _alert(context, event, findings, history)
    else:
        # Otherwise slips far apart add up, and stop a long run that is getting its work done.
        is_getting_on = context.profile.judge_by_progress and latest.made_progress
        if (episode := session.iteration_episode) and (is_getting_on or context.has_muted(episode)):
            escalation.forgive(context, episode)
        _pass(context, event)


def _alert(context: EventContext, event: Iteration, findings: Findings, history: History) -> None:
    session = context.session
    episode = session.iteration_episode = session.iteration_episode or escalation.open_episode(
        context, findings
    )
    episode.until = session.iteration_meter
    session.ladder.passes_running = 0
    delta = escalation.climb(
        context, episode, escalation.worst(*(finding.severity for finding in findings.values()))
    )
    escalation.warn(context, findings, "warning", episode.action)
    escalation.alert(context, episode, delta, event.iteration, history.recent_steps())


def _pass(context: EventContext, event: Iteration) -> None:
    session = context.session
    message = f"Iteration {event.iteration} shows no sign of a spiral."
    context.emit(CheckPassed, "spiral_check_passed", message, iteration=event.iteration)
    episode = session.iteration_episode
    context.clear(episode, "operator" if context.has_muted(episode) else "recovered")
    session.iteration_episode = None
    session.ladder.count_pass(context.profile)
    session.settle_past_levels()
