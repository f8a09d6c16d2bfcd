import logging

from spiralwatch.metrics.recorders import DetectionMetrics, counted_faults, new_registry


def test_each_fault_is_counted_and_the_first_is_logged_without_its_text(caplog):
    registry = new_registry()
    note = counted_faults(DetectionMetrics(registry), logging.getLogger("host"))
    for _ in range(3):
        note("CYCLE", KeyError("an agent's words"))
    assert registry.get_sample_value("spiralwatch_detector_faults_total") == 3
    assert [record.getMessage().strip() for record in caplog.records] == [
        "CYCLE raised KeyError; repeats are only counted"
    ]
