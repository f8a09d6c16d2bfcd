"""Every metric, described once. The recorders and docs/metrics.md are both made from this."""

from dataclasses import dataclass
from typing import ClassVar

import prometheus_client as prometheus
from prometheus_client import CollectorRegistry


@dataclass(frozen=True)
class Metric:
    kind: ClassVar[str]
    name: str
    help: str
    labels: tuple[str, ...] = ()


class Counter(Metric):
    kind = "counter"

    def register(self, registry: CollectorRegistry) -> prometheus.Counter:
        return prometheus.Counter(self.name, self.help, self.labels, registry=registry)


class Gauge(Metric):
    kind = "gauge"

    def register(self, registry: CollectorRegistry) -> prometheus.Gauge:
        return prometheus.Gauge(self.name, self.help, self.labels, registry=registry)


@dataclass(frozen=True, kw_only=True)
class Histogram(Metric):
    kind = "histogram"
    buckets: tuple[float, ...]

    def register(self, registry: CollectorRegistry) -> prometheus.Histogram:
        return prometheus.Histogram(
            self.name, self.help, self.labels, registry=registry, buckets=self.buckets
        )


EVENTS = Counter("spiralwatch_events_total", "Valid events handed to the detectors.", ("type",))
REDELIVERIES = Counter("spiralwatch_redeliveries_total", "Events seen before, which changed nothing.")
UNKNOWN_CONTENT = Counter(
    "spiralwatch_unknown_content_total",
    "Tool calls whose arguments or result are absent or redacted, and so cannot be compared.",
    ("missing",),
)
OTLP_PASSED_OVER = Counter(
    "spiralwatch_otlp_passed_over_total",
    "Spans, log records and metrics that gave no event. Most of what an agent exports gives none.",
    ("otlp_signal",),
)
SIGNALS = Counter("spiralwatch_signals_total", "Signals published.", ("type",))
ALERTS = Counter(
    "spiralwatch_alerts_total", "Warnings and criticals published.", ("severity", "agent", "mode")
)
LAST_ALERT = Gauge(
    "spiralwatch_last_alert_timestamp_seconds",
    "Unix time at which the latest such alert was published.",
    ("severity", "agent", "mode"),
)
CLEARED = Counter(
    "spiralwatch_episodes_cleared_total", "Episodes that are over, other than silences.", ("outcome",)
)
AGENT_EPISODES = Counter(
    "spiralwatch_agent_episodes_total",
    "Loops that are over, by agent and by how they ended. False alarms are left out.",
    ("agent", "outcome"),
)
FALSE_ALARMS = Counter(
    "spiralwatch_false_alarms_total",
    "Episodes and lone alerts that an operator called false, while they were open or later.",
    ("agent",),
)
PATTERNS = Counter(
    "spiralwatch_patterns_total",
    "Patterns named in published alerts. One alert can name several.",
    ("pattern", "severity", "agent"),
)
GROUP_ALERTS = Counter(
    "spiralwatch_group_alerts_total", "Those of the alerts that are about a group.", ("kind", "severity")
)
GROUP_WASTED_COST = Counter(
    "spiralwatch_group_wasted_cost_usd_total",
    "The part of the wasted cost that groups' episodes added.",
    ("kind",),
)
SILENCES = Counter(
    "spiralwatch_silences_total",
    "`SILENT` alerts. A silence gives one warning, and one critical if it lasts.",
    ("severity",),
)
SILENCES_ENDED = Counter("spiralwatch_silences_ended_total", "Silences that are over.", ("outcome",))
ADVICE = Counter("spiralwatch_advice_total", "Advice published, by its reason.", ("advice",))
CONVERGENCES = Counter(
    "spiralwatch_convergences_total", "Explorations told to stop.", ("exploration_mode", "cause")
)
PLANS = Counter("spiralwatch_checkpoint_plans_total", "Pipelines started.", ("pipeline", "tier"))
SESSIONS_LIVE = Gauge(
    "spiralwatch_sessions_live", "Sessions that have started and not ended, and looping or halted groups."
)
SESSIONS_SPIRALLING = Gauge("spiralwatch_sessions_spiralling", "Live sessions and groups that are looping.")
WASTED_STEPS = Counter(
    "spiralwatch_wasted_steps_total", "Steps spent in loops, added as each episode clears.", ("agent",)
)
WASTED_TOKENS = Counter(
    "spiralwatch_wasted_tokens_total", "Tokens spent in loops, added as each episode clears.", ("agent",)
)
WASTED_COST = Counter(
    "spiralwatch_wasted_cost_usd_total",
    "US dollars spent in loops, added as each episode clears.",
    ("agent",),
)
WASTED_UNPRICED = Counter(
    "spiralwatch_wasted_unpriced_tokens_total",
    "Wasted tokens whose cost is unknown, and so is missing from the wasted cost.",
    ("agent",),
)
WASTED_LABEL_COST = Counter(
    "spiralwatch_wasted_label_cost_usd_total",
    "The wasted cost again, split by each label that `--cost-label` names.",
    ("label", "value"),
)
DETECTOR_FAULTS = Counter(
    "spiralwatch_detector_faults_total", "Errors inside a detector. The log names the detector."
)
SIGNAL_DELAY = Histogram(
    "spiralwatch_signal_delay_seconds",
    "Time from the arrival of an event to the acknowledgement of its signal.",
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300),
)
LAST_PROCESSED = Gauge(
    "spiralwatch_last_processed_timestamp_seconds", "Unix time of the latest work on events, or 0."
)
READY = Gauge("spiralwatch_ready", "1 while `/readyz` gives 200, or else 0.")
BUILD_INFO = Gauge("spiralwatch_build_info", "Always 1; the label holds the version.", ("version",))

