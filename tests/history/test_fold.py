"""From signals and statuses to episodes, in whatever order the three topics are read."""

import json
import random
import time
from collections import Counter

import pytest

from spiralwatch.history.false_alarms import SKEW_SECONDS
from spiralwatch.history.fold import forget_all_statuses, forget_status, was_folded
from spiralwatch.history.in_memory import History
from spiralwatch.history.totals import choose_cost_labels, read_totals
from spiralwatch.history.upkeep import DOUBT_SECONDS, tidy
from spiralwatch.model.codec import decode_signal, parse_event
from spiralwatch.model.signals import ALERT_TYPES
from tests.history.effort import effort
from tests.server.events import ending, failing, healthy, skipping_a_checkpoint
from tests.support import known_waste
from tests.support.fleet import Fleet

DAY = 24 * 3600


class Topics:
    """What the workers would publish for some events, a second apart."""

    def __init__(self, events):
        self.alerts, self.advice, self.statuses = [], [], []
        fleet = Fleet()
        for second, event in enumerate(map(parse_event, events), 1):
            for signal in fleet.core.apply(event):
                (self.alerts if signal.type in ALERT_TYPES else self.advice).append((signal, second))
            names = {event.session_id, known_waste.TASK} & {event.session_id, *fleet.core.store.sessions}
            self.statuses += map(fleet.status, sorted(names))

    def in_any_order(self, seed):
        """Each topic keeps its own order. One may be far ahead of the others."""
        chance, history = random.Random(seed), History()
        topics = [
            (list(one), chance.choice([1, 30, 1000])) for one in (self.alerts, self.advice, self.statuses)
        ]
        while topics := [one for one in topics if one[0]]:
            [(records, _)] = chance.choices(topics, [speed for _, speed in topics])
            feed(history, [records.pop(0)])
        return history


def feed(history, *topics):
    for record in (record for topic in topics for record in topic):
        if isinstance(record, tuple):
            history.add_signals([record[0]], [record[1]])
        else:
            history.add_status(record)
    return history


def listed(history, **chosen):
    return history.episodes(**chosen).episodes[::-1]


def outcomes(history):
    return [(one.outcome, one.wasted.steps) for one in listed(history)]


def tidied(history, after_seconds, keep_seconds=90 * DAY):
    while history.run(lambda db: tidy(db, keep_seconds, time.time() + after_seconds)):
        pass
    return history


def run_of(calls):
    """With no ids or times on its events, a run gives the same ids as the one that expired before it."""
    return failing("s", calls, event_id=None) + ending("s", expired=True)


def false_alarm(session_id, **fields):
    return [{"type": "control", "session_id": session_id, "command": "false_alarm", "by": "ops", **fields}]


@pytest.fixture(scope="module")
def known():
    return Topics(known_waste.events())


@pytest.mark.parametrize("seed", range(12))
def test_the_known_waste_is_found_in_any_order_of_the_topics(known, seed):
    history = known.in_any_order(seed)
    for by in ("agent", "tool", "pattern", "label:team"):
        rows = history.report(by).model_dump()["rows"]
        assert known_waste.amounts(rows) == known_waste.expected(by)
    assert (history.report().total.recovered, history.report().total.still_open) == (1 / 11, 2)
    marked = {one.session_id: one.false_alarm.note for one in listed(history, false_alarm=True)}
    assert marked == dict.fromkeys(known_waste.FALSE_ALARMS, "It was polling.")
    in_order = feed(History(), known.alerts, known.advice, known.statuses)
    assert listed(tidied(history, DAY)) == listed(in_order)


@pytest.mark.parametrize("seed", range(20))
def test_runs_that_repeat_an_episodes_id_stay_apart(seed):
    topics = Topics(run_of(7) + run_of(5) + false_alarm("s") + run_of(6)[:-1])
    assert len({signal.episode_id for signal, _ in topics.alerts}) == 1
    history = tidied(topics.in_any_order(seed), DAY)
    assert outcomes(history) == [("ended", 7), ("ended", 5), ("open", 6)]
    assert [bool(one.false_alarm) for one in listed(history)] == [False, True, False]


