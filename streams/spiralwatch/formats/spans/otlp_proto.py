"""OTLP's protobuf encoding. On the wire, `TracesData` and its kin are the same as the export requests."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from spiralwatch.formats.spans.allowance import RECORD_BYTES, VALUE_BYTES, Allowance
from spiralwatch.formats.spans.otlp_json import read_otlp_json
from spiralwatch.formats.spans.record import (
    KIND_SERVER,
    STATUS_ERROR,
    Attributes,
    NotOtlp,
    Record,
    Signal,
    context_in,
    log_record,
    service_of,
    span_id_of,
    trace_id_of,
)
from spiralwatch.formats.spans.translate import Translation, translate

# What starts every span and log record, and the longer spellings that a parser takes for it.
_RECORD_TAGS = (b"\x12", b"\x92\x00", b"\x92\x80")


class _Undecodable(NotOtlp):
    pass


def read_otlp_proto(raw: bytes, signal: Signal | None = None) -> Translation:
    """Protobuf does not name its message, and one may parse as another. Then it lacks its ids or times."""
    # Parsing comes before any record can be charged for, and gives an empty one 80 times its size.
    Allowance(len(raw)).spend(sum(map(raw.count, _RECORD_TAGS)) * VALUE_BYTES)
    if signal:
        return translate(*_decode(raw, signal))
    traces = None
    with suppress(_Undecodable):
        spans, _ = traces = _decode(raw, "traces")
        if any(span.trace_id and span.span_id for span in spans):
            return translate(*traces)
    with suppress(_Undecodable):
        logs, allowance = _decode(raw, "logs")
        if any(log.end_ns for log in logs):
            return translate(logs, allowance)
    return translate(*(traces or _decode(raw, "traces")))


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


def _decode(raw: bytes, signal: Signal) -> tuple[list[Record], Allowance]:
    allowance = Allowance(len(raw))
    try:
        if raw[:1] in (b"", b"\n"):  # the tag of the one field that an export has
            return list(_DECODERS[signal](raw, allowance)), allowance
    except DecodeError:
        pass
    raise _Undecodable(f"not an OTLP export of {signal} in protobuf; it is damaged, or in another encoding")


def _spans(raw: bytes, allowance: Allowance) -> Iterator[Record]:
    groups = TracesData.FromString(raw).resource_spans
    for span, service, context in _with_services(groups, "scope_spans", "spans", allowance):
        events = allowance.charge(span.events, VALUE_BYTES)
        yield Record(
            "traces",
            service,
            name=span.name,
            attributes=_attributes(span.attributes, allowance),
            trace_id=trace_id_of(span.trace_id),
            span_id=span_id_of(span.span_id),
            parent_id=span_id_of(span.parent_span_id),
            start_ns=span.start_time_unix_nano,
            end_ns=span.end_time_unix_nano,
            is_server=span.kind == KIND_SERVER,
            is_error=span.status.code == STATUS_ERROR,
            status_message=span.status.message,
            events={event.name: _attributes(event.attributes, allowance) for event in events},
            context=context,
        )


def _logs(raw: bytes, allowance: Allowance) -> Iterator[Record]:
    groups = LogsData.FromString(raw).resource_logs
    for log, service, context in _with_services(groups, "scope_logs", "log_records", allowance):
        attributes, body = _attributes(log.attributes, allowance), _value(log.body, allowance)
        time_ns = log.time_unix_nano or log.observed_time_unix_nano
        record = log_record(service, attributes, log.event_name, body, trace_id_of(log.trace_id), time_ns)
        record.context = context
        yield record


def _metrics(raw: bytes, allowance: Allowance) -> Iterator[Record]:
    groups = MetricsData.FromString(raw).resource_metrics
    for _, service, _context in _with_services(groups, "scope_metrics", "metrics", allowance):
        yield Record("metrics", service)


_DECODERS: dict[Signal, Callable[[bytes, Allowance], Iterator[Record]]] = {
    "traces": _spans,
    "logs": _logs,
    "metrics": _metrics,
}


def _with_services(
    groups: Sequence[Any], scopes: str, records: str, allowance: Allowance
) -> Iterator[tuple[Any, str, dict[str, str]]]:
    for group in allowance.charge(groups, RECORD_BYTES):
        resource = _attributes(group.resource.attributes, allowance)
        service, context = service_of(resource), context_in(resource)
        for scope in allowance.charge(getattr(group, scopes), VALUE_BYTES):
            for record in allowance.charge(getattr(scope, records), RECORD_BYTES):
                yield record, service, context


def _attributes(pairs: Sequence[KeyValue], allowance: Allowance) -> Attributes:
    if not pairs:
        return {}
    return {pair.key: _value(pair.value, allowance) for pair in allowance.charge(pairs, VALUE_BYTES)}


def _value(wrapped: AnyValue, allowance: Allowance) -> Any:
    match kind := wrapped.WhichOneof("value"):
        case "string_value":
            return allowance.charge_text(wrapped.string_value)
        case None:
            return None
        case "array_value":
            items = allowance.charge(wrapped.array_value.values, VALUE_BYTES)
            return [_value(item, allowance) for item in items]
        case "kvlist_value":
            return _attributes(wrapped.kvlist_value.values, allowance)
        case "bytes_value":
            return b64encode(wrapped.bytes_value).decode()  # as in JSON
    return getattr(wrapped, kind)
