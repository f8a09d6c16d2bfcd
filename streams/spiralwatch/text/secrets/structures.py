"""JSON as the masker meets it: inside a text, cut short, and with one field that says what another is."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic_core import from_json

from spiralwatch.text.search import searcher
from spiralwatch.text.secrets.names import LONGEST_NAME

LABELS = (
    "name|key|header|field|label|selector|element|placeholder|type|kind|id|env|var|variable|param|option|path"
    "|setting"
)
_VALUES = "values?|val|text|data|content|default|body|old|new"
_LABEL_FIELD = re.compile(f"(?i)(?:{LABELS})$|^k$")
_VALUE_FIELD = re.compile(f"(?i)(?:{_VALUES})$|^(?:v|to)$")
_A_STRING = re.compile(r'(?s)"(?>[^"\\]++|\\.)*+"?')
_MOST_LABELS = 20

has_a_value_field = searcher(f'(?i)(?:{_VALUES})" ?:')


def is_a_label(name: str, value: Any) -> bool:
    return isinstance(value, str) and bool(_LABEL_FIELD.search(name[-20:]))


def is_a_value(name: str) -> bool:
    return bool(_VALUE_FIELD.search(name[-20:]))


def structure_in(text: str, *, is_cut: bool = False) -> Any:
    """Many tools give their JSON as a string."""
    if text.startswith(("{", "[", '"')):
        if "\n" in text:  # A result is shown with real line breaks, even inside its strings.
            text = _A_STRING.sub(lambda string: string[0].replace("\n", "\\n"), text)
        with suppress(ValueError):
            return from_json(text.encode(), allow_partial="trailing-strings" if is_cut else False)
    return None


def add_labels(start: Any, whole: Any) -> None:
    """Gives each object that a cut left open the labels that it has in the whole structure."""
    if isinstance(start, list) and isinstance(whole, list) and 0 < len(start) <= len(whole):
        add_labels(start[-1], whole[len(start) - 1])
    elif isinstance(start, dict) and isinstance(whole, dict) and start:
        last = next(reversed(start))
        add_labels(start[last], whole.get(last))
        labels = (name for name, value in whole.items() if is_a_label(name, value))
        start |= {name: whole[name][: LONGEST_NAME + 1] for name in islice(labels, _MOST_LABELS)}


def dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
