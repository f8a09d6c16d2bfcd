"""Builds HTML in such a way that a plain string is always text."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from spiralwatch.text.terminal import legible


class Markup(str):
    __slots__ = ()


Content: TypeAlias = "str | Iterable[Content] | None"


def tag(name: str, *content: Content, **attributes: object) -> Markup:
    """`class_` gives `class`, and `data_by` gives `data-by`. What is None is left out."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_joined(value if isinstance(value, str) else str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{pairs}>{_joined(content)}</{name}>")


def exact(value: str) -> Markup:
    """For an attribute that a script reads back, and nobody sees."""
    return Markup("".join(char if char.isprintable() else f"&#{ord(char)};" for char in escape(value)))


def _joined(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Markup) else escape(legible(content))
    return "".join(map(_joined, content or ()))
