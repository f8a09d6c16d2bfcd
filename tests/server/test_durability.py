import re
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPException
from itertools import count
from pathlib import Path

import pytest

from spiralwatch.model.codec import parse_event
from spiralwatch.server.database import SCHEMA_VERSION, UnusableDatabase, open_database
from tests.server.events import failing
from tests.support.servers import Server
from tests.support.tools import wait_until
from tests.support.workers import expected_signals

SAMPLES = Path(__file__).parent / "stored"


def ids_from_replay(events):
    return [signal.signal_id for signal in expected_signals(map(parse_event, events))]


def alert_ids(server, name):
    return [alert["signal_id"] for alert in server.alerts(f"session_id={name}")]


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_all_that_was_acknowledged_outlives_kill_9(tmp_path):
    acknowledged = dict.fromkeys("abcd", 0)

    def keep_sending(name):
        with suppress(OSError, HTTPException):
            for number in count(1):
                server.send(failing(name, first=number))
                acknowledged[name] = number

    with ThreadPoolExecutor(4) as pool, Server(tmp_path) as server:
        senders = pool.map(keep_sending, "abcd")
        wait_until(lambda: min(acknowledged.values()) >= 7, "every session to be looping")
        server.kill()
        list(senders)
        server.start()
        for name, last in acknowledged.items():
            assert server.verdict(name)["event_id"] in (f"e{last}", f"e{last + 1}")
            server.send(failing(name, 100, first=last + 1))
            assert alert_ids(server, name) == ids_from_replay(failing(name, last + 100))
        with server.open("/v1/alerts/stream"):
            assert server.stop() == 0


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux to limit a running process")
def test_a_disk_that_takes_no_more_gives_503_and_the_events_leave_no_trace(tmp_path):
    with Server(tmp_path) as server:
        server.send(failing("s", 4))
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, before[1]))
        reply = server.request("/v1/events", failing("s", 3, first=5))
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        assert server.request("/readyz").status == 503
        assert server.verdict("s")["event_id"] == "e4"
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)
        wait_until(lambda: server.request("/readyz").status == 200, "the server to be ready again")
        server.send(failing("s", 3, first=5))
        assert alert_ids(server, "s") == ids_from_replay(failing("s", 7))
        assert 'spiralwatch_events_total{type="tool_action"} 7.0' in server.request("/metrics").text


def test_idle_sessions_expire_and_old_signals_are_pruned(tmp_path):
    with Server(tmp_path, "--idle-timeout=0.1") as server:
        server.send(failing("s", 5))
        [cleared] = wait_until(lambda: server.alerts("type=spiral_cleared"), "the session to expire")
        assert cleared["reason"] == "expired"
        assert server.verdict("s")["event_id"] is None
    with Server(tmp_path, "--keep-signals=0.1", "--max-sessions=1") as server:
        wait_until(lambda: not server.alerts(), "the alerts to be pruned")
        server.control("halted", "halt", force=True)
        server.send(failing("newer"))
        wait_until(lambda: server.verdict("newer")["event_id"] is None, "a session to be evicted")
        assert server.verdict("halted")["halted"]


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_a_released_database_carries_on_and_a_damaged_session_harms_no_other(tmp_path, version):
    """Each sample holds `looping`, after six failing calls, and `halted`. Never regenerate one."""
    rest = ", view" if version == 1 else ", NULL" if version >= 4 else ""
    damage = f"INSERT INTO sessions SELECT 'damaged', seen_at, 1, 0, x'01ff'{rest} FROM sessions LIMIT 1;"
    execute(tmp_path / "serve.db", (SAMPLES / f"version-{version}.sql").read_text() + damage)
    with Server(tmp_path, "--idle-timeout=1e12", "--keep-signals=1e12") as server:
        assert server.verdict("halted")["should_stop"]
        assert [answer["action"] for answer in server.answers("halted")] == ["halt"]
        overview = server.request("/v1/sessions").json
        assert overview["sessions"][0]["patterns"] == ["REPEATED_ACTION"]
        assert (overview["counts"]["warning"], overview["wasted"]["steps"]) == (1, 6)
        assert server.request("/v1/events", failing("damaged")).status == 503
        server.send(failing("looping", 12))
        assert alert_ids(server, "looping") == ids_from_replay(failing("looping", 12))


def test_a_released_database_keeps_its_history_policy_and_mutes(tmp_path):
    execute(tmp_path / "serve.db", (SAMPLES / "version-5.sql").read_text())
    with Server(tmp_path, "--idle-timeout=1e12", "--keep-signals=1e12", "--keep-history=1e12") as server:
        report = server.request("/v1/report?label=team=payments").json
        assert [(row["group"], row["cost_usd"]) for row in report["rows"]] == [("coder", 1.25)]
        assert server.request("/v1/report").json["false_alarms"] == 1
        server.send(failing("muted", 5, agent="poller") + failing("observed", 5, agent="reviewer"))
        assert alert_ids(server, "muted") == []
        assert [alert["mode"] for alert in server.alerts("session_id=observed")] == ["observe"]


async def schema_of(path):
    """Less comments and layout."""
    async with open_database(path) as database:
        rows = await database.run(lambda db: db.execute("SELECT name, sql FROM sqlite_master").fetchall())
    return {name: re.sub(r"--.*", "", sql or "").split() for name, sql in rows}


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
async def test_an_upgraded_database_has_the_schema_of_a_new_one(tmp_path, version):
    """If this fails, a released migration has been edited, perhaps in history/schema.py. Add a new one."""
    execute(tmp_path / "serve.db", (SAMPLES / f"version-{version}.sql").read_text())
    assert await schema_of(tmp_path / "serve.db") == await schema_of(None)


async def refusal(path):
    before = path.read_bytes()
    with pytest.raises(UnusableDatabase) as caught:
        async with open_database(path):
            pass
    assert path.read_bytes() == before
    return str(caught.value)


async def test_files_that_are_not_ours_to_use_are_left_alone(tmp_path):
    ours, foreign, text = (tmp_path / name for name in ("ours", "foreign", "text"))
    async with open_database(ours):
        assert "in use" in await refusal(ours)
    execute(ours, f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    assert "run the newer spiralwatch" in await refusal(ours)
    execute(foreign, "CREATE TABLE orders (id)")
    assert "another program's" in await refusal(foreign)
    text.write_text("notes\n" * 100)
    assert "not a database" in await refusal(text)
