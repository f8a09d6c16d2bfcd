"""Shows what OpenTelemetry's senders send in vain. Their exporters see only success."""

import asyncio
from collections.abc import Mapping
from logging import Logger
from typing import TypeVar

from prometheus_client import CollectorRegistry

from spiralwatch.metrics import catalogue
from spiralwatch.metrics.labels import MAX_AGENT_LENGTH, OTLP_SIGNALS
from spiralwatch.text.secrets import excerpt

PATIENCE_SECONDS = 30
"""An agent exports much about its own start before it makes a call."""
MOST_SENDERS = 1000

Signal = TypeVar("Signal", bound=str)


class OtlpSenders:
    """Counts the records that gave no event, and logs each sender that gives none, once."""

    def __init__(self, registry: CollectorRegistry, log: Logger, patience: float = PATIENCE_SECONDS) -> None:
        passed_over = catalogue.OTLP_PASSED_OVER.register(registry)
        self._passed_over = {signal: passed_over.labels(signal) for signal in OTLP_SIGNALS}
        self._log, self._patience = log, patience
        self._has_events: dict[str, bool] = {}

    def note(self, passed_over: Mapping[Signal, int], events_by_sender: Mapping[str, int]) -> None:
        """Call it in the event loop. Senders after the first MOST_SENDERS are only counted."""
        for signal, count in passed_over.items():
            self._passed_over[signal].inc(count)
        for sender, events in events_by_sender.items():
            name = excerpt(sender or "unknown_service", MAX_AGENT_LENGTH)
            if name not in self._has_events and len(self._has_events) < MOST_SENDERS:
                self._has_events[name] = False
                asyncio.get_running_loop().call_later(self._patience, self._log_if_silent, name)
            if events and name in self._has_events:
                self._has_events[name] = True

    def _log_if_silent(self, name: str) -> None:
        if not self._has_events[name]:
            self._log.warning(
                "The OpenTelemetry service %r has sent no tool call or model call yet, so it is not watched. "
                "If it has made any, turn on the signals that docs/opentelemetry.md lists for it",
                name,
            )
