"""Tells edits and waits from other calls, by a short general vocabulary."""

import re
from enum import IntEnum
from functools import lru_cache

from spiralwatch.text.search import screened_searcher

_SHORT_RESULT_BYTES = 400
_COMMAND_REACH = 400

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_EDIT_VERBS = frozenset(
    {"add", "append", "apply", "create", "delete", "edit", "editor", "insert", "install", "modify", "move"}
    | {"patch", "put", "remove", "rename", "replace", "save", "send", "set", "update", "upload", "write"}
)
_READ_VERBS = frozenset({"check", "find", "get", "list", "read", "search", "show", "status", "view"})
_SLEEP_VERBS = frozenset({"sleep", "wait", "poll"})
_BARE_SLEEPS = ({"sleep"}, {"wait"}, {"pause"}, {"delay"})

_is_an_edit = screened_searcher(
    r"\b(?:(?:sed|perl) -\w*i|(?:tee|patch|mv|cp|rm|mkdir|touch|chmod|ln|install|apply_patch) "
    r"|git (?:apply|checkout|restore|revert|stash|commit|merge|reset))"
    r"|(?<![2&=>-])>>? ?(?!/dev/)[\w.~-]{0,80}?(?:/\w|\.[a-z])|\.write(?:_text)?\("
)
_SLEEP = re.compile(r"(?i)(?:^|[;&|\n'\"] ?|\bdo |\bthen )(?:start-)?sleep (?:-s\w* )?[\d.]++[smh]?")
_SLEEP_LENGTH = re.compile(rb"(?<=leep )[\d.]++")

_STATUS_LINE = re.compile(rb"(?i)\W{0,3}+(?:status|state)\W{1,4}+([\w ]{1,30}+)")
_says_outage = screened_searcher(
    r"(?:^|http(?:/[\d.]+)?|status|code|error|returned)[\"':= (]{0,4}(?:429|50[234])(?![\w.,]\d|\w)"
    r"|(?<![\w/])(?:rate.?limit(?:ed|s|_?error|_?exceeded)?|throttl(?:ed|ing(?:exception)?))(?!\w|\.[a-z])"
    r"|too many requests|(?:service|temporarily|currently) unavailable|bad gateway|gateway time-?out"
    r"|try again (?:later|in )|overloaded(?:_error|\W*$|[.,])"
    r"|vorübergehend nicht|temporairement indisponible|временно недоступ|请求过于频繁|暂时不可用|稍后重试"
)
_says_pending = screened_searcher(
    r"(?<![\w./-])(?<!not )(?<!no )(?<!\b0 )(?:queued|pending|in[ _-]progress|not (?:yet )?ready|please wait"
    r"|waiting (?:for|on)|still (?:running|processing|working|building)"
    r"|(?:running|processing|building|starting|provisioning|waiting|working)"
    r"(?! (?!for |since )(?:\d+ )?[a-z`'\"/.])"
    r"|läuft|ausstehend|in bearbeitung|en cours|en attente|pendiente|en curso|em andamento"
    r"|в очереди|выполняется"
    r")(?![\w/(-]|\.\w)|处理中|运行中|排队|进行中|処理中|実行中|待機中|진행 중"
)


class Waiting(IntEnum):
    NO = 0
    PAUSE = 1  # the call sleeps or polls, and its result does not say on what
    PENDING = 2
    OUTAGE = 3


def edits(tool: str, command: str) -> bool:
    words = _words(tool)
    if not words.isdisjoint(_EDIT_VERBS):
        # One tool often both views and edits, by its `command`.
        return words.isdisjoint(_READ_VERBS) and command not in _READ_VERBS
    return _is_an_edit(command[:_COMMAND_REACH])


def sleeps(tool: str, command: str) -> bool:
    if not _words(tool).isdisjoint(_SLEEP_VERBS):
        return _words(tool).isdisjoint(_EDIT_VERBS)
    if _words(tool) in _BARE_SLEEPS:
        return True
    return "leep " in command and bool(_SLEEP.search(command, 0, _COMMAND_REACH))


def only_sleeps(tool: str, command: str) -> bool:
    return _words(tool) in _BARE_SLEEPS or bool(_SLEEP.fullmatch(command.strip()))


def without_sleep_length(args: bytes) -> bytes:
    """Backing off for longer each time is still the same wait."""
    return _SLEEP_LENGTH.sub(b"", args)


def waiting_for(result: bytes, failed: bool, edit: bool) -> Waiting:
    """What a short result, or the status line above a long one, says that the agent is waiting for."""
    if len(result) > _SHORT_RESULT_BYTES:
        if not (status := _STATUS_LINE.match(result)):
            return Waiting.NO
        result = status[1]
    text = result.decode(errors="replace").lower()
    if (failed or not edit) and _says_outage(text):
        return Waiting.OUTAGE
    # Sending the same thing again and again is a loop, even if each is answered with "queued".
    if not failed and not edit and _says_pending(text):
        return Waiting.PENDING
    return Waiting.NO


@lru_cache(maxsize=1024)
def _words(tool: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORD.findall(tool))
