"""Takes out of a result what changes from call to call without meaning anything."""

import re
from collections.abc import Iterable
from itertools import islice

from spiralwatch.kernel import compiled


def _listed(words: str) -> tuple[bytes, ...]:
    return tuple(words.encode().split())


def _any_of(words: Iterable[bytes]) -> bytes:
    return b"(?:" + b"|".join(map(re.escape, words)) + b")"


TIME_UNITS = _listed(
    "ms s sec secs second seconds us µs μs ns msec millis milliseconds min mins minute minutes"
    " sek sekunden segundos secondes secondi seg сек секунд мс"
)
UNSPACED_TIME_UNITS = _listed("秒 毫秒 ミリ秒 초")
NOISY_NAMES = _listed(
    "pid ppid tid process thread process_id processid (node"
    " duration elapsed took latency uptime runtime time timestamp retry-after retry_after"
    " elapsedtime executiontime responsetime durationms elapsedms timems _ms _s _sec _secs _seconds _ns"
    " attempt attempts retry retries try tries call called invocation"
    " call_count retry_count attempt_count call_number attempt_number"
    " versuch intento tentative tentativa tentativo попытка Попытка 尝试 重试 試行 시도"
)
"""A number that follows one of these is a process id, a duration, a time or a count of the call itself."""

_REST_OF_A_CLOCK = rb"(?>:\d\d)?+(?>[.,]\d++)?+(?>z|[+-]\d\d:?\d\d)?+"
_UNIT = rb"(?:" + _any_of(TIME_UNITS) + rb"(?![\w\x80-\xff])|" + _any_of(UNSPACED_TIME_UNITS) + rb")"
_NOISY_NUMBERS = {
    "timestamp": rb"\d{4}[-/]\d\d[-/]\d\d[t _]\d\d:\d\d" + _REST_OF_A_CLOCK,
    "time_of_day": rb"\d\d?:\d\d(?=:\d\d)" + _REST_OF_A_CLOCK,
    "address": rb"0x[\da-f]{6,}+",
    "day_and_time": rb"(?<=[a-z ]{3} )\d\d? \d\d:\d\d",  # as ls -l writes them
    "process_id": rb"\d{3,7}+(?=\]:| killed| aborted| terminated| segmentation)",
    "duration": rb"\d++(?>[hm] ?\d++){0,2}+(?>[.,]\d++)?+ ?+" + _UNIT,
}
# They are matched in lower case, and group 1 is the noise. Two kinds may overlap.
_KINDS = {
    "noisy_number": rb"(?=\d)(?<![\da-z])(" + b"|".join(_NOISY_NUMBERS.values()) + rb")",
    "unix_time": rb"(?<![\w.])(1[6-9]\d{8}(?>(?:\d{3}){1,3}|\.\d++)?+)(?!\w| byte)",
    "named_number": rb"(?:(?<![a-z])|(?=_))" + _any_of(NOISY_NAMES) + rb"[ :=#\"'(-]{1,4}+(\d++(?>\.\d++)?+)",
    "uuid": rb"([\da-f]{8}-(?:[\da-f]{4}-){3}[\da-f]{12})",
    "shell_line": rb"sh: (?:eval: |-c: )?(?:[^\s\d]{2,14} )?(\d++):",
    "background_job": rb"\[\d\] (\d{3,7}+)(?!\S)",
    "temporary_file": rb"/(?:tmp|temp|var/folders/[^/\s]{1,9}/[^/\s]{1,40}/t)/"
    rb"((?:tmp|pytest-of-\w++/)[\w.-]{4,}+|(?=[a-z_.-]{0,60}+\d)[\w.-]{8,}+|[a-z]++[_.-]\w{6,}+(?![.-]))",
    "windows_temporary_file": rb"\\temp\\{1,2}([\w.-]{6,}+)",
    # A generated id mixes letters and digits, and one named for the call is noise whatever it holds.
    "generated_id": rb"id[\"']?[:=] ?[\"']?(?=[a-z_-]{0,40}+\d)(?=[\d_-]{0,40}+[a-z])([\w-]{10,}+)",
    "call_id": rb"(?:request.?|trace.?|correlation.)id[\"']?[:= ] ?[\"']?([\w-]++)",
}
_MOST_PIECES = 250_000  # of one kind; the rest stay, so a result with more of them may look new

_COLOUR_CODES = [escape + rb"\[[0-9;?]{0,40}+[A-Za-z]" for escape in (rb"\x1b", rb"\\u001b")]
LINE_NUMBER = rb"\d++(?:[:\t|]|\xe2\x86\x92)"
"""As a listing puts it before each line."""
_PLACES = {
    "listed_line": rb"\n *+" + LINE_NUMBER + rb"[^\n]*+",
    "line_number": rb"line \d++",
    "place_in_a_file": rb"\.[a-z]{1,4}:\d++(?>:\d++)?+",
}


@compiled(TIME_UNITS, UNSPACED_TIME_UNITS, NOISY_NAMES)
def denoise(text: bytes, /) -> bytes:
    """`text` with each piece of noise replaced by `#`. Any other number stays: its change is progress."""
    for code in _COLOUR_CODES:
        text = re.sub(code, b"", text)
    lowered = text.lower()
    matches = (one for kind in _KINDS.values() for one in islice(re.finditer(kind, lowered), _MOST_PIECES))
    kept, position = [], 0
    for start, end in sorted(match.span(1) for match in matches):
        if start >= position:
            kept.append(text[position:start])
        position = max(position, end)
    return b"#".join([*kept, text[position:]]).strip()


@compiled()
def without_places(failure: bytes, /) -> bytes:
    """Less its line numbers and listings, which move with every edit."""
    for place in _PLACES.values():
        failure = re.sub(place, b"", failure)
    return failure
