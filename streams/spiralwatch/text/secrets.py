"""Masks keys, tokens and passwords. Every pattern runs in linear time."""

import re

MASK = "***"

_SECRET_NAME = (
    r"(?:passw(?:or)?d|passphrase|pwd|(?<![a-z])pass|secret(?:_\w{1,20})?|token|credentials?|signature|\bsig"
    r"|\bauth|(?:api|access|private|secret|account|auth|signing|encryption)[ _-]?key|(?-i:_KEY)|(?<=[?&])key)"
)
# Quotes may be escaped, as they are in JSON inside JSON. The end of an excerpt may cut a value off.
_VALUE = r"""(?:\[[^\]]*+\]?|"(?:[^"\\]|\\.)*+"?|\\{1,3}"[^"]*+"?|'[^']*+'?|[^\s"',;&}]++)"""

# Group 1, where there is one, is the part that stays.
_SHAPES = [
    re.compile(shape)
    for shape in (
        r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY"
        r".*?(?:-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----|\Z)()",
        r"(://[^\s/:@]{0,200}+:|https?://(?=[\w.~%-]{1,200}+@))[^\s/]{1,200}(?=@)",
        r"(?i)(cookie\\{0,3}[\"']?[:=] ?\\{0,3}[\"']?)[^\"'\n]++",
        r"(?i)(authorization\\{0,3}[\"']?\s?[:=]\s?\\{0,3}[\"']?(?:[a-z]{3,10} )?|\bbearer )[\w.~+/=-]{6,}+",
        rf"(?i)({_SECRET_NAME}\\{{0,3}}[\"']?[ ]{{0,3}}(?:=>|[:=])[ ]{{0,3}}){_VALUE}",
        rf"(?i)((?:--[a-z-]{{0,20}}?|_){_SECRET_NAME} ){_VALUE}",
        r"((?:\s-u|--user)[ =][\"']?[^\s:]{1,100}+:)[^\s\"']++",
        r"(\b(?:mysql\w{0,5}|mariadb|sshpass|login)\b[^\n|;]{0,120}?\s-p ?)[^\s\"]++",
        r"(hooks\.slack\.com/services/)[\w/]++",
        r"(?:(?<![\w-])|(?<=\\[nt]))()(?:"
        r"[sprx]k[-_][\w-]{16,}+|gh[pousr]_\w{16,}+|github_pat_\w++|glpat-[\w-]++|xox[a-z]-[\w-]++"
        r"|(?:AKIA|ASIA)[A-Z0-9]{12,}+|AIza[\w-]{20,}+|ya29\.[\w.-]++|(?:hf|npm|gsk|whsec)_[A-Za-z0-9]{20,}+"
        r"|pypi-[\w-]{30,}+|SG\.[\w.-]{30,}+|eyJ[\w-]{10,}+[\w.-]*+)",
    )
]
# Most text holds none of these, and one scan for them is far cheaper than all the shapes.
_HINT = re.compile(
    r"pass|pwd|secret|token|credential|cookie|sig|auth|key|bearer|://|-u|mysql|mariadb|login|slack"
    r"|[sprx]k[-_]"
    r"|gh[pousr]_|github_pat|glpat|xox|akia|asia|aiza|ya29|hf_|npm_|whsec|pypi-|sg\.|eyj"
)


def mask_secrets(text: str) -> str:
    if _HINT.search(text.lower()):
        for shape in _SHAPES:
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
