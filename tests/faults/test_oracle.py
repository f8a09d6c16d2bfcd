"""The negative control: an audit that cannot fail would prove nothing."""

from dataclasses import replace

from spiralwatch.kafka.wire import read_origin
from tests.faults.trial import BRIEF, PATIENT, Trial


def test_the_audit_finds_a_broken_promise_and_each_kind_of_damage(broker, namespace, tmp_path):
    with Trial(broker, namespace, tmp_path, seed=4, idle_timeout=1) as trial:
        topics = trial.topics
        outputs = (topics.alerts, topics.advice)
        trial.wait_crashed(trial.add_worker(BRIEF, crash_at="after signals"))
        # A stranger's record hides what a partition already holds, so the next worker publishes it again.
        strangers = [{"value": b"{}", "partition": number} for number in range(trial.settings.partitions)]
        for topic in outputs:
            trial.produce(topic, strangers)
        trial.add_worker(PATIENT)
        records = trial.finish()

    found = trial.audit(records)
    assert found.repeated > 0
    assert (found.missing, found.invented) == (0, len(outputs) * len(strangers))
    assert (found.statuses_missing, found.statuses_wrong) == (0, 0)

    del records[topics.status]  # the soak damages that one
    for topic in outputs:
        records[topic] = [*{(r.partition, *r.headers): r for r in records[topic] if r.headers}.values()]

    def errors_with(topic, damaged):
        return trial.audit(records | {topic: damaged}).errors

    first, *rest = records[topics.alerts]
    assert errors_with(topics.alerts, [first, *rest]) == {}
    assert errors_with(topics.alerts, rest) == {"missing": 1}
    assert errors_with(topics.alerts, [first, first, *rest]) == {"repeated": 1}
    assert errors_with(topics.alerts, [replace(first, value=b"{}"), *rest]) == {"missing": 1, "invented": 1}
    assert "lost_records" in errors_with(topics.dead_letters, [])
    log = records[topics.events]
    last_copy = next(record for record in reversed(log) if read_origin(record.headers))
    assert "lost_records" in errors_with(topics.events, [r for r in log if r.headers != last_copy.headers])
