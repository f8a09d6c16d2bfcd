"""What a notifier reports about its deliveries, in all and by receiver."""

from prometheus_client import CollectorRegistry

from spiralwatch.metrics import catalogue
from spiralwatch.notify.notice import KINDS, Notice

ONLY_RECEIVER = "default"


class DeliveryMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self._delivered = catalogue.DELIVERED.register(registry)
        self._failures = catalogue.FAILED_DELIVERIES.register(registry)
        self._pending = catalogue.PENDING.register(registry)
        self._open_spirals = catalogue.OPEN_LOOPS.register(registry)
        self._last_delivery = catalogue.LAST_DELIVERY.register(registry)
        self._delivered_to = catalogue.RECEIVER_DELIVERED.register(registry)
        self._failures_of = catalogue.RECEIVER_FAILURES.register(registry)
        self._pending_for = catalogue.RECEIVER_PENDING.register(registry)
        self._backlogs: dict[str, tuple[int, int]] = {}
        for kind in KINDS:
            for status in ("firing", "resolved", "expired"):
                self._delivered.labels(kind, status)

    def add_receiver(self, receiver: str) -> None:
        for metric in (self._delivered_to, self._failures_of, self._pending_for):
            metric.labels(receiver)

    def count_delivery(self, notice: Notice, receiver: str = ONLY_RECEIVER) -> None:
        status = "firing" if notice.firing else "expired" if notice.ends_unfixed else "resolved"
        self._delivered.labels(notice.kind, status).inc()
        self._delivered_to.labels(receiver).inc()
        self._last_delivery.set_to_current_time()

    def count_failure(self, receiver: str) -> None:
        self._failures.inc()
        self._failures_of.labels(receiver).inc()

    def set_backlog(self, receiver: str, *, pending: int, open_spirals: int) -> None:
        self._backlogs[receiver] = pending, open_spirals
        self._pending_for.labels(receiver).set(pending)
        self._pending.set(sum(count for count, _ in self._backlogs.values()))
        self._open_spirals.set(sum(count for _, count in self._backlogs.values()))
