"""Plays the simulated fleet into a throwaway server, where the agents heed what an operator answers."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from spiralwatch.core.status import PHASES, Retention
from spiralwatch.demo.across import GroupScript, group_scripts, hang, unrelated
from spiralwatch.demo.fleet import START, SimulatedFleet
from spiralwatch.model.codec import parse_event
from spiralwatch.model.events import Event, Message, SessionEnd
from spiralwatch.model.live_policy import Matchers
from spiralwatch.model.policy import Policy
from spiralwatch.model.status import SessionStatus
from spiralwatch.server.access import Tokens
from spiralwatch.server.backend import Backend
from spiralwatch.server.run import ServerSettings, serving, stop_event
from spiralwatch.text.quantities import plural

_LOOPING_SECONDS = 3
_HUNG = "chart-signups"
_IMPATIENT = "demo-impatient"
_TEAM = {"team": "platform"}  # of those whose script names none
_PAST_HOURS = range(14 * 24, 4, -7)
_PAST_FLEET = (2, 12)  # the scripts after those leave alerts that stand alone, which would look like news
_SHORT_SILENCE = {"silent_minutes": 0.1, "silent_critical_multiplier": 10}


def _is_let_off(status: SessionStatus) -> bool:
    return any(answer.details["command"] in ("accept", "skip") for answer in status.answers)


@dataclass
class _Agent:
    script: deque[Event] = field(default_factory=deque)  # its session_end comes last
    loop: deque[Event] = field(default_factory=lambda: deque(maxlen=2))
    is_stuck: bool = False
    is_paused: bool = False

    @property
    def is_playing(self) -> bool:
        return len(self.script) > 1 and not self.is_paused

    def next_event(self, status: SessionStatus) -> Event | None:
        """One that is stuck when its script runs out stays so, until its work is accepted or skipped."""
        self.is_paused = PHASES[status.phase].waits_on_operator
        if self.is_paused:
            return None
        if _is_let_off(status):
            self.script, self.is_stuck = deque([self.script[-1]]), False
        elif len(self.script) == 1:
            self.is_stuck |= status.verdict.warning is not None
        if self.is_stuck:
            self.loop.rotate(-1)
            # One with no calls to repeat still shows that it is alive.
            return self.loop[-1] if self.loop else Message(session_id=status.session_id, role="system")
        event = self.script.popleft()
        if event.type == "tool_action":
            self.loop.append(event)
        return event


class _Group:
    """It goes on until it is skipped, and stands still while the member whose turn it is has been halted."""

    def __init__(self, script: GroupScript) -> None:
        self._address = script.address
        self._events = map(parse_event, script.steps())
        self._next = next(self._events, None)
        self._running: set[str] = set()
        self.untold = script.length
        """How many more turns go at the story's pace."""

    async def next_events(self, backend: Backend) -> list[Event]:
        self.untold = max(0, self.untold - 1)
        if _is_let_off(await backend.status(self._address)):
            ends: list[Event] = [SessionEnd(session_id=name, outcome="success") for name in self._running]
            self._next, self._running = None, set()
            return ends
        if not (event := self._next) or (await backend.status(event.session_id)).halted:
            return []
        self._next = next(self._events, None)
        (self._running.discard if event.type == "session_end" else self._running.add)(event.session_id)
        return [event]


class _Hang:
    """Any answer but a halt wakes it."""

    def __init__(self) -> None:
        before, self._after = hang(_HUNG, START)
        self._before = [event.model_copy(update={"profile": _IMPATIENT}) for event in before]

    async def next_events(self, backend: Backend) -> list[Event]:
        status = await backend.status(_HUNG)
        events, self._before = self._before, []
        return self._after if status.answers and not status.halted else events


async def run_console(policy: Policy, *, sessions: int, seconds: float) -> None:
    agents = _cast(SimulatedFleet(sessions))
    groups = [_Group(script) for script in group_scripts()]
    others: list[_Group | _Hang] = [*groups, _Hang()]
    pace = seconds / max(*(len(agent.script) for agent in agents.values()), *(one.untold for one in groups))
    policy = _with_short_silence(policy)
    with TemporaryDirectory(prefix="spiralwatch-demo-") as folder:
        store = Path(folder, "demo.db")
        settings = ServerSettings(
            host="127.0.0.1", port=0, tokens=Tokens(), store=store, policy=policy, retention=Retention()
        )
        async with serving(settings) as server:
            stop = stop_event(server)
            await _add_a_past(server.backend)
            print(f"Watch {plural(sessions, 'simulated agent')}, three groups and a hang at {server.url}/")
            print("The stuck ones stay stuck until you answer. Ctrl-C stops, and keeps nothing.", flush=True)
            while not stop.is_set():
                await _take_turns(agents, others, server.backend)
                is_playing = any(agent.is_playing for agent in agents.values())
                is_playing |= any(group.untold for group in groups)
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), max(pace, 0.05) if is_playing else _LOOPING_SECONDS)


async def _add_a_past(backend: Backend) -> None:
    """Two weeks of finished sessions and one mute, so that every page has something to show."""
    now, chance = datetime.now(UTC), Random(0)
    for hours in _PAST_HOURS:
        start = now - timedelta(hours=hours)
        fleet = SimulatedFleet(chance.randint(*_PAST_FLEET), hours, f"{start:%b%d-%Hh}/".lower(), start)
        await backend.submit(list(unrelated(fleet)), verdicts=False)
    polling = Matchers(agent="deployer", tool="rollout_status")
    reason = "A rollout is polled until it completes."
    await backend.change_policy(lambda log: log.to_mute(polling, now + timedelta(days=7), "demo", reason))


def _with_short_silence(policy: Policy) -> Policy:
    """The server goes by the real clock, and nobody would watch a hang for a quarter of an hour."""
    impatient = policy.profiles["default"].model_copy(update=_SHORT_SILENCE)
    fields = policy.model_dump(exclude={"profiles"})
    return Policy.model_validate(fields | {"profiles": policy.profiles | {_IMPATIENT: impatient}})


def _cast(fleet: SimulatedFleet) -> dict[str, _Agent]:
    scripts = dict(fleet.cast())
    agents = {name: _Agent() for name in scripts}
    for event in unrelated(fleet):
        # Approving checkpoints is left to whoever watches.
        if not (event.type == "message" and "pipeline" in scripts[event.session_id].start):
            agents[event.session_id].script.append(event)
    return agents


async def _take_turns(agents: dict[str, _Agent], others: list[_Group | _Hang], backend: Backend) -> None:
    stamps = {"event_id": None, "time": datetime.now(UTC)}
    turns = [agent.next_event(await backend.status(name)) for name, agent in agents.items() if agent.script]
    for other in others:
        turns += [event.model_copy(update={"labels": _TEAM}) for event in await other.next_events(backend)]
    if events := [event.model_copy(update=stamps) for event in turns if event]:
        await backend.submit(events, verdicts=False)
