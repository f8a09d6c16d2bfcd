import pytest

from spiralwatch.core import Engine, InMemorySessions
from tests.support.run import raise_fault
from tests.support.scenarios import EXPECTED, broken_rules, scenario_events


@pytest.mark.parametrize("name", EXPECTED)
def test_scenario(name):
    fleet = InMemorySessions(Engine(on_fault=raise_fault))
    signals = [signal for event in scenario_events(name) for signal in fleet.apply(event).signals]
    assert broken_rules(name, signals) == [], EXPECTED[name]["story"]


def test_a_scenario_that_wants_an_alert_fails_on_silence():
    assert len(broken_rules("actions/identical-failure", [])) == 2
