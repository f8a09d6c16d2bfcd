"""Events per CPU-second over a backlog, and events a second with one worker and with two.

Each contender is started, paused while the backlog is written, and timed until it has committed all of it.
All but the bare loop and the first release, which comes from git, must publish the right number of signals.

Two workers share the same backlog, with six partitions each, and are timed by the clock. That figure and the
one for a single worker both include the wait for the last checkpoint.
"""

from spiralwatch.core import InMemorySessions
from tests.benchmarks.stage import FIRST_RELEASE, WORKER, as_records
from tests.support.tools import wait_until


def measure(new_stage, events):
    fleet, records = InMemorySessions(), as_records(events)
    signals = sum(len(fleet.apply(event).signals) for event in events)

    def drain(contender, copies=1):
        with new_stage().running(contender, copies=copies) as stage:
            taken = stage.drain(records)
            if contender not in ("ceiling", FIRST_RELEASE):
                wait_until(
                    lambda: stage.count(stage.topics.alerts) + stage.count(stage.topics.advice) == signals,
                    f"{contender} to have published {signals} signals",
                )
        return taken

    # The worker goes last, next to the two workers and the delays that are set beside it.
    taken = {name: drain(name) for name in ("plain_faust", FIRST_RELEASE, "quix", "ceiling", WORKER)}
    two = drain(WORKER, copies=2)
    return {f"{name} events per CPU-second": len(events) / one.cpu for name, one in taken.items()} | {
        "full load": len(events) / taken[WORKER].wall,
        "two workers' full load": len(events) / two.wall,
        "two workers' cores": two.cpu / two.wall,
        "broker's cores": two.brokers_cpu / two.wall,
    }
