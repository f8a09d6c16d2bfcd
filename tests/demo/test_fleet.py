from collections import Counter
from itertools import islice

import pytest

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Alert, SpiralCleared


def signals_of(events):
    fleet = InMemorySessions(Engine(Policy()))
    return [signal for event in events for signal in fleet.apply(event).signals]


def test_the_seed_decides_the_events():
    assert list(SimulatedFleet(seed=1)) == list(SimulatedFleet(seed=1)) != list(SimulatedFleet(seed=2))


def test_a_fleet_larger_than_can_run_at_once_is_whole_and_in_order():
    events = list(SimulatedFleet(sessions=1100))
    times = [event.time for event in events]
    types = Counter(event.type for event in events)
    assert times == sorted(times)
    assert types["session_start"] == types["session_end"] == 1100
    assert len({(event.session_id, event.event_id) for event in events}) == len(events)


def test_a_huge_fleet_starts_at_once_and_is_interleaved():
    first = list(islice(SimulatedFleet(sessions=10**9, prefix="x/"), 50))
    assert len({event.session_id for event in first}) > 10
    assert all(event.session_id.startswith("x/") for event in first)


@pytest.mark.parametrize("seed", range(3))
def test_the_core_flags_the_stuck_agents_and_no_others(seed):
    fleet = SimulatedFleet(sessions=120, seed=seed)
    flagged = {signal.session_id for signal in signals_of(fleet) if isinstance(signal, Alert)}
    assert flagged == {session_id for session_id, script in fleet.cast() if script.stuck}


def test_the_default_fleet_shows_many_kinds_of_spiral_and_a_recovery():
    signals = signals_of(SimulatedFleet())
    patterns = {match.pattern for signal in signals if isinstance(signal, Alert) for match in signal.patterns}
    assert patterns >= {"REPEATED_ACTION", "CYCLE", "SAME_ERROR", "OSCILLATION", "THRASHING", "GOLD_PLATING"}
    assert "recovered" in {signal.reason for signal in signals if isinstance(signal, SpiralCleared)}
