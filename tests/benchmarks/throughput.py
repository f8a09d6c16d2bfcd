"""Events per CPU-second over a backlog."""

from spiralwatch.core import InMemorySessions
from tests.benchmarks.stage import FIRST_RELEASE, WORKER, as_records
from tests.support.tools import wait_until


def measure(new_stage, events):
    figures = {}
    for contender in ("ceiling", WORKER, FIRST_RELEASE, "quix", "plain_faust"):
        with new_stage().running(contender) as stage:
            cpu_seconds, seconds = stage.drain(as_records(events))
            if contender not in ("ceiling", FIRST_RELEASE):
                _check_signals(stage, events, contender)
        figures[f"{contender} events per CPU-second"] = len(events) / cpu_seconds
        if contender == WORKER:
            figures["full load"] = len(events) / seconds
    return figures


def _check_signals(stage, events, contender):
    fleet = InMemorySessions()
    expected = sum(len(fleet.apply(event).signals) for event in events)
    wait_until(
        lambda: stage.count(stage.topics.alerts) + stage.count(stage.topics.advice) == expected,
        f"{contender} to have published {expected} signals",
    )
