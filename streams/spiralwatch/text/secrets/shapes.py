"""Finds the secrets in a text that have no name: by an issuer's prefix, or a place in a URL or a command."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from spiralwatch.text.search import searcher
from spiralwatch.text.secrets.values import STRING_START, Span, value_at

# The words of a command are apart by spaces, or are the items of a list that was printed.
_GAP = r"""(?:\s{1,40}+(?:\\\n\s{0,40}+)?|\\{0,7}+["'],\s{0,40}+)"""
_FLAG = r"""(?<=[\s"'])"""
_QUOTE = r"""(?:\\{0,7}+["'])?"""
_SAME_COMMAND = r"(?:[^\n|;]|(?<=[\\,])\n){0,200}?"
_AN_ARGUMENT = r"\s{0,40}+(?:\{[^{}]{0,200}+\}|[^\s,()]{1,200}+),\s{0,40}+"
_PREFIXED = (
    r"[sprx]k[-_](?=[\w-]{0,40}?[A-Z0-9])[\w-]{16,}+",
    r"gh[pousr]_\w{16,}+|github_pat_\w++|gl(?:pat|rt|dt|ptt)-[\w.-]++|xox[a-z](?:\.xox[a-z])?-[\w-]++",
    r"(?:AKIA|ASIA)[A-Z0-9]{12,}+|AIza[\w-]{20,}+|ya29\.[\w.-]++|GOCSPX-[\w-]++|hv[sbr]\.[\w-]{20,}+",
    r"(?:hf|npm|gsk|whsec|shpat|shpss|dop_v1|lsv2_pt|lin_api|dckr_pat|glsa|r8|sbp)_[A-Za-z0-9][\w-]{19,}+",
    r"(?:pypi|xapp|xai|pplx|tvly|nvapi)-(?=[\w-]{0,40}?[A-Z0-9])[\w-]{30,}+|dapi[0-9a-f]{32}",
    r"SG\.[\w.-]{30,}+|eyJ[\w-]{10,}+[\w.-]*+|AGE-SECRET-KEY-\w++",
)

# Each shape comes with words without which it cannot match, in lower case. The secret is the group of that
# name or, in a shape without one, the value that follows the match.
_SHAPES = {
    "private key": (
        r"(?s)(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?"
        r"(?:-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----|\Z))"
    ),
    # Kubernetes secrets, as people write them and as kubectl prints them, where the kind comes last.
    "kind: secret": (
        r"kind: Secret\r?\n(?:(?!---|.{0,9}kind:).{0,200}+\n){0,30}?(?:data|stringData):\r?\n[ \t]++"
        r"(?P<secret>.*+(?>\n[ \t].*+)*+)"
    ),
    r"apiversion: v1\s+data:": (
        r"apiVersion: v1\s{1,20}+data:\s{1,20}+(?P<secret>[\w.-]++: [\w+/=]*+"
        r"(?>\r?\n {1,20}+(?!kind:)[\w.-]++(?:: ?[\w+/=]*+)?)*+)(?=\s{0,20}+(?:kind: S|$))"
    ),
    # Digits and then a slash are a port, and the @ after them belongs to the path.
    r":\\*/\S*@": (
        r"""[a-z]:(?>\\{0,3}/){1,2}+[^\s/:"']{0,200}+:(?!\d{1,5}[/?#])"""
        r"""(?P<secret>(?:[^\s@"]{0,200}+@){0,3}?[^\s@"]{0,200}+)"""
        r"""(?=@[\w.\[\]%-]{0,200}+(?![^\s/"]{0,100}?@))"""
    ),
    r"https?://\S*@": r"https?://(?P<secret>[\w.~%-]{1,200}+)(?::x-oauth-basic|:)?@",
    ":5432:": r":5432:[\w*-]{1,63}+:[\w*-]{1,63}+:(?P<secret>[^\s\"']++)",  # a line of .pgpass
    r"sensitive\W+true": r"sensitive\W{1,9}+[tT]rue,[^{}]{0,80}?\bvalue\\*+[\"']: ?",  # a Terraform output
    r"@(?:tcp|unix)\(": r":(?P<secret>[^\s:]{1,200})@(?:tcp|unix)\(",
    "sqlplus|oracle:": r"(?:sqlplus (?:-\w )?|oracle:thin:)\w{1,60}+/(?P<secret>[^\s@]++)",
    r"hooks\.slack|/webhook|/bot\d": (
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)/|/api/webhooks/|/webhookb2/|/bot(?=\d{6,12}:))"
        r"(?P<secret>[\w/@:-]++)"
    ),
    r"basic\s+[a-z0-9+/]{10}": (
        r"\bBasic\s{1,9}+(?=[a-zA-Z]{0,20}?(?:[a-z][A-Z]|\d))(?P<secret>[\w+/]{10,}+=*+)"
    ),
    r"""[\s"']-(?:[a-z]{0,4}u|a[\s\\"']|-(?:proxy-)?user)[\s\\"',=]*[^\s:%]*[:%]""": (
        rf"{_FLAG}(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user|-a(?={_GAP}))(?:{_GAP}|=)?{_QUOTE}"
        r"""(?!\d+:\d|\w+://|\$\()[^\s:%"']{0,100}+[:%](?P<secret>(?<=[^\s"'].)(?>[^\s"'\\]|\\++(?!["']))++)"""
    ),
    r"""[\s"']-p""": (
        r"(?:\b(?:mysql\w{0,9}|mariadb[\w-]{0,9}|mongo\w{0,9}|sshpass|login|twine|7z|rar|unrar)\b"
        rf"|{_FLAG}(?:-u|--user(?:name)?)(?={_GAP}{_QUOTE}[a-zA-Z_]|root))(?<!ssh -u){_SAME_COMMAND}{_FLAG}-p"
        rf"""(?:{_GAP}(?![\d:]++\s|{_QUOTE}-)|=|(?=[^\s"']|["'][^,\]\s]))"""
    ),
    r"""["']-p\S*\d""": r"""["']-p(?=[^\s"']{0,60}?[A-Za-z])(?P<secret>(?=[^\s"']{0,60}?\d)[^\s"'\\]{6,}+)""",
    r"""redis-cli|sqlcmd|mosquitto|(?:bcp|zip)[ "']|ldap|openssl|secret set""": (
        rf"\b(?:redis-cli\b{_SAME_COMMAND}{_FLAG}-a|(?:sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub)\b{_SAME_COMMAND}{_FLAG}-P"
        rf"|ldap\w{{3,9}}\b{_SAME_COMMAND}{_FLAG}-w|openssl\b{_SAME_COMMAND}{_FLAG}-[kK]"
        rf"|secret set\b{_SAME_COMMAND}{_FLAG}(?:-b|--body)){_GAP}"
    ),
    r"htpasswd|rabbitmqctl|login\s": (
        r"\bhtpasswd -\w{0,4}b\w{0,4} (?:\S{1,200}+ ){1,2}(?=[^\s|>])|\bvault login (?!-)"
        r"|\brabbitmqctl (?:add_user|change_password) \S{1,100}+ "
        r"|\blogin\s{1,40}+\S{1,100}+\s{1,40}+password\s{1,9}+"
    ),
    "-stdin|sudo -s|chpasswd|with-token": (
        r"\b(?:echo|printf) (?:-n |'%s' )?"
        r"(?=[^\n|]{1,300}+\|[^\n|]{0,200}?(?:-stdin|sudo -S|chpasswd|--with-token))"
    ),
    "identified|password for": (
        r"\bIDENTIFIED\s{1,9}(?:WITH\s\S{1,40}\s)?(?:BY|AS)\s{1,9}+(?:PASSWORD\s)?"
        r"""|\bidentified (?:with \S{1,40} )?by (?=[\\"']|\S{1,99};|\w{0,99}?\d)"""
        r"|(?i:\bset password for \S{1,100}+ ?= ?(?:password ?(?=\())?)"
    ),
    r"\)\s*values": (r"(?i)(?:passw|pwd|secret|token|api_?key)[^()]{0,300}+\)\s{0,40}+values\s{0,40}+(?=\()"),
    r"(?:auth|login|credentials?|connect(?:ion)?|jwt\.[a-z]+)\(": (
        rf"(?:Auth|[lL]ogin|Credentials?|jwt\.(?:sign|verify|encode|decode))\({_AN_ARGUMENT}(?={STRING_START})"
        rf"|(?:getConnection|mysqli_connect)\({_AN_ARGUMENT}{_AN_ARGUMENT}(?={STRING_START})"
    ),
    r"(?:^|[^a-z]|\\[ntr]|%..)[sprx]k[-_]|gsk_|gh[pousr]_|github_pat|gl(?:pat|rt|dt|ptt)-|xox|a[ks]ia[a-z0-9]{12}|aiza|ya29|gocspx|hv[sbr]\."
    r"|(?:hf|npm|whsec|shp(?:at|ss)|dop_v1|lsv2_pt|lin_api|dckr_pat|glsa|r8|sbp)_"
    r"|(?:pypi|xapp|xai|pplx|tvly|nvapi)-|dapi|sg\.|eyj|age-secret": (
        rf"(?:(?<![A-Za-z0-9])|(?<=\\[ntr])|(?<=%[0-9A-F]{{2}}))(?P<secret>{'|'.join(_PREFIXED)})"
    ),
}
SCREEN = "|".join(f"(?:{words})" for words in _SHAPES)


def find(text: str) -> Iterator[Span]:
    lowered = text.lower().encode(errors="replace")
    if not _screen()(lowered):
        return
    for shape in (shape for may_hold, shape in _screened_shapes() if may_hold(lowered)):
        position = 0
        while found := shape.search(text, position):
            position = found.end()
            if span := found.span("secret") if shape.groupindex else value_at(text, position):
                yield span
                position = max(position, span[1])


@cache
def _screen() -> Callable[[bytes], bool]:
    return searcher(SCREEN)


@cache
def _screened_shapes() -> list[tuple[Callable[[bytes], bool], re.Pattern[str]]]:
    """Compiled at the first use, which a short-lived command seldom reaches."""
    return [(searcher(words), re.compile(shape)) for words, shape in _SHAPES.items()]
