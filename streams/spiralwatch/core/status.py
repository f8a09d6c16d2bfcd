"""The one place that says where a session stands.

    unknown ──any event──▶ working ◀──────────────┐
                              │ a pattern holds   │ recovery, a person's turn, continue, accept, skip
                              ▼                   │
                           looping ───────────────┘

    from those two     on                          to                   left on
                       a checkpoint is reached     awaiting_approval    approve, or its removal
                       the plan is broken          held                 approve, continue, accept, skip
                       halt                        halted               continue
                       no event for a while        silent               any event
                       session_end                 ended                any event, which starts a new run
                       expiry                      unknown

Several can hold at once, as when a looping session is halted, and lifting one uncovers the next. So the phase
is not stored, where it could drift from the facts. It is the first row of `PHASES` that holds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, get_args

from spiralwatch.core import wording
from spiralwatch.core.episode import Concern, Episode
from spiralwatch.core.session import Session
from spiralwatch.core.verdict import Verdict
from spiralwatch.detectors.iterations import ON_ITERATION
from spiralwatch.detectors.meter import Meter
from spiralwatch.model.groups import is_address, kind_and_name
from spiralwatch.model.signals import ALERT_TYPES, Advice, GroupMember, GroupSummary, Mode, Wasted
from spiralwatch.model.status import OpenEpisode, Phase, SessionStatus, SessionVerdict

RetentionClass = Literal["ended", "live", "halted"]
"""`halted` stands for every session that waits on an operator."""
RETENTION_CLASSES: tuple[RetentionClass, ...] = get_args(RetentionClass)
"""In the order in which a cap evicts."""


class PhaseRule(NamedTuple):
    holds: Callable[[Session], object]
    is_listed: bool  # it needs a person
    kept_as: RetentionClass

    @property
    def waits_on_operator(self) -> bool:
        return self.kept_as == "halted"


PHASES: dict[Phase, PhaseRule] = {
    "ended": PhaseRule(lambda session: session.ended, False, "ended"),
    "unknown": PhaseRule(lambda session: not session.events, False, "ended"),
    "halted": PhaseRule(lambda session: session.ladder.halted, True, "halted"),
    "held": PhaseRule(lambda session: session.ladder.held_for, True, "halted"),
    "awaiting_approval": PhaseRule(lambda session: session.waiting, True, "halted"),
    "silent": PhaseRule(lambda session: session.silence, True, "live"),
    "looping": PhaseRule(lambda session: session.spiralling, True, "live"),
    "working": PhaseRule(lambda session: True, False, "live"),
}


@dataclass(frozen=True)
class Retention:
    """How long sessions are kept, in seconds since their last event, and how many."""

    idle_timeout: float = 24 * 3600
    max_sessions: int = 100_000
    halt_timeout: float = 30 * 24 * 3600

    def timeout(self, kept_as: RetentionClass) -> float:
        """An agent that obeys its halt is exactly the one that goes idle."""
        return max(self.idle_timeout, self.halt_timeout) if kept_as == "halted" else self.idle_timeout


_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_1_MS, _YEAR_10000_MS = -62_135_596_800_000, 253_402_300_800_000
_START = Meter()
_NOTHING = Wasted()
_MOST_MEMBERS_SHOWN = 50


def phase_of(session: Session) -> Phase:
    for phase, rule in PHASES.items():
        if rule.holds(session):
            return phase
    raise AssertionError("the last phase always holds")


def retention_class_of(session: Session) -> RetentionClass:
    """A group with nothing open gives way to sessions, as the marker of an ended one does."""
    phase = phase_of(session)
    return "ended" if session.group and phase == "working" else PHASES[phase].kept_as


def status_of(session: Session, verdict: Verdict) -> SessionStatus:
    """`verdict` is the one on the session's latest event."""
    loops = [one for one in (session.tool_episode, session.iteration_episode, session.group_episode) if one]
    episodes = [*loops, session.silence] if session.silence else loops
    about = [_concern(session, episode) for episode in episodes]
    concerns = sorted([*about, *_hold(session)], key=lambda concern: concern.severity != "critical")
    phase = phase_of(session)
    return SessionStatus(
        session_id=session.id,
        phase=phase,
        run=0 if phase == "unknown" else session.run,
        events=session.events,
        agent=session.agent,
        labels=session.labels,
        mode=verdict.mode,
        severity=concerns[0].severity if concerns else None,
        patterns=list(dict.fromkeys(name for concern in concerns for name in concern.patterns)),
        summary=concerns[0].summary if concerns else None,
        episodes=[
            OpenEpisode(
                episode_id=episode.id,
                wasted=episode.wasted,
                overlap=session.overlap(episode).spent_since(_START),
                **concern._asdict(),
            )
            for episode, concern in zip(episodes, about, strict=True)
        ],
        level=session.ladder.level,
        spent=session.spent.spent_since(_START),
        wasted=_wasted(loops),
        halted=session.ladder.halted,
        held=bool(session.ladder.held_for),
        waiting=session.waiting,
        steps_after_halt=session.steps_after_halt,
        time=time_at(session.last_time_ms),
        parent_session_id=session.membership and session.membership.parent,
        groups=_groups(session),
        group=group_summary(session),
        verdict=_tell_agent(session, verdict),
        refusal=next((signal.message for signal in verdict.signals if _is_refusal(signal)), None),
        answers=_answers(session, verdict.mode),
    )


