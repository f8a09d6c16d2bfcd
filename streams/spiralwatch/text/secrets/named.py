"""Finds the secrets in a text by the names that go with them: in settings, code, headers, flags and XML."""

import re
from collections.abc import Iterator

from spiralwatch.text.secrets.names import LONGEST_NAME, Names, Secrecy
from spiralwatch.text.secrets.values import (
    QUOTE,
    STRING_START,
    Span,
    could_be_a_password,
    looks_generated,
    value_at,
)

_TYPE = (
    r"(?:: ?[&A-Za-z][\w.|\[\] &'?<>]{0,40}+| (?:As String|string|text|varchar\(\d{1,5}\)) |\[\d{0,5}\] ?"
    r"| \{ ?get;[\w; ]{0,20}+\} )"
)
_OPERATOR = rf"(?:=>|<-|(?:[:?+|!=]|\|\||\?\?)?==?|[:\uff1a]|(?:\?\?|\?:|\|\||or)(?= {STRING_START}))"
_IS = rf"(?:{QUOTE})?\s{{0,9}}+[:=>]\s{{0,9}}+"

# What may lie between a name and its value.
_PAIR = re.compile(
    rf"</key>\s{{0,40}}+<string>|(?:{QUOTE} \{{)?(?:(?!\s- )[^{{}}]){{0,80}}?"
    rf"(?:[vV]alue|VALUE|(?<=[\"'])to|\b(?:text|default|new|(?P<old>old)|(?:stringD|d)ata(?={_IS}\{{))){_IS}"
)
_NEW = re.compile(rf"[^{{}}]{{0,20}}?\bnew{_IS}")
_ELEMENT = re.compile(r"[^<>]{0,200}+>\s{0,40}+(?:<[vV]alue>|<!\[CDATA\[)?(?=[^<\s])")
_BLOCK = re.compile(r" {0,9}+: {0,9}+(?:[|>][+-]?)?[ \r]{0,9}+\n")
_ASSIGNMENT = re.compile(
    rf"(?:{QUOTE})?[\])*]{{0,2}}(?:{_TYPE}(?==))?[ \t]{{0,80}}+{_OPERATOR}(?:\*\*(?= ))?\s{{0,80}}+"
    rf"(?P<bracket>\(\s{{1,80}}+(?={STRING_START}))?"
)
_ARGUMENT = re.compile(
    rf"{QUOTE}(?:\s{{0,9}}+,|\) \{{)\s{{0,40}}+(?:default ?= ?)?(?={STRING_START})"
    rf"(?![^,]{{0,60}}?[\"'] ?:)|\((?={QUOTE})"
)
_TYPED_IN = re.compile(rf"[^\n()]{{0,40}}+\)\.(?:fill|type|send_?[kK]eys|setValue)\((?={STRING_START})")
_FOR_WHOM = re.compile(r" (?:[a-z]{1,12} ){0,3}for [^\n:]{1,60}+: {1,9}+")
_GAP = re.compile(r"[ \t]{1,80}+(?>is:? |(?:set )?to |\\\n\s{0,40}+|(?:[|│]|\.{3,80}+) {1,40}+)?+(?=[^\s-])")

# These read the text before a name.
_NAME_BACKWARDS = re.compile(rf"(?:[yY][eE][kK] (?=[A-Za-z]))?[\w.-]{{0,{LONGEST_NAME}}}+")
_LABEL_FIELD = re.compile(
    rf"(?i:name|key|type|kind|id|header|field|label|selector|element|setting){_IS}(?:{QUOTE})?#?$"
    rf"|variable {QUOTE}$|path{QUOTE}: ?{QUOTE}/[\w/]{{0,30}}+$"
)
_VALUE_FIELD = re.compile(rf"(?s).*(?i:value){_IS}(?=[^{{}}<>]*+$)")
_LINE_START = re.compile(r"(?:^|[\n\"']|: )(?P<indent>[ \t]*+)(?:- )?$")  # or a log line's message

_LINE = re.compile(r"(?P<indent>[ \t]*+)(?P<item>- )?[^\n]*+\n?")
_MORE_WORDS = re.compile(r"[^\n\"'`#\\]*+")
_REST_OF_A_HEADER = re.compile(r"""(?>[^\n"'\\]++|(?<==)"[^\n"]*+"?)*+""")
_A_CALL = re.compile(r"(?:await |new )?[A-Za-z_][A-Za-z_.:!]{0,60}+[(\[]")
# Up to the first string of an expression that is not a name to look up, as `API_KEY` is in `env["API_KEY"]`.
_UP_TO_A_STRING = re.compile(
    rf"(?>(?:(?i:env|get|config|fetch|input)\w{{0,20}}+\(|\w\[){QUOTE}[^\"'\n]{{0,80}}+[\"']|[^\"'`\\\n;#]){{1,100}}+"
    rf"(?<=[\s(=])(?={QUOTE}[^\s,\]}}])"
)
_PROSE = re.compile(
    r"(?i)(?:a|an|the|or|and|not|in|on|of|as|if|for|from|with|was|has|are|does|must|should|can|cannot|will|may"
    r"|set|env|environment|variable|option|flag|argument|parameter|field|header|token|auth\w*|missing|required"
    r"|no|invalid|expired|found|import|\W+)[.,:;)]?(?!\S)"
)


