"""OTLP's protobuf encoding."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from spiralwatch.formats.spans.otlp_json import read_otlp_json
from spiralwatch.formats.spans.span import STATUS_ERROR, Attributes, NotOtlp, Span, span_id_of, trace_id_of
from spiralwatch.formats.spans.translate import Translation, translate


def read_otlp_proto(raw: bytes) -> Translation:
    try:
        export = trace_pb2.TracesData.FromString(raw)  # on the wire, the same as an export request
    except DecodeError:
        raise NotOtlp("not an OTLP trace export in protobuf; it is damaged, or in another encoding") from None
    if raw and not export.resource_spans:
        raise NotOtlp("not an OTLP trace export in protobuf: it has no `resource_spans`")
    spans: list[Span] = []
    for group in export.resource_spans:
        resource = _attributes(group.resource.attributes)
        spans += (_span(span, resource) for scope in group.scope_spans for span in scope.spans)
    return translate(spans)


def read_otlp(raw: bytes) -> Translation:
    """Read an export whose encoding nobody has named."""
    if not raw.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        return read_otlp_proto(raw)
    try:
        return read_otlp_json(raw)
    except NotOtlp:
        # Protobuf starts with a newline and a length, and a length of 123 is a brace.
        if raw.startswith(b"\n"):
            return read_otlp_proto(raw)
        raise


def _span(span: trace_pb2.Span, resource: Attributes) -> Span:
    return Span(
        trace_id=trace_id_of(span.trace_id),
        span_id=span_id_of(span.span_id),
        parent_id=span_id_of(span.parent_span_id),
        name=span.name,
        start_ns=span.start_time_unix_nano,
        end_ns=span.end_time_unix_nano,
        is_error=span.status.code == STATUS_ERROR,
        status_message=span.status.message,
        attributes=_attributes(span.attributes),
        resource=resource,
        events={event.name: _attributes(event.attributes) for event in span.events},
    )


def _attributes(pairs: Iterable[KeyValue]) -> Attributes:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(wrapped: AnyValue) -> Any:
    match kind := wrapped.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_value(item) for item in wrapped.array_value.values]
        case "kvlist_value":
            return _attributes(wrapped.kvlist_value.values)
        case "bytes_value":
            return b64encode(wrapped.bytes_value).decode()  # as in JSON
    return getattr(wrapped, kind)
