from types import SimpleNamespace

import pytest

from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.worker.health import FATAL_TICKS, REBALANCE_TICKS, Watchdog


@pytest.mark.parametrize(("is_open", "limit"), [(True, FATAL_TICKS), (False, FATAL_TICKS + REBALANCE_TICKS)])
def test_only_idleness_beside_a_working_cluster_is_a_stall(is_open, limit):
    consumer, cluster = SimpleNamespace(progress=0, is_open=is_open), SimpleNamespace(available=True)
    dog = Watchdog(consumer, cluster)
    for _ in range(2 * limit):
        consumer.progress += 1
        dog.tick()
    cluster.available = False
    for _ in range(2 * limit):
        dog.tick()
    assert dog.problem() is None

    cluster.available = True
    for _ in range(limit - 1):
        dog.tick()
    assert "stalled" in dog.problem()
    with pytest.raises(KafkaProblem, match="stalled"):
        dog.tick()
