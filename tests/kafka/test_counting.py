"""A replay of what is exported gives the signals of a worker that read the same records."""

from collections import Counter
from types import SimpleNamespace

import pytest

from spiralwatch.core import Engine
from spiralwatch.core.memos import Shortcut
from spiralwatch.kafka.counting import EventCounter
from spiralwatch.kafka.internal_records import Expire, Overdue, PostedMemo
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.wire import ORIGIN
from spiralwatch.kafka.worker.counts import FetchCounts
from spiralwatch.kafka.worker.partition import Partition
from spiralwatch.kafka.worker.router import RecordRouter
from spiralwatch.kafka.worker.table import Shard
from spiralwatch.kafka.worker.takeover import NOTHING_PUBLISHED
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import SessionEnd, SessionStart, ToolAction
from tests.support.workers import expected_signals

CALL = {"session_id": "s", "tool": "bash", "args": {"command": "make"}, "result": "failed", "success": False}
LOOP = [encode_event(ToolAction(**CALL, event_id=str(number))) for number in range(6)]
FORWARDED = [(value, (ORIGIN, b"intake:0:%d" % offset)) for offset, value in enumerate(LOOP)]
LARGE = [
    encode_event(ToolAction(**CALL | {"result": "failed\n" * 60_000}, event_id=str(n))) for n in range(6)
]
END = encode_event(SessionEnd(session_id="s"))


def log_of(entries):
    entries = [entry if isinstance(entry, tuple) else (entry,) for entry in entries]
    common = {"topic": "events", "partition": 0, "key": b"s", "timestamp": 0, "timestamp_type": 1}
    return [
        SimpleNamespace(offset=offset, value=value, headers=headers, **common)
        for offset, (value, *headers) in enumerate(entries)
    ]


def workers_signals(records):
    topics, counts, outbox = TopicNames(), FetchCounts(), SimpleNamespace(add=lambda *_: None)
    published = dict.fromkeys((topics.alerts, topics.advice), NOTHING_PUBLISHED)
    partition = Partition(0, Shard(), published, engine=Engine(), topics=topics, outbox=outbox)
    RecordRouter(topics, 1, outbox, excerpts=True, record_limit=10**6).route(records, partition, counts)
    return [signal for signal, _ in counts.signals]


@pytest.mark.parametrize(
    ("entries", "endings", "repeated"),
    [
        pytest.param([*LOOP, Expire("s", 5).encode()], 1, 0, id="an open episode"),
        pytest.param([*LARGE, Expire("s", 5).encode(), *LARGE], 2, 0, id="too much to decode at once"),
        pytest.param([*LOOP, Expire("s", 5).encode(), Expire("s", 5).encode()], 1, 0, id="asked twice"),
        pytest.param([*LOOP, Expire("s", 4).encode(), Expire("other", 5).encode()], 0, 0, id="overtaken"),
        pytest.param([*LOOP, END, Expire("s", 6).encode()], 0, 0, id="already ended"),
        pytest.param([*LOOP, END, Expire("s", 6).encode(), *LOOP], 1, 0, id="ended, then the same ids"),
        pytest.param([*FORWARDED, Expire("s", 5).encode(), *FORWARDED], 2, 0, id="the same ids and origins"),
        pytest.param([*FORWARDED, FORWARDED[0], Expire("s", 6).encode()], 1, 1, id="after a second copy"),
    ],
)
def test_expiry_replays_as_the_worker_judged_it(entries, endings, repeated):
    records, skipped = log_of(entries), Counter()
    counter = EventCounter(1, "spiralwatch.state", skipped)
    events = [event for record in records for event in counter.events_of(record)]

    published = [signal.signal_id for signal in workers_signals(records)]
    assert published
    assert [signal.signal_id for signal in expected_signals(events)] == published
    assert events.count(SessionEnd(session_id="s", outcome="expired", expired=True)) == endings
    assert skipped == Counter(repeated=repeated)


STATE = "spiralwatch.state"
START = encode_event(SessionStart(session_id="s", event_id="start", task_id="t"))
MEMO = (PostedMemo("s", Shortcut("root"), 0, STATE).encode(), (ORIGIN, b"events:1:0"))


@pytest.mark.parametrize(
    ("later", "endings"),
    [
        pytest.param([MEMO, Expire("s", 7).encode()], 1, id="a memo"),
        pytest.param([MEMO, Expire("s", 6).encode()], 0, id="overtaken by a memo"),
        pytest.param([MEMO[0], Expire("s", 6).encode()], 1, id="a memo that no worker wrote"),
        pytest.param([Overdue("s", 6, STATE).encode(), Expire("s", 7).encode()], 1, id="overdue"),
        pytest.param([Overdue("s", 5, STATE).encode(), Expire("s", 6).encode()], 1, id="a stale timer"),
        pytest.param(
            [(PostedMemo("s", Shortcut("r"), 0, "other").encode(), MEMO[1]), Expire("s", 6).encode()],
            1,
            id="not ours",
        ),
    ],
)
def test_internal_records_give_no_event_and_hide_no_expiry(later, endings):
    records, skipped = log_of([START, *LOOP, *later]), Counter()
    counter = EventCounter(1, STATE, skipped)
    events = [event for record in records for event in counter.events_of(record)]
    assert ([event.expired for event in events[7:]], +skipped) == ([True] * endings, {})
    assert any(getattr(signal, "reason", "") == "expired" for signal in workers_signals(records)) == bool(
        endings
    )


@pytest.mark.parametrize(("most_sessions", "counted"), [(2, 3), (1, 4)])
def test_past_its_bound_it_forgets_the_idlest_session(most_sessions, counted):
    other = encode_event(SessionStart(session_id="other"))
    counter = EventCounter(1, STATE, Counter(), most_sessions)
    log = log_of([FORWARDED[0], other, FORWARDED[0], other])
    assert sum(1 for record in log for _ in counter.events_of(record)) == counted
