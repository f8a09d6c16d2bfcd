"""OTLP's JSON encoding, and Tempo's variant of it. Protobuf's own JSON parser would misread the hex ids."""

import json
from base64 import b64decode
from collections.abc import Iterator
from typing import Any

from spiralwatch.formats.encodings import to_utf8
from spiralwatch.formats.spans.span import STATUS_ERROR, Attributes, NotOtlp, Span, span_id_of, trace_id_of
from spiralwatch.formats.spans.translate import Translation, translate
from spiralwatch.model.codec import InvalidEvent

Json = dict[str, Any]

_RESOURCES = ("resourceSpans", "batches")
_SCOPES = ("scopeSpans", "instrumentationLibrarySpans")
_WRONG_SHAPE = (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError)


def read_otlp_json(raw: bytes) -> Translation:
    try:
        document = json.loads(b"".join(to_utf8([raw])).decode(errors="replace"), strict=False)
    except RecursionError:
        raise NotOtlp("not OTLP JSON: it is nested too deeply") from None
    except ValueError as error:
        raise NotOtlp(f"not JSON: {error}") from None
    return translate_export(document)


def translate_export(document: Any) -> Translation:
    """The events of one export, in the order in which their spans ended. Raises `NotOtlp`."""
    if isinstance(document, dict):
        document = document.get("trace", document)  # Tempo's second API
    if not isinstance(document, dict) or (document and document.keys().isdisjoint(_RESOURCES)):
        raise NotOtlp("not an OTLP trace export, which is a JSON object with `resourceSpans`")
    try:
        found = list(_spans_with_resources(document))
    except _WRONG_SHAPE:
        raise NotOtlp("not OTLP JSON: `resourceSpans` must list resources with their `scopeSpans`") from None
    spans, malformed = [], []
    for number, (fields, resource) in enumerate(found, 1):
        try:
            spans.append(_span(fields, resource))
        except _WRONG_SHAPE:
            malformed.append(InvalidEvent("invalid_field", f"span {number} is not in OTLP's JSON encoding"))
    events, rejected = translate(spans)
    return Translation(events, malformed + rejected)


def _spans_with_resources(document: Json) -> Iterator[tuple[Any, Attributes]]:
    for group in _items(document, *_RESOURCES):
        resource = _attributes(group.get("resource") or {})
        for scope in _items(group, *_SCOPES):
            for fields in _items(scope, "spans"):
                yield fields, resource


def _span(fields: Json, resource: Attributes) -> Span:
    status = fields.get("status") or {}
    return Span(
        trace_id=trace_id_of(_id(fields.get("traceId"))),
        span_id=span_id_of(_id(fields.get("spanId"))),
        parent_id=span_id_of(_id(fields.get("parentSpanId"))),
        name=str(fields.get("name") or ""),
        start_ns=_nanoseconds(fields.get("startTimeUnixNano")),
        end_ns=_nanoseconds(fields.get("endTimeUnixNano")),
        is_error=status.get("code") in (STATUS_ERROR, str(STATUS_ERROR), "STATUS_CODE_ERROR"),
        status_message=str(status.get("message") or ""),
        attributes=_attributes(fields),
        resource=resource,
        events={event.get("name"): _attributes(event) for event in _items(fields, "events")},
    )


def _items(parent: Json, *names: str) -> list[Any]:
    items: object = next((parent[name] for name in names if parent.get(name) is not None), [])
    if not isinstance(items, list):
        raise TypeError
    return items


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


def _attributes(parent: Json, name: str = "attributes") -> Json:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in _items(parent, name)}


def _value(wrapped: Json) -> Any:
    match wrapped:
        case {"stringValue": value} | {"boolValue": value} | {"bytesValue": value}:
            return value
        case {"intValue": number}:
            return int(number)
        case {"doubleValue": number}:
            return float(number)
        case {"arrayValue": array}:
            return [_value(item) for item in _items(array, "values")]
        case {"kvlistValue": pairs}:
            return _attributes(pairs, "values")
        case dict():
            return None
    raise TypeError
