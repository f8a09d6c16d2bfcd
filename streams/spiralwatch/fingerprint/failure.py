"""Tells whether a call failed, and what the failure was."""

import re
from typing import Any

from spiralwatch.fingerprint.content import UNKNOWN, digest
from spiralwatch.fingerprint.noise import without_places
from spiralwatch.text.search import searcher
from spiralwatch.text.shortener import ends

_EDGE_BYTES = 240
_SIGNATURE_BYTES = 1500
_REFUSAL_BYTES = 600
_ECHO_BYTES = 80
_MENTION_BYTES = 1000

_FAILURE_WORDS = (
    r"error|exception|fail(?:ed|ure|s)?\b|fatal|panic|traceback|assert|invalid|illegal|denied|refused"
    r"|rejected|forbidden|unauthori[sz]ed|unrecognized|unknown (?:command|option|tool)|timed out|not found"
    r"|no such|no module|not (?:allowed|permitted|exist|recognized|a valid)|n't exist|can(?:not|'t)"
    r"|could(?: not|n't)|unable to|segmentation fault|reset by peer|^http/[\d.]+ [45]\d\d"
    r"|missing (?:\w+ ){0,2}(?:operand|argument)|--help' for more|\berr!|usage:|fehler|fehlgeschlagen"
    r"|verweigert|erreur|échec|échoué|refusé|\berro\b|falló|falha|denegado|\bfout\b|błąd|\bhata\b|ошибка"
    r"|не удалось|отказано|错误|錯誤|失败|失敗|拒绝|异常|无法|エラー|できません|오류|실패|خطأ|त्रुटि"
)
_STARTS_A_FAILURE_WORD = re.compile(_FAILURE_WORDS)
_has_failure_word = searcher(_FAILURE_WORDS)
# "0 failed", "no errors", "error": null and names such as errors.py report nothing wrong.
_ALL_CLEAR = re.compile(
    r"\b(?:0|no|zero|without|keine|sin|aucune) (?:\w{1,20} )?(?:errors?|invalid|fail\w*|exceptions?"
    r"|fehler|erreur)"
    r"|(?:errors?|fail(?:ed|ures?))[\"']?[:=] ?(?:0\b|null|none|false|\[\]|\"\")"
    r"|(?:error|exception|fail|invalid|assert)\w{0,30}(?:\.[a-z]{1,4}\b|/)"
)
_is_all_clear = searcher(_ALL_CLEAR.pattern)
_is_refusal = searcher(
    r"(?:access|permission) (?:is |was )?denied|403 forbidden|401 unauthori[sz]ed|request (?:was )?blocked"
    r"|you have been blocked|verify (?:that )?you are (?:a )?human|(?:solve|complete) the captcha"
    r"|are you a robot|enable javascript and cookies|(?:you are|you're) not (?:allowed|authori[sz]ed)"
    r"|you (?:do not|don't) have permission|blocked by (?:\w+ )?policy|unusual traffic"
    r"|i (?:cannot|can't|am unable to) (?:help|assist|comply|do that)|zugriff verweigert|accès refusé"
    r"|acceso denegado|доступ запрещ|拒绝访问|アクセスが拒否"
)
_NUMBERED_LINE = re.compile(r"\s*+(?:[\w./-]++[:-])?\d++(?:[:\t→|](?!\d| (?:fatal )?error))")
_THE_COMMAND = r"(?:(?:the )?(?:command|process) (?:\w{1,9} with )?)?"
_EXITED = r"(?:exit|return)(?:ed with)?[ _]?"
_EXIT_CODE = re.compile(rf"^[<\[(]?{_THE_COMMAND}{_EXITED}(?:code|status)[>:= ]{{1,3}}(-?\d++)")
_EXIT_CODE_ONE = re.compile(rf"{_THE_COMMAND}(?:{_EXITED}(?:code|status)?|\brc)[\">:= ]{{1,3}}1(?!\d)")
# Labels, tags and the values that stand for nothing.
_WRAPPING = re.compile(r"[\w ]++\"?:|<?/?\w++>|no output|\b(?:null|none|true|false|empty)\b")
_finds_nothing = searcher(
    r"\b(?:no|0) (?:match|result|hit|occurrence)", r"(?:code|status) 1\b.{0,30}(?:nothing|no output)"
)
_CLOSING_TAG = re.compile(r"</\w{1,30}>")
_WORD = re.compile(r"\w++")
_PARTICULARS = re.compile(r"'[^']{0,200}+'|\"[^\"]{0,200}+\"|`[^`]{0,200}+`|(?<!\S)[^\s/]*+/\S*+")

_FLAGS = {"is_error": True, "isError": True, "ok": False, "success": False}
_ERROR_KEYS = ("error", "errors", "exception")
_EXIT_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "rc", "exit_status")
_STATUS_KEYS = ("status", "status_code", "statusCode", "code")
_TEXT_KEYS = ("stderr", "stdout", "output", "message", "content", "text", "result", "detail")


