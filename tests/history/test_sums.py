"""A report's rows and periods, and the list of the episodes behind them."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from spiralwatch.history import report as reports
from spiralwatch.history import selection
from spiralwatch.history.in_memory import History
from spiralwatch.history.stored import MOST_AMOUNT
from spiralwatch.model.signals import Cause, Wasted
from tests.history.effort import effort
from tests.support.sample_signals import alert

MONDAY = datetime(2024, 3, 4, tzinfo=UTC)
HOUR = timedelta(hours=1)
ODD = ["(none)", "(others)", "", 'a"b', "a.b[0]", "x'; --", "nul\0", "nul\0too", "日本"]


def history_of(*changes):
    history = History()
    history.add_signals([alert(episode_id=f"e{number}", **own) for number, own in enumerate(changes)])
    return history


def every_page(history, **chosen):
    pages = [history.episodes(limit=9, **chosen)]
    while pages[-1].next:
        pages.append(history.episodes(limit=9, before=pages[-1].next, **chosen))
    return [episode for page in pages for episode in page.episodes]


@pytest.fixture
def mixed(monkeypatch):
    """Many slices, whose edges fall among episodes of one moment, and more groups than rows."""
    monkeypatch.setattr(selection, "SLICE", 7)
    monkeypatch.setattr(reports, "MOST_ROWS", 5)
    chance = random.Random(1)
    return history_of(
        *(
            {
                "session_id": f"s{chance.randrange(40)}",
                "agent": chance.choice([None, *ODD]),
                "labels": {chance.choice(['a"b', "team"]): chance.choice(ODD)},
                "cause": chance.choice(
                    [None, Cause(tool=chance.choice(ODD), failure=chance.choice([None, "0a"]), example="no")]
                ),
                "time": MONDAY + timedelta(hours=5 * chance.randrange(12)),
                "wasted": Wasted(steps=1, tokens=number, cost_usd=0.01),
            }
            for number in range(120)
        )
    )


@pytest.mark.parametrize("by", ["agent", "tool", "pattern", "cause", "label:team", 'label:a"b', "label:no"])
def test_each_episode_is_in_one_row_and_a_row_can_be_opened(mixed, by):
    report = mixed.report(by)
    assert len({row.group for row in report.rows}) == len(report.rows) <= 6
    for parts in (report.rows, report.periods, [report.total]):
        assert (sum(one.episodes for one in parts), sum(one.tokens for one in parts)) == (
            120,
            sum(range(120)),
        )
    assert report.total.cost_usd == 1.2
    for row in filter(lambda row: row.key, report.rows):
        own = every_page(mixed, by=by, group=row.key)
        assert (len(own), len({one.session_id for one in own})) == (row.episodes, row.sessions)
        assert (own[-1].started, own[0].started) == (row.first_seen, row.last_seen)


def test_filters_and_pages(mixed):
    everything = every_page(mixed)
    assert len({one.episode_id for one in everything}) == len(everything) == 120
    assert sorted(everything, key=lambda one: one.started, reverse=True) == everything
    since, until = MONDAY + timedelta(hours=10), MONDAY + timedelta(hours=30)
    for chosen, holds in (
        ({"since": since, "until": until}, lambda one: since <= one.started < until),
        ({"agent": "x'; --"}, lambda one: one.agent == "x'; --"),
        ({"labels": {'a"b': "日本"}}, lambda one: one.labels.get('a"b') == "日本"),
    ):
        wanted = list(filter(holds, everything))
        assert every_page(mixed, **chosen) == wanted
        assert mixed.report(**chosen).total.episodes == len(wanted) > 0
    assert every_page(mixed, session_id="s7") == [one for one in everything if one.session_id == "s7"]
    assert not every_page(mixed, pattern="REPEATED")


def test_causes_have_names_that_tell_them_apart():
    causes = [("0000000a", "error:\n no rule"), ("0000000b", "error: no rule"), ("0000000c", "denied")]
    causes += [("0000000d", None), (None, "ls")]
    history = history_of(
        *({"cause": Cause(tool="bash", failure=kind, example=text)} for kind, text in causes)
    )
    assert [row.group for row in history.report("cause").rows] == [
        "bash: error: no rule [0000000a]",
        "bash: error: no rule [0000000b]",
        "bash: denied",
        "bash (failure 0000000d)",
        "bash (no failure)",
    ]


@pytest.mark.parametrize(("days", "hours", "periods"), [(1, 1, 24), (7, 6, 28), (90, 24, 90), (364, 168, 52)])
def test_periods_fit_the_span_and_none_is_left_out(days, hours, periods):
    until = MONDAY + timedelta(days=days)
    report = history_of({"time": MONDAY}, {"time": until - timedelta(seconds=1)}).report(
        "agent", MONDAY, until
    )
    assert (report.period_hours, report.periods[0].start) == (hours, MONDAY)
    assert [period.episodes for period in report.periods] == [1, *[0] * (periods - 2), 1]


def test_wild_clocks_and_amounts_are_counted_within_bounds():
    vast = Wasted(steps=2**63 - 1, time_ms=2**63 - 1, tokens=2**64, cost_usd=1e300)
    times = (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC), None)
    report = history_of(*({"time": time, "wasted": vast} for time in times)).report()
    assert (report.total.episodes, report.total.tokens) == (3, 3 * MOST_AMOUNT)
    assert sum(period.episodes for period in report.periods) == 3
    assert len(report.periods) <= 101


def test_a_date_in_the_future_does_not_stretch_the_last_week():
    now = datetime.now(UTC)
    history = history_of({"time": now - timedelta(days=3)}, {"time": now + timedelta(days=9000)})
    report = history.report(since=now - timedelta(days=7))
    assert (report.total.episodes, report.period_hours) == (2, 6)
    assert report.until < now + timedelta(hours=1)


def test_episodes_of_one_moment_take_no_more_work_than_others(monkeypatch):
    monkeypatch.setattr(selection, "SLICE", 7)
    apart, together = (
        history_of(*({"time": MONDAY + n * gap} for n in range(400))) for gap in (HOUR, 0 * HOUR)
    )
    assert effort(together, together.report) < 1.2 * effort(apart, apart.report)
    assert together.report().total.episodes == len(every_page(together)) == 400


def test_an_empty_history_and_an_unknown_grouping():
    with History() as history:
        report = history.report()
        assert (report.rows, report.periods, report.total.episodes, report.total.recovered) == (
            [],
            [],
            0,
            None,
        )
        with pytest.raises(ValueError, match="'team' is not agent, tool, pattern, cause or label:NAME"):
            history.report("team")
