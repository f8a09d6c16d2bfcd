"""A worker that wakes after losing its partition writes its signals again. No reader passes them on."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from pydantic import BaseModel

from spiralwatch.client.fleet.inbox import Inbox
from spiralwatch.client.fleet.over_kafka import KafkaAnswers
from spiralwatch.kafka.alert_log import Commit, open_alert_log, open_episodes
from spiralwatch.kafka.reader import Reader
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.signal_reader import SignalReader
from spiralwatch.kafka.wire import source_header
from spiralwatch.model.codec import encode_signal
from spiralwatch.model.signals import Advice
from spiralwatch.notify import dispatcher, notifier
from tests.notify.stuck import critical, over
from tests.notify.test_drops import dropped
from tests.support.sample_signals import COMMON, alert
from tests.support.topics import append, replace_topic

WARNING, CRITICAL, CLEARED = alert(session_id="s"), critical("s"), over("s")
EPISODE = [(10, WARNING), (20, CRITICAL), (30, CLEARED)]
LATE = EPISODE[:2]
SECOND_RUN = [(40, WARNING), (50, CRITICAL)]


class FirstReleaseBookmark(BaseModel, frozen=True):
    replay_from: int
    singles: list[int] = []
    storms: list[str] = []


@pytest.fixture
async def settings(broker, namespace):
    settings = KafkaSettings(broker=broker, namespace=namespace)
    for topic in settings.topics.alerts, settings.topics.advice:
        await replace_topic(settings, topic)
    return settings


async def publish(settings, signals, topic=None):
    """Each comes with the offset of the event that caused it, or None for no header."""
    records = [
        {"value": encode_signal(signal), "headers": [source_header((offset, 0))] if offset else []}
        for offset, signal in signals
    ]
    await append(settings, topic or settings.topics.alerts, records)


async def up_to_a_last_one(settings, reader):
    last, heard = alert(session_id="last"), []
    await publish(settings, [(None, last)])
    async with asyncio.timeout(30):
        while last not in heard:
            heard += await reader.poll()
    return heard[:-1]


async def test_tail_gives_each_signal_once_and_a_second_run_again(settings):
    await publish(settings, [*EPISODE, *LATE, *SECOND_RUN, (None, CLEARED), (None, CLEARED)])
    async with SignalReader(settings, from_beginning=True) as reader:
        heard = await up_to_a_last_one(settings, reader)
    assert heard == [WARNING, CRITICAL, CLEARED, WARNING, CRITICAL, CLEARED, CLEARED]


async def test_tail_may_start_amid_the_late_writes(settings):
    await publish(settings, [*EPISODE, LATE[0]])
    async with SignalReader(settings) as reader:
        await publish(settings, [LATE[1], SECOND_RUN[0]])
        assert await up_to_a_last_one(settings, reader) == [WARNING]


@pytest.mark.parametrize("length", [1, 5], ids=["shorter", "refilled"])
async def test_the_signals_of_a_replaced_topic_are_no_repeats(settings, length):
    await publish(settings, EPISODE)
    async with open_alert_log(settings, print) as log:
        await log.attach()
        assert await open_episodes(log, "coder") == []
        await replace_topic(settings, settings.topics.alerts)
        await publish(settings, new := [(n + 1, alert(session_id=str(n))) for n in range(length)])
        assert await open_episodes(log, "coder") == [signal for _, signal in new]


async def test_control_finds_no_episode_in_late_writes(settings):
    await publish(settings, EPISODE + LATE)
    async with open_alert_log(settings, print) as log:
        await log.attach()
        assert await open_episodes(log, "coder") == []


def test_a_guard_hears_an_equal_answer_again_but_no_late_one(settings, monkeypatch):
    def answer(offset, command):
        fields = {"signal_id": command, "session_id": "s", "details": {"command": command}}
        return offset, Advice(**COMMON | fields, reason="operator", action=command, options=[])

    def hear(*signals):
        asyncio.run(publish(settings, signals, settings.topics.advice))
        source.refresh()
        inbox.deliver(source.answers("s"))
        return [control.command for control in inbox.commands]

    async def fail(_reader):
        raise OSError("cut off")

    source, inbox = KafkaAnswers(settings), Inbox("s", follower=None)
    assert hear() == []
    assert hear(answer(1, "halt"), answer(2, "continue")) == ["halt", "continue"]
    assert hear(answer(1, "halt"), answer(3, "halt")) == ["halt", "continue", "halt"]
    for _reconnection in range(2):
        assert hear(answer(2, "continue")) == ["halt", "continue", "halt"]
        with monkeypatch.context() as patch:
            patch.setattr(Reader, "ends", fail)
            with pytest.raises(OSError, match="cut off"):
                source.refresh()


class Pager:
    """Stands for the receiver of notifiers that run in this process."""

    url = ""

    def __init__(self, settings):
        self.settings, self.told = settings, []

    def requests(self, notices, _now):
        self.told += [notice.occasion for notice in notices if notice.occasion != "reminder"]
        yield notices, None

    @asynccontextmanager
    async def running(self):
        running = notifier.Notifier(self.settings, self, dispatcher.Dispatcher(), print)
        task = asyncio.create_task(running.run(stop := asyncio.Event()))
        try:
            yield
        finally:
            stop.set()
            await task

    async def hear(self, signals):
        """Publish, and wait until it has all been dealt with. Returns the commit."""
        await publish(self.settings, signals)
        async with open_alert_log(self.settings, print) as log, asyncio.timeout(40):
            await log.attach()
            [end] = (await log.ends()).values()
            while (commit := (await log.committed(self.settings.notifier_group)).get(0, [0]))[0] != end:
                await asyncio.sleep(0.02)
        return commit


@pytest.fixture
def pager(settings, monkeypatch):
    monkeypatch.setattr(dispatcher, "GATHER_SECONDS", 0)
    monkeypatch.setattr(notifier, "_TICK_SECONDS", 0.02)
    return Pager(settings)


async def test_notify_pages_once_and_resolves_and_pages_for_a_second_run(pager):
    async with pager.running():
        for signals in EPISODE[:2], EPISODE[2:], LATE:
            await pager.hear(signals)
        assert pager.told == ["opened", "cleared"]
        await pager.hear(SECOND_RUN)
    assert pager.told == ["opened", "cleared", "opened"]


@pytest.mark.parametrize("first_release", [False, True])
async def test_notify_knows_late_writes_after_a_restart(pager, settings, monkeypatch, first_release):
    async with pager.running():
        await pager.hear(EPISODE[:2])
        await pager.hear(EPISODE[2:])
        offset, note = await pager.hear(LATE[:1])
    bookmark = FirstReleaseBookmark.model_validate_json(note)
    assert bookmark == FirstReleaseBookmark(replay_from=4)
    if first_release:
        async with open_alert_log(settings, print, settings.notifier_group) as log:
            await log.attach()
            await log.commit({0: Commit(offset, bookmark.model_dump_json())})
    else:
        monkeypatch.setattr("spiralwatch.kafka.signal_records.LOOK_BACK", 0)
    async with pager.running():
        await pager.hear(LATE[1:])
    assert pager.told == ["opened", "cleared"]


async def test_notify_starts_afresh_on_a_replaced_topic(pager, settings):
    async with pager.running():
        await pager.hear(SECOND_RUN)
        await replace_topic(settings, settings.topics.alerts)
        _, note = await pager.hear([(20, CRITICAL)])
    assert pager.told == ["opened", "opened"]
    assert FirstReleaseBookmark.model_validate_json(note) == FirstReleaseBookmark(replay_from=0, singles=[0])


async def test_notify_repeats_nothing_after_a_stop_with_a_drop_untold(pager, settings):
    drops = [(n + 1, dropped(f"s{n}")[0]) for n in range(6)]
    await publish(settings, drops[:5])
    async with pager.running():
        await pager.hear([])
        # The summary is not due again for a minute, and till then there is no commit.
        await publish(settings, [drops[5], (20, CRITICAL)])
        async with asyncio.timeout(40):
            while len(pager.told) < 2:
                await asyncio.sleep(0.02)
    async with pager.running():
        await pager.hear([(30, CLEARED)])
    assert pager.told == ["opened", "opened", "grew", "cleared"]
