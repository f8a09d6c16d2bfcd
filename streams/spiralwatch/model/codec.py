"""Events and signals to and from bytes. A record is one UTF-8 JSON object."""

import json
import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Any, Literal, get_args

import msgspec
import orjson
from pydantic import TypeAdapter, ValidationError

from spiralwatch.model.events import EVENT_TYPES, LINKS, MAX_IDENTIFIER, MAX_NAME, AnyEvent, Event
from spiralwatch.model.groups import ADDRESS_PREFIXES
from spiralwatch.model.signals import Signal
from spiralwatch.text.brackets import MAX_COLLECTIONS, has_too_many_collections
from spiralwatch.text.search import searcher
from spiralwatch.text.secrets import excerpt
from spiralwatch.text.shortener import shortened_name

MAX_EVENT_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 200  # where pydantic's JSON parser stops
# What tracers put in place of content. A field that is wholly one of these is unknown.
REDACTION_MARKERS = ("__REDACTED__", "[REDACTED]", "<redacted>")

RefusalReason = Literal[
    "too_large", "too_deep", "not_json", "unknown_type", "invalid_field", "not_allowed", "not_otlp", "fatal"
]
REFUSAL_REASONS: tuple[RefusalReason, ...] = get_args(RefusalReason)

_events: TypeAdapter[Event] = TypeAdapter(Event)
_signals: TypeAdapter[Signal] = TypeAdapter(Signal)
_validate_event = _events.validator.validate_json
_may_be_redacted = searcher("REDACTED|redacted")
_FIELDS = frozenset(name for model in get_args(AnyEvent) for name in model.model_fields)
_MOST_IN_A_FIELD = 10_000  # lists and objects, in an event that has too many in all
_LONGEST_LINKS = dict.fromkeys(LINKS, MAX_IDENTIFIER) | {"recipient": MAX_NAME}
_SURROGATE = re.compile("[\ud800-\udfff]")


class InvalidEvent(ValueError):
    """A record that is not a usable event. Its text is one line, and quotes nothing from the record."""

    def __init__(self, reason: RefusalReason, problem: str, field: str | None = None) -> None:
        self.reason = reason
        self.field = field or None
        super().__init__(f"{self.field}: {problem}" if field else problem)


def decode_event(raw: bytes) -> Event:
    """Read one record. Broken Unicode is repaired, since real tool output is full of it."""
    if len(raw) > MAX_EVENT_BYTES:
        raise InvalidEvent("too_large", f"the event has {len(raw):,} bytes; the limit is {MAX_EVENT_BYTES:,}")
    if has_too_many_collections(raw):
        raw = _with_vast_fields_as_text(raw)
    event = _decode_if_sound(raw) or _decode_with_repairs(raw)
    if event.session_id.startswith(ADDRESS_PREFIXES) and event.type != "control":
        raise InvalidEvent("invalid_field", "is a group's address, which takes only commands", "session_id")
    return event


def parse_event(fields: Mapping[str, Any]) -> Event:
    """Read Python values by way of JSON, so that they mean what they would mean on the wire."""
    try:
        raw = orjson.dumps(fields, default=_as_json_value, option=orjson.OPT_NON_STR_KEYS)
    except TypeError:
        raw = _dump_slowly(fields)
    return decode_event(raw)


def encode_event(event: Event) -> bytes:
    return _events.dump_json(event, exclude_none=True)


def encode_signal(signal: Signal) -> bytes:
    return _signals.dump_json(signal)


def decode_signal(raw: bytes | str) -> Signal:
    """Raises `ValueError` if the record is not a signal."""
    return _signals.validate_json(raw)


def _with_vast_fields_as_text(raw: bytes) -> bytes:
    """Splits off each field unparsed. As a string of JSON, `args` or `result` is still compared."""
    try:
        fields = msgspec.json.decode(raw.decode(errors="replace"), type=dict[str, msgspec.Raw])
    except RecursionError:
        raise _too_deep() from None
    except msgspec.DecodeError:
        problem = f"the record holds over {MAX_COLLECTIONS:,} lists and objects, and is not one valid object"
        raise InvalidEvent("too_large", problem) from None
    known = {name: fields[name] for name in _FIELDS if name in fields}
    return msgspec.json.encode({name: _as_text_if_vast(bytes(value)) for name, value in known.items()})


