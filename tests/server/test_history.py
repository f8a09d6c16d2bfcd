"""The history as both back ends keep and serve it. tests/history has the rules."""

import asyncio
import json
import sqlite3
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest

from spiralwatch.core.status import Retention
from spiralwatch.kafka.connection import open_admin
from spiralwatch.kafka.metadata import topic_states
from spiralwatch.kafka.topics import ensure_topics
from spiralwatch.model.policy import Policy
from spiralwatch.server import history_routes
from spiralwatch.server.access import load_tokens
from spiralwatch.server.database import open_database
from spiralwatch.server.run import ServerSettings, serving
from spiralwatch.server.topic_copy import open_copy
from tests.cli.running import spiralwatch
from tests.server.events import ending, failing
from tests.support import known_waste
from tests.support.servers import AGENT_TOKEN, Server
from tests.support.tools import wait_until
from tests.support.workers import Deployment, metric_in

SAMPLES = Path(__file__).parent / "stored"
KNOWN = {by: known_waste.expected(by) for by in ("agent", "tool", "pattern", "label:team")}


def is_known_waste(server):
    reports = {by: server.request(f"/v1/report?by={by}").json for by in KNOWN}
    found = {by: known_waste.amounts(report["rows"]) for by, report in reports.items()}
    return found == KNOWN and reports["agent"]["false_alarms"] == len(known_waste.FALSE_ALARMS)


def check_known_waste(server):
    assert is_known_waste(server), server.request("/v1/report?by=pattern").text
    page = server.request("/metrics").text

    def gauge(name, **labels):
        series = {name: value.replace("(none)", "unknown") for name, value in labels.items()}
        return metric_in(page, f"spiralwatch_history_{name}", **series)

    assert round(gauge("cost_usd"), 6) == round(gauge("label_cost_usd"), 6) == known_waste.COST_USD
    for agent, row in KNOWN["agent"].items():
        assert gauge("cost_usd", agent=agent) == row["cost_usd"]
    for team, row in KNOWN["label:team"].items():
        assert gauge("label_cost_usd", label="team", value=team) == row["cost_usd"]
    outcomes = Counter(loop.outcome for loop in known_waste.LOOPS) + Counter(false_alarm=2)
    assert {outcome: gauge("episodes", outcome=outcome) for outcome in outcomes} == outcomes
    assert gauge("episodes") == outcomes.total()


