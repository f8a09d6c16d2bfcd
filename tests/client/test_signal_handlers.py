"""A signal handler may call a guard at any moment, so these raise a signal at each line in turn."""

import logging
import logging.handlers
import queue
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from itertools import count

import pytest

from spiralwatch import Guard, Guards
from spiralwatch.client import diagnostics
from spiralwatch.client.fleet import listener, sender
from tests.support.tools import wait_until

pytestmark = pytest.mark.timeout(60)

AGENT = """
import itertools, os, signal, sys
from spiralwatch import Guard

def on_sigterm(*_):
    guard.end("terminated")
    {last_words}

with Guard(url=sys.argv[1]) as guard:
    signal.signal(signal.SIGTERM, on_sigterm)
    for number in itertools.count():
        guard.record_action("read", number, "text " * 2000)
"""


@contextmanager
def interrupted(handler, done, within=""):
    """Signals at the first line that is not in `done`, and adds it. Yields a list, which then holds it."""
    here = []

    def trace(frame, event, _):
        place = frame.f_code.co_filename, frame.f_lineno
        if here or within not in place[0] or frame.f_globals is globals() or "contextlib" in place[0]:
            return None
        if event == "line" and place not in done:
            done.add(place)
            here.append(place)
            signal.raise_signal(signal.SIGUSR1)
        return trace

    before = signal.signal(signal.SIGUSR1, lambda *_: handler()), sys.gettrace()
    sys.settrace(trace)
    try:
        yield here
    finally:
        sys.settrace(before[1])
        signal.signal(signal.SIGUSR1, before[0])


def at_each_line(trial, at_least, within=""):
    """`trial` is given a function that makes the block in which a handler is run."""
    done = set()
    for rounds in count():
        trial(lambda handler: interrupted(handler, done, within))
        if len(done) == rounds:
            break
    assert len(done) >= at_least


def looping(**settings):
    guard = Guard(**settings)
    for _ in range(5):
        fail(guard)
    return guard


def fail(guard):
    return guard.record_action("make", "all", "error", False)


def read(guard):
    return guard.verdict, guard.status, guard.get_loop_warnings_context(), guard.add_loop_warning("")


def test_a_handler_may_read_and_record_at_any_line_and_each_event_is_judged_once():
    def trial(interrupt):
        guard = looping()
        with interrupt(lambda: (read(guard), fail(guard), guard.record("no event"))) as here:
            assert fail(guard)
            read(guard)
        assert guard.status.events == guard.counts.recorded == 6 + len(here)

    at_each_line(trial, 300)


def test_a_handler_may_end_the_session_and_exit_at_any_line():
    def trial(interrupt):
        guard = looping()
        with suppress(SystemExit), interrupt(lambda: sys.exit(guard.end("terminated"))) as here:
            fail(guard)
        assert guard.status.phase == ("ended" if here else "looping")

    at_each_line(trial, 300)


def test_an_end_is_sent_before_the_handler_returns_and_in_the_order_of_judging(stub, monkeypatch):
    monkeypatch.setattr(sender, "_LINGER_SECONDS", 0)
    monkeypatch.setattr(listener, "_BETWEEN_ROUNDS_SECONDS", 0)

    def trial(interrupt):
        guard, in_handler = Guard(url=stub.url), []
        stub.events.clear()

        def handler():
            guard.end("terminated")
            in_handler.append((guard.flush(20), stub.events[-1]["type"]))

        with interrupt(handler) as here:
            fail(guard)
            assert guard.flush(20)
        assert in_handler == [(True, "session_end")] * len(here)
        assert len(stub.events) == guard.counts.sent == 1 + len(here)
        assert (guard.status.phase == "ended") == (stub.events[-1]["type"] == "session_end")

    at_each_line(trial, 80, within="spiralwatch/client")


def test_a_handler_may_end_and_begin_a_pools_sessions_at_any_line():
    def trial(interrupt):
        guards = Guards(max_sessions=2)
        fail(guards["a"])
        with interrupt(lambda: ([guards.end(name) for name in guards], guards["late"])) as here:
            for name in "abc":
                fail(guards[name])
            guards.end("b")
        assert set(guards) <= {"a", "c", "late"}
        assert len(guards) <= 2
        assert here or set(guards) == {"c"}

    at_each_line(trial, 60, within="spiralwatch/client")


def test_trouble_in_a_handler_that_interrupts_logging_is_logged_afterwards(monkeypatch):
    lines, log = queue.Queue(), logging.getLogger("spiralwatch")
    monkeypatch.setattr(log, "handlers", [logging.handlers.QueueHandler(lines)])

    def trial(interrupt):
        guard = Guard()
        monkeypatch.setattr(diagnostics, "_logged", set())
        with interrupt(lambda: guard.record("no event")) as here:
            log.warning("the agent's own")
        guard.end()
        assert len([lines.get() for _ in range(lines.qsize())]) == 1 + len(here)

    at_each_line(trial, 4, within="queue.py")


def test_a_thread_that_waits_to_log_does_not_hold_the_guard(stub, monkeypatch):
    """The handler's thread may hold the log's lock, and wait for the guard's."""
    monkeypatch.setattr(sender, "MOST_EVENTS", 0)
    is_logging, may_go_on = threading.Event(), threading.Event()
    handler = logging.Handler()
    handler.handle = lambda _record: (is_logging.set(), may_go_on.wait(120))
    monkeypatch.setattr(logging.getLogger("spiralwatch"), "handlers", [handler])
    guard = Guard(url=stub.url)
    thread = threading.Thread(target=fail, args=[guard], daemon=True)
    thread.start()
    assert is_logging.wait(20)
    guard.end()
    assert guard.status.phase == "ended"
    may_go_on.set()
    thread.join()


@pytest.mark.parametrize("last_words", ["sys.exit(3)", "os._exit(3 if guard.flush(20) else 1)"])
def test_a_busy_process_ends_its_session_at_sigterm(stub, last_words):
    with subprocess.Popen([sys.executable, "-c", AGENT.format(last_words=last_words), stub.url]) as process:
        try:
            wait_until(lambda: stub.events, "the first steps")
            process.terminate()
            assert process.wait(30) == 3
        finally:
            process.kill()
    *steps, end = stub.events
    assert (end["type"], end["outcome"]) == ("session_end", "terminated")
    assert [step["args"] for step in steps] == [*range(len(steps))]


def test_an_exit_function_older_than_the_guard_still_has_its_end_sent(stub):
    script = "import atexit; atexit.register(lambda: guard.end('late'))\n"
    script += f"from spiralwatch import Guard; guard = Guard(url={stub.url!r}); guard.start()"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=50)
    assert [event["type"] for event in stub.events] == ["session_start", "session_end"]


def test_trouble_that_no_later_call_has_logged_is_logged_at_exit():
    script = "from spiralwatch.client.diagnostics import note_once; note_once('kind', 'left over')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=50)
    assert done.stderr == "left over (said once; see guard.counts)\n"
