"""Where the value that starts at some place in a text ends, and whether it could be a secret."""

import re
import sys

Span = tuple[int, int]

QUOTE = r"""\\{0,15}+["'`]"""
"""It may be escaped, as in JSON inside JSON."""
_STRING_PREFIX = r"(?:[bfru]{1,2}|[@$NL])?"
STRING_START = _STRING_PREFIX + QUOTE

# The end of an excerpt may cut a string off.
_QUOTED = re.compile(
    rf"""(?s){_STRING_PREFIX}(?P<quote>"{{3}}|'{{3}}|{QUOTE})"""
    r"""(?P<value>(?>[^"'`\\]++|(?!(?P=quote)(?!\w))(?:\\++.?|.)|(?P=quote){2})*+)"""
)
# A password may hold any sign, so one ends the value only where the next field seems to begin.
_BARE = re.compile(
    r"""(?>[^\s"'`,;&<\\]++|[,;&](?![\w.-]{1,40}=|["'\\])(?=\S)|["'`<](?=\w)|\\++(?!["']))++"""
)
_OPENERS, _CLOSERS = "[{(", "]})"
_BRACKET_OR_STRING = re.compile(r"""[\[\]{}()]|"[^"\n]{0,200}+"|'[^'\n]{0,200}+'""")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|bot|apikey|api-key|ssws|negotiate|ntlm) ++(?=\S)")
_STAND_IN = re.compile(
    r"(?:(?i:none|null|nil|true|false|yes|no|undefined|str|string|bytes|int|bool)|\d{1,3}"
    r"|\$[A-Z_]{1,60}+|\$\{\w{1,60}+\}|\$\{\{[ \w.]{1,80}+\}\})"
    r"(?:[,;:)\]}\"'\\]*+(?:\s|$)|[,;)\]}]|\\*+[\"'](?!\w))"
)
_A_LETTER_AND_A_DIGIT = re.compile(r"(?=[^\s\"']{0,63}?\d)(?=[^\s\"']{0,63}?[A-Za-z])[^\s\"'(\[{]{6}")
_GENERATED = re.compile(
    rf"(?>{QUOTE})?+"
    r"(?=[\w+=-]{10,64}+(?![./(\[]\w))"
    r"(?=[\w+=-]{0,64}?(?:[A-Za-z]\d{1,9}[A-Za-z]|\d[A-Za-z]{1,9}\d|[a-z][A-Z][A-Za-z]{0,20}\d))"
)


def value_at(text: str, start: int, limit: int = sys.maxsize) -> Span | None:
    """The inside of a string or of brackets, or else one word. None for `null`, `$NAME` and their kind."""
    quoted = _QUOTED.match(text, start, limit)
    inner = quoted.start("value") if quoted else start
    if scheme := _SCHEME.match(text, inner):
        inner = scheme.end()
    if _STAND_IN.match(text, inner, quoted.end() if quoted else len(text)):
        return None
    if quoted:
        end = quoted.end()
    elif text.startswith(tuple(_OPENERS), inner):
        inner, end = inner + 1, _closing_bracket(text, inner, limit)
    elif bare := _BARE.match(text, inner, limit):
        end = inner + len(bare[0].rstrip(_CLOSERS))
    else:
        return None
    return (inner, end) if inner < end else None


def could_be_a_password(text: str, start: int = 0) -> bool:
    """Whether the value is unlike the next word of a sentence."""
    return bool(_A_LETTER_AND_A_DIGIT.match(text, start))


def looks_generated(text: str, start: int = 0) -> bool:
    """Whether the value is unlike a name, a number or a path."""
    return bool(_GENERATED.match(text, start))


def _closing_bracket(text: str, start: int, limit: int) -> int:
    depth = 0
    for token in _BRACKET_OR_STRING.finditer(text, start, limit):
        depth += (token[0] in _OPENERS) - (token[0] in _CLOSERS)
        if not depth:
            return token.start()
    return min(len(text), limit)
