"""Applies facts and operators' commands to a group.

A group is kept in a `Session` under its address. So it is stored, shown, answered and expired as one is.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Literal, cast

import msgspec
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from spiralwatch.core import escalation, wording
from spiralwatch.core.causes import failure_cause
from spiralwatch.core.context import EventContext, Findings
from spiralwatch.core.episode import GroupEpisode
from spiralwatch.core.memos import Memo, Order
from spiralwatch.core.session import HeldFact, Session
from spiralwatch.core.status import group_summary, time_at
from spiralwatch.detectors.groups import ON_TASK, ON_TEAM
from spiralwatch.detectors.groups.fact import Fact
from spiralwatch.detectors.groups.group import Group, GroupDetector, GroupFinding, Latest, Member
from spiralwatch.detectors.groups.respawn import RESPAWN
from spiralwatch.model.events import ANSWERS, Control
from spiralwatch.model.groups import kind_and_name
from spiralwatch.model.signals import ClearReason, Mode
from spiralwatch.model.thresholds import Profile

_MOST_HELD_BYTES = 96_000
_SETTLED_MESSAGES = 3  # more than one turn, which receives one and sends one

NewContext = Callable[[Session, str | None, datetime | None], EventContext]


def hold(session: Session, fact: Fact, arrived_ms: int) -> list[Fact]:
    """Keep a fact until those from other partitions have caught up. Returns any that there is no room for."""
    time_ms = arrived_ms if fact.time_ms is None else fact.time_ms
    held = session.held_facts = session.held_facts or []
    held.append(HeldFact(time_ms, arrived_ms, msgspec.msgpack.encode(fact)))
    if sum(len(one.fact) for one in held) <= _MOST_HELD_BYTES:
        return []
    held.sort(key=_in_order)
    cut = (len(held) + 1) // 2
    session.held_facts = held[cut:] or None
    return _opened(held[:cut])


def release(session: Session, until_ms: float) -> list[Fact]:
    """The held facts whose events arrived before then, in the order of their times."""
    held = sorted(session.held_facts or (), key=_in_order)
    session.held_facts = [one for one in held if one.arrived_ms >= until_ms] or None
    return _opened(one for one in held if one.arrived_ms < until_ms)


def is_stopping(session: Session, mode: Mode) -> bool:
    """Whether it would halt a session that joined now."""
    patterns = session.group_episode.patterns if session.group_episode else ()
    return session.ladder.halted or (mode == "enforce" and RESPAWN.pattern in patterns)


def patience_ms(session: Session, profile: Profile) -> int | None:
    """Where each session starts the next and ends, none may be running though the loop goes on."""
    episode, group = session.group_episode, session.group
    if not (episode and group) or RESPAWN.pattern in episode.patterns or group.is_any_named_running():
        return None
    return round(profile.silent_minutes * 60_000)


def on_overdue(context: EventContext) -> None:
    episode = context.session.group_episode
    if episode and patience_ms(context.session, context.profile) is not None:
        context.id_seed = episode.id.encode()
        clear_episode(context, "ended")


def on_fact(session: Session, fact: Fact, new_context: NewContext) -> EventContext:
    group = session.group = session.group or Group()
    _admit(session, group, fact)
    context = new_context(session, fact.event_id, time_at(fact.time_ms))
    # Ids follow from the fact alone, so they do not depend on how many others came before it.
    context.id_seed = f"{session.id}\0{fact.run}\0{fact.number}\0{bool(fact.end)}".encode()
    was_stopping = is_stopping(session, context.verdict.mode)
    is_task = kind_and_name(session.id)[0] == "task"
    latest = group.add(fact, is_task=is_task)
    _judge(context, latest, ON_TASK if is_task else ON_TEAM)
    sender = {fact.session_id: latest.member}
    if not is_stopping(session, context.verdict.mode):
        _order(context, "continue", group.members if was_stopping else sender)
    elif (session.ladder.halted or fact.start) and not latest.member.is_halted:
        _order(context, "halt", sender)
    return context


def on_command(context: EventContext, event: Control) -> None:
    session = context.session
    group = session.group = session.group or Group()
    if event.command not in ANSWERS:
        context.refuse(event.command, f"A group takes only {', '.join(ANSWERS)}.")
        return
    if event.command == "halt":
        session.ladder.halted = True
    else:
        clear_episode(context, "operator")
        group.restart()
        session.ladder.halted = session.ladder.halted and event.command != "continue"
    if event.command == "halt" or not session.ladder.halted:
        _order(context, "halt" if session.ladder.halted else "continue", group.members)
    message = wording.GROUP_HALTED if event.command == "halt" else wording.GROUP_ANSWERED
    message += f" {wording.SOME_FORGOTTEN}" * group.has_forgotten
    context.confirm(event.command, message, by=event.by)


def take_back(context: EventContext) -> None:
    """Its episode was a false alarm. An operator's halt stands, and one that the episode caused does not."""
    session = context.session
    clear_episode(context, "operator", is_false=True)
    if session.group:
        session.group.restart()
        if not session.ladder.halted:
            _order(context, "continue", session.group.members)


