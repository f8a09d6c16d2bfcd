"""Checks a Kafka cluster, its workers, and who has sent to it.

Workers are judged by their heartbeats, so this machine's clock must be right within a few seconds. Listing
the senders reads the events topic, which needs the `exporter` role.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain

from spiralwatch.doctor.findings import Check, Finding, State, in_time, judging, live_policy, sending
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.heartbeat_reader import recent_heartbeats
from spiralwatch.kafka.policy_log import open_policy_log
from spiralwatch.kafka.reader import open_reader
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import inspect_cluster, require_access, status_fault
from spiralwatch.model.codec import InvalidEvent, decode_event

_LATEST_RECORDS = 1000  # of each partition


def check_broker(settings: KafkaSettings, seconds: float) -> list[Finding]:
    late = f"Kafka at {settings.broker} did not answer in {seconds:g} s"
    cure = "check the address and the brokers' advertised listeners, or give a longer --timeout"
    return in_time(seconds, _checked(settings), lambda: Finding("broker", "failed", late, cure))


def _checked(settings: KafkaSettings) -> Iterator[Finding]:
    try:
        inspection = asyncio.run(inspect_cluster(settings))
        faults = inspection.faults
        yield Finding("broker", "ok", f"Kafka answers at {settings.broker}")
        for fault in faults:
            yield _explained("topics", "failed" if fault.fatal else "warning", fault.message)
        for weakness in inspection.weaknesses:
            yield _explained("topics", "warning", weakness)
        if any(fault.fatal for fault in faults):
            return
        yield Finding("topics", "ok", f"they are ready, and you have the rights of --role {settings.role}")
        yield from asyncio.run(_workers(replace(settings, role=Role.READER)))
        yield from asyncio.run(_sources(replace(settings, role=Role.EXPORTER)))
    except KafkaProblem as problem:
        yield _explained("broker", "failed", str(problem))


async def _workers(settings: KafkaSettings) -> list[Finding]:
    async with open_reader(settings) as reader:
        if fault := await status_fault(reader.admin, settings):
            return [_explained("judging", "warning", f"cannot tell whether a worker runs: {fault}")]
        await reader.assign(settings.topics.status)
        feed, partitions = await recent_heartbeats(reader), len(reader.positions)
    async with open_policy_log(settings, lambda _skipped: None) as log:
        live = (await log.catch_up()).live
    found = [judging(feed.trouble(partitions))]
    return [*found, *live_policy(live, feed.policy_pending(partitions, live.revision))]


async def _sources(settings: KafkaSettings) -> list[Finding]:
    try:
        await require_access(settings)
    except KafkaProblem as problem:
        return [_explained("source", "warning", f"cannot list the sources: {problem}")]
    arrivals: defaultdict[str, list[int]] = defaultdict(list)
    agents: dict[str, str] = {}  # A session need name its agent only once.
    async with open_reader(settings) as reader:
        await reader.assign(settings.topics.events)
        ends = await reader.ends()
        for tp, start in (await reader.starts()).items():
            reader.seek(tp, max(start, ends[tp] - _LATEST_RECORDS))
        async for batch in reader.read_to_end(ends):
            for record in chain(*batch.values()):
                with suppress(InvalidEvent):
                    if (event := decode_event(record.value or b"")).type != "control":
                        arrivals[event.session_id].append(record.timestamp)
                        agents[event.session_id] = event.agent or agents.get(event.session_id, "unnamed")
    by_agent: defaultdict[str, list[int]] = defaultdict(list)
    for session_id, times in arrivals.items():
        by_agent[agents[session_id]] += times
    if not by_agent:
        what = f"{settings.topics.events} holds no events"
        return [Finding("source", "warning", what, "give agents the same --broker and --namespace")]
    return [
        sending(f"{agent} (kafka)", len(times), datetime.fromtimestamp(max(times) / 1000, UTC))
        for agent, times in sorted(by_agent.items(), key=lambda entry: -max(entry[1]))
    ]


def _explained(check: Check, state: State, message: str) -> Finding:
    """Kafka's faults are worded as `cause; cure`."""
    cause, _, cure = message.partition("; ")
    return Finding(check, state, cause, cure or "check the brokers' logs")
