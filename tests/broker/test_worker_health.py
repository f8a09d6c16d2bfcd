"""A worker that cannot go on says why and exits; one bad record is no such reason."""

import asyncio
import random
import signal
import sys
from contextlib import ExitStack

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.admin import CreateAclsRequest

from spiralwatch.core import dump_session
from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.topics import ensure_topics, partition_leaders
from spiralwatch.kafka.wire import offset_header
from spiralwatch.kafka.worker.stored import StoredSession, pack
from spiralwatch.model.dead_letter import DeadLetter
from tests.broker.test_expiry import configure, event
from tests.broker.test_worker import stuck
from tests.kafka.worker import ailing
from tests.kafka.worker.records import session_after
from tests.support.tools import wait_until
from tests.support.workers import Deployment


@pytest.fixture
def deployment(broker, namespace, tmp_path):
    with Deployment(broker, namespace, tmp_path, partitions=1) as deployment:
        yield deployment


def last_words(worker):
    assert worker.process.wait(60) == 1
    assert "Traceback" not in worker.log
    return worker.log.splitlines()[-1]


async def delete_topic(settings, topic):
    async with connected(AIOKafkaAdminClient(**settings.client_options()), settings) as admin:
        await admin.delete_topics([topic])
        while topic in await partition_leaders(admin):
            await asyncio.sleep(0.05)


async def deny(settings, resource, name, operation):
    codes = {"topic": 2, "group": 3, "Read": 3, "Write": 4, "All": 2, "literal": 3, "deny": 2, "allow": 3}
    async with connected(AIOKafkaAdminClient(**settings.client_options()), settings) as admin:
        # A name with any ACL is closed to all that it does not allow.
        for rule, denied in [("allow", "All"), ("deny", operation)]:
            request = CreateAclsRequest(
                codes[resource], name, codes["literal"], "User:*", "*", codes[denied], codes[rule]
            )
            assert (await admin._send_request(request)).creation_responses[0][0] == 0


def test_a_permission_lost_at_run_time_is_named(own_broker, tmp_path):
    authorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
    own_broker.start({"authorizer.class.name": authorizer, "allow.everyone.if.no.acl.found": "true"})
    losses = {
        "a": ("group", "a.spiralwatch", "Read"),
        "b": ("topic", "b.agent.iterations", "Read"),
        "c": ("topic", "c.spiralwatch.state", "Write"),
    }
    with ExitStack() as stack:
        runs = {
            name: stack.enter_context(Deployment(own_broker.address, name, tmp_path / name, partitions=1))
            for name in losses
        }
        workers = {name: run.launch() for name, run in runs.items()}
        for name, run in runs.items():
            run.wait_ready()
            asyncio.run(deny(run.settings, *losses[name]))
        for name, run in runs.items():

            def fails_on_the_next_event(run=run):
                run.send(stuck("s", 1))
                return run.workers[0].process.poll() is not None

            wait_until(fails_on_the_next_event, "the worker to exit")
            message = last_words(workers[name])
            assert losses[name][1] in message
            assert "ACLs that `spiralwatch topics` prints" in message


def test_a_stalled_or_dead_consumer_fails_its_probe_and_exits(deployment):
    blocked, hung, dead = workers = [
        deployment.launch(f"--group={name}", program=(sys.executable, ailing.__file__, name))
        for name in ("block_thread", "hang_rebalance", "kill_fetcher")
    ]
    for worker in workers:
        wait_until(worker.partitions, "the worker to be ready")
        assert worker.get("/healthz")[0] == 200
    for worker in workers:
        worker.process.send_signal(signal.SIGUSR1)

    stalls = {blocked: "the consumer has stalled", hung: "a rebalance has stalled"}
    for worker, stall in stalls.items():
        wait_until(lambda w=worker, s=stall: w.get("/healthz") == (503, f"{s}\n"), "/healthz to fail")
        worker.process.send_signal(signal.SIGUSR2)
    for worker, stall in stalls.items():
        assert stall in last_words(worker)
    assert dead.process.wait(60) == 1
    assert "stopped the worker" in dead.log


def test_a_recreated_events_topic_is_refused_even_once_it_has_refilled(deployment):
    topics = deployment.topics
    deployment.send(stuck("before"))
    worker = deployment.start()
    deployment.wait_drained()
    state = deployment.read(topics.state)

    asyncio.run(delete_topic(deployment.settings, topics.events))
    assert "new --namespace" in last_words(worker)
    asyncio.run(ensure_topics(deployment.settings))
    assert "recreated or truncated (partition 0 ends before offset 7" in last_words(deployment.launch())
    deployment.send(stuck("after", 20))
    message = last_words(deployment.launch())
    assert "recreated or truncated (partition 0 has another record at offset 7" in message
    assert f"delete {topics.state}" in message
    assert deployment.read(topics.state) == state


def test_state_from_a_newer_release_is_neither_overwritten_nor_expired(broker, namespace, tmp_path):
    session = session_after()

    def newer_envelope(appended_at):
        return b"\x02" + pack(StoredSession(session, 0, appended_at))[1:]

    def newer_session(appended_at):
        return pack(StoredSession(session, 0, appended_at)).removesuffix(dump_session(session)) + b"\xff"

    with ExitStack() as stack:
        runs = []
        for name, newer, events in [
            ("a", newer_envelope, 2),
            ("b", newer_session, 2),
            ("c", newer_session, 1),
        ]:
            run = stack.enter_context(Deployment(broker, namespace + name, tmp_path / name, partitions=1))
            run.send(stuck("s", events))
            raw = newer(run.read(run.topics.events)[0].timestamp)
            run.produce(run.topics.state, [{"key": b"s", "value": raw, "headers": [offset_header(0)]}])
            runs.append((run, run.launch("--idle-timeout=0.1"), raw))
        for run, worker, raw in runs:
            assert "run the newer spiralwatch" in last_words(worker)
            assert [record.value for record in run.read(run.topics.state)] == [raw]


def test_an_event_too_large_to_forward_is_a_dead_letter(deployment):
    configure(
        deployment,
        deployment.topics.events,
        {"max.message.bytes": "1000000", "message.timestamp.type": "LogAppendTime"},
    )
    results = [random.Random(1).randbytes(800_000).hex(), "compressible " * 200_000, "small"]
    events = [event("tool_action", "s", tool="read", result=result) for result in results]
    deployment.send(events, deployment.topics.intake[0])
    worker = deployment.start()
    deployment.wait_drained()

    (record,) = deployment.read(deployment.topics.dead_letters)
    letter = DeadLetter.model_validate_json(record.value)
    assert (letter.reason, letter.origin.offset) == ("too_large", 0)
    assert "max.message.bytes" in letter.message
    assert worker.metric("spiralwatch_events_total") == 2
