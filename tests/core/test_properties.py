from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

from spiralwatch.core import Engine, InMemorySessions, Session, dump_session, load_session
from spiralwatch.model.codec import decode_event, decode_signal, encode_event, encode_signal
from spiralwatch.model.policy import Policy
from tests.support.run import raise_fault
from tests.support.strategies import seeded, streams

TIGHT = {
    "max_steps": 9,
    "max_cost_usd": 1,
    "stalled_wait_tries": 2,
    "window_actions": 8,
    "clear_after_steps": 1,
}
ENGINE = Engine(Policy(profiles={"tight": TIGHT}), on_fault=raise_fault)


def signals(events):
    fleet = InMemorySessions(ENGINE)
    return [encode_signal(signal) for event in events for signal in fleet.apply(event).signals]


def test_the_streams_do_spiral():
    unshrunk = settings(seeded, phases=[Phase.generate])
    assert find(streams(), lambda events: b"spiral_critical" in b"".join(signals(events)), settings=unshrunk)


@seeded
@given(streams())
def test_the_core_never_raises_and_every_signal_has_its_own_id(events):
    ids = [decode_signal(raw).signal_id for raw in signals(events)]
    assert len(ids) == len(set(ids))


@seeded
@given(streams())
def test_the_wire_changes_no_signal(events):
    assert signals([decode_event(encode_event(event)) for event in events]) == signals(events)


@seeded
@given(streams(), st.integers(1, 5))
def test_saving_and_restoring_changes_no_signal(events, every):
    session, seen = Session("s"), []
    for number, event in enumerate(events):
        seen += map(encode_signal, ENGINE.apply(session, event).signals)
        if number % every == 0:
            session = load_session(dump_session(session))
    assert seen == signals(events)


@seeded
@given(streams(), st.randoms(use_true_random=False))
def test_redelivery_changes_no_signal(events, random):
    redelivered = []
    for number, event in enumerate(events):
        sent = events[: number + 1]
        redelivered += event, random.choice(with_no_later_time(sent) if event.type == "session_end" else sent)
    assert signals(redelivered) == signals(events)


def with_no_later_time(events):
    """After the end, a known id with a time later than the session's last is a new run, and no redelivery."""
    times = [event.time for event in events if event.time]
    return [event for event in events if not event.time or event.time <= times[-1]]


@seeded
@given(streams("a"), streams("b"), st.randoms(use_true_random=False))
def test_sessions_do_not_affect_each_other(first, second, random):
    turns = [iter(first)] * len(first) + [iter(second)] * len(second)
    random.shuffle(turns)
    assert sorted(signals(map(next, turns))) == sorted(signals(first) + signals(second))
