"""Masks the secrets in a JSON value, and keeps values apart that differed only by them."""

import hmac
import json
from typing import Any

from spiralwatch.fingerprint.noise import as_letters
from spiralwatch.text.secrets import MASK, mask_secrets

_MOST_DEPTH = 50
_TAG_BYTES = 4


class Masker:
    """Each mask ends in a tag of what it hides. Without `key`, a guess cannot be checked against a tag."""

    def __init__(self, key: bytes) -> None:
        self._key = key

    def __call__(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if not isinstance(value, dict | list):
            return value
        if depth >= _MOST_DEPTH:
            return self._text(json.dumps(value))
        if isinstance(value, list):
            return [
                self._hide(item) if _follows_secret_flag(before, item) else self(item, depth + 1)
                for before, item in zip([None, *value], value, strict=False)
            ]
        return {
            self._text(name): self._hide(item) if _is_secret(name, value) else self(item, depth + 1)
            for name, item in value.items()
        }

    def _text(self, text: str) -> str:
        masked = mask_secrets(text)
        if masked == text:
            return text
        # What lies between the pieces that were kept is what was hidden.
        first, *pieces = masked.split(MASK)
        parts, position = [first], len(first)
        for number, piece in enumerate(pieces, 1):
            start = len(text) - len(piece) if number == len(pieces) else text.find(piece, position)
            hidden = text[position:start]
            parts += [MASK if hidden == MASK else self._hide(hidden), piece]
            position = start + len(piece)
        return "".join(parts)

    def _hide(self, secret: Any) -> str:
        tag = hmac.digest(self._key, json.dumps(secret, sort_keys=True).encode(), "sha256")
        return MASK + as_letters(tag[:_TAG_BYTES].hex())


def _is_secret(name: str, fields: dict[str, Any]) -> bool:
    """By its own name, or by its neighbour in a pair such as {"name": "API_KEY", "value": ...}."""
    if not fields[name] or fields[name] is True:
        return False
    label = fields.get("name", fields.get("key")) if name == "value" else name
    return isinstance(label, str) and MASK in mask_secrets(f'"{label}": "anything"')[-len(MASK) - 1 :]


def _follows_secret_flag(before: Any, word: Any) -> bool:
    if not (isinstance(before, str) and before.startswith("-") and isinstance(word, str)):
        return False
    return mask_secrets(f" {before} {word}") != f"{mask_secrets(' ' + before)} {mask_secrets(word)}"