def clear_episode(context: EventContext, reason: ClearReason, *, is_false: bool = False) -> None:
    session = context.session
    if (episode := session.group_episode) and session.group:
        context.clear(episode, reason, is_false=is_false, group=group_summary(session, named_only=True))
        session.group_episode = None
        session.group.close_episode()


def _admit(session: Session, group: Group, fact: Fact) -> None:
    if not session.events:
        session.seed = xxh3_128_digest(f"{session.id}\0{fact.run}".encode())
    session.events += 1
    session.last_event_id = fact.event_id
    session.last_time_ms = fact.time_ms or session.last_time_ms
    if fact.start and (not group.sessions or kind_and_name(session.id)[0] == "task"):
        session.agent, session.profile, session.labels = fact.agent, fact.start.profile, fact.start.labels


def _judge(context: EventContext, latest: Latest, detectors: Sequence[GroupDetector]) -> None:
    findings = context.detect(detectors, latest)
    episode, fact = context.session.group_episode, latest.fact
    for finding in findings.values():
        latest.group.name(cast(GroupFinding, finding).members)
    if episode:
        involved = [one for one in detectors if one.pattern in episode.patterns]
        if any(one.is_waste(latest) for one in involved):
            episode.until += fact.spent
        if not findings and context.has_muted(episode):
            clear_episode(context, "operator")
        elif not findings and all(one.has_recovered(latest, context.profile) for one in involved):
            clear_episode(context, "recovered")
        elif not findings and _has_ended(context, episode, latest):
            clear_episode(context, "ended")
    if findings:
        _looping_fact(context, fact, findings)


def _looping_fact(context: EventContext, fact: Fact, findings: Findings) -> None:
    session = context.session
    if not (episode := session.group_episode):
        opened = escalation.open_episode(context, findings)
        episode = GroupEpisode(opened.id, opened.since, opened.until, session_id=fact.session_id)
        session.group_episode = episode
    episode.patterns, episode.idle_since_ms = list(dict.fromkeys([*episode.patterns, *findings])), None
    for finding in findings.values():
        episode.until = episode.until.at_least(cast(GroupFinding, finding).wasted)
    if episode.count_looping_step(context.profile):
        escalation.announce(context, findings, episode.severity)
        failure = fact.end.failure if fact.end else None
        call = failure.call if failure else None
        cause = failure_cause(call, failure.kind, context.policy) if failure and call else None
        recent = [call.as_recent_step(context.policy.excerpts)] if call else []
        summary = group_summary(session, named_only=True)
        escalation.alert(context, episode, 0, episode.looping_steps, recent, summary, cause)


def _has_ended(context: EventContext, episode: GroupEpisode, latest: Latest) -> bool:
    """At once if the loop lived in these very sessions. Otherwise, once no successor has come for a while."""
    if (patience := patience_ms(context.session, context.profile)) is None:
        return False
    fact, member = latest.fact, latest.member
    if fact.end and member.is_named:
        episode.idle_since_ms = fact.time_ms
        children = (one for one in latest.group.members.values() if one.parent == fact.session_id)
        return member.messages >= _SETTLED_MESSAGES or any(child.is_named for child in children)
    since = episode.idle_since_ms
    return since is not None and fact.time_ms is not None and fact.time_ms - since >= patience


def _order(context: EventContext, command: Literal["halt", "continue"], members: dict[str, Member]) -> None:
    """A halt is sent again, since an operator may have let the member go meanwhile."""
    for name, member in members.items():
        if member.is_running and (command == "halt" or member.is_halted):
            member.is_halted = command == "halt"
            order_id = xxh3_128_hexdigest(context.identity(f"{command} {name}"))
            context.send(Memo(name, Order(command, context.session.id, order_id)))


def _in_order(held: HeldFact) -> tuple[int, int]:
    return held.time_ms, held.arrived_ms


def _opened(held: Iterable[HeldFact]) -> list[Fact]:
    return [msgspec.msgpack.decode(one.fact, type=Fact) for one in held]
