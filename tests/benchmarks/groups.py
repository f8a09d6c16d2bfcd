"""What groups cost the events that are in none, and that a worker's state for them stays bounded.

`ungrouped` runs the worker's router, partition and checkpoints with no broker, beside the last commit before
groups. That commit has no kernel, which favours today's code.

`groups` runs a real worker, and takes a quarter of an hour. Its tasks come in waves, so the soft cap on
sessions is passed by about two waves, each with its groups.
"""

import os
import re
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from confluent_kafka import Consumer

from spiralwatch.kafka.wire import home_partition
from spiralwatch.kafka.worker.stored import unpack
from spiralwatch.model.codec import encode_event, parse_event
from tests.benchmarks.stage import PARTITIONS, WORKER, as_records
from tests.support import first_release
from tests.support.tools import wait_until
from tests.support.workers import metric_in

TASKS = 1_000_000
BEFORE_GROUPS = "ff6b6da"

_ROOT = Path(__file__).parents[2]
_TURN_EVENTS = 500
_CAP, _WAVE = 20_000, 10_000
_ADDRESS = "spiralwatch:group:crowd"


def measure_ungrouped(folder, events):
    """Two processes judge the same fetches in short turns, so that the machine's slow spells fall on both."""
    links = ("group_id", "parent_session_id", "task_id", "task")
    ungrouped = [event.model_copy(update=dict.fromkeys(event.__dict__.keys() & links)) for event in events]
    sources = (_ROOT / "streams", first_release.unpack(folder, BEFORE_GROUPS))
    seconds = [0.0, 0.0]
    with ExitStack() as stack:
        judges = [stack.enter_context(_judge(source)) for source in sources]
        for turn, start in enumerate(range(0, len(events), _TURN_EVENTS)):
            fetch = b"\0".join(map(encode_event, ungrouped[start : start + _TURN_EVENTS])) + b"\n"
            for which in (turn % 2, 1 - turn % 2):
                judges[which].stdin.write(fetch)
                judges[which].stdin.flush()
                seconds[which] += float(judges[which].stdout.readline())
    ours, theirs = (total / len(events) * 1e6 for total in seconds)
    return {"ungrouped µs": ours, "before groups µs": theirs}


def measure_bounds(new_stage, tasks):
    return _one_large_group(new_stage()) | _different_tasks(new_stage(), tasks)


def _judge(source):
    command = [sys.executable, "-m", "tests.benchmarks.peers.no_broker", source]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (source, _ROOT)))}
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _one_large_group(stage):
    sizes = []
    with stage.running(WORKER):
        for numbers in (range(2000), range(2000, 10_000)):
            member = {"type": "session_start", "group_id": "crowd", "parent_session_id": "lead"}
            stage.write(as_records(parse_event({**member, "session_id": f"{n:036}"}) for n in numbers))
            sizes.append(wait_until(lambda: _stored_size(stage, numbers.stop), "the group", timeout=600))  # noqa: B023
    return {"small group bytes": sizes[0], "large group bytes": sizes[1]}


def _stored_size(stage, sessions):
    """None until the group has counted that many."""
    reader = Consumer(stage.client | {"group.id": "reader", "enable.partition.eof": True})
    reader.assign([stage.partitions(stage.topics.state, 0)[home_partition(_ADDRESS, PARTITIONS)]])
    raw = None
    while not (message := reader.poll()).error():
        raw = message.value() if message.key() == _ADDRESS.encode() else raw
    reader.close()
    group = raw and unpack(raw).session.group
    return len(raw) if group and group.sessions == sessions else None


def _different_tasks(stage, tasks):
    """Each fails once, so that its group is kept. A wave waits for the last, since lag lifts the cap."""
    resident, most_stored = [], 0
    with stage.running(WORKER, f"--max-sessions={_CAP}", "--metrics-port=0"):
        url = "http://{}/metrics".format(re.search(r"/readyz on (\S+)\n", stage.log.read_text())[1])
        http = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def is_within_the_cap():
            nonlocal most_stored
            stored = metric_in(http.open(url).read().decode(), "spiralwatch_sessions_stored")
            most_stored = max(most_stored, stored)
            return stored <= _CAP + 2 * _WAVE

        for start in range(0, tasks, _WAVE):
            runs = ({"session_id": f"run-{n}", "task_id": f"task-{n}"} for n in range(start, start + _WAVE))
            stage.write(
                as_records(parse_event({"type": "session_end", "outcome": "failed", **run}) for run in runs)
            )
            stage.wait_drained()
            wait_until(is_within_the_cap, "the worker to keep to its cap", timeout=600)
            resident.append(stage.process.memory_info().rss / 1e6)
        cpu_seconds = sum(stage.process.cpu_times()[:2])
    return {
        "tasks MB, a fifth": max(resident[: max(1, len(resident) // 5)]),
        "tasks MB, all": max(resident),
        "tasks most stored": most_stored,
        "tasks cap": _CAP,
        "task runs per CPU-second": tasks / cpu_seconds,
    }
