"""`make soak`: the peak memory of a worker that starts on a backlog of a gigabyte.

A new worker process judges compressible results, from one broker on loopback. The figure is its peak
resident memory (VmHWM).
"""

import asyncio

import pytest

from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import ToolAction
from tests.support.backlogs import MEGABYTE, needs_proc, padded, peak_memory, send_batches
from tests.support.protobuf import as_protobuf
from tests.support.tools import wait_until
from tests.support.topics import replace_topic
from tests.support.traces import TOOL, export, span
from tests.support.workers import Deployment

pytestmark = [pytest.mark.soak, pytest.mark.broker, pytest.mark.timeout(900), needs_proc]

RESULT = "the same line of a log\n" * 19_540  # 469 KB as JSON
SESSIONS, CALLS = 300, 8


def as_events(name):
    return [encode_event(ToolAction(session_id=name, tool="read", result=RESULT))] * CALLS


def as_spans(name):
    attributes = TOOL | {"gen_ai.conversation.id": name, "gen_ai.tool.call.result": RESULT}
    return [as_protobuf(export(span(number, attributes))) for number in range(1, CALLS + 1)]


@pytest.fixture
def drain(capsys):
    def start_and_measure(run, events, refusals=0):
        def counts():
            return [worker.metric(f"spiralwatch_{name}_total") for name in ("events", "dead_letters")]

        worker = run.start("--session-timeout=60", "--otlp-topics=spans")
        wait_until(lambda: counts() == [events, refusals], "the backlog to be judged", 600)
        run.wait_drained()
        with capsys.disabled():
            print(f" peak of {peak_memory(worker) / MEGABYTE:,.0f} MB", end=" ")
        return peak_memory(worker)

    return start_and_measure


@pytest.mark.parametrize(
    ("source", "codec", "partitions"),
    [
        ("events", "zstd", 12),
        ("events", "gzip", 12),
        ("events", "zstd", 120),
        ("events", None, 120),
        ("intake", "zstd", 12),
        ("spans", "zstd", 12),
    ],
)
def test_a_backlog_of_long_results(broker, namespace, tmp_path, drain, source, codec, partitions):
    with Deployment(broker, namespace, tmp_path, partitions=partitions) as run:
        topic = {"events": run.topics.events, "intake": run.topics.intake[0], "spans": f"{namespace}.spans"}
        asyncio.run(replace_topic(run.settings, topic["spans"], partitions))
        values = as_spans if source == "spans" else as_events
        batches = ((f"s{n}", values(f"s{n}")) for n in range(SESSIONS))
        asyncio.run(send_batches(run.settings, topic[source], batches, codec))
        assert drain(run, SESSIONS * CALLS) < 512 * MEGABYTE


def test_a_batch_of_a_gigabyte_and_a_record_of_400_mb(broker, namespace, tmp_path, drain):
    with Deployment(broker, namespace, tmp_path) as run:
        bombs = [("many", [padded("many", 469_000)] * 2000), ("one", [padded("one", 400 * MEGABYTE)])]
        asyncio.run(send_batches(run.settings, run.topics.events, bombs))
        assert drain(run, 2000, refusals=1) < 512 * MEGABYTE
