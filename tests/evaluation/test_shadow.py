from datetime import UTC, datetime, timedelta

from spiralwatch import Policy
from spiralwatch.core import Engine
from spiralwatch.evaluation import shadow as module
from spiralwatch.evaluation.shadow import Shadow
from spiralwatch.model.codec import parse_event
from tests.server.events import ending, failing, healthy

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def shadow_of(agents=(), policy=None, **thresholds):
    return Shadow(Engine(), Engine(Policy(profiles={"default": thresholds}, **(policy or {}))), agents)


def judge(shadow, events, time=NOON):
    found = shadow.judge([parse_event(event) for event in events], time)
    return [(one.type, one.session_id) for one in found]


def counts(tally):
    return tally.gained, tally.lost, tally.changed, tally.same


def test_a_like_policy_differs_in_nothing():
    shadow = shadow_of(max_steps=1000)
    assert judge(shadow, failing("a", 12) + ending("a") + failing("b", 6)) == []
    total = shadow.finish().total
    assert (counts(total), total.waste_gained.steps, total.waste_lost.steps) == ((0, 0, 0, 2), 0, 0)


def test_an_episode_is_gained_until_the_other_side_opens_it_too():
    shadow = shadow_of(max_action_repeats=3)
    short, long = failing("short", 4, agent="x", cost_usd=0.25), failing("long", 7, agent="y")
    assert judge(shadow, short + ending("short")) == [("gained", "short")]
    assert judge(shadow, long) == [("gained", "long"), ("changed", "long")]
    summary = shadow.finish()
    assert [(row.agent, row.pattern, counts(row)) for row in summary.rows] == [
        ("x", "REPEATED_ACTION", (1, 0, 0, 0)),
        ("y", "REPEATED_ACTION", (0, 0, 1, 0)),
    ]
    gained = summary.total.waste_gained
    assert (summary.events, gained.steps, gained.cost_usd) == (12, 4, 1)


def test_another_mode_is_a_change_and_other_agents_can_be_left_out():
    shadow = shadow_of(["x"], {"mode": "enforce"})
    assert judge(shadow, failing("a", 6, agent="x") + failing("b", 6, agent="y")) == [("changed", "a")]
    assert counts(shadow.finish().total) == (0, 0, 1, 0)


def test_silence_goes_by_the_clock_of_the_log_and_not_by_a_senders():
    shadow = shadow_of(disabled=["SILENT"])
    start = {"type": "session_start", "session_id": "quiet", "time": NOON}
    ahead = healthy("other", time=NOON + timedelta(days=1))
    assert judge(shadow, [start, *healthy("quiet", time=NOON), *ahead]) == []
    assert judge(shadow, [], NOON + timedelta(hours=2)) == [("lost", "quiet")]


def test_sessions_that_never_end_take_bounded_room_and_are_all_counted(monkeypatch):
    monkeypatch.setattr(module, "MOST_SESSIONS", 5)
    monkeypatch.setattr(module, "MOST_AGENTS", 3)
    shadow = shadow_of(max_action_repeats=3)
    for number in range(30):
        judge(shadow, failing(f"s{number}", 3, agent=f"agent{number}", group_id=f"team{number}"))
    held = [shadow._open, shadow._latest, *(fleet.store.sessions for fleet in shadow._fleets.values())]
    assert max(map(len, held)) <= 5
    summary = shadow.finish()
    assert (summary.total.gained, len(summary.rows), summary.rows[0].agent) == (30, 4, "(others)")
