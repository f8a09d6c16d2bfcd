"""What the hosts call to keep the metrics. Events are counted by the batch; only signals one by one."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from itertools import product
from logging import Logger

from prometheus_client import CollectorRegistry, ProcessCollector, disable_created_metrics

from spiralwatch.core.faults import FaultHandler, FaultLog
from spiralwatch.core.wording import SILENCE_CLEARED
from spiralwatch.detectors.silent import SILENT
from spiralwatch.fingerprint.content import is_hidden, unwrap
from spiralwatch.metrics import catalogue
from spiralwatch.metrics.labels import (
    GROUP_KINDS,
    MISSING_PARTS,
    MODES,
    OUTCOMES,
    SESSION_STATES,
    SEVERITIES,
    SIGNAL_TYPES,
    AgentLabels,
)
from spiralwatch.model.codec import REDACTION_MARKERS, REFUSAL_REASONS
from spiralwatch.model.events import EVENT_TYPES, FALSE_ALARM, Event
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
    """What goes into the core and what comes out, whichever host runs it."""

    def __init__(self, registry: CollectorRegistry, cost_labels: Sequence[str] = ()) -> None:
        events = catalogue.EVENTS.register(registry)
        signals = catalogue.SIGNALS.register(registry)
        self._events = {name: events.labels(name) for name in EVENT_TYPES}
        self._signals = {name: signals.labels(name) for name in SIGNAL_TYPES}
        self._redeliveries = catalogue.REDELIVERIES.register(registry)
        self._alerts = catalogue.ALERTS.register(registry)
        self._last_alert = catalogue.LAST_ALERT.register(registry)
        cleared = catalogue.CLEARED.register(registry)
        self._cleared = {outcome: cleared.labels(outcome) for outcome in OUTCOMES}
        self._agent_episodes = catalogue.AGENT_EPISODES.register(registry)
        self._false_alarms = catalogue.FALSE_ALARMS.register(registry)
        self._patterns = catalogue.PATTERNS.register(registry)
        group_alerts = catalogue.GROUP_ALERTS.register(registry)
        self._group_alerts = {key: group_alerts.labels(*key) for key in product(GROUP_KINDS, SEVERITIES)}
        group_cost = catalogue.GROUP_WASTED_COST.register(registry)
        self._group_cost = {kind: group_cost.labels(kind) for kind in GROUP_KINDS}
        silences = catalogue.SILENCES.register(registry)
        self._silences = {severity: silences.labels(severity) for severity in SEVERITIES}
        silences_ended = catalogue.SILENCES_ENDED.register(registry)
        self._silences_ended = {outcome: silences_ended.labels(outcome) for outcome in SILENCE_CLEARED}
        self._advice = catalogue.ADVICE.register(registry)
        self._convergences = catalogue.CONVERGENCES.register(registry)
        self._plans = catalogue.PLANS.register(registry)
        self._live = catalogue.SESSIONS_LIVE.register(registry)
        self._spiralling = catalogue.SESSIONS_SPIRALLING.register(registry)
        self._wasted_steps = catalogue.WASTED_STEPS.register(registry)
        self._wasted_tokens = catalogue.WASTED_TOKENS.register(registry)
        self._wasted_cost = catalogue.WASTED_COST.register(registry)
        self._wasted_unpriced = catalogue.WASTED_UNPRICED.register(registry)
        self._label_cost = catalogue.WASTED_LABEL_COST.register(registry)
        self._faults = catalogue.DETECTOR_FAULTS.register(registry)
        self._delay = catalogue.SIGNAL_DELAY.register(registry)
        self._last_processed = catalogue.LAST_PROCESSED.register(registry)
        self._agents = AgentLabels(on_new=self._start_at_zero)
        self._label_values = {
            name: AgentLabels(on_new=partial(self._start_label_at_zero, name)) for name in cost_labels
        }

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
        elif isinstance(signal, SpiralCleared) and signal.silence:
            self._silences_ended[signal.reason].inc()
        elif isinstance(signal, SpiralCleared):
            self._cleared[signal.reason].inc()
            if not signal.false_alarm:
                self._count_waste(signal)
        elif isinstance(signal, Advice):
            self._count_advice(signal)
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
            if found.pattern == SILENT.pattern:
                self._silences[found.severity].inc()
        if alert.group:
            self._group_alerts[alert.group.kind, alert.severity].inc()
        # `increase()` sees the episode's cost only if the series was scraped at zero first.
        for name, values in self._label_values.items():
            values.label(alert.labels.get(name))

    def _count_advice(self, advice: Advice) -> None:
        self._advice.labels(advice.reason).inc()
        # A refusal names the command too, but no episodes. A lone alert is in no episode.
        if advice.details.get("command") == FALSE_ALARM and "episode_ids" in advice.details:
            marked = len(advice.details["episode_ids"]) or 1
            self._false_alarms.labels(self._agents.label(advice.agent)).inc(marked)

    def _count_waste(self, cleared: SpiralCleared) -> None:
        # Alerts carry running totals, so only an episode's last word is added. That needs no
        # memory of earlier alerts, and so stays right when the session moves to another worker.
        agent, wasted = self._agents.label(cleared.agent), cleared.wasted.less(cleared.overlap)
        self._agent_episodes.labels(agent, cleared.reason).inc()
        self._wasted_steps.labels(agent).inc(wasted.steps)
        self._wasted_tokens.labels(agent).inc(wasted.tokens)
        self._wasted_cost.labels(agent).inc(wasted.cost_usd)
        self._wasted_unpriced.labels(agent).inc(wasted.unpriced_tokens)
        for name, values in self._label_values.items():
            self._label_cost.labels(name, values.label(cleared.labels.get(name))).inc(wasted.cost_usd)
        if cleared.group:
            self._group_cost[cleared.group.kind].inc(wasted.cost_usd)

    def _start_at_zero(self, agent: str) -> None:
        for severity, mode in product(SEVERITIES, MODES):
            self._alerts.labels(severity, agent, mode)
        for counter in (self._wasted_steps, self._wasted_tokens, self._wasted_cost, self._wasted_unpriced):
            counter.labels(agent)
        for outcome in OUTCOMES:
            self._agent_episodes.labels(agent, outcome)
        self._false_alarms.labels(agent)

    def _start_label_at_zero(self, name: str, value: str) -> None:
        self._label_cost.labels(name, value)


class KafkaMetrics:
    """What only a Kafka worker has to report."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self._dead_letters = catalogue.DEAD_LETTERS.register(registry)
        for reason in REFUSAL_REASONS:
            self._dead_letters.labels(reason)
        self._keyless = catalogue.KEYLESS.register(registry)
        self._forwarded = catalogue.FORWARDED.register(registry)
        self._memos = catalogue.MEMOS.register(registry)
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

    def count_memos(self, count: int) -> None:
        self._memos.inc(count)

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


