from spiralwatch.kafka import live_events
from spiralwatch.kafka.internal_records import Expire
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import SessionStart
from tests.kafka.test_counting import log_of


def test_following_remembers_a_bounded_number_of_sessions_whether_they_expire_or_not(monkeypatch):
    monkeypatch.setattr(live_events, "MOST_SESSIONS", 4)
    entries = []
    for number in range(20):
        entries.append(encode_event(SessionStart(session_id=f"s{number}")))
        if number % 2:
            entries.append(Expire(f"s{number}", last_offset=len(entries) - 1).encode())
    counter = live_events._ForgetfulCounter(1, "state")
    kinds = [event.type for record in log_of(entries) for event in counter.events_of(record)]
    assert (kinds.count("session_start"), kinds.count("session_end")) == (20, 10)
    assert (list(counter._sessions), counter._expired) == (["s16", "s18"], {"s17", "s19"})
