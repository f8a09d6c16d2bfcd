"""OTLP's protobuf encoding. On the wire, `TracesData` and its kin are the same as the export requests."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from spiralwatch.formats.spans.otlp_json import read_otlp_json
from spiralwatch.formats.spans.record import (
    KIND_SERVER,
    STATUS_ERROR,
    Attributes,
    NotOtlp,
    Record,
    Signal,
    log_record,
    span_id_of,
    trace_id_of,
)
from spiralwatch.formats.spans.translate import Translation, translate


def read_otlp_proto(raw: bytes, signal: Signal | None = None) -> Translation:
    """Protobuf does not name its message, and one may parse as another. Then it lacks its ids or times."""
    if signal:
        return translate(_decode(raw, signal))
    with suppress(NotOtlp):
        spans = _decode(raw, "traces")
        if any(span.trace_id and span.span_id for span in spans):
            return translate(spans)
    with suppress(NotOtlp):
        logs = _decode(raw, "logs")
        if any(log.end_ns for log in logs):
            return translate(logs)
    return translate(_decode(raw, "traces"))


def read_otlp(raw: bytes) -> Translation:
    """Read an export whose signal and encoding nobody has named."""
    if not raw.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        return read_otlp_proto(raw)
    try:
        return read_otlp_json(raw)
    except NotOtlp:
        # Protobuf starts with a newline and a length, and a length of 123 is a brace.
        if raw.startswith(b"\n"):
            return read_otlp_proto(raw)
        raise


def _decode(raw: bytes, signal: Signal) -> list[Record]:
    try:
        if raw[:1] in (b"", b"\n"):  # the tag of the one field that an export has
            return list(_DECODERS[signal](raw))
    except DecodeError:
        pass
    raise NotOtlp(f"not an OTLP export of {signal} in protobuf; it is damaged, or in another encoding")


def _spans(raw: bytes) -> Iterator[Record]:
    for group in TracesData.FromString(raw).resource_spans:
        resource = _attributes(group.resource.attributes)
        for span in (span for scope in group.scope_spans for span in scope.spans):
            yield Record(
                "traces",
                resource,
                name=span.name,
                attributes=_attributes(span.attributes),
                trace_id=trace_id_of(span.trace_id),
                span_id=span_id_of(span.span_id),
                parent_id=span_id_of(span.parent_span_id),
                start_ns=span.start_time_unix_nano,
                end_ns=span.end_time_unix_nano,
                is_server=span.kind == KIND_SERVER,
                is_error=span.status.code == STATUS_ERROR,
                status_message=span.status.message,
                events={event.name: _attributes(event.attributes) for event in span.events},
            )


def _logs(raw: bytes) -> Iterator[Record]:
    for group in LogsData.FromString(raw).resource_logs:
        resource = _attributes(group.resource.attributes)
        for log in (log for scope in group.scope_logs for log in scope.log_records):
            attributes, trace_id = _attributes(log.attributes), trace_id_of(log.trace_id)
            time_ns = log.time_unix_nano or log.observed_time_unix_nano
            yield log_record(resource, attributes, log.event_name, _value(log.body), trace_id, time_ns)


def _metrics(raw: bytes) -> Iterator[Record]:
    for group in MetricsData.FromString(raw).resource_metrics:
        metric = Record("metrics", _attributes(group.resource.attributes))
        yield from (metric for scope in group.scope_metrics for _ in scope.metrics)


_DECODERS: dict[Signal, Callable[[bytes], Iterator[Record]]] = {
    "traces": _spans,
    "logs": _logs,
    "metrics": _metrics,
}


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
