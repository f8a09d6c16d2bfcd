"""What one fetch did, in plain counts. Prometheus hears of it once the writes are acknowledged."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from spiralwatch.kafka.wire import Cause
from spiralwatch.kafka.worker.stored import Standing
from spiralwatch.metrics.content import ContentMetrics
from spiralwatch.metrics.recorders import DetectionMetrics, KafkaMetrics
from spiralwatch.model.signals import Signal


@dataclass(slots=True)
class Tally:
    events: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    missing_parts: list[str] = field(default_factory=list)
    redeliveries: int = 0
    keyless: int = 0
    forwarded: int = 0
    refusals: list[str] = field(default_factory=list)
    expiries: list[tuple[Cause, Standing]] = field(default_factory=list)
    signals: list[tuple[Signal, int]] = field(default_factory=list)
    """Each with the time, in Unix milliseconds, at which its event was appended."""

    def report(self, detection: DetectionMetrics, content: ContentMetrics, kafka: KafkaMetrics) -> None:
        now = time.time()
        for signal, appended_at in self.signals:
            detection.count_signal(signal, now - appended_at / 1000)
        for reason in self.refusals:
            kafka.count_dead_letter(reason)
        for cause, standing in self.expiries:
            (kafka.count_eviction if cause == "cap" else kafka.count_expiry)(standing)
        detection.count_events(self.events)
        detection.count_redeliveries(self.redeliveries)
        content.count_missing(self.missing_parts)
        kafka.count_keyless(self.keyless)
        kafka.count_forwarded(self.forwarded)
