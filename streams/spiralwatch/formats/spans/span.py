"""A span, whichever encoding it came in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

STATUS_ERROR = 2

Attributes = Mapping[str, Any]


class NotOtlp(ValueError):
    """The whole export is unreadable. Its text never quotes the export."""


@dataclass(frozen=True, slots=True)
class Span:
    """Ids are lower-case hex, and empty if they are missing or malformed. Unknown times are 0."""

    trace_id: str
    span_id: str
    parent_id: str
    name: str
    start_ns: int
    end_ns: int
    is_error: bool
    status_message: str
    attributes: Attributes
    resource: Attributes
    events: Mapping[str, Attributes]
    """The attributes of the last event of each name."""

    def first(self, *names: str) -> Any:
        """The value of the first of these attributes that the span has."""
        return next((value for name in names if (value := self.attributes.get(name)) is not None), None)

    def of_event(self, event: str, name: str) -> Any:
        return self.events.get(event, {}).get(name)


def trace_id_of(raw: bytes) -> str:
    return raw.hex() if len(raw) == 16 and any(raw) else ""


def span_id_of(raw: bytes) -> str:
    return raw.hex() if len(raw) == 8 and any(raw) else ""
