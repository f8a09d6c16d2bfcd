"""Tells JSON that is too dear to parse. A list takes two bytes to write, and up to 200 to hold."""

import re

MAX_COLLECTIONS = 500_000

_STRING = re.compile(rb'"(?>[^"\\]++|\\.)*+"?', re.DOTALL)


def has_too_many_collections(text: bytes | str, most: int = MAX_COLLECTIONS) -> bool:
    """Whether it opens more than `most` lists and objects. It need not be valid."""
    if len(text) <= most:
        return False
    raw = text.encode(errors="replace") if isinstance(text, str) else text
    return _brackets(raw) > most and _brackets(_STRING.sub(b"", raw)) > most


def _brackets(raw: bytes) -> int:
    return raw.count(b"[") + raw.count(b"{")
