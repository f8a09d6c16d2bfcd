"""Yes-or-no searches on the Rust regex engine that comes with pydantic.

It reads a text once, however many alternatives a pattern has, where `re` tries each at every position.
It has no look-around and gives no match, so it is for vocabularies, and for screening what `re` must see.
"""

import re
from collections.abc import Callable

from pydantic_core import SchemaValidator, core_schema

_PART = r"\\.|\[(?:\\.|[^\]\\])+\]"  # an escape or a class, in which a bracket is no bracket
_INNER = rf"(?:{_PART}|[^()\\\[])"
_LOOK_AROUND = re.compile(rf"\(\?<?[=!](?:{_INNER}|\({_INNER}*\))*\)|\\b|({_PART})")
_AT_MOST = re.compile(r"\{0,\d+\}")  # which that engine compiles as so many copies


def searcher(*alternatives: str) -> Callable[[str | bytes], bool]:
    """Whether a text holds any of the patterns. Bytes must be UTF-8."""
    schema = core_schema.str_schema(pattern="|".join(alternatives), regex_engine="rust-regex")
    return SchemaValidator(schema).isinstance_python


def screened_searcher(pattern: str) -> Callable[[str], bool]:
    """The same for a pattern of `re` with look-around. `re` sees only the texts that match it without."""
    wider = _AT_MOST.sub("*", _LOOK_AROUND.sub(r"\1", pattern))
    may_match, exact = searcher(wider), re.compile(pattern)
    return lambda text: may_match(text) and bool(exact.search(text))
