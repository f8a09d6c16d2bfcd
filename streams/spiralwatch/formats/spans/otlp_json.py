"""OTLP's JSON encoding, and Tempo's variant of it. Protobuf's own JSON parser would misread the hex ids."""

import json
import math
from base64 import b64decode
from collections.abc import Iterator
from typing import Any, NamedTuple

from spiralwatch.formats.encodings import to_utf8
from spiralwatch.formats.spans.allowance import RECORD_BYTES, VALUE_BYTES, Allowance
from spiralwatch.formats.spans.record import (
    KIND_SERVER,
    SIGNALS,
    STATUS_ERROR,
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
from spiralwatch.model.codec import InvalidEvent
from spiralwatch.text.brackets import MAX_COLLECTIONS, has_too_many_collections

Json = dict[str, Any]

_WRONG_SHAPE = (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError)


class _Layout(NamedTuple):
    resources: tuple[str, ...]
    scopes: tuple[str, ...]
    records: str
    noun: str


_LAYOUTS: dict[Signal, _Layout] = {
    "traces": _Layout(
        ("resourceSpans", "batches"), ("scopeSpans", "instrumentationLibrarySpans"), "spans", "span"
    ),
    "logs": _Layout(("resourceLogs",), ("scopeLogs",), "logRecords", "log record"),
    "metrics": _Layout(("resourceMetrics",), ("scopeMetrics",), "metrics", "metric"),
}


def read_otlp_json(raw: bytes, signal: Signal | None = None) -> Translation:
    text = b"".join(to_utf8([raw]))
    if has_too_many_collections(text):
        raise NotOtlp(f"the export holds over {MAX_COLLECTIONS:,} lists and objects; send smaller batches")
    try:
        document = json.loads(text.decode(errors="replace"), strict=False)
    except RecursionError:
        raise NotOtlp("not OTLP JSON: it is nested too deeply") from None
    except ValueError as error:
        raise NotOtlp(f"not JSON: {error}") from None
    return translate_export(document, signal, len(raw))


def translate_export(document: Any, signal: Signal | None = None, size: float = math.inf) -> Translation:
    """The events of one export, of `signal` or else of any, in the order of their times. Raises `NotOtlp`.

    `size` is its bytes as JSON, and limits the work that it is allowed.
    """
    if isinstance(document, dict):
        document = document.get("trace", document)  # Tempo's second API
    if document == {}:
        return Translation()
    wanted = (signal,) if signal else SIGNALS
    keys = document.keys() if isinstance(document, dict) else ()
    if not (found := [signal for signal in wanted if any(key in keys for key in _LAYOUTS[signal].resources)]):
        names = " or ".join(f"`{_LAYOUTS[signal].resources[0]}`" for signal in wanted)
        raise NotOtlp(
            f"not an OTLP export{f' of {signal}' if signal else ''}, which is a JSON object with {names}"
        )
    records, malformed, allowance = [], [], Allowance(size)
    for signal in found:
        for number, (fields, service, context) in enumerate(
            _with_services(document, _LAYOUTS[signal], allowance), 1
        ):
            try:
                records.append(_record(signal, fields, service, allowance))
                records[-1].context = context
            except NotOtlp:
                raise
            except _WRONG_SHAPE:
                problem = f"{_LAYOUTS[signal].noun} {number} is not in OTLP's JSON encoding"
                malformed.append(InvalidEvent("invalid_field", problem))
    return translate(records, allowance, malformed)


def _with_services(
    document: Json, layout: _Layout, allowance: Allowance
) -> Iterator[tuple[Any, str, dict[str, str]]]:
    try:
        for group in allowance.charge(_items(document, *layout.resources), RECORD_BYTES):
            resource = _attributes(group.get("resource") or {}, allowance)
            service, context = service_of(resource), context_in(resource)
            for scope in allowance.charge(_items(group, *layout.scopes), VALUE_BYTES):
                for fields in allowance.charge(_items(scope, layout.records), RECORD_BYTES):
                    yield fields, service, context
    except NotOtlp:
        raise
    except _WRONG_SHAPE:
        problem = f"`{layout.resources[0]}` must list resources with their `{layout.scopes[0]}`"
        raise NotOtlp(f"not OTLP JSON: {problem}") from None


def _record(signal: Signal, fields: Json, service: str, allowance: Allowance) -> Record:
    if signal == "metrics":
        return Record(signal, service)
    trace_id = trace_id_of(_id(fields.get("traceId")))
    if signal == "logs":
        time_ns = _nanoseconds(fields.get("timeUnixNano")) or _nanoseconds(fields.get("observedTimeUnixNano"))
        name, body = str(fields.get("eventName") or ""), _value(fields.get("body") or {}, allowance)
        return log_record(service, _attributes(fields, allowance), name, body, trace_id, time_ns)
    status, events = fields.get("status") or {}, allowance.charge(_items(fields, "events"), VALUE_BYTES)
    return Record(
        signal,
        service,
        name=str(fields.get("name") or ""),
        attributes=_attributes(fields, allowance),
        trace_id=trace_id,
        span_id=span_id_of(_id(fields.get("spanId"))),
        parent_id=span_id_of(_id(fields.get("parentSpanId"))),
        start_ns=_nanoseconds(fields.get("startTimeUnixNano")),
        end_ns=_nanoseconds(fields.get("endTimeUnixNano")),
        is_server=fields.get("kind") in (KIND_SERVER, str(KIND_SERVER), "SPAN_KIND_SERVER"),
        is_error=status.get("code") in (STATUS_ERROR, str(STATUS_ERROR), "STATUS_CODE_ERROR"),
        status_message=str(status.get("message") or ""),
        events={event.get("name"): _attributes(event, allowance) for event in events},
    )


def _items(parent: Json, *names: str) -> list[Any]:
    for name in names:
        if (items := parent.get(name)) is not None:
            if not isinstance(items, list):
                raise TypeError
            return items
    return []


def _id(text: str | None) -> bytes:
    """OTLP asks for hex. Tempo, and anything that uses protobuf's own JSON, may write base64."""
    try:
        return b64decode(text) if text and text.endswith("=") else bytes.fromhex(text or "")
    except ValueError:
        return b""


def _nanoseconds(given: Any) -> int:
    if not 0 <= (nanoseconds := int(given or 0)) < 2**64:
        raise OverflowError
    return nanoseconds


def _attributes(parent: Json, allowance: Allowance, name: str = "attributes") -> Json:
    pairs = allowance.charge(_items(parent, name), VALUE_BYTES)
    return {pair["key"]: _value(pair.get("value") or {}, allowance) for pair in pairs}


def _value(wrapped: Json, allowance: Allowance) -> Any:
    match wrapped:
        case {"stringValue": value} | {"boolValue": value} | {"bytesValue": value}:
            return allowance.charge_text(value) if isinstance(value, str) else value
        case {"intValue": number}:
            return int(number)
        case {"doubleValue": number}:
            return float(number)
        case {"arrayValue": array}:
            return [
                _value(item, allowance) for item in allowance.charge(_items(array, "values"), VALUE_BYTES)
            ]
        case {"kvlistValue": pairs}:
            return _attributes(pairs, allowance, "values")
        case dict():
            return None
    raise TypeError
