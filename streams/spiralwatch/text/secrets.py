"""Masks keys, tokens and passwords. Every pattern runs in linear time."""

import re

from spiralwatch.text.search import searcher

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
