import pytest

from spiralwatch.kafka.cluster_checks import config_faults
from spiralwatch.kafka.layout import MAX_RECORD_BYTES, MIN_RECORD_BYTES, topic_specs
from spiralwatch.kafka.settings import KafkaSettings

SETTINGS = KafkaSettings(broker="127.0.0.1:1")


@pytest.mark.parametrize("spec", topic_specs(SETTINGS), ids=lambda spec: spec.name)
def test_a_small_record_limit_is_fatal_where_the_worker_writes(spec):
    [small] = config_faults(spec, {"max.message.bytes": str(MIN_RECORD_BYTES - 1)})
    [enough] = config_faults(spec, {"max.message.bytes": str(MIN_RECORD_BYTES)})
    assert small.fatal == (spec.name not in (*SETTINGS.topics.intake, SETTINGS.topics.policy))
    assert small.message.endswith(f"set max.message.bytes={MAX_RECORD_BYTES} on it")
    assert not enough.fatal
