"""Loops across sessions, hangs and halts, with healthy twins, and what each must give.

That is known from how a story is written, and not from the log or the core.

A loop or a halt is excused if a fact overtook a parent's start, or if one of its sessions or groups was
dropped and then heard of again, as the trials' short timeouts allow. So is a hang that was evicted. A
healthy twin never is.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from spiralwatch.model.codec import parse_event
from spiralwatch.model.groups import address_of

PATTERNS = ("SILENT", "RESPAWN", "RUNAWAY_DELEGATION", "MESSAGE_RING")
PATIENCE = 6
"""Of the profile `patient`, in seconds."""

_START = datetime(2026, 1, 5, 9, tzinfo=UTC)
_READ = {"type": "tool_action", "tool": "read", "args": "a.py", "result": "import os", "success": True}
_FAILURE = {
    "type": "tool_action",
    "tool": "bash",
    "args": "make",
    "result": "error: no rule",
    "success": False,
}
_LEVELS = 10
"""Deep enough for a shortcut, and within the limit on depth."""
_NAP_TICKS = 60


def policy_text(criticals):
    """The watched agent is silent after 0.6 s, which is less than any idle timeout."""
    return f"""
        [agents.enforced]
        mode = "enforce"
        [agents.watched]
        profile = "watched"
        [profiles.watched]
        silent_minutes = 0.01
        silent_critical_multiplier = {2 if criticals else 1000}
        [profiles.patient]
        silent_minutes = {PATIENCE / 60}
        silent_critical_multiplier = 1000
    """


@dataclass
class Story:
    name: str
    """It ends in a `#`, and is part of the id of each of its sessions and groups."""
    events: list
    """One for each tick, or None for a pause."""
    gives: Counter = field(default_factory=Counter)
    """Episodes by their pattern, and halts by their session."""
    is_keyed: bool = False

    def outcome(self, signals):
        found = set()
        for signal in signals:
            if signal.get("reason") == "operator" and signal.get("details", {}).get("command") == "halt":
                found.add((signal["session_id"], signal["signal_id"]))
            for pattern in {match["pattern"] for match in signal.get("patterns", ())}.intersection(PATTERNS):
                if pattern != "SILENT":
                    found.add((pattern, signal["episode_id"]))
                elif signal["type"] == "spiral_warning" and self._is_after_the_end(signal):
                    found.add((pattern, signal["signal_id"]))
        return Counter(what for what, _ in found)

    def _is_after_the_end(self, signal):
        """A sender that stalls in mid-story is truly silent too."""
        return datetime.fromisoformat(signal["time"]) > self.events[-1].time


def _story(name, steps, *gives, agent="teller", is_keyed=False):
    """Each step is a session and an event's fields."""
    events = [
        step
        and parse_event(
            {"session_id": step[0], "agent": agent, "time": _START + timedelta(seconds=tick), **step[1]}
        )
        for tick, step in enumerate(steps)
    ]
    return Story(name, events, Counter(gives), is_keyed)


def _runs(name, outcomes):
    for number, outcome in enumerate(outcomes):
        yield f"{name}{number}", {"type": "session_start", "task_id": name}
        if outcome:
            yield f"{name}{number}", _FAILURE if outcome == "failed" else _READ
            yield f"{name}{number}", {"type": "session_end", "outcome": outcome}


def _chain(name, brief):
    """The root never ends, so the episode stays open for the deepest facts, however late."""
    for level in range(_LEVELS):
        parent = {"parent_session_id": f"{name}{level - 1}"} if level else {}
        yield f"{name}{level}", {"type": "session_start", "task": brief(level), "task_id": name, **parent}
    for level in range(_LEVELS - 1, 0, -1):
        yield f"{name}{level}", {"type": "session_end", "outcome": "success"}


def _ring(name, text):
    members = [f"{name}{member}" for member in ("ash", "birch", "cedar", "oak")]
    for hop in range(5 * len(members)):
        message = {
            "type": "message",
            "role": "agent",
            "sender": members[(hop - 1) % 4],
            "text": text(hop // 4),
        }
        yield members[hop % 4], message | {"group_id": name}
    for member in members:
        yield member, {"type": "session_end"}


def _halted_group(name):
    work = _READ | {"group_id": name}
    halt = (address_of("group", name), {"type": "control", "command": "halt"})
    steps = [(f"{name}a", work), (f"{name}b", work), halt, (f"{name}late", work), (f"{name}a", work)]
    return _story(name, steps, halt[0], f"{name}a", f"{name}b", f"{name}late")


def _watched(name, *ending, gives=()):
    steps = [{"type": "session_start", "task_id": name}, _READ, *ending]
    return _story(name, [step and (name, step) for step in steps], *gives, agent="watched")


def wave_of_stories(wave):
    def named(kind):
        return f"w{wave}-{kind}#"

    def chain(kind, brief, *gives):
        # On other routes a child's fact can overtake its parent's start, so every other wave avoids them.
        return _story(named(kind), _chain(named(kind), brief), *gives, is_keyed=wave % 2 == 0)

    def ring(kind, text, *gives):
        return _story(named(kind), _ring(named(kind), text), *gives)

    def task(kind, outcomes, *gives, agent="teller"):
        return _story(named(kind), _runs(named(kind), outcomes), *gives, agent=agent)

    failures, reply = ["failed"] * 4, {"type": "message", "role": "assistant", "text": "It is done."}
    return [
        task("respawn", ["failed"] * 7, "RESPAWN"),
        task("retries", [*failures, "success", *failures]),
        task("enforced", [*failures, "failed", None], "RESPAWN", f"{named('enforced')}5", agent="enforced"),
        chain("chain", lambda _: "Research a visit to the coast and report back.", "RUNAWAY_DELEGATION"),
        chain("pages", lambda level: f"Translate page {100 + level} of the manual."),
        ring("ring", lambda _: "The nightly import is complete, and nothing is blocked.", "MESSAGE_RING"),
        ring("line", lambda lap: f"Article {100 + lap} is ready for you."),
        _halted_group(named("halted")),
        *(_watched(named(f"hung{number}"), gives=["SILENT"]) for number in range(2)),
        _watched(named("answered"), reply),
        _watched(named("napping"), *[None] * _NAP_TICKS, reply),
        _watched(
            named("busy"), *({**_READ, "args": f"{n}.py", "result": f"n = {n}"} for n in range(20)), reply
        ),
    ]


STORIES_IN_A_WAVE = len(wave_of_stories(0))


def check_stories(stories, published, replay):
    """Those that gave too little and those that gave too much, each with the difference.

    The log serves only to excuse a loop that lost its evidence in a way that the limits allow.
    """
    signals = defaultdict(list)
    for signal in map(json.loads, published):
        signals[_story_of(signal.get("session_id", ""))].append(signal)
    excused = {_story_of(name) for name in replay.disturbed}
    evicted = {_story_of(name) for name in replay.evicted}
    missed, overdone = [], []
    for story in stories:
        if story.gives and (story.name in excused or ("SILENT" in story.gives and story.name in evicted)):
            replay.seen["stories excused"] += 1
            continue
        kinds = {what if what in PATTERNS else "halt" for what in story.gives} or {"healthy"}
        replay.seen.update(f"{kind} stories checked" for kind in kinds)
        outcome = story.outcome(signals[story.name])
        missed += [(story, story.gives - outcome)] * bool(story.gives - outcome)
        overdone += [(story, outcome - story.gives)] * bool(outcome - story.gives)
    return missed, overdone


def _story_of(session_id):
    return session_id.partition("#")[0].rpartition(":")[2].rpartition("/")[2] + "#"