DEAD_LETTERS = Counter("spiralwatch_dead_letters_total", "Records refused as events.", ("reason",))
KEYLESS = Counter("spiralwatch_keyless_records_total", "Records with no key, whose order is not assured.")
FORWARDED = Counter(
    "spiralwatch_forwarded_records_total", "Records moved to their session's partition of the events topic."
)
MEMOS = Counter(
    "spiralwatch_memos_total", "Records appended for sessions and their groups to tell each other."
)
SESSIONS_STORED = Gauge(
    "spiralwatch_sessions_stored",
    "What counts towards `--max-sessions`: sessions, ended ones too, and groups.",
)
SESSIONS_EXPIRED = Counter(
    "spiralwatch_sessions_expired_total", "Sessions deleted for being idle.", ("state",)
)
SESSIONS_EVICTED = Counter(
    "spiralwatch_sessions_evicted_total", "Sessions deleted to keep to `--max-sessions`.", ("state",)
)
REBALANCES = Counter("spiralwatch_rebalances_total", "Times that this worker was assigned partitions.")
CONSUMER_LAG = Gauge(
    "spiralwatch_consumer_lag_records",
    "Records waiting in each partition that this worker owns.",
    ("topic", "partition"),
)

HISTORY_COST = Gauge(
    "spiralwatch_history_cost_usd", "US dollars wasted in the episodes that the history holds.", ("agent",)
)
HISTORY_EPISODES = Gauge(
    "spiralwatch_history_episodes", "Episodes that the history holds, by outcome.", ("agent", "outcome")
)
HISTORY_LABEL_COST = Gauge(
    "spiralwatch_history_label_cost_usd",
    "The history's cost again, split by each label that `--cost-label` names.",
    ("label", "value"),
)
FROM_HISTORY = (HISTORY_COST, HISTORY_EPISODES, HISTORY_LABEL_COST)
"""Only `serve` has these. They outlive a restart, and equal the report."""

DELIVERED = Counter(
    "spiralwatch_notify_delivered_total",
    "Messages that a receiver accepted, with resends of open alerts.",
    ("kind", "status"),
)
FAILED_DELIVERIES = Counter("spiralwatch_notify_failures_total", "Requests that failed.")
PENDING = Gauge("spiralwatch_notify_pending", "Messages that await a retry.")
OPEN_LOOPS = Gauge("spiralwatch_notify_open_spirals", "Open loops, alone or in a storm.")
LAST_DELIVERY = Gauge(
    "spiralwatch_notify_last_delivery_timestamp_seconds", "When a receiver last accepted a message."
)
RECEIVER_DELIVERED = Counter(
    "spiralwatch_notify_receiver_delivered_total", "Messages that one receiver accepted.", ("receiver",)
)
RECEIVER_FAILURES = Counter(
    "spiralwatch_notify_receiver_failures_total", "Requests to one receiver that failed.", ("receiver",)
)
RECEIVER_PENDING = Gauge(
    "spiralwatch_notify_receiver_pending", "Messages to one receiver that await a retry.", ("receiver",)
)

CATALOGUE: tuple[Metric, ...] = tuple(value for value in globals().values() if isinstance(value, Metric))
FROM_NOTIFIER = tuple(metric for metric in CATALOGUE if metric.name.startswith("spiralwatch_notify_"))
