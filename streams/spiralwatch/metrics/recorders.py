"""What the shells call to keep the metrics. Events are counted by the batch; only signals one by one."""

from collections.abc import Mapping
from importlib.metadata import version
from itertools import product

from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics

from spiralwatch.metrics import catalogue
from spiralwatch.metrics.labels import MODES, OUTCOMES, SESSION_STATES, SEVERITIES, SIGNAL_TYPES, AgentLabels
from spiralwatch.model.codec import REFUSAL_REASONS
from spiralwatch.model.events import EVENT_TYPES
from spiralwatch.model.signals import Advice, Alert, CheckpointPlan, Converge, Signal, SpiralCleared


def new_registry() -> CollectorRegistry:
    """A registry that holds the version and the process's use of CPU and memory."""
    # The `_created` twin of every counter would double the series.
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    catalogue.BUILD_INFO.register(registry).labels(version("spiralwatch")).set(1)
    return registry


class DetectionMetrics:
    """What goes into the core and what comes out, whichever shell runs it."""

    def __init__(self, registry: CollectorRegistry) -> None:
        events = catalogue.EVENTS.register(registry)
        signals = catalogue.SIGNALS.register(registry)
        self._events = {name: events.labels(name) for name in EVENT_TYPES}
        self._signals = {name: signals.labels(name) for name in SIGNAL_TYPES}
        self._redeliveries = catalogue.REDELIVERIES.register(registry)
        self._alerts = catalogue.ALERTS.register(registry)
        self._last_alert = catalogue.LAST_ALERT.register(registry)
        cleared = catalogue.CLEARED.register(registry)
        self._cleared = {outcome: cleared.labels(outcome) for outcome in OUTCOMES}
        self._patterns = catalogue.PATTERNS.register(registry)
        self._advice = catalogue.ADVICE.register(registry)
        self._convergences = catalogue.CONVERGENCES.register(registry)
        self._plans = catalogue.PLANS.register(registry)
        self._live = catalogue.SESSIONS_LIVE.register(registry)
        self._spiralling = catalogue.SESSIONS_SPIRALLING.register(registry)
        self._wasted_steps = catalogue.WASTED_STEPS.register(registry)
        self._wasted_tokens = catalogue.WASTED_TOKENS.register(registry)
        self._wasted_cost = catalogue.WASTED_COST.register(registry)
        self._faults = catalogue.DETECTOR_FAULTS.register(registry)
        self._delay = catalogue.SIGNAL_DELAY.register(registry)
        self._last_processed = catalogue.LAST_PROCESSED.register(registry)
        self._agents = AgentLabels(on_new=self._start_at_zero)

    def count_events(self, by_type: Mapping[str, int]) -> None:
        for name, count in by_type.items():
            self._events[name].inc(count)
        self._last_processed.set_to_current_time()

    def count_redeliveries(self, count: int = 1) -> None:
        self._redeliveries.inc(count)

    def count_detector_faults(self) -> None:
        self._faults.inc()

    def count_signal(self, signal: Signal, delay_seconds: float | None = None) -> None:
        """Call once the signal is published."""
        self._signals[signal.type].inc()
        if delay_seconds is not None:
            # The broker's clock may be ahead of ours.
            self._delay.observe(max(delay_seconds, 0))
        if isinstance(signal, Alert):
            self._count_alert(signal)
        elif isinstance(signal, SpiralCleared):
            self._cleared[signal.reason].inc()
            self._count_waste(signal)
        elif isinstance(signal, Advice):
            self._advice.labels(signal.reason).inc()
        elif isinstance(signal, Converge):
            self._convergences.labels(signal.exploration_mode, signal.reason).inc()
        elif isinstance(signal, CheckpointPlan) and not signal.history:
            self._plans.labels(signal.pipeline, signal.tier).inc()

    def set_sessions(self, *, live: int, spiralling: int) -> None:
        self._live.set(live)
        self._spiralling.set(spiralling)

    def _count_alert(self, alert: Alert) -> None:
        agent = self._agents.label(alert.agent)
        self._alerts.labels(alert.severity, agent, alert.mode).inc()
        self._last_alert.labels(alert.severity, agent, alert.mode).set_to_current_time()
        for found in alert.patterns:
            self._patterns.labels(found.pattern, found.severity, agent).inc()

    def _count_waste(self, cleared: SpiralCleared) -> None:
        # Alerts carry running totals, so only an episode's last word is added. That needs no
        # memory of earlier alerts, and so stays right when the session moves to another worker.
        agent = self._agents.label(cleared.agent)
        self._wasted_steps.labels(agent).inc(cleared.wasted.steps)
        self._wasted_tokens.labels(agent).inc(cleared.wasted.tokens)
        self._wasted_cost.labels(agent).inc(cleared.wasted.cost_usd)

    def _start_at_zero(self, agent: str) -> None:
        for severity, mode in product(SEVERITIES, MODES):
            self._alerts.labels(severity, agent, mode)
        for counter in (self._wasted_steps, self._wasted_tokens, self._wasted_cost):
            counter.labels(agent)


class KafkaMetrics:
    """What only a Kafka worker has to report."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self._dead_letters = catalogue.DEAD_LETTERS.register(registry)
        for reason in REFUSAL_REASONS:
            self._dead_letters.labels(reason)
        self._keyless = catalogue.KEYLESS.register(registry)
        self._forwarded = catalogue.FORWARDED.register(registry)
        self._stored = catalogue.SESSIONS_STORED.register(registry)
        expired = catalogue.SESSIONS_EXPIRED.register(registry)
        evicted = catalogue.SESSIONS_EVICTED.register(registry)
        self._expired = {state: expired.labels(state) for state in SESSION_STATES}
        self._evicted = {state: evicted.labels(state) for state in SESSION_STATES}
        self._rebalances = catalogue.REBALANCES.register(registry)
        self._lag = catalogue.CONSUMER_LAG.register(registry)

    def count_dead_letter(self, reason: str) -> None:
        self._dead_letters.labels(reason).inc()

    def count_keyless(self, count: int = 1) -> None:
        self._keyless.inc(count)

    def count_forwarded(self, count: int = 1) -> None:
        self._forwarded.inc(count)

    def set_stored(self, count: int) -> None:
        self._stored.set(count)

    def count_expiry(self, state: str) -> None:
        self._expired[state].inc()

    def count_eviction(self, state: str) -> None:
        self._evicted[state].inc()

    def count_rebalance(self) -> None:
        self._rebalances.inc()

    def set_lag(self, by_partition: Mapping[tuple[str, int], int]) -> None:
        """Give every (topic, partition) that the worker owns: any other series is dropped."""
        self._lag.clear()
        for (topic, partition), lag in by_partition.items():
            self._lag.labels(topic, partition).set(lag)
