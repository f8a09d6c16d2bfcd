"""The items of a Markdown checklist."""

import re
from collections.abc import Iterator

_TICKS = set("xX\N{MULTIPLICATION SIGN}✓✔✅")
# Editors turn a hyphen into a dash or a bullet, and formatters escape brackets. `[x](url)` is a link.
_CHECKBOX = re.compile(
    r"[\s>]*+(?:(?:[-*+•\u2010-\u2015\u2212]|\d{1,9}[.)]|#{1,6})\s*+)*+"
    r"\\?\[\s*+(?P<mark>[^\w\s\]\\]|[xX])?\s*+\\?\](?![(\[])"
)
_FENCE = re.compile(r"[\s>]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?P<info>.*)")


def markdown_tasks(text: str) -> list[bool]:
    """Whether each box is ticked. One in a code block or a comment is only an example."""
    prose = (line for language, line in _lines(text) if language is None)
    return [box["mark"] in _TICKS for line in prose if (box := _CHECKBOX.match(line))]


def fenced_json(text: str) -> str:
    """The text with all but its `json` code blocks blanked, so that lines keep their numbers."""
    return "\n".join(line if language == "json" else "" for language, line in _lines(text))


def _lines(text: str) -> Iterator[tuple[str | None, str]]:
    """Each line, after the language of its code block if it is in one. Fences and comments are blank."""
    open_fence, language, in_comment = "", "", False
    for line in text.splitlines():
        fence = _FENCE.match(line)
        if open_fence:
            if not (fence and fence["fence"].startswith(open_fence) and not fence["info"].strip()):
                yield language, line
                continue
            open_fence = ""
        elif in_comment or line.lstrip().startswith("<!--"):
            in_comment = "-->" not in line
        elif fence:
            open_fence, language = fence["fence"], fence["info"].strip().lower()
        else:
            yield None, line
            continue
        yield None, ""
