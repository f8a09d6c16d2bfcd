"""Counts the tool actions that the detectors cannot compare, so that silence is not taken for health."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry

from spiralwatch.fingerprint.content import is_hidden, unwrap
from spiralwatch.metrics import catalogue
from spiralwatch.metrics.labels import MISSING_PARTS
from spiralwatch.model.codec import REDACTION_MARKERS
from spiralwatch.model.events import Event, ToolAction


def missing_part(event: Event) -> str | None:
    """One of `MISSING_PARTS`, or None if the event is no tool action or lacks nothing."""
    if not isinstance(event, ToolAction):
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
    def __init__(self, registry: CollectorRegistry) -> None:
        unknown = catalogue.UNKNOWN_CONTENT.register(registry)
        self._unknown = {part: unknown.labels(part) for part in MISSING_PARTS}

    def count_missing(self, parts: Iterable[str | None]) -> None:
        for part in filter(None, parts):
            self._unknown[part].inc()
