"""Yes-or-no searches on the Rust regex engine that comes with pydantic.

It reads a text once, however many alternatives a pattern has, where `re` tries each at every position.
It has no look-around and gives no match, so it is for vocabularies, and for screening what `re` must see.
"""

from collections.abc import Callable

from pydantic_core import SchemaValidator, core_schema


def searcher(*alternatives: str) -> Callable[[str | bytes], bool]:
    """Whether a text holds any of the patterns. Bytes must be UTF-8."""
    schema = core_schema.str_schema(pattern="|".join(alternatives), regex_engine="rust-regex")
    return SchemaValidator(schema).isinstance_python
