"""What a supervisor needs of a session and its subagents: whether to stop the agent, and what it wasted."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from spiralwatch.core import wording
from spiralwatch.model.api import ReportQuery, SessionReport, Spiral, Stop
from spiralwatch.model.codec import decode_signal
from spiralwatch.model.groups import address_of
from spiralwatch.model.halts import standing_halts
from spiralwatch.model.signals import Alert, SpiralCleared, group_of
from spiralwatch.model.status import SessionStatus
from spiralwatch.server.access import Caller
from spiralwatch.server.backend import Backend
from spiralwatch.server.signal_log import Selection
from spiralwatch.server.status_store import listed_subagents

_MOST_SIGNALS = 200
_MOST_SUBAGENTS = 100


async def report_on(backend: Backend, session_id: str, query: ReportQuery, caller: Caller) -> SessionReport:
    """Returns at a stop, or after `query.wait` seconds without one."""
    deadline = asyncio.get_running_loop().time() + query.wait
    with backend.changes.of(session_id) as changed:
        while True:
            changed.clear()
            status = await backend.status(session_id)
            subagents = await backend.database.run(
                lambda db: listed_subagents(db, session_id, _MOST_SUBAGENTS)
            )
            stop = await _first_stop(backend, [status, *subagents], query.enforce)
            if stop or backend.changes.is_closed or not await _is_set_by(changed, deadline):
                break
    return SessionReport(
        session_id=session_id,
        running=status.is_running,
        run=status.run,
        events=max(0, status.events - len(status.answers)),
        mode=status.mode,
        stop=stop,
        spirals=await _spirals(backend, [status, *subagents], caller),
        trouble=backend.trouble(),
    )


def halt_of(status: SessionStatus) -> Stop:
    """For a session that is halted or held. A group's halt bears its address, which is where to answer."""
    if status.held and not status.halted:
        return Stop(session_id=status.session_id, action="halt", why=wording.HELD)
    group = next(iter(standing_halts(status.answers)), None)
    return Stop(session_id=group or status.session_id, action="halt", why=wording.halted_with(group))


async def _is_set_by(event: asyncio.Event, deadline: float) -> bool:
    if asyncio.get_running_loop().time() >= deadline:
        return False
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            await event.wait()
    return event.is_set()


async def _first_stop(backend: Backend, family: list[SessionStatus], enforce: bool) -> Stop | None:
    for status in family:
        name, verdict = status.session_id, status.verdict
        if verdict.should_stop and verdict.action == "halt":
            return halt_of(status)
        is_enforced = status.mode == "enforce" or (enforce and status.mode == "advise")
        if is_enforced and await _is_forced(backend, status):
            return Stop(session_id=name, action="force_complete", why=wording.RATIONALES["force_complete"])
    return None


async def _is_forced(backend: Backend, status: SessionStatus) -> bool:
    """A verdict covers one event, so the agent's next words take it back. Its alert stands."""
    if status.verdict.action == "force_complete":
        return True
    for episode in status.episodes:
        for entry in await backend.signals.newest(Selection(episode_id=episode.episode_id), 1):
            alert = decode_signal(entry.body)
            if isinstance(alert, Alert) and alert.recommendation.action == "force_complete":
                return True
    return False


async def _spirals(backend: Backend, family: list[SessionStatus], caller: Caller) -> list[Spiral]:
    top = family[0].session_id
    tree = address_of("tree", top)
    family = [*family, await backend.status(tree)]
    selection = Selection(alerts_only=False, in_episode=True)
    selections = (replace(selection, family=top), replace(selection, group=tree))
    entries = {entry for one in selections for entry in await backend.signals.newest(one, _MOST_SIGNALS)}
    # A status knows of the looping steps since the latest alert.
    standing = {episode.episode_id: episode.wasted for status in family for episode in status.episodes}
    spirals: dict[str, Spiral] = {}
    for entry in sorted(entries):
        signal = decode_signal(entry.body)
        if signal.mode == "observe" and not caller.is_operator:
            continue
        # A group's alert bears a member's id. Any group but its own tree also counts other runs' waste.
        if group_of(signal) not in (None, tree):
            continue
        if isinstance(signal, Alert) and signal.episode_id:
            spirals[signal.episode_id] = Spiral(
                session_id=group_of(signal) or signal.session_id,
                episode_id=signal.episode_id,
                patterns=[match.pattern for match in signal.patterns],
                summary=signal.patterns[0].summary,
                wasted=standing.get(signal.episode_id, signal.wasted),
                cleared=None,
            )
        elif isinstance(signal, SpiralCleared) and signal.false_alarm:
            spirals.pop(signal.episode_id, None)
        elif isinstance(signal, SpiralCleared) and (spiral := spirals.get(signal.episode_id)):
            ending = {"wasted": signal.wasted, "cleared": signal.reason}
            spirals[signal.episode_id] = spiral.model_copy(update=ending)
    return list(spirals.values())
