"""The events to measure on: recorded or made up, with the sessions interleaved as a live fleet sends them."""

from collections import defaultdict
from random import Random

from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.formats import BadRecord, read_events

_AT_ONCE = 1000
_MADE_UP_SESSIONS = 6000
_NAMES = ("ledger", "invoice", "router", "cache", "worker", "schema", "buffer", "cursor", "tenant", "quota")


def load_runs(paths):
    """Each session's events, in order."""
    runs = defaultdict(list)
    for event in read_events(paths) if paths else _made_up():
        if isinstance(event, BadRecord):
            raise SystemExit(str(event))
        runs[event.session_id].append(event)
    return list(runs.values())


def interleave(runs):
    chance = Random(0)
    waiting = [iter(run) for run in chance.sample(runs, len(runs))]
    running, waiting = waiting[:_AT_ONCE], waiting[_AT_ONCE:]
    events = []
    while running:
        index = chance.randrange(len(running))
        if event := next(running[index], None):
            events.append(event)
        elif waiting:
            running[index] = waiting.pop()
        else:
            del running[index]
    return events


def listing(chance, lines):
    words = (chance.choices(_NAMES, k=4) for _ in range(lines))
    return "\n".join(f"{number}: {a}_{b} = {c}.load({d})" for number, (a, b, c, d) in enumerate(words, 1))


def _made_up():
    """The demo's fleet, with the kilobytes of output that real tools give."""
    for event in SimulatedFleet(_MADE_UP_SESSIONS):
        if event.type == "tool_action" and isinstance(event.result, str):
            chance = Random(f"{event.session_id}{event.args}")
            event = event.model_copy(
                update={"result": f"{listing(chance, chance.randrange(80))}\n{event.result}"}
            )
        yield event
