"""Makes outside text safe to print."""

import re

UNWRAPPED = 200
"""The width of output that goes to no terminal."""

_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, with control, direction and broken characters spelled out as escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def legible(text: str) -> str:
    """The same for a page or a file, which can hold the joiners and wide spaces that some scripts need."""
    return _UNSEEN.sub(lambda match: printable(match[0]), text)
