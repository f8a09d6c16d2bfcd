"""From sending an event to reading its alert, at a steady rate.

The rate is half of the worker's full load. The peer is a bare echo, which publishes every event. The
sender's linger of 5 ms is in both figures.
"""

import statistics
import time

import orjson
from confluent_kafka import Consumer, Producer

from spiralwatch.core import InMemorySessions
from spiralwatch.model.signals import ALERT_TYPES
from tests.benchmarks.stage import WORKER, as_records

_SECONDS = 15
_GRACE_SECONDS = 60


def measure(new_stage, events, rate):
    events = events[: int(rate * _SECONDS)]
    if len({(event.session_id, event.event_id) for event in events}) < len(events):
        # An alert is matched to its event by id, so a repeated or missing one would time the wrong pair.
        events = [event.model_copy(update={"event_id": str(number)}) for number, event in enumerate(events)]
    fleet = InMemorySessions()
    alerting = [any(signal.type in ALERT_TYPES for signal in fleet.apply(event).signals) for event in events]
    names = [
        (event.session_id, event.event_id) if alerts else None
        for event, alerts in zip(events, alerting, strict=True)
    ]
    figures = {}
    for contender in ("echo", WORKER):
        with new_stage().running(contender) as stage:
            delays = _delays(stage, as_records(events), names, rate)
        percentiles = statistics.quantiles(delays, n=100)
        figures |= {
            f"{contender} p50 ms": percentiles[49] * 1000,
            f"{contender} p99 ms": percentiles[98] * 1000,
        }
    return figures


def _delays(stage, records, names, rate):
    """Both contenders are timed on the same events: those that cause an alert."""
    producer = Producer(stage.client | {"partitioner": "murmur2_random", "linger.ms": 5})
    reader = Consumer(stage.client | {"group.id": "reader", "enable.auto.commit": False})
    reader.assign(stage.partitions(stage.topics.alerts, 0))
    producer.list_topics(stage.topics.events)
    reader.poll(1)
    awaited, delays, sent = {}, [], 0
    start = time.monotonic()
    while sent < len(records) or awaited:
        now = time.monotonic()
        if now > start + _SECONDS + _GRACE_SECONDS:
            raise RuntimeError(f"{len(awaited)} alerts never came")
        while sent < min(len(records), (now - start) * rate):
            key, value = records[sent]
            producer.produce(stage.topics.events, value, key)
            if names[sent]:
                awaited[names[sent]] = now
            sent += 1
        producer.poll(0)
        for message in reader.consume(500, 0.001):
            fields = orjson.loads(message.value())
            if sent_at := awaited.pop((fields["session_id"], fields.get("event_id")), None):
                delays.append(time.monotonic() - sent_at)
    reader.close()
    return delays