def has_failed(success: bool | None, result: Any, text: bytes) -> bool:
    """`result` is the value as sent, and `text` its rendering."""
    if success is False:
        return True
    if len(text) <= _REFUSAL_BYTES and _is_refusal(text.decode(errors="replace").lower()):
        return True
    return success is None and _looks_failed(result)


def mentions_failure(text: bytes) -> bool:
    """Whether any line near either end complains. Source code may, so this is no proof of a failure."""
    edges = ends(text, _MENTION_BYTES, b"\n").decode(errors="replace").lower()
    return _has_failure_word(edges) and any(map(_complains, edges.splitlines()))


def signatures(text: bytes, args: bytes) -> tuple[int, int]:
    """Digests of a failure: all of it bar line numbers and listings, and the kind of its last complaint."""
    if not text or _only_says_no(text):
        return UNKNOWN, UNKNOWN
    placeless = without_places(text)
    exact = digest(placeless)
    if len(placeless) > 2 * _SIGNATURE_BYTES:
        placeless = placeless[:_SIGNATURE_BYTES] + b"\n" + placeless[-_SIGNATURE_BYTES:]
    lines = placeless.decode(errors="replace").lower().splitlines()
    complaint = next(filter(_complains, reversed(lines)), None)
    if complaint is None:
        return exact, exact
    # What a complaint echoes of the call says which call it was, not what went wrong.
    # Long arguments share words with any sentence by chance.
    is_short = len(args) <= _ECHO_BYTES and b"\\n" not in args
    echoes = set(_WORD.findall(args.decode().lower())) if is_short else set()
    words = _WORD.findall(_PARTICULARS.sub("", complaint))
    return exact, digest(
        " ".join(word for word in words if word not in echoes or _STARTS_A_FAILURE_WORD.match(word)).encode()
    )


def last_complaint(text: str) -> str | None:
    """The line that a failure's kind is a digest of, as it was written."""
    lines = ends(text.encode(), _SIGNATURE_BYTES, b"\n").decode(errors="replace").splitlines()
    return next((line for line in reversed(lines) if _complains(line.lower())), None)


def _only_says_no(text: bytes) -> bool:
    """A search that finds nothing fails, often with just exit code 1. That may be what was hoped for."""
    if len(text) > _EDGE_BYTES:
        return False
    lowered = text.decode(errors="replace").lower()
    if _has_failure_word(lowered) and "exit" not in lowered:
        return False
    if _finds_nothing(lowered):
        return not _has_failure_word(lowered)
    rest, found = _EXIT_CODE_ONE.subn("", lowered)
    return bool(found) and not any(map(str.isalpha, _WRAPPING.sub("", rest)))


def _looks_failed(result: Any, depth: int = 0) -> bool:
    if isinstance(result, str):
        return _text_looks_failed(result)
    if depth > 3:
        return False
    if isinstance(result, list):
        return len(result) == 1 and _looks_failed(result[0], depth + 1)
    if not isinstance(result, dict):
        return False
    if (declared := _declared_failure(result)) is not None:
        return declared
    return any(_looks_failed(result[key], depth + 1) for key in _TEXT_KEYS if key in result)


def _declared_failure(result: dict[str, Any]) -> bool | None:
    for key, when_failed in _FLAGS.items():
        if isinstance(result.get(key), bool):
            return result[key] is when_failed
    for key in (*_EXIT_KEYS, "code") if "stderr" in result else _EXIT_KEYS:
        if isinstance(result.get(key), int):
            return bool(result[key])
    for key in _STATUS_KEYS:
        status = result.get(key)
        if isinstance(status, int) and 400 <= status < 600:
            return True
        if isinstance(status, str) and _complains(status[:40].lower()):
            return True
        if status in ("ok", "success") and not result.get("error"):
            return False
    return any(result.get(key) for key in _ERROR_KEYS) or None


def _text_looks_failed(text: str) -> bool:
    """Programs complain first or last. In between, the same words are mostly someone's source code."""
    first = text[:_EDGE_BYTES].lstrip().partition("\n")[0].lower()
    last = _CLOSING_TAG.sub("", text[-_EDGE_BYTES:]).rstrip().rpartition("\n")[2].lower()
    if exit_code := _EXIT_CODE.match(first) or _EXIT_CODE.match(last):
        return exit_code[1] != "0"
    return (
        _complains(first)
        or (last != first and _complains(last))
        or "\nTraceback (most recent call last):\n" in text
    )


def _complains(line: str) -> bool:
    if not _has_failure_word(line) or _NUMBERED_LINE.match(line):
        return False
    return not _is_all_clear(line) or _has_failure_word(_ALL_CLEAR.sub("", line))
