"""Runs scripted agents side by side on a simulated clock."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from random import Random

from spiralwatch.demo.scripts import SCRIPTS, Script, Step
from spiralwatch.model.codec import parse_event
from spiralwatch.model.events import Event

START = datetime(2026, 1, 5, 9, tzinfo=UTC)

_AT_ONCE = 1_000
_TEAMS = ("payments", "platform", "growth")
_USD_PER_TOKEN = 4e-6

_Timeline = Iterator[tuple[datetime, Event]]


@dataclass(frozen=True, slots=True)
class SimulatedFleet:
    """Iterate over it for every session's events, in order of time. Equal fleets give equal events.

    Sessions take the scripts in turn, so about half are stuck. A thousand run at once and the others wait for
    a place, which keeps memory flat at any size.
    """

    sessions: int = len(SCRIPTS)
    seed: int = 0
    prefix: str = ""
    start: datetime = START

    def cast(self) -> Iterator[tuple[str, Script]]:
        """Each session's id, and the script that it follows."""
        for number in range(self.sessions):
            script = SCRIPTS[number % len(SCRIPTS)]
            yield f"{self.prefix}{script.name}-{number + 1}", script

    def __iter__(self) -> Iterator[Event]:
        waiting = self.cast()
        running: list[tuple[datetime, str, Event, _Timeline]] = []

        def advance(timeline: _Timeline) -> bool:
            if upcoming := next(timeline, None):
                time, event = upcoming
                heapq.heappush(running, (time, event.session_id, event, timeline))
            return upcoming is not None

        for session in islice(waiting, _AT_ONCE):
            advance(self._timeline(*session, self.start))
        while running:
            time, _, event, timeline = heapq.heappop(running)
            yield event
            if not advance(timeline) and (successor := next(waiting, None)):
                advance(self._timeline(*successor, time))

    def _timeline(self, session_id: str, script: Script, time: datetime) -> _Timeline:
        rng = Random(f"{self.seed}/{session_id.removeprefix(self.prefix)}")
        steps = [
            {
                "type": "session_start",
                "task": script.task,
                "labels": {"team": rng.choice(_TEAMS)},
                **script.start,
            },
            *script.steps(rng),
            {"type": "session_end"},
        ]
        time += timedelta(seconds=rng.randrange(900))
        for number, step in enumerate(steps, 1):
            step |= _usage(step, rng)
            time += timedelta(milliseconds=step.get("time_spent_ms") or rng.randrange(10_000, 60_000))
            envelope = {"session_id": session_id, "event_id": f"e{number}", "agent": script.agent}
            yield time, parse_event(step | envelope | {"time": time.isoformat()})


def _usage(step: Step, rng: Random) -> Step:
    if step["type"] != "tool_action":
        return {}
    tokens = rng.randrange(2_000, 9_000)
    return {
        "tokens": tokens,
        "cost_usd": round(tokens * _USD_PER_TOKEN, 6),
        "duration_ms": rng.randrange(50, 4000),
    }