def group_summary(session: Session, *, named_only: bool = False) -> GroupSummary | None:
    """None for a session that is no group. Where there are too many members, the latest are shown."""
    if not (group := session.group):
        return None
    parents = {member.parent for member in group.members.values() if member.is_named}
    chosen = [
        name for name, one in group.members.items() if one.is_named or name in parents or not named_only
    ]
    chosen.sort(key=lambda name: (group.members[name].is_named, group.members[name].is_running))
    shown = {name: group.members[name] for name in chosen[-_MOST_MEMBERS_SHOWN:]}
    links = group.traffic.links() if group.traffic else {}
    members = [
        GroupMember(
            session_id=name,
            agent=member.agent,
            parent_session_id=member.parent,
            running=member.is_running,
            involved=member.is_named,
            spent=member.spent.spent_since(_START),
            sends_to=[other for other in links.get(name, ()) if other in shown],
        )
        for name, member in sorted(shown.items(), key=lambda pair: pair[1].joined)
    ]
    kind, name = kind_and_name(session.id)
    return GroupSummary(address=session.id, kind=kind, name=name, sessions=group.sessions, members=members)


def _groups(session: Session) -> list[str]:
    own = session.membership
    known = (own.home(session.id), own.run.task if own.run else None, *own.halted_by) if own else ()
    return [name for name in dict.fromkeys(known) if name and is_address(name)]


def _tell_agent(session: Session, verdict: Verdict) -> SessionVerdict:
    told = verdict.for_agent()
    return SessionVerdict(
        session_id=session.id,
        event_id=session.last_event_id,
        mode=told.mode,
        action=told.action,
        level=told.level,
        should_stop=told.should_stop,
        halted=told.halted,
        warning=told.warning,
        suggestion=told.suggestion,
        patterns=list(told.patterns),
        recommendation=told.recommendation,
        advice=[signal for signal in told.signals if signal.type not in ALERT_TYPES],
    )


def _is_refusal(signal: object) -> bool:
    return isinstance(signal, Advice) and signal.reason == "command_refused"


def _concern(session: Session, episode: Episode) -> Concern:
    if episode.concern:
        return episode.concern
    # State of versions 1 and 2 has only traces of the latest alert.
    of_iterations = episode is session.iteration_episode
    family = {detector.pattern for detector in ON_ITERATION}
    patterns = [name for name in session.ladder.constraints if (name in family) == of_iterations]
    is_critical = episode.action != "constrain" if of_iterations else episode.criticals
    return Concern("critical" if is_critical else "warning", patterns, None)


def _hold(session: Session) -> list[Concern]:
    patterns = session.ladder.held_for
    return [Concern("critical", patterns, session.hold_summary)] if patterns else []


def _wasted(episodes: list[Episode]) -> Wasted:
    if len(episodes) < 2:
        return episodes[0].wasted if episodes else _NOTHING
    # Iterations are made of tool calls. Tokens and cost are read off one meter, so their overlap is known.
    calls, iterations = episodes
    first = calls.since.at_most(iterations.since)
    whole = calls.until.at_least(iterations.until).spent_since(first)
    one, other = calls.wasted, iterations.wasted
    return Wasted(
        steps=max(one.steps, other.steps),
        time_ms=max(one.time_ms, other.time_ms),
        tokens=min(one.tokens + other.tokens, whole.tokens),
        cost_usd=min(round(one.cost_usd + other.cost_usd, 6), whole.cost_usd),
        unpriced_tokens=min(one.unpriced_tokens + other.unpriced_tokens, whole.unpriced_tokens),
    )


def time_at(unix_ms: int | None) -> datetime | None:
    is_datetime = unix_ms is not None and _YEAR_1_MS <= unix_ms < _YEAR_10000_MS
    return _EPOCH + timedelta(milliseconds=unix_ms or 0) if is_datetime else None


def _answers(session: Session, mode: Mode) -> list[Advice]:
    answers = session.recall_answers()
    if answers or not session.ladder.halted:
        return answers
    # State of versions 1 and 2 has a halt but not the answer behind it, which is what a guard listens for.
    halt = Advice(
        signal_id=session.seed.hex(),
        session_id=session.id,
        event_id=None,
        agent=session.agent,
        labels=session.labels,
        time=None,
        mode=mode,
        policy_digest="",
        message=wording.ANSWERED["halt"],
        reason="operator",
        action="halt",
        options=[],
        details={"command": "halt", "halted": True, "held": bool(session.ladder.held_for), "spoken": False},
    )
    return [halt]
