"""Masks keys, tokens and passwords, in text and in JSON values. Every pattern runs in linear time."""

import hmac
import json
import re
from typing import Any

from spiralwatch.text.search import searcher
from spiralwatch.text.shortener import as_letters

MASK = "***"

_KEY_KINDS = "api|access|private|secret|account|auth|signing|encryption"
_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|pwd|(?<![a-z])pass|secret(?:_\w{1,20})?|token|credentials?|signature|\bsig"
    rf"|\bauth|(?:{_KEY_KINDS})[ _-]?key|(?-i:_KEY)|(?<=[?&])key)"
)
_NAME_STEM = (
    r"(?:passw(?:or)?d|passphrase|pwd|pass|secret(?:_\w+)?|token|credentials?|signature|sig|auth|key)"
)
# Quotes may be escaped, as they are in JSON inside JSON. The end of an excerpt may cut a value off.
_VALUE = r"""(?:\[[^\]]*+\]?|"(?:[^"\\]|\\.)*+"?|\\{1,3}"[^"]*+"?|'[^']*+'?|[^\s"',;&}]++)"""

# Each shape comes with words without which it cannot match. Group 1 of a shape is the part that stays.
_SHAPES = {
    "private key": r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY"
    r".*?(?:-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----|\Z)()",
    r"://\S*@": r"(://[^\s/:@]{0,200}+:|https?://(?=[\w.~%-]{1,200}+@))[^\s/]{1,200}(?=@)",
    "cookie": r"(?i)(cookie\\{0,3}[\"']?[:=] ?\\{0,3}[\"']?)[^\"'\n]++",
    "authorization|bearer": r"(?i)(authorization\\{0,3}[\"']?\s?[:=]\s?\\{0,3}[\"']?(?:[a-z]{3,10} )?"
    r"|\bbearer )[\w.~+/=-]{6,}+",
    rf"""{_NAME_STEM}\\*["']? *[:=]""": (
        rf"(?i)({_SECRET_NAME}\\{{0,3}}[\"']?[ ]{{0,3}}(?:=>|[:=])[ ]{{0,3}}){_VALUE}"
    ),
    rf"(?:--\S*|_(?:{_KEY_KINDS})?[ _-]?){_NAME_STEM} |--\S* key ": (
        rf"(?i)((?:--[a-z-]{{0,20}}?|_){_SECRET_NAME} ){_VALUE}"
    ),
    "-u[ =]|--user": r"((?:\s-u|--user)[ =][\"']?[^\s:]{1,100}+:)[^\s\"']++",
    r"\s-p": r"(\b(?:mysql\w{0,5}|mariadb|sshpass|login)\b[^\n|;]{0,120}?\s-p ?)[^\s\"]++",
    r"hooks\.slack": r"(hooks\.slack\.com/services/)[\w/]++",
    r"[sprx]k[-_]|gh[pousr]_|github_pat|glpat|xox|a[ks]ia|aiza|ya29|hf_|npm_|whsec|pypi-|sg\.|eyj": (
        r"(?:(?<![\w-])|(?<=\\[nt]))()(?:"
        r"[sprx]k[-_][\w-]{16,}+|gh[pousr]_\w{16,}+|github_pat_\w++|glpat-[\w-]++|xox[a-z]-[\w-]++"
        r"|(?:AKIA|ASIA)[A-Z0-9]{12,}+|AIza[\w-]{20,}+|ya29\.[\w.-]++|(?:hf|npm|gsk|whsec)_[A-Za-z0-9]{20,}+"
        r"|pypi-[\w-]{30,}+|SG\.[\w.-]{30,}+|eyJ[\w-]{10,}+[\w.-]*+)"
    ),
}
_may_hold_any = searcher(*_SHAPES)
_SCREENED_SHAPES = [(searcher(words), re.compile(shape)) for words, shape in _SHAPES.items()]

_MOST_DEPTH = 50
_TAG_BYTES = 4


def mask_secrets(text: str) -> str:
    lowered = text.lower().encode(errors="replace")
    if _may_hold_any(lowered):
        for may_hold, shape in _SCREENED_SHAPES:
            if may_hold(lowered):
                text = shape.sub(rf"\1{MASK}", text)
    return text


def excerpt(text: str, limit: int) -> str:
    """The start of `text`, masked, in at most `limit` characters."""
    # Masking comes first and reads past the cut, so that a secret lying across it is still recognised.
    masked = mask_secrets(text[: reach(limit)])
    return masked if len(masked) <= limit and len(text) <= reach(limit) else masked[: limit - 1] + "…"


def reach(limit: int) -> int:
    """How much of a text `excerpt` reads."""
    return limit + 200


class Masker:
    """Masks a JSON value, and keeps values apart that differed only by their secrets.

    Each mask ends in a tag of what it hides. Without `key`, a guess cannot be checked against a tag.
    With None for a key there are no tags.
    """

    def __init__(self, key: bytes | None) -> None:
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
        if self._key is None:
            return MASK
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
