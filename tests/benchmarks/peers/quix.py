"""Our core on Quix Streams and its RocksDB store: raw bytes, sessions kept decoded, a commit a second."""

from quixstreams import Application
from quixstreams.models import Topic

from spiralwatch.core import Engine, Session, dump_session, load_session
from spiralwatch.model.codec import decode_event, encode_signal
from spiralwatch.model.signals import ALERT_TYPES
from tests.benchmarks.peers.arguments import SESSION_TIMEOUT, settings, topics

app = Application(
    settings.broker,
    consumer_group=settings.group,
    auto_offset_reset="earliest",
    commit_interval=1,
    consumer_extra_config={"session.timeout.ms": SESSION_TIMEOUT * 1000, "fetch.queue.backoff.ms": 10},
    producer_extra_config={"compression.type": "snappy"},
    loglevel="WARNING",
)
engine = Engine()
live = {}


def topic(name) -> Topic:
    return app.topic(name, value_deserializer="bytes", value_serializer="bytes")


def detect(raw, state):
    event = decode_event(raw)
    if (session := live.get(event.session_id)) is None:
        stored = state.get_bytes("session")
        session = live[event.session_id] = load_session(stored) if stored else Session(event.session_id)
    signals = engine.apply(session, event).signals
    state.set_bytes("session", dump_session(session))
    return signals


signals = app.dataframe(topic(topics.events)).apply(detect, stateful=True, expand=True)
signals.filter(lambda signal: signal.type in ALERT_TYPES).apply(encode_signal).to_topic(topic(topics.alerts))
signals.filter(lambda signal: signal.type not in ALERT_TYPES).apply(encode_signal).to_topic(
    topic(topics.advice)
)
app.run()
