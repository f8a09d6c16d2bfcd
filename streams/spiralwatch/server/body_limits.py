"""Counts what a body holds without building it. Once parsed, a value of two bytes can take hundreds."""

from collections.abc import Iterable
from functools import cache

from google.protobuf.descriptor import Descriptor

from spiralwatch.formats.encodings import to_utf8
from spiralwatch.server.refusal import Refusal

MOST_VALUES = 1_000_000
MOST_RECORDS = 100_000
"""The spans, log records or metrics of one OTLP export."""

_RECORD_DEPTH = 3  # in a scope, in a resource
_RECORDS_FIELD = 2  # of a scope
_VARINT, _DELIMITED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}


def most_json_values(chunks: Iterable[bytes]) -> int:
    """No fewer than there are, however damaged the text is. It also counts the punctuation in strings."""
    return sum(_marks(chunk) + chunk.count(b"\n") + chunk.count(b"\r") for chunk in chunks)


def json_values(chunks: Iterable[bytes]) -> int:
    """The values in one document, or a refusal as soon as they are too many."""
    count, in_string, backslash = 0, False, b""
    for chunk in to_utf8(chunks):
        text = (backslash + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        backslash = b"\\" if text.endswith(b"\\") else b""
        pieces = text.split(b'"')
        count += _marks(b"".join(pieces[in_string::2]))
        in_string ^= len(pieces) % 2 == 0
        _check(count, MOST_VALUES, "values")
    return count


def most_protobuf_values(chunks: Iterable[bytes]) -> int:
    """An empty message is two bytes, and weighs as much as the two marks of `{},` in JSON."""
    return sum(map(len, chunks))


def check_json_export(document: dict[str, object]) -> None:
    level = [document.get("trace", document)]
    for _ in range(_RECORD_DEPTH):
        fields = (field for parent in level if isinstance(parent, dict) for field in parent.values())
        level = [item for field in fields if isinstance(field, list) for item in field]
    _check(len(level), MOST_RECORDS, "records")


def check_protobuf_export(data: bytes, kind: Descriptor) -> None:
    if len(data) <= 2 * MOST_RECORDS:
        return
    try:
        messages, records = _count_messages(data, kind)
    except LookupError:
        raise Refusal(400, "not an OTLP export in protobuf; it is damaged, or in another encoding") from None
    _check(messages, MOST_VALUES, "values")
    _check(records, MOST_RECORDS, "records")


def _count_messages(data: bytes, kind: Descriptor) -> tuple[int, int]:
    """Walks the wire format, up to either limit. Raises `LookupError` at a field that it cannot pass."""
    position = messages = records = 0
    end, inner = len(data), _inner_kinds(kind)
    outer: list[tuple[int, dict[int, Descriptor]]] = []
    while position < len(data) and messages <= MOST_VALUES and records <= MOST_RECORDS:
        while position >= end:
            end, inner = outer.pop()
        tag, position = _varint(data, position)
        if tag & 7 not in (_VARINT, _DELIMITED):
            position += _FIXED_BYTES[tag & 7]
            continue
        number, position = _varint(data, position)
        if tag & 7 == _VARINT:
            continue
        if found := inner.get(tag >> 3):
            outer.append((end, inner))
            end, inner = position + number, _inner_kinds(found)
            messages += 1
            records += len(outer) == _RECORD_DEPTH and tag >> 3 == _RECORDS_FIELD
        else:
            position += number
    return messages, records


@cache
def _inner_kinds(kind: Descriptor) -> dict[int, Descriptor]:
    return {field.number: field.message_type for field in kind.fields if field.message_type}


def _varint(data: bytes, position: int) -> tuple[int, int]:
    if data[position] < 0x80:
        return data[position], position + 1
    number = 0
    for place in range(10):
        number |= (data[position + place] & 0x7F) << 7 * place
        if data[position + place] < 0x80:
            return number, position + place + 1
    raise IndexError


def _marks(text: bytes) -> int:
    """Every value but the outermost follows one of these."""
    return text.count(b",") + text.count(b"[") + text.count(b"{")


def _check(count: int, most: int, what: str) -> None:
    if count > most:
        raise Refusal(413, f"the body holds over {most:,} {what}; send less at a time")
