"""How long a report takes as the history grows, and what it does to verdicts meanwhile.

An embedded server's history is filled with copies of one real episode, written straight into the file. A
report's time is that of the slowest of `by=agent`, `cause` and `label:team` over the whole history, from
request to answer. Its episodes and cents are checked against what was written. Linear growth is 10.

Meanwhile one client sends a tool call every 0 to 10 ms, and waits for its verdict, which is flushed to disk.
A scrape is the median of several requests for /metrics, with one `--cost-label`.
"""

import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from random import Random

from tests.server.events import ending, failing, healthy
from tests.support.servers import Server
from tests.support.workers import metric_in

SIZES = (10_000, 100_000, 1_000_000)
_DAYS = 80
_SCRAPES = 21
# Copy number `n` of a real episode. Most sessions have two, and every fifth agent has a hold-out.
_VARIED = {
    "position": "NULL",
    "episode_id": "lower(hex(randomblob(8)))",
    "session_id": "printf('%08x-copy-of-a-real-session', (n / 2 * 2654435761) % 4294967296)",
    "started_ms": f"started_ms - (:largest - n) * {_DAYS * 86_400_000} / :largest",
    "agent": "'agent-' || (n / 2 % 50)",
    "labels": "json_object('env', 'production', 'team', 'team-' || (n / 2 % 40), 'run', 'run-' || n)",
    "failure": "printf('%08x', n % 5003)",
    "held_out": "CASE WHEN n / 2 % 5 = 0 THEN n / 2 % 7 = 0 END",
    "micro_usd": "10000 * (n % 97)",
}


def measure():
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, "--cost-label=team")
        with server:
            server.send(failing("real", 8) + ending("real"))
        for before, size in zip((1, *SIZES), SIZES, strict=False):
            _add_copies(server.database, before, size)
            with server:
                seconds = max(_report_seconds(server, by, size) for by in ("agent", "cause", "label:team"))
                figures |= {f"report s, {size}": seconds, f"scrape ms, {size}": _scrape_ms(server, size)}
                if size == SIZES[-1]:
                    figures |= _verdicts_beside_a_report(server, size)
    return figures


def _add_copies(path, first, end):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA cache_size = -200000")
        columns = [_VARIED.get(name, name) for _, name, *_ in db.execute("PRAGMA table_info(episodes)")]
        db.execute(
            f"""WITH copies (n) AS (SELECT :first UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < :end)
            INSERT INTO episodes SELECT {", ".join(columns)} FROM copies, episodes WHERE position = 1""",
            {"first": first, "end": end, "largest": SIZES[-1]},
        )


def _cents(size):
    return sum(n % 97 for n in range(size))


def _report_seconds(server, by, size):
    start = time.perf_counter()
    report = server.request(f"/v1/report?by={by}", timeout=600).json
    seconds = time.perf_counter() - start
    assert sum(row["episodes"] for row in report["rows"]) == report["total"]["episodes"] == size
    assert round(100 * sum(row["cost_usd"] for row in report["rows"])) == _cents(size)
    assert len(report["hold_outs"]) == 10
    return seconds


def _scrape_ms(server, size):
    page = server.request("/metrics").text
    assert round(100 * metric_in(page, "spiralwatch_history_label_cost_usd")) == _cents(size)
    return statistics.median(_ms(server.request, "/metrics") for _ in range(_SCRAPES))


def _verdicts_beside_a_report(server, size):
    """As many are timed with no report, before it and after, as during it."""
    numbers, chance = count(), Random(0)

    def verdict_ms():
        time.sleep(chance.uniform(0, 0.01))  # so that verdicts do not fall in step with a report's slices
        number = next(numbers)
        return _ms(server.send, healthy(f"live-{number % 20}", first=number))

    quiet, during = [verdict_ms() for _ in range(400)][100:], []
    with ThreadPoolExecutor(1) as thread:
        report = thread.submit(_report_seconds, server, "label:team", size)
        while not report.done():
            during.append(verdict_ms())
        report.result()
    quiet += [verdict_ms() for _ in range(len(during) - len(quiet))]
    return _summary("during a report", during) | _summary("with no report", quiet)


def _summary(when, delays):
    figures = {"p50": statistics.median(delays), "p99": statistics.quantiles(delays, n=100)[-1]}
    return {f"verdict {name} ms {when}": ms for name, ms in (figures | {"worst": max(delays)}).items()}


def _ms(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - start)