def find(text: str, names: Names) -> Iterator[Span]:
    position = 0
    for end in names.ends_in(text):
        if end <= position:
            continue
        backwards = _NAME_BACKWARDS.match(text[max(0, end - LONGEST_NAME) : end][::-1])
        start = end - (backwards.end() if backwards else 0)
        secrecy = names.secrecy_of(text[start:end])
        if secrecy is Secrecy.CERTAIN or text[max(0, start - 1) : end] in ("?key", "&key"):
            span = _paired(text, start, end) or _value_of(text, start, end)
        else:
            span = _generated_value(text, start, end) if secrecy else None
        if span:
            yield span
            position = span[1]


def _generated_value(text: str, start: int, end: int) -> Span | None:
    link = _ASSIGNMENT.match(text, end) or (text[start] == "-" and _GAP.match(text, end))
    return value_at(text, link.end()) if link and looks_generated(text, link.end()) else None


def _paired(text: str, start: int, end: int) -> Span | None:
    """Where the name is itself a value, as in `name: API_KEY, value: ...`, in either order."""
    if not _LABEL_FIELD.search(text[max(0, start - 40) : start]):
        return None
    if link := _PAIR.match(text, end):
        span = _content(text, link.end()) if link[0].endswith(">") else value_at(text, link.end())
        new = link["old"] and _NEW.match(text, span[1] if span else link.end())
        return ((span or later)[0], later[1]) if new and (later := value_at(text, new.end())) else span
    if (
        "<" in text[max(0, start - 40) : start]
        and (link := _ELEMENT.match(text, end))
        and "/>" not in link[0]
    ):
        return _content(text, link.end())
    link = _VALUE_FIELD.match(text, max(0, start - 300), start)
    return link and value_at(text, link.end(), start)


def _value_of(text: str, start: int, end: int) -> Span | None:
    name, before = text[start:end], text[max(0, start - 40) : start]
    if before.endswith(("<", ":")) and "</" not in before[-9:] and (link := _ELEMENT.match(text, end)):
        return _content(text, link.end())
    line = _LINE_START.search(before)
    if line and (link := _BLOCK.match(text, end)) and (span := _block(text, link.end(), len(line["indent"]))):
        return span
    if link := _ASSIGNMENT.match(text, end):
        return _assigned(text, name, link, starts_a_line=bool(line))
    if link := _ARGUMENT.match(text, end) or _TYPED_IN.match(text, end):
        return value_at(text, link.end())
    if (link := _FOR_WHOM.match(text, end)) and could_be_a_password(text, link.end()):
        return value_at(text, link.end())
    is_a_syntax_error = before.lower().endswith("unexpected ")
    if (link := _GAP.match(text, end)) and _is_a_value(text, name, link) and not is_a_syntax_error:
        return value_at(text, link.end())
    return None


def _assigned(text: str, name: str, link: re.Match[str], *, starts_a_line: bool) -> Span | None:
    at, words = link.end(), name.lower()
    # What follows may be the next line of a program, or the name of a test that passed.
    is_unsure = ("\n" in link[0] and not link["bracket"]) or (name == "PASS" and link[0].startswith(":"))
    if is_unsure and not (text.startswith(("'", '"'), at) or could_be_a_password(text, at)):
        return None
    span = value_at(text, at)
    if span is None or span[0] != at:
        return span
    if name.endswith("PWD") and text.startswith("/", at):
        return None
    is_code, is_call = link[0].endswith("= "), _A_CALL.match(text, at)
    if (is_code or is_call) and (code := _UP_TO_A_STRING.match(text, at)):
        string = value_at(text, code.end()) or span
        return string if is_call else (at, max(span[1], string[1]))
    if is_code and is_call:
        return None
    # With no quotes, these may run on past a space.
    if "cookie" in words or ("authorization" in words and text.startswith(" ", span[1])):
        return at, _end_of(_REST_OF_A_HEADER, text, span[1])
    if starts_a_line and words.endswith(("password", "passphrase", "mnemonic")) and link[0].endswith(" "):
        return at, _end_of(_MORE_WORDS, text, span[1])
    return span


def _is_a_value(text: str, name: str, gap: re.Match[str]) -> bool:
    """With nothing but space after a name, what follows may as well be the rest of a sentence."""
    at = gap.end()
    if text.startswith(("'", '"', "\\"), at) or could_be_a_password(text, at):
        return True
    is_no_word = name.startswith("-") or "_" in name or name.lower() == "bearer"
    stands_apart = any(sign in gap[0] for sign in ("\t", "  ", "|", "│"))
    return (is_no_word or stands_apart) and not _PROSE.match(text, at)


def _content(text: str, start: int) -> Span:
    """Of an XML element."""
    end = text.find("</", start)
    return start, len(text) if end < 0 else end


def _block(text: str, start: int, indent: int) -> Span | None:
    """The lines of YAML from `start` that belong to a key at `indent`."""
    end = start
    while (line := _LINE.match(text, end)) and len(line["indent"]) + bool(line["item"]) > indent:
        end = line.end()
    block = text[start:end]
    return (end - len(block.lstrip()), start + len(block.rstrip())) if block.strip() else None


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return start + len(found[0].rstrip()) if found else start
