from aiokafka import ConsumerRecord

from spiralwatch.core import Engine, Session
from spiralwatch.kafka.worker.stored import StoredSession, pack
from spiralwatch.model.codec import parse_event
from spiralwatch.model.policy import Policy

FAILING_CALL = {"type": "tool_action", "tool": "bash", "args": "make", "result": "error", "success": False}


def record(value, *, offset=0, key=b"s", headers=(), topic="agent.events", partition=0):
    return ConsumerRecord(topic, partition, offset, 1000 + offset, 1, key, value, None, 0, 0, headers)


def session_after(*events):
    engine, session = Engine(Policy()), Session("s")
    for fields in events:
        engine.apply(session, parse_event({"session_id": "s", **fields}))
    return session


def state(offset, *events):
    return pack(StoredSession(session_after(*events or [FAILING_CALL]), offset))
