"""Simulated trouble that no single session shows: a ring, a chain of subagents, a restarted task, a hang."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count, cycle, islice

from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.demo.scripts import Step, Steps
from spiralwatch.model.codec import parse_event
from spiralwatch.model.events import Event
from spiralwatch.model.groups import address_of

_RING = ("planner", "coder", "reviewer", "tester", "deployer")
_OPENINGS = ("FYI", "Status", "Passing this on", "Heads up", "For the record", "Update", "Please note")
_ASKS = ("Find", "Look into", "Research", "Work out", "Report on")
_DEPTH = 12
_STEP = timedelta(seconds=20)
_HANG = timedelta(minutes=65)


@dataclass(frozen=True, slots=True)
class GroupScript:
    address: str
    steps: Callable[[], Steps]
    """Each names its session. They may go on for ever."""
    length: int
    """How many of them tell the story."""
    ending: tuple[Step, ...] = ()

    def events(self, start: datetime) -> list[Event]:
        """The story, which leaves no session running and no alert open."""
        steps = [*islice(self.steps(), self.length), *self.ending]
        last = {step["session_id"]: step["type"] for step in steps}
        ends = [{"type": "session_end", "session_id": name} for name in last if last[name] != "session_end"]
        return _timed([*steps, *reversed(ends)], start)


def group_scripts(prefix: str = "") -> list[GroupScript]:
    mended = {
        "session_id": f"{prefix}sync-with-new-key",
        "agent": "importer",
        "task_id": f"{prefix}nightly-sync",
    }
    success = (mended | {"type": "session_start"}, mended | {"type": "session_end", "outcome": "success"})
    return [
        GroupScript(address_of("group", f"{prefix}release-room"), lambda: _ring(prefix), 40),
        GroupScript(address_of("tree", f"{prefix}venue-0"), lambda: _chain(prefix), 3 * _DEPTH),
        GroupScript(
            address_of("task", f"importer/{prefix}nightly-sync"), lambda: _restarts(prefix), 30, success
        ),
    ]


def hang(session_id: str, start: datetime) -> tuple[list[Event], list[Event]]:
    """Its events before it hangs, and those of an hour later."""
    own = {"session_id": session_id, "agent": "analyst"}
    steps = [
        own | {"type": "session_start", "task": "Chart last week's sign-ups", "task_id": session_id},
        own | _call("list_tables", "signups, plans", schema="growth"),
        own | _call("run_sql", "query 8812 started", query="SELECT day, count(*) FROM signups GROUP BY day"),
        own | _call("get_result", "7 rows", query=8812),
        own | {"type": "session_end", "outcome": "success"},
    ]
    return _timed(steps, start)[:3], _timed(steps, start + _HANG)[3:]


def unrelated(fleet: SimulatedFleet) -> Iterator[Event]:
    """Its events, with a task for each session. Two that follow one script are not runs of one task."""
    for event in fleet:
        yield (
            event.model_copy(update={"task_id": event.session_id}) if event.type == "session_start" else event
        )


def _timed(steps: Iterable[Step], start: datetime) -> list[Event]:
    return [
        parse_event(step | {"event_id": f"e{number}", "time": (start + number * _STEP).isoformat()})
        for number, step in enumerate(steps, 1)
    ]


def _call(tool: str, result: str, *, success: bool = True, **args: object) -> Step:
    call = {"type": "tool_action", "tool": tool, "args": args, "result": result, "success": success}
    return call | _spending(6_000)


def _spending(tokens: int) -> Step:
    return {"tokens": tokens, "cost_usd": round(tokens * 4e-6, 6)}


def _ring(prefix: str) -> Steps:
    for turn, opening in enumerate(cycle(_OPENINGS)):
        agent, following = _RING[turn % len(_RING)], _RING[(turn + 1) % len(_RING)]
        sender, receiver = f"{prefix}release-{agent}", f"{prefix}release-{following}"
        text = f"{opening}: the release branch is frozen, and nothing more is needed from anyone."
        room = {"group_id": f"{prefix}release-room"}
        yield (
            room
            | {"session_id": sender, "agent": agent}
            | _call("send_message", "sent", to=following, text=text)
        )
        message = {"type": "message", "role": "agent", "sender": sender, "text": text}
        yield room | {"session_id": receiver, "agent": following} | message


def _chain(prefix: str) -> Steps:
    for depth, ask in zip(range(_DEPTH), cycle(_ASKS)):
        own: Step = {"session_id": f"{prefix}venue-{depth}", "agent": "researcher"}
        parent = {"parent_session_id": f"{prefix}venue-{depth - 1}"} if depth else {}
        task = f"{ask} a venue for the spring offsite, with prices, rooms and train times."
        yield own | parent | {"type": "session_start", "task": task, "task_id": own["session_id"]}
        yield own | _call("delegate", "A subagent has started.", brief=task) | _spending(52_000)
        yield own | {"type": "message", "role": "assistant", "text": "A subagent is on it."}


def _restarts(prefix: str) -> Steps:
    for run in count(1):
        own: Step = {"session_id": f"{prefix}sync-run-{run}", "agent": "importer"}
        yield own | {"type": "session_start", "task_id": f"{prefix}nightly-sync"}
        yield own | _call("fetch_feed", "401: the API key has expired", success=False, feed="suppliers")
        yield own | {"type": "session_end", "outcome": "failed"}
