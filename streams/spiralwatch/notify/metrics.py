"""What a notifier reports about its deliveries, in all and by receiver."""

from prometheus_client import CollectorRegistry, Counter, Gauge

from spiralwatch.notify.notice import KINDS, Notice

ONLY_RECEIVER = "default"


class DeliveryMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"spiralwatch_notify_{name}_total", text, labels, registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(f"spiralwatch_notify_{name}", text, labels, registry=registry)

        self._delivered = counter(
            "delivered", "Messages that a receiver accepted, with resends of open alerts.", "kind", "status"
        )
        self._failures = counter("failures", "Requests that failed.")
        self._pending = gauge("pending", "Messages that await a retry.")
        self._open_spirals = gauge("open_spirals", "Open spirals, alone or in a storm.")
        self._last_delivery = gauge(
            "last_delivery_timestamp_seconds", "When a receiver last accepted a message."
        )
        self._delivered_to = counter("receiver_delivered", "Messages that it accepted.", "receiver")
        self._failures_of = counter("receiver_failures", "Requests to it that failed.", "receiver")
        self._pending_for = gauge("receiver_pending", "Messages to it that await a retry.", "receiver")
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
