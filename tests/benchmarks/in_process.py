"""The guard beside unwedge, the kernel beside its twins, a large result, and the size of stored state.

The guard's `record_action` and unwedge, with no model, get the same tool calls. For the kernel, every run is
judged once on it and once on the twins, and each event's signals and signs and each run's state must be
equal.
"""

import gc
import json
import statistics
import time
from random import Random

import unwedge
from unwedge.adapters.generic import turn_from_command

from spiralwatch import Guard
from spiralwatch.core import Engine, Session
from spiralwatch.kafka.worker.stored import StoredSession, pack
from tests.benchmarks.workload import listing
from tests.kernel.judging import judge, on_the_twins

_GUARDED_RUNS = 300
_TURNS = 15


def measure(runs, agent):
    figures = _beside_unwedge(runs) | {"100 KB ms": _one_result(100_000), "1 MB ms": _one_result(1_000_000)}
    if agent:
        own = _beside_unwedge([run for run in runs if run[0].agent == agent])
        figures |= {f"one agent's {name}": figure for name, figure in own.items()}
    return figures


def beside_the_twins(runs):
    """Judged in full on each, with no broker."""
    (ours, seconds), (theirs, their_seconds) = _timed_judging(runs), on_the_twins(_timed_judging, runs)
    events = sum(map(len, runs))
    return {
        "runs unlike the twins'": sum(one != other for one, other in zip(ours, theirs, strict=True)),
        "kernel µs": seconds / events * 1e6,
        "twins µs": their_seconds / events * 1e6,
    }


def _timed_judging(runs):
    gc.freeze()
    start = time.process_time()
    return judge(runs), time.process_time() - start


def _beside_unwedge(runs):
    sample = Random(0).sample(runs, min(len(runs), _GUARDED_RUNS))
    calls = [[event for event in run if event.type == "tool_action"] for run in sample]
    as_text = [[(_command(call), _text(call.result), call.success) for call in run] for run in calls]
    count = sum(map(len, calls))
    # In short turns, so that a shared machine's slow spells fall on both alike.
    ours = theirs = 0
    for turn in range(_TURNS):
        ours += _cpu_seconds(_guard, calls[turn::_TURNS])
        theirs += _cpu_seconds(_unwedge, as_text[turn::_TURNS])
    return {"guard µs": ours / count * 1e6, "unwedge µs": theirs / count * 1e6}


def state_p99_bytes(runs):
    """Of each session just before it ends, uncompressed."""
    engine, sizes = Engine(), []
    for run in runs:
        session = Session(run[0].session_id)
        for event in run:
            if event.type != "session_end":
                engine.apply(session, event)
        sizes.append(len(pack(StoredSession(session))))
    return statistics.quantiles(sizes, n=100)[98]


def _guard(runs):
    for run in runs:
        guard = Guard()
        for call in run:
            guard.record_action(call.tool, call.args, call.result, call.success)


def _unwedge(runs):
    provider = unwedge.make_provider("none")
    config = unwedge.GuardConfig.for_provider(provider, shadow=False)
    for run in runs:
        guard = unwedge.Guard(goal="Finish the task", provider=provider, config=config)
        for index, (command, output, success) in enumerate(run, 1):
            guard.on_turn(
                turn_from_command(index, command, output, failed=None if success is None else not success)
            )


def _one_result(size):
    result = ("2026-01-05T09:00:00Z took 12 ms\n" + listing(Random(0), size // 20))[:size]
    return min(_cpu_seconds(Guard().record_action, "read", "big.py", result) for _ in range(9)) * 1000


def _command(call):
    command = call.args.get("command") if isinstance(call.args, dict) else None
    return command if isinstance(command, str) else f"{call.tool} {_text(call.args)}"


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)


def _cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start
