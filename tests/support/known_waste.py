"""A small fleet whose waste follows from how it is made, with no help from the product.

Every looping call is waste from the first of its run on, and no healthy call is. `events()` are dicts for the
default policy, and hold two commands, so a server needs an operator's token for them. `LOOPS` has the
episodes that a report counts, and `expected(by)` adds them up.
"""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count
from typing import NamedTuple

TASK = "spiralwatch:task:nightly/upgrade"
MAKE = {"tool": "bash", "args": {"command": "make"}, "result": "error: no rule", "success": False}
FETCH = {"tool": "fetch", "args": {"url": "/orders"}, "result": "error: 403 forbidden", "success": False}
REREAD = {"tool": "read", "args": "notes.md", "result": "# Notes", "success": True}
LISTED_PRICE = {"model": "gpt-4o", "input_tokens": 4000, "output_tokens": 500}  # $2.50 and $10 a million
FALSE_ALARMS = ("false-while-open", "false-afterwards")


class Loop(NamedTuple):
    session_id: str
    agent: str | None
    team: str | None
    tool: str | None
    pattern: str
    steps: int
    tokens: int
    cost_usd: Decimal
    outcome: str


_RUNS = [f"nightly-{number}" for number in range(6)]
_AGAIN = "REPEATED_ACTION"
LOOPS = [
    Loop("recovers", "coder", "payments", "bash", _AGAIN, 7, 7000, 7 * Decimal("0.25"), "recovered"),
    Loop("priced", "coder", "search", "fetch", _AGAIN, 6, 27_000, 6 * Decimal("0.015"), "ended"),
    Loop("still-open", "scout", "search", "read", _AGAIN, 7, 700, 7 * Decimal("0.33"), "open"),
    Loop("nameless", None, None, "bash", _AGAIN, 5, 250, Decimal(0), "ended"),
    # Its one iteration holds two healthy calls and five looping ones. The five count once.
    Loop("nested", "builder", "payments", "bash", _AGAIN, 5, 500, 5 * Decimal("0.07"), "ended"),
    Loop("nested", "builder", "payments", None, "SCOPE_CREEP", 1, 200, 2 * Decimal("0.07"), "ended"),
    # Each run has one healthy call, which is the task's waste, and five looping ones, which are its own.
    *(
        Loop(run, "nightly", "platform", "bash", _AGAIN, 5, 1000, 5 * Decimal("0.03"), "ended")
        for run in _RUNS
    ),
    Loop(TASK, "nightly", "platform", "bash", "RESPAWN", 6, 1200, 6 * Decimal("0.03"), "open"),
]
COST_USD = float(sum(loop.cost_usd for loop in LOOPS))


def expected(by):
    """Each group's amounts, named as in a report's row. `by` is agent, tool, pattern or label:team."""
    groups = defaultdict(list)
    for loop in LOOPS:
        groups[getattr(loop, by.removeprefix("label:")) or "(none)"].append(loop)
    return {
        group: {
            "episodes": len(loops),
            "sessions": len({loop.session_id for loop in loops}),
            "steps": sum(loop.steps for loop in loops),
            "tokens": sum(loop.tokens for loop in loops),
            "cost_usd": float(sum(loop.cost_usd for loop in loops)),
        }
        for group, loops in groups.items()
    }


def amounts(rows):
    """The rows of a report's JSON, in the form of `expected`."""
    names = ("episodes", "sessions", "steps", "tokens", "cost_usd")
    return {row["group"]: {name: row[name] for name in names} for row in rows}


def events(start=None):
    """A second apart, from `start` or else from an hour ago."""
    start = start or datetime.now(UTC) - timedelta(hours=1)
    numbers = count()

    def session(name, agent, team, *steps):
        own = {"session_id": name, "agent": agent, "labels": {"team": team} if team else None}
        for step in steps:
            time = start + timedelta(seconds=(number := next(numbers)))
            yield {"type": "tool_action", "event_id": f"e{number}", "time": time.isoformat(), **own, **step}

    def work(calls, **spent):
        return [
            {"tool": "read", "args": f"module{n}.py", "result": f"import part{n}\npart{n}.run()", **spent}
            for n in range(calls)
        ]

    end = {"type": "session_end"}
    false_alarm = {"type": "control", "command": "false_alarm", "by": "on-call", "note": "It was polling."}
    dear, some, small = (
        {"tokens": tokens, "cost_usd": cost} for tokens, cost in ((1000, 0.25), (100, 0.07), (200, 0.03))
    )
    stray = {"type": "iteration", "iteration": 1, "files_modified": ["b.py"], "scope_baseline": ["src"]}
    run = [{"type": "session_start", "task_id": "upgrade"}, *work(1, **small), *[MAKE | small] * 5]
    return [
        *session("healthy", "coder", "payments", *work(8, **dear), end),
        *session("recovers", "coder", "payments", *[MAKE | dear] * 7, *work(8, **dear), end),
        *session("priced", "coder", "search", *work(2, **LISTED_PRICE), *[FETCH | LISTED_PRICE] * 6, end),
        *session("still-open", "scout", "search", *[REREAD | {"tokens": 100, "cost_usd": 0.33}] * 7),
        *session("nameless", None, None, *[MAKE | {"tokens": 50}] * 5, end),
        *session("nested", "builder", "payments", *work(2, **some), *[MAKE | some] * 5, stray, end),
        *(
            one
            for name in _RUNS
            for one in session(name, "nightly", "platform", *run, end | {"outcome": "failed"})
        ),
        *session(FALSE_ALARMS[0], "coder", "payments", *[FETCH | dear] * 6, false_alarm, end),
        *session(FALSE_ALARMS[1], "scout", "search", *[FETCH | dear] * 6, end, false_alarm),
    ]