def _as_text_if_vast(value: bytes) -> str | msgspec.Raw:
    return value.decode() if has_too_many_collections(value, _MOST_IN_A_FIELD) else msgspec.Raw(value)


def _decode_if_sound(raw: bytes) -> Event | None:
    try:
        event: Event = _validate_event(raw)
    except ValidationError:
        return None
    if _may_be_redacted(raw) and any(value in REDACTION_MARKERS for value in event.__dict__.values()):
        return None
    return event


def _decode_with_repairs(raw: bytes) -> Event:
    try:
        event: Event = _validate_event(_repaired(raw))
    except ValidationError as error:
        raise _explain(error) from None
    return event


def _repaired(raw: bytes) -> bytes:
    try:
        fields = json.loads(raw.decode(errors="replace"), strict=False)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InvalidEvent("not_json", f"not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidEvent("not_json", "an event must be one JSON object")
    # A hidden tool name still tells us that a step was taken, so that marker stays.
    known = {
        name: value for name, value in fields.items() if name == "tool" or value not in REDACTION_MARKERS
    }
    # A confused model writes whole paragraphs where the name belongs, and that is a step too.
    if isinstance(tool := known.get("tool"), str):
        known["tool"] = shortened_name(_SURROGATE.sub("\ufffd", tool), MAX_NAME)
    known |= {name: _as_link(known[name], most) for name, most in _LONGEST_LINKS.items() if name in known}
    return _dump_slowly(known)


def _as_link(value: Any, most: int) -> str | None:
    """Senders may have used these names as their own, for any value. That must not cost them the event."""
    is_usable = isinstance(value, str | int) and not isinstance(value, bool) and value != ""
    return shortened_name(_SURROGATE.sub("\ufffd", str(value)), most) if is_usable else None


def _dump_slowly(fields: Mapping[str, Any]) -> bytes:
    """Copes with what orjson refuses: lone surrogates and huge integers."""
    try:
        text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"), default=_as_json_value)
    except RecursionError:
        raise _too_deep() from None
    except (TypeError, ValueError) as error:
        raise InvalidEvent("not_json", f"cannot be written as JSON: {excerpt(str(error), 100)}") from None
    return _SURROGATE.sub("\ufffd", text).encode()


def _as_json_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {value}"
    if callable(dump := getattr(value, "model_dump", None)):
        return dump()
    return str(value)


def _too_deep() -> InvalidEvent:
    return InvalidEvent("too_deep", f"the event is nested more than {MAX_DEPTH} levels deep")


def _explain(error: ValidationError) -> InvalidEvent:
    first = error.errors(include_url=False)[0]
    # Below a field's own name come places in a list, and the keys of a table, which are the sender's text.
    name, *below = first["loc"][1:] or ("",)
    places = list(takewhile(lambda step: isinstance(step, int), below))
    field = ".".join(map(str, [name, *places]))
    match first["type"]:
        case "json_invalid" if "recursion" in first["msg"]:
            return _too_deep()
        case "json_invalid":
            return InvalidEvent("not_json", first["msg"])
        case "union_tag_not_found":
            return InvalidEvent("unknown_type", f"missing; use one of {', '.join(EVENT_TYPES)}", "type")
        case "union_tag_invalid":
            return InvalidEvent("unknown_type", f"is not one of {', '.join(EVENT_TYPES)}", "type")
        case "missing":
            return InvalidEvent("invalid_field", f"required in a {first['loc'][0]} event", field)
    problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ").removeprefix("String ")
    if len(below) > len(places):
        problem = f"each {'key' if below[-1] == '[key]' else 'value'} {problem}"
    return InvalidEvent("invalid_field", problem, field)
