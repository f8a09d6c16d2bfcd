"""Our core in a plain Faust agent, with one table write per event and Faust's own speed-ups turned on."""

import faust
import uvloop

from spiralwatch.core import Engine, Session, dump_session, load_session
from spiralwatch.model.codec import decode_event, encode_signal
from spiralwatch.model.signals import ALERT_TYPES
from tests.benchmarks.peers.arguments import SESSION_TIMEOUT, settings, topics


async def main():
    app = faust.App(
        settings.group,
        broker=f"kafka://{settings.broker}",
        key_serializer="raw",
        value_serializer="raw",
        broker_session_timeout=SESSION_TIMEOUT,
        broker_commit_interval=1,
        producer_compression_type="snappy",
        cython_optimizations=True,
        stream_recovery_delay=0,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )
    events, alerts, advice, changelog = map(
        app.topic, (topics.events, topics.alerts, topics.advice, topics.state)
    )
    sessions = app.Table("sessions", changelog_topic=changelog, key_type=bytes, value_type=bytes)
    engine = Engine()

    @app.agent(events)
    async def detect(stream):
        async for key, raw in stream.items():
            event = decode_event(raw)
            stored = sessions.get(key)
            session = load_session(stored) if stored else Session(event.session_id)
            for signal in engine.apply(session, event).signals:
                await (alerts if signal.type in ALERT_TYPES else advice).send(
                    key=key, value=encode_signal(signal)
                )
            sessions[key] = dump_session(session)

    await app.start()
    await app.wait_until_stopped()


uvloop.run(main())
