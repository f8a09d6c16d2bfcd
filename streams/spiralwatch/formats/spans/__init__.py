"""OpenTelemetry spans as events. Only `otlp_proto` loads protobuf, so it is not imported here."""

from spiralwatch.formats.spans.otlp_json import events_from_otlp_json
from spiralwatch.formats.spans.span import NotOtlp

__all__ = ["NotOtlp", "events_from_otlp_json"]
