"""Turns text, however an editor or a shell saved it, into UTF-8."""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

_SIGNATURE_BYTES = 4


def peek(chunks: Iterable[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """At least the first `size` bytes, if there are as many, and the whole stream again."""
    rest = iter(chunks)
    head = b""
    while len(head) < size and (chunk := next(rest, None)) is not None:
        head += chunk
    return head, chain([head], rest)


def to_utf8(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Recode UTF-16 and UTF-32, with or without a byte-order mark. Anything else passes through."""
    head, chunks = peek(chunks, _SIGNATURE_BYTES)
    # A run of NULs is what a crash leaves in a file, not a sign of UTF-32.
    encoding = json.detect_encoding(head) if any(head[:_SIGNATURE_BYTES]) else "utf-8"
    if encoding == "utf-8":
        yield from chunks
    elif encoding == "utf-8-sig":
        yield next(chunks).removeprefix(codecs.BOM_UTF8)
        yield from chunks
    else:
        for text in codecs.iterdecode(chunks, encoding, errors="replace"):
            yield text.encode()


def from_windows_1252(data: bytes) -> bytes:
    """Recode what Windows calls ANSI. UTF-8 passes through, even when part of it is damaged."""
    if data.isascii() or not data.decode(errors="ignore").isascii():
        return data
    return data.decode("cp1252", errors="replace").encode()
