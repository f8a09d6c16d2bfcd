"""Groups and silences in the terminal."""

import pytest
from rich.console import Console

from spiralwatch.core import InMemoryFleet
from spiralwatch.views.signals import render_signal
from spiralwatch.views.spirals import SpiralReport
from tests.support.sample_signals import alert, cleared
from tests.support.scenarios import ACROSS
from tests.views.test_signals import HOSTILE


def judged(events):
    fleet = InMemoryFleet()
    return [signal for event in events for signal in fleet.apply(event)]


def report_of(signals):
    report, console = SpiralReport(), Console(width=600)
    for signal in signals:
        report.add(signal)
    with console.capture() as table:
        console.print(report.table())
    return table.get(), report.summary(0)


@pytest.fixture(scope="module")
def ring():
    return judged(ACROSS.events("across-loops/nine-agents-ring"))[-1]


@pytest.fixture(scope="module")
def silence():
    events = ACROSS.events("across-loops/hung-stream")
    return judged([*events, events[1].model_copy(update={"event_id": "late", "time": events[-1].time})])


def test_a_groups_alert_names_the_group_its_members_and_its_address(ring):
    headline, *details = render_signal(ring).plain.splitlines()
    assert "group import-channel" in headline
    assert ring.session_id not in headline
    assert [member.session_id in details[1] for member in ring.group.members] == [True] * 9
    assert "answer spiralwatch:group:import-channel with" in details[-1]


def test_a_groups_names_stay_text(ring):
    members = [ring.group.members[0].model_copy(update={"session_id": HOSTILE})] * 12
    group = ring.group.model_copy(update={"address": f"spiralwatch:tree:{HOSTILE}", "members": members})
    signal = ring.model_copy(update={"group": group})
    for text in (render_signal(signal).plain, report_of([signal])[0]):
        assert text.replace("\n", "").isprintable()
        assert "[red]x" in text
        assert "and 2 more" in text


def test_a_group_and_its_looping_member_have_a_row_each(ring):
    table, summary = report_of([ring, alert(session_id=ring.session_id)])
    assert "group import-channel" in table
    assert "members: " in table
    assert summary.startswith("1 session and 1 group looped (1 critical)")


def test_a_silence_has_no_level_or_waste_and_is_no_spiral(silence):
    table, summary = report_of(silence)
    text = "".join(render_signal(signal).plain for signal in silence) + table
    assert [word for word in ("level", "wasted") if word in text] == []
    assert "came back" in table
    assert summary == "No session looped in 0 events. 1 session went silent (1 critical)."


def test_an_expiry_is_not_shown_as_cleared():
    assert "EXPIRED" in render_signal(cleared(reason="expired")).plain
