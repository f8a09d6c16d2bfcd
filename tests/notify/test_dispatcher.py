from itertools import product
from string import ascii_lowercase

import pytest

from spiralwatch.kafka.signal_records import Place
from spiralwatch.notify.dispatcher import (
    GATHER_SECONDS,
    LAPSE_SECONDS,
    RECENT_SECONDS,
    REMIND_SECONDS,
    Dispatcher,
)
from tests.notify.stuck import critical, over
from tests.support.run import Run
from tests.support.sample_signals import alert

WORDS = ["".join(letters) for letters in product(ascii_lowercase, repeat=3)]


class Desk:
    """A dispatcher on one partition, with a clock that the test moves."""

    def __init__(self, **options):
        self.dispatcher, self.log, self.now = Dispatcher(**options), [], 1000.0

    def hear(self, *signals):
        for signal in signals:
            self.dispatcher.hear(signal, 0, len(self.log), self.now, self.now)
            self.log.append((signal, self.now))

    def deliver(self, after=GATHER_SECONDS):
        self.now += after
        notices = self.dispatcher.due(self.now)
        for notice in notices:
            self.dispatcher.delivered(notice, self.now)
        return notices

    def occasions(self, after=GATHER_SECONDS):
        return [notice.occasion for notice in self.deliver(after)]

    def bookmark(self):
        return (self.dispatcher.bookmarks({0: Place(len(self.log))}) or {}).get(0)

    def restart(self):
        mark, self.dispatcher = self.bookmark(), Dispatcher()
        for offset, (signal, published) in list(enumerate(self.log))[mark.replay_from :]:
            self.dispatcher.recall(signal, 0, offset, published, self.now, mark)


@pytest.fixture
def desk():
    return Desk()


def test_a_real_episode_opens_once_and_clears_once(desk):
    run = Run()
    run.fail(40)
    assert len(run.of_type("spiral_critical")) > 1
    said = []
    run.work(5)
    for signal in run.signals:
        desk.hear(signal)
        said += desk.occasions()
    assert said == ["opened", "cleared"]


@pytest.mark.parametrize(
    "signals", [[alert()], [critical("s", mode="observe")], [critical("s"), over("s")], [over("s")]]
)
def test_what_is_never_sent(desk, signals):
    desk.hear(*signals)
    assert desk.deliver() == []
    assert desk.bookmark().replay_from == len(signals)


def test_warnings_can_be_asked_for_and_clear_with_their_critical():
    desk = Desk(warnings=True)
    desk.hear(alert(session_id="s"), critical("s"))
    assert desk.occasions() == ["opened"] * 2
    desk.hear(over("s"))
    assert desk.occasions() == ["cleared"] * 2


def test_an_open_episode_is_due_again_each_minute(desk):
    desk.hear(critical("s"))
    assert desk.occasions() == ["opened"]
    assert desk.occasions(REMIND_SECONDS - 1) == []
    assert desk.occasions(1) == ["reminder"]


def test_there_is_no_bookmark_while_anything_is_owed(desk):
    for signal in critical("s"), over("s"):
        desk.hear(signal)
        assert desk.bookmark() is None
        assert desk.dispatcher.due(desk.now + GATHER_SECONDS)
        assert desk.bookmark() is None
        desk.deliver()
        assert desk.bookmark()


def test_what_clears_while_the_receiver_is_down_is_dropped(desk):
    desk.hear(critical("s"))
    assert desk.dispatcher.due(desk.now + GATHER_SECONDS)
    desk.hear(over("s"))
    assert desk.deliver() == []


def test_an_alert_that_stands_alone_is_sent_once_and_lapses(desk):
    alone = critical("s", episode_id=None)
    desk.hear(alone, alone)
    assert desk.occasions() == ["opened"]
    desk.restart()
    desk.hear(alone)
    assert desk.occasions(LAPSE_SECONDS) == ["lapsed"]
    desk.hear(alone)
    assert desk.occasions() == ["opened"]


@pytest.mark.parametrize("at_once", [1, 40, 2000])
def test_2000_sessions_on_one_fault_give_a_handful_of_messages(desk, at_once):
    notices = []
    for start in range(0, 2000, at_once):
        desk.hear(*(critical(f"s{n}", f"HTTP 503, request r-{n}f") for n in range(start, start + at_once)))
        notices += desk.deliver()
    news = [notice for notice in notices if notice.occasion != "reminder"]
    assert len(news) <= {1: 8, 40: 2, 2000: 1}[at_once]
    assert news[-1].storm == ("critical", "coder", "fetch", "HTTP 503, request #")
    desk.hear(*(over(f"s{n}") for n in range(2000)))
    assert {notice.id for notice in desk.deliver()} == {notice.id for notice in news}
    assert desk.dispatcher.open_spirals == 0


def test_a_storm_that_has_stopped_growing_gives_its_full_size(desk):
    desk.hear(*(critical(f"s{n}") for n in range(10)))
    desk.deliver()
    desk.hear(*(critical(f"s{n}") for n in range(10, 30)))
    assert desk.occasions() == []
    assert [(n.occasion, len(n.spirals)) for n in desk.deliver(REMIND_SECONDS)] == [("grew", 30)]
    assert desk.occasions(REMIND_SECONDS) == ["reminder"]


def test_a_storm_does_not_hide_another_fault(desk):
    desk.hear(*(critical(f"s{n}") for n in range(50)), critical("odd", "HTTP 401 from billing"))
    assert [(bool(n.storm), len(n.spirals)) for n in desk.deliver()] == [(True, 50), (False, 1)]


def test_2000_different_faults_are_capped_too(desk):
    desk.hear(*(critical(word, word) for word in WORDS[:2000]))
    *singles, rest = desk.deliver()
    assert (len(singles), rest.storm.is_assorted, len(rest.spirals)) == (20, True, 1980)


def test_a_bookmark_fits_beside_an_offset(desk):
    for n, word in enumerate(WORDS[:300]):
        desk.hear(*(critical(f"{n}-{copy}", word) for copy in range(5)))
        desk.deliver(RECENT_SECONDS)
    assert len(desk.bookmark().model_dump_json()) < 4096


def test_a_restart_rebuilds_the_same_threads(desk):
    desk.hear(critical("early"), critical("gone", "other"))
    desk.deliver()
    desk.hear(*(critical(f"s{n}") for n in range(9)), over("gone"))
    desk.deliver()
    before = {n.id: n.spirals for n in desk.deliver(REMIND_SECONDS)}
    desk.restart()
    desk.hear(critical("early"))
    after = desk.deliver()
    assert {n.id: n.spirals for n in after} == before
    assert [n.occasion for n in after] == ["reminder"] * 2
    desk.hear(over("early"), *(over(f"s{n}") for n in range(9)))
    assert desk.occasions() == ["cleared"] * 2
