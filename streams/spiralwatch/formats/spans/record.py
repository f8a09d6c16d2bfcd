"""A span or a log record, whichever encoding it came in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from spiralwatch.model.events import LINKS, MAX_IDENTIFIER, MAX_NAME
from spiralwatch.text.shortener import shortened_name

STATUS_ERROR = 2
KIND_SERVER = 2

Attributes = Mapping[str, Any]
Signal = Literal["traces", "logs", "metrics"]
SIGNALS: tuple[Signal, ...] = get_args(Signal)
_CONTEXT_NAMES = {f"spiralwatch.{name}": name for name in ("session", "unattended", *LINKS)}


class NotOtlp(ValueError):
    """The whole export is unreadable. Its text never quotes the export."""


@dataclass(slots=True)
class Record:
    """Ids are lower-case hex, and empty if they are missing or malformed. Unknown times are 0.

    A log record has an end and no start, and no id or parent. Of a metric, only the service is kept.
    """

    signal: Signal
    service: str
    name: str = ""
    attributes: Attributes = field(default_factory=dict)
    trace_id: str = ""
    span_id: str = ""
    parent_id: str = ""
    start_ns: int = 0
    end_ns: int = 0
    is_server: bool = False
    is_error: bool = False
    status_message: str = ""
    events: Mapping[str, Attributes] = field(default_factory=dict)
    """The attributes of the last event of each name."""
    context: Mapping[str, str] = field(default_factory=dict)
    """The `spiralwatch.*` attributes of its resource."""

    def first(self, *names: str) -> Any:
        """The value of the first of these attributes that the record has."""
        for name in names:
            if (value := self.attributes.get(name)) is not None:
                return value
        return None

    def text(self, *names: str) -> str:
        value = self.first(*names)
        return value if isinstance(value, str) else ""

    def of_event(self, event: str, name: str) -> Any:
        return self.events.get(event, {}).get(name)


def log_record(
    service: str, attributes: Attributes, event_name: str, body: Any, trace_id: str, time_ns: int
) -> Record:
    """Claude Code's full name for an event is its body. Codex's `event_name` is a place in its source."""
    name = str(attributes.get("event.name") or event_name)
    if isinstance(body, str) and body.endswith(f".{name}"):
        name = body
    return Record("logs", service, name, attributes, trace_id, end_ns=time_ns)


def service_of(resource: Attributes) -> str:
    """Every record of the resource has it, so one that is too long for a name is cut to just too long."""
    return str(resource.get("service.name") or "")[: MAX_NAME + 1]


def trace_id_of(raw: bytes) -> str:
    return raw.hex() if len(raw) == 16 and any(raw) else ""


def span_id_of(raw: bytes) -> str:
    return raw.hex() if len(raw) == 8 and any(raw) else ""


def context_in(attributes: Mapping[str, Any]) -> dict[str, str]:
    """The `spiralwatch.*` attributes, less that prefix. They name a session and what it belongs to."""
    if attributes.keys().isdisjoint(_CONTEXT_NAMES):
        return {}
    values = ((name, attributes.get(key)) for key, name in _CONTEXT_NAMES.items())
    texts = ((name, str(value).strip()) for name, value in values if isinstance(value, str | int))
    return {name: shortened_name(text, MAX_IDENTIFIER) for name, text in texts if text}


def is_unattended(context: Mapping[str, str]) -> bool:
    """As with hooks, a named session's prompts are a loop's own, unless it is said otherwise."""
    said = context.get("unattended")
    return said.lower() not in ("0", "false", "no") if said else "session" in context
