"""Shortens the huge values in a hook's input."""

import json
from collections.abc import Mapping
from typing import Any

from spiralwatch.fingerprint.noise import denoise
from spiralwatch.text.secrets import mask_secrets
from spiralwatch.text.shortener import Shortener, unescaped

MOST_CHARACTERS = 64_000
_MOST_FIELDS = 32
_MOST_DEPTH = 2
# A time or an id in a call's arguments is no noise: it makes another call.
_INPUT = Shortener(MOST_CHARACTERS, 16_000, mask=mask_secrets)
_OUTPUT = _INPUT._replace(denoise=denoise)


def shorten_payload(payload: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _shorten_field(name, value) for name, value in payload.items()}


def _shorten_field(name: str, value: Any) -> Any:
    if name == "tool_calls" and isinstance(value, list):
        return [shorten_payload(call) for call in value if isinstance(call, dict)]
    return _shorten(value, _INPUT if name == "tool_input" else _OUTPUT, 0)


def _shorten(value: Any, cut: Shortener, depth: int) -> Any:
    if isinstance(value, str):
        return cut(value)
    if isinstance(value, dict) and len(value) <= _MOST_FIELDS and depth < _MOST_DEPTH:
        value = {name: _shorten(inner, cut, depth + 1) for name, inner in value.items()}
    text = json.dumps(value, ensure_ascii=False, sort_keys=True)
    return value if len(text) <= 4 * MOST_CHARACTERS else cut(unescaped(text))