def missing_part(event: Event) -> str | None:
    """One of `MISSING_PARTS`, or None if the event is no tool action or lacks nothing."""
    if event.type != "tool_action":
        return None
    no_args = not event.args_hash and _is_unknown(event.args)
    no_result = not event.result_hash and _is_unknown(event.result)
    return "both" if no_args and no_result else "args" if no_args else "result" if no_result else None


def _is_unknown(value: object) -> bool:
    # Parsing is dear, and only text that holds a marker can turn out to be hidden.
    if isinstance(value, str) and value.startswith(("{", "[")) and any(m in value for m in REDACTION_MARKERS):
        value = unwrap(value)
    return value is None or is_hidden(value)


class ContentMetrics:
    """Counts the tool actions that the detectors cannot compare, so that silence is not taken for health."""

    def __init__(self, registry: CollectorRegistry) -> None:
        unknown = catalogue.UNKNOWN_CONTENT.register(registry)
        self._unknown = {part: unknown.labels(part) for part in MISSING_PARTS}

    def count_missing(self, parts: Iterable[str | None]) -> None:
        for part in filter(None, parts):
            self._unknown[part].inc()


def counted_faults(metrics: DetectionMetrics, log: Logger) -> FaultHandler:
    """For a long-running host, whose metrics count the faults that its log leaves out."""
    faults = FaultLog(log.error)

    def note(source: str, error: Exception) -> None:
        metrics.count_detector_faults()
        faults(source, error)

    return note
