"""OpenTelemetry spans and logs as events. Only `otlp_proto` loads protobuf, so it is not imported here."""

from spiralwatch.formats.spans.otlp_json import translate_export
from spiralwatch.formats.spans.record import NotOtlp

__all__ = ["NotOtlp", "translate_export"]
