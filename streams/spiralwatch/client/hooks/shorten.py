"""Cuts the middle out of huge values, leaving a digest so that different values stay different."""

import hashlib
import json
from typing import Any

from spiralwatch.text.secrets import mask_secrets

MOST_CHARACTERS = 64_000
_EDGE = 16_000
_EDGE_LINES = 100
_MARGIN = 8_000  # longer than a private key
_MOST_FIELDS = 32
_MOST_DEPTH = 2


def shorten_payload(payload: dict[str, Any]) -> dict[str, Any]:
    return {name: _shorten(value, 0) for name, value in payload.items()}


def _shorten(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return _cut(value)
    if isinstance(value, dict) and len(value) <= _MOST_FIELDS and depth < _MOST_DEPTH:
        value = {name: _shorten(inner, depth + 1) for name, inner in value.items()}
    text = json.dumps(value, ensure_ascii=False, sort_keys=True)
    return value if len(text) <= 4 * MOST_CHARACTERS else _cut(text)


def _cut(text: str) -> str:
    if len(text) <= MOST_CHARACTERS:
        return text
    # Masking reads past each cut, since half a secret could no longer be recognised.
    head = mask_secrets(text[: _EDGE + _MARGIN])[:-_MARGIN]
    tail = mask_secrets(text[-_EDGE - _MARGIN :])[_MARGIN:]
    # Counted in lines, the cut stays put when a duration or a process id gains a digit.
    head = "\n".join(head.split("\n")[:_EDGE_LINES])
    tail = "\n".join(tail.split("\n")[-_EDGE_LINES:])
    middle = text[len(head) : len(text) - len(tail)]
    digest = hashlib.sha256(middle.encode(errors="replace")).hexdigest()[:16]
    return f"{head}\n[shortened_{digest}]\n{tail}"