def later(records, seconds):
    return [(signal, second + seconds) for signal, second in records]


def test_a_mark_goes_with_its_run_and_never_to_a_later_one():
    false, real = Topics(run_of(7) + false_alarm("s")), Topics(run_of(5))
    history = feed(History(), false.alerts, false.advice, later(real.alerts, 10))
    history.run(lambda db: db.execute("UPDATE episodes SET stored_at = 0 WHERE mark IS NOT NULL"))
    feed(tidied(history, 0), later(real.alerts, 20))
    assert (history.report().false_alarms, history.report().total.steps) == (0, 10)


@pytest.mark.parametrize(("seconds", "marked"), [(SKEW_SECONDS - 10, 1), (SKEW_SECONDS + 10, 0)])
def test_a_mark_may_come_before_its_run_only_by_a_difference_of_clocks(seconds, marked):
    topics = Topics(run_of(7) + false_alarm("s"))
    for order in (1, -1):
        history = feed(History(), *[topics.advice, later(topics.alerts, seconds)][::order])
        assert history.report().false_alarms == marked
        assert not tidied(history, 91 * DAY).run(lambda db: db.execute("SELECT * FROM marks").fetchall())


def test_a_run_takes_no_more_work_for_all_those_before_it():
    topics, history = Topics(run_of(5) + false_alarm("s")), History()

    def run_again(day):
        alerts = later(topics.alerts, day * DAY)
        assert not history.run(lambda db: was_folded(db, *alerts[0], before=time.time()))
        feed(history, alerts[:1], topics.statuses, alerts[1:], later(topics.advice, day * DAY))

    efforts = [effort(history, run_again, day) for day in range(40)]
    assert efforts[-1] < 1.05 * efforts[2]
    assert history.report().false_alarms == 40


def test_only_an_episodes_own_session_or_group_can_mark_it(known):
    history = feed(History(), known.alerts, known.statuses)
    [group] = listed(history, session_id=known_waste.TASK)
    for session_id, marked in (("stranger", 1), (known_waste.TASK, 2)):
        feed(history, later(Topics(false_alarm(session_id, episode_id=group.episode_id)).advice, DAY))
        assert history.report().false_alarms == marked


def test_an_episode_whose_end_was_missed_is_closed_until_there_is_news_of_it():
    topics = Topics(failing("s", 6) + ending("s"))
    history = feed(History(), topics.alerts[:-1], topics.statuses[:-1])
    assert outcomes(tidied(history, 100 * DAY)) == [("open", 6)]
    for lose in (forget_all_statuses, lambda db: forget_status(db, "s")):
        history.run(lose)
        assert outcomes(tidied(history, 0)) == [("open", 6)]
        assert outcomes(tidied(history, DOUBT_SECONDS + 1)) == [("expired", 6)]
        assert outcomes(tidied(feed(history, topics.statuses[-2:-1]), DAY)) == [("open", 6)]
    assert outcomes(tidied(feed(history, topics.statuses[-1:]), DAY)) == [("expired", 6)]
    assert outcomes(feed(history, topics.alerts[-1:])) == [("ended", 6)]


def test_an_episode_whose_alerts_are_gone_is_known_by_its_status_or_its_end():
    topics = Topics(failing("a", 6, agent="coder") + failing("b", 7) + ending("b"))
    history = feed(History(), topics.statuses[:6], topics.alerts[-1:])
    assert sorted(outcomes(history)) == [("ended", 7), ("open", 6)]
    assert [one.patterns for one in listed(history, agent="coder")] == [["REPEATED_ACTION"]]


