"""Runs `spiralwatch` so that it can be killed or frozen at an exact place in its write order.

    python launcher.py TRAP_FILE worker --broker ...

When the file holds, say, `SIGKILL after state`, the worker deletes it and sends itself that signal the next
time that it gets there. The product has no hooks for this: its functions are wrapped from outside.
"""

import json
import os
import signal
import sys
from pathlib import Path

from spiralwatch.cli import main
from spiralwatch.kafka.wire import HEARTBEAT_KEY, POLICY_KEY, read_origin
from spiralwatch.kafka.worker.consumer import BatchConsumer
from spiralwatch.kafka.worker.outbox import Outbox
from spiralwatch.kafka.worker.status import StatusWriter
from spiralwatch.kafka.worker.table import Shard

GAPS = (
    "before signals",
    "amid signals",
    "after signals",
    "amid forwards",
    "after forwards",
    "after dead letters",
    "amid memos",
    "amid state",
    "after state",
    "amid recovery",
    "after offsets",
    "after expire records",
    "after expiry signals",
    "after tombstones",
)
"""`amid` writes only some of the records; `after` has them all acknowledged, and goes no further."""
STATUS_GAPS = ("amid statuses", "after statuses")
"""Those of a checkpoint, which state follows."""
POLICY_GAPS = (
    "amid policy records",
    "after policy records",
    "before stored policies",
    "amid stored policies",
)
"""These need an operator at work."""
GROUP_GAPS = (
    "after memos",
    "after orders",
    "before release records",
    "after release records",
    "before group signals",
    "after group signals",
    "before overdue records",
    "after overdue records",
    "before silence signals",
    "after silence signals",
)
"""Most come only once a timer has gone off, which takes a new worker some seconds."""


class Trap:
    def __init__(self, path):
        self._path = Path(path)

    def arm(self, gap, signal_number):
        draft = self._path.with_suffix(".draft")
        draft.write_text(f"{signal_number.name} {gap}")
        draft.replace(self._path)

    @property
    def gap(self):
        """Where it is set; None once it has sprung."""
        try:
            return self._path.read_text().partition(" ")[2]
        except FileNotFoundError:
            return None

    def spring(self):
        name = self._path.read_text().partition(" ")[0]
        self._path.unlink()
        os.kill(os.getpid(), signal.Signals[name])


def kinds_of(topic, record):
    key, value, headers = record
    if topic.endswith(".status"):
        return {"heartbeats"} if key == HEARTBEAT_KEY else {"statuses"}
    if topic.endswith((".alerts", ".advice")):
        marks = {
            "criticals": topic.endswith(".alerts") and b'"spiral_critical"' in value,
            "expiry signals": b'"expired"' in value,
            "group signals": key.startswith(b"spiralwatch:"),
            "silence signals": b'"SILENT"' in value,
        }
        return {"signals", *(kind for kind, holds in marks.items() if holds)}
    if topic.endswith(".state"):
        return {"tombstones" if value is None else "stored policies" if key == POLICY_KEY else "state"}
    if topic.endswith(".events"):
        if (kind := json.loads(value)["type"]) == "memo":
            return {"memos", "orders"} if b'"type":"order"' in value else {"memos"}
        return {"forwards"} if read_origin(headers) else {f"{kind} records"}
    return {"dead letters"}


def wrap_writes(trap):
    flush, write_all = Outbox.flush, StatusWriter.write_all
    at_a_checkpoint = set()

    def noted_write_all(writer):
        at_a_checkpoint.add(writer._outbox)
        write_all(writer)

    async def trapped_flush(outbox):
        moment, _, kind = (trap.gap or "").partition(" ")
        if kind == "statuses" and outbox not in at_a_checkpoint:
            kind = None
        at_a_checkpoint.discard(outbox)
        places = [
            (destination, index)
            for destination, records in outbox._waiting.items()
            for index, record in enumerate(records)
            if kind and kind in kinds_of(destination[0], record)
        ]
        if moment == "before" and places:
            trap.spring()
        elif moment == "amid" and len(places) > 1:
            destination, index = places[(len(places) - 1) // 2]
            await outbox._send(*destination, outbox._waiting[destination][: index + 1])
            trap.spring()
        await flush(outbox)
        if moment == "after" and places:
            trap.spring()

    Outbox.flush, StatusWriter.write_all = trapped_flush, noted_write_all


def wrap_commits(trap):
    commit = BatchConsumer.commit_offsets

    async def trapped_commit(consumer, offsets):
        committed = await commit(consumer, offsets)
        if committed and trap.gap == "after offsets":
            trap.spring()
        return committed

    BatchConsumer.commit_offsets = trapped_commit


def wrap_recovery(trap):
    restore = Shard.restore

    def trapped_restore(shard, records):
        restore(shard, records)
        if trap.gap == "amid recovery":
            trap.spring()

    Shard.restore = trapped_restore


if __name__ == "__main__":
    armed = Trap(sys.argv.pop(1))
    for wrap in (wrap_writes, wrap_commits, wrap_recovery):
        wrap(armed)
    main()