def check_the_command(server):
    done = spiralwatch("report", "--url", server.url, "--by", "label:team", "--format", "json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert known_waste.amounts(report["rows"]) == KNOWN["label:team"]
    assert (report["total"]["cost_usd"], report["false_alarms"]) == (known_waste.COST_USD, 2)


def episodes(server, query=""):
    return server.request(f"/v1/episodes?{query}").json["episodes"]


def from_sample(path, version):
    with closing(sqlite3.connect(path)) as db:
        db.executescript((SAMPLES / f"version-{version}.sql").read_text())


def replace_topic(site, topic):
    """A broker may list a topic for a moment after its deletion."""

    async def ensured_id():
        await ensure_topics(site.settings)
        async with open_admin(site.settings) as admin:
            state = (await topic_states(admin, [topic]))[topic]
        return state.ready and state.id

    old = asyncio.run(ensured_id())
    site.delete(topic)
    wait_until(lambda: asyncio.run(ensured_id()) not in (False, old), "the new topic")


def test_embedded_it_agrees_with_the_known_waste_through_a_kill_and_is_then_pruned(tmp_path):
    with Server(tmp_path, "--cost-label=team") as server:
        server.send(known_waste.events())
        check_known_waste(server)
        server.kill()
        check_known_waste(server.start())
    with Server(tmp_path, "--keep-history=0.1") as server:
        wait_until(lambda: [one["outcome"] for one in episodes(server)] == ["open"] * 2, "the pruning")


def test_on_kafka_it_agrees_too_and_outlasts_a_kill_and_the_topics(broker, namespace, tmp_path):
    flags = (
        f"--broker={broker}",
        f"--namespace={namespace}",
        f"--db={tmp_path}/kept.db",
        "--cost-label=team",
    )
    events = known_waste.events()
    with Deployment(broker, namespace, tmp_path, partitions=2) as site:
        worker = site.launch()
        with Server(tmp_path, *flags) as server:
            server.send(events)
            wait_until(lambda: is_known_waste(server), "the workers' signals and statuses")
            check_known_waste(server)
            check_the_command(server)
            site.wait_drained()
            worker.kill()
            alerts, records = server.alerts(), site.read(site.topics.alerts)

            server.kill()
            check_known_waste(server.start())
            check_the_command(server)
            assert server.alerts() == alerts

            # Another topic of the same name, with a copy of the records, as after a move to a new cluster.
            server.kill()
            replace_topic(site, site.topics.alerts)
            site.delete(site.topics.advice, records_only=True)
            fields = ("key", "value", "partition")
            copies = [
                {name: getattr(record, name) for name in fields}
                | {"timestamp_ms": record.timestamp, "headers": list(record.headers)}
                for record in records
            ]
            site.produce(site.topics.alerts, copies)
            check_known_waste(server.start())
            assert len(server.alerts()) == len(alerts)

            server.kill()
            site.delete(site.topics.alerts, records_only=True)
            check_known_waste(server.start())

            # Now it is replaced by an empty one under the running server, which goes on to read what is new.
            replace_topic(site, site.topics.alerts)
            wait_until(lambda: not server.alerts() and server.request("/readyz").status == 200, "rereading")
            check_known_waste(server)
            site.produce(site.topics.alerts, [copy | {"timestamp_ms": None} for copy in copies])
            over = sum(loop.outcome != "open" for loop in known_waste.LOOPS) + len(known_waste.FALSE_ALARMS)
            wait_until(lambda: len(episodes(server)) == 2 * over + 2, "second runs")
    with Server(tmp_path, f"--db={tmp_path}/kept.db") as embedded:
        assert len(episodes(embedded)) == 2 * over + 2


async def test_a_server_on_kafka_runs_without_a_file_that_it_cannot_use(tmp_path, caplog):
    async def check(path, cause):
        caplog.clear()
        async with open_copy(path) as database:
            await database.run(lambda db: db.execute("DELETE FROM signals"))
            assert database.run_and_wait(lambda db: db.execute("SELECT * FROM episodes").fetchall()) == []
        assert "cannot use its --db" in history_routes._trouble(Mock(database=database, trouble=lambda: None))
        assert "THE HISTORY IS NOT KEPT" in caplog.text
        assert cause in caplog.text

    from_sample(older := tmp_path / "older.db", 4)
    from_sample(current := tmp_path / "current.db", 4)
    async with open_database(current):
        await check(current, "is in use")
    with closing(sqlite3.connect(foreign := tmp_path / "foreign.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    await check(foreign / "below-a-file.db", "cannot open")
    embedded = "a server without --broker; name another file with --db"
    for path, cause in ((older, embedded), (current, embedded), (foreign, "another program's")):
        before = path.read_bytes()
        await check(path, cause)
        assert path.read_bytes() == before


def test_the_first_releases_alerts_are_in_the_report_however_old(tmp_path):
    from_sample(tmp_path / "serve.db", 1)
    with closing(sqlite3.connect(tmp_path / "serve.db")) as db, db:
        db.execute("UPDATE signals SET stored_at = 1e9")
    with Server(tmp_path, "--idle-timeout=0.1") as server:
        wait_until(lambda: not server.alerts("type=spiral_warning"), "the old alert to be pruned")
        [row] = server.request("/v1/report?by=cause").json["rows"]
        assert (row["group"], row["episodes"], row["steps"]) == ("bash: error: no rule", 1, 6)
        assert row["first_seen"] == "2001-09-09T01:46:40Z"
        server.send(failing("today", 5))
        assert [row["episodes"] for row in server.request("/v1/report?by=cause").json["rows"]] == [2]


def test_filters_pages_and_formats(server, name):
    for number, team in enumerate(["a=b", "a=b", "c"]):
        fields = {"agent": name, "labels": {"team": team, "env": "live"}, "cost_usd": 0.5}
        server.send(failing(f"{name}-{number}", 5, **fields) + ending(f"{name}-{number}"))
    own = f"agent={name}&label=env=live&label=team=a=b"
    assert server.request(f"/v1/report?{own}&since=1h&until=").json["total"]["cost_usd"] == 5
    assert server.request(f"/v1/report?{own}&until=1h").json["rows"] == []
    [row] = server.request(f"/v1/report?{own}&by=cause").json["rows"]
    query = f"{own}&by=cause&group={row['key']}&pattern=REPEATED_ACTION&false_alarm=false&limit=1"
    first = server.request(f"/v1/episodes?{query}").json
    second = server.request(f"/v1/episodes?{query}&before={first['next']}").json
    assert [page["episodes"][0]["session_id"] for page in (first, second)] == [f"{name}-1", f"{name}-0"]
    assert second["next"] is None
    for form, media_type in (("csv", "text/csv"), ("table", "text/plain"), ("html", "text/html")):
        reply = server.request(f"/v1/report?{own}&format={form}")
        assert (reply.headers["Content-Type"], name in reply.text) == (f"{media_type}; charset=utf-8", True)
    policy = reply.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "script" not in policy


@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ("report?by=team", "by: it is not agent, tool, pattern, cause or label:NAME"),
        ("report?by=label:", "by: "),
        ("report?since=lately", "since: it is neither an age"),
        ("report?since=1h&until=2h", "until: it must be later"),
        ("report?label=team", "label: write NAME=VALUE"),
        ("report?label=a=1&label=a=2", "label: one name is given two values"),
        ("report?format=pdf", "format: "),
        ("episodes?before=lately", "before: it is not the `next` of a page"),
        ("episodes?sesion_id=s", "a parameter is unknown (did you mean session_id?)"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause_and_an_agents_before_that(server, query, problem):
    reply = server.request(f"/v1/{query}")
    assert (reply.status, reply.json["error"][: len(problem)]) == (400, problem)
    assert server.request(f"/v1/{query}", token=AGENT_TOKEN).status == 403


async def test_readers_are_limited_and_a_report_stops_when_its_client_has_gone(tmp_path, monkeypatch):
    started, stopped = [], threading.Semaphore(0)

    def endless_report(source, _selection):
        started.append(source)
        try:
            while True:
                source.run(lambda db: db.execute("SELECT count(*) FROM episodes").fetchone())
        finally:
            stopped.release()

    async def ask(path):
        reader, writer = await asyncio.open_connection("127.0.0.1", int(server.url.rpartition(":")[2]))
        writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        writers.append(writer)
        return await reader.readline()

    monkeypatch.setattr(history_routes, "waste_report", endless_report)
    place = {"host": "127.0.0.1", "port": 0, "store": tmp_path / "serve.db"}
    settings = ServerSettings(**place, tokens=load_tokens(None, {}), policy=Policy(), retention=Retention())
    room, writers = history_routes.MOST_RUNNING + history_routes.MOST_WAITING, []
    async with serving(settings) as server, asyncio.timeout(60):
        reports = [asyncio.create_task(ask("/v1/report")) for _ in range(room + 1)]
        assert b" 503 " in await next(asyncio.as_completed(reports))
        for path in ("/v1/sessions/s/verdict", "/v1/episodes"):
            assert b" 200 " in await ask(path)
        assert len(started) <= history_routes.MOST_RUNNING
        for writer in writers:
            writer.close()
        for _ in range(room):
            assert await asyncio.to_thread(stopped.acquire, timeout=30)