def test_a_topic_that_is_read_again_is_told_from_a_second_run():
    alerts = Topics(run_of(5) * 2 + skipping_a_checkpoint("lone")).alerts
    history = feed(History(), alerts[:2], alerts[4:])
    now = time.time() + 1
    known = [history.run(lambda db, one=one: was_folded(db, *one, before=now)) for one in alerts]
    assert known == [True, True, False, False, True]


def test_silences_have_no_waste_and_lone_alerts_no_row():
    fleet = Fleet()
    fleet.start("quiet")
    fleet.work("quiet", tokens=100, cost_usd=1)
    fleet.wait(20)
    fleet.work("quiet")
    history = feed(History(), Topics(failing("s", 5) + ending("s") + skipping_a_checkpoint("lone")).alerts)
    history.add_signals(fleet.signals)
    report = history.report("pattern")
    rows = [(row.group, row.episodes, row.steps, row.recovered) for row in report.rows]
    assert rows == [("REPEATED_ACTION", 1, 5, 0), ("SILENT", 1, 0, None)]
    assert (report.total.recovered, report.total.cost_usd, report.lone_alerts) == (0, 0, 1)
    assert [one.silence for one in listed(history)] == [False, True]


def test_an_older_releases_alerts_get_the_cause_that_todays_have(known):
    def without_cause(signal):
        fields = signal.model_dump(mode="json", exclude={"cause", "held_out"})
        return decode_signal(json.dumps(fields))

    old = feed(History(), [(without_cause(signal), second) for signal, second in known.alerts])
    causes = [one.cause for one in listed(feed(History(), known.alerts))]
    assert [one.cause for one in listed(old)] == causes
    assert len(set(causes)) == 4


def test_totals_follow_every_change_and_old_episodes_go_in_steps(known):
    def totals(most=50):
        return history.run(lambda db: read_totals(db, most))

    def dollars(micro_usd):
        return {name or "(none)": amount / 1e6 for name, amount in micro_usd.items() if name is not None}

    def costs(by):
        return {row.group: row.cost_usd for row in history.report(by).rows}

    history = feed(History(), known.statuses, known.alerts[:9])
    history.run(lambda db: choose_cost_labels(db, ["team", "dropped"]))
    history.run(lambda db: choose_cost_labels(db, ["team"]))
    feed(history, known.alerts[9:], known.advice)
    assert totals().label_micro_usd.keys() == {"team"}
    assert dollars(totals().label_micro_usd["team"]) == costs("label:team")
    assert dollars(totals().agent_micro_usd) == costs("agent")
    assert totals(1).agent_micro_usd == {"scout": 2_310_000, "": 0, None: 3_410_000}
    assert totals(1).outcomes[None] == Counter(ended=9, recovered=1, open=1, false_alarm=1)

    short = Topics(failing("s", 5) + healthy("s", 8, first=6)).alerts
    feed(history, short * 250)
    assert tidied(history, 89 * DAY).report().total.episodes == 263
    assert history.run(lambda db: tidy(db, 90 * DAY, time.time() + 91 * DAY))
    assert outcomes(tidied(history, 91 * DAY)) == [("open", 7), ("open", 6)]
    assert dollars(totals().agent_micro_usd) == costs("agent") == {"scout": 2.31, "nightly": 0.18}
    assert not history.run(lambda db: db.execute("SELECT * FROM marks").fetchall())


def test_a_causes_example_becomes_the_complaint_once_an_alert_falls_on_the_failure():
    fleet = Fleet(critical_after_steps=3)
    for _ in range(6):
        fleet.send("s", "tool_action", tool="write_file", args={"path": "a.py"}, result="ok", success=True)
        fleet.fail("s", "Traceback (most recent call last):\n" + "  in a frame\n" * 20 + "KeyError: 'id'")
    assert fleet.alerts[0].cause.example.startswith("Traceback")
    with History() as history:
        history.add_signals(fleet.signals)
        assert [row.example for row in history.report("cause", None).rows] == ["KeyError: 'id'"]
