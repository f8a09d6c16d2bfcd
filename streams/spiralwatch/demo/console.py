"""Plays the simulated fleet into a throwaway server, where the agents heed what an operator answers."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from spiralwatch.core.status import PHASES, Retention
from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.model.events import Event
from spiralwatch.model.policy import Policy
from spiralwatch.model.status import SessionStatus
from spiralwatch.server.access import Tokens
from spiralwatch.server.backend import Backend
from spiralwatch.server.run import ServerSettings, serving, stop_event
from spiralwatch.views.signals import plural

_LOOPING_SECONDS = 3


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
        if any(answer.details["command"] in ("accept", "skip") for answer in status.answers):
            self.script, self.is_stuck = deque([self.script[-1]]), False
        elif len(self.script) == 1:
            self.is_stuck |= status.verdict.warning is not None
        if self.is_stuck:
            self.loop.rotate(-1)
            return self.loop[-1] if self.loop else None
        event = self.script.popleft()
        if event.type == "tool_action":
            self.loop.append(event)
        return event


async def run_console(policy: Policy, *, sessions: int, seconds: float) -> None:
    agents = _cast(SimulatedFleet(sessions))
    pace = seconds / max(len(agent.script) for agent in agents.values())
    with TemporaryDirectory(prefix="spiralwatch-demo-") as folder:
        store = Path(folder, "demo.db")
        settings = ServerSettings(
            host="127.0.0.1", port=0, tokens=Tokens(), store=store, policy=policy, retention=Retention()
        )
        async with serving(settings) as server:
            stop = stop_event(server)
            print(f"Watch {plural(sessions, 'simulated agent')} at {server.url}/")
            print("The stuck ones stay stuck until you answer. Ctrl-C stops, and keeps nothing.", flush=True)
            while not stop.is_set():
                await _take_turns(agents, server.backend)
                is_playing = any(agent.is_playing for agent in agents.values())
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), max(pace, 0.05) if is_playing else _LOOPING_SECONDS)


def _cast(fleet: SimulatedFleet) -> dict[str, _Agent]:
    scripts = dict(fleet.cast())
    agents = {name: _Agent() for name in scripts}
    for event in fleet:
        # Approving checkpoints is left to whoever watches.
        if not (event.type == "message" and "pipeline" in scripts[event.session_id].start):
            agents[event.session_id].script.append(event)
    return agents


async def _take_turns(agents: dict[str, _Agent], backend: Backend) -> None:
    stamps = {"event_id": None, "time": datetime.now(UTC)}
    turns = [agent.next_event(await backend.status(name)) for name, agent in agents.items() if agent.script]
    if events := [event.model_copy(update=stamps) for event in turns if event]:
        await backend.submit(events, verdicts=False)
