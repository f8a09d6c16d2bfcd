import pytest
from hypothesis import given

from spiralwatch.core import Engine, Session, dump_session, load_session
from spiralwatch.core.retries import with_retry_keys
from spiralwatch.model.codec import parse_event
from tests.server.events import ending, failing
from tests.support.run import Run, patterns, raise_fault
from tests.support.strategies import seeded, streams


def status(run):
    return run.engine.status(run.session)


def test_lifting_one_phase_uncovers_the_next():
    run = Run()
    steps = [
        ("working", lambda: run.send("session_start", pipeline="literature_review")),
        ("looping", lambda: run.fail(5)),
        ("awaiting_approval", lambda: run.send("stage", stage="1", status="completed")),
        ("held", lambda: run.send("stage", stage="2", status="started")),
        ("halted", lambda: run.control("halt")),
        ("halted", lambda: run.control("skip")),
        ("awaiting_approval", lambda: run.control("continue")),
        ("working", lambda: run.control("approve")),
        ("ended", lambda: run.send("session_end")),
        ("ended", lambda: run.control("halt", if_running=True)),
        ("working", lambda: run.work()),
    ]
    assert (status(run).phase, status(run).run) == ("unknown", 0)
    for phase, step in steps:
        step()
        assert status(run).phase == phase
    assert (status(run).run, status(run).events, status(run).answers) == (2, 1, [])


@seeded
@given(streams())
def test_saving_and_restoring_changes_no_status(events):
    engine, session = Engine(on_fault=raise_fault), Session("s")
    for event in events:
        verdict = engine.apply(session, event)
        assert engine.status(load_session(dump_session(session)), verdict) == engine.status(session, verdict)


def test_episodes_that_do_not_overlap_add_up():
    run = Run(clear_after_steps=50)
    run.fail(5, cost_usd=1)
    run.work(3, cost_usd=100)
    run.iterate(1, ["a.py"])
    run.work(2, cost_usd=1)
    run.iterate(1, ["a.py"])
    assert [episode.wasted.cost_usd for episode in status(run).episodes] == [5, 2]
    assert (status(run).wasted.cost_usd, status(run).spent.cost_usd) == (7, 307)


@pytest.mark.parametrize("phase", ["halted", "held", "awaiting_approval", "looping"])
def test_only_dropping_a_session_that_waits_on_an_operator_raises_an_alert(phase):
    run = Run()
    run.send("session_start", pipeline="literature_review")
    run.fail(5)
    if phase == "halted":
        run.control("halt")
    elif phase != "looping":
        run.send("stage", stage="2" if phase == "held" else "1", status="completed")
    *alerts, cleared = run.engine.expire(run.session)
    assert cleared.reason == "expired"
    found = [(alert.type, patterns(alert), alert.patterns[0].evidence["phase"]) for alert in alerts]
    assert found == ([] if phase == "looping" else [("spiral_critical", ["DROPPED_UNANSWERED"], phase)])


def test_the_answers_are_the_signals_themselves_and_are_bounded():
    run = Run()
    for _ in range(40):
        run.control("halt", labels={"team": "a"})
    assert status(run).answers == run.signals[-32:]


def counted(*batches):
    engine, session = Engine(), Session("s")
    events = [event for batch in batches for event in batch]
    return sum(not engine.apply(session, event).duplicate for event in events)


def keyed(events):
    return with_retry_keys(list(map(parse_event, events)))


def test_a_batch_that_landed_in_part_is_completed_by_its_retry():
    batch = keyed(failing("s", 400))
    assert counted(batch[:300], batch, batch[:10]) == 400


def test_a_later_run_may_number_its_events_again():
    def two_runs(time):
        run = failing("s", 3, time=time) + ending("s", event_id="end", time=time)
        return keyed(run + [event | {"time": time + 1} for event in run])

    assert counted(two_runs(1_800_000_000), two_runs(1_800_000_000), two_runs(1_800_000_009)) == 16


def test_a_retried_end_does_not_end_the_next_run():
    first_run = keyed(failing("s") + ending("s", event_id="end"))
    assert counted(first_run, keyed(failing("s", first=2)), first_run) == 3


def test_a_later_run_with_the_same_ids_and_other_content_is_no_retry():
    assert counted(keyed(failing("s", 300)), keyed(failing("s", 300, result="another"))) == 600


def test_a_command_under_an_id_that_was_used_is_not_applied():
    run = Run()
    run.work()
    for event_id, why in [("e1", "already had an event"), ("c", None), ("c", None)]:
        command = parse_event({"type": "control", "session_id": "s", "command": "halt", "event_id": event_id})
        run.engine.apply(run.session, command)
        found = status(run).why_not_applied(command)
        assert why in found if why else found is None


def test_events_with_no_ids_are_never_taken_for_a_retry():
    batch = keyed(failing("s", 300, event_id=None))
    assert counted(batch, batch) == 600
