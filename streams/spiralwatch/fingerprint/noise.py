"""Takes out of a result what changes from call to call without meaning anything.

The patterns run on the text's *shape*: lower case, with every digit turned into 0. That lets each one begin
with a fixed character, which `re` finds many times faster than a class. The shape is as long as the text,
so a match in one is a span to cut from the other.
"""

import re
import string
from collections.abc import Iterator
from itertools import islice

from spiralwatch.text.search import searcher

_SHAPE = bytes.maketrans(
    (string.ascii_uppercase + string.digits).encode(), (string.ascii_lowercase + "0" * 10).encode()
)


_TIME_UNITS = "ms s sec secs second seconds us µs μs ns msec millis milliseconds min mins minute minutes"
_TIME_UNITS += " sek sekunden segundos secondes secondi seg сек секунд мс"
_UNSPACED_TIME_UNITS = "秒 毫秒 ミリ秒 초"

# A number that follows one of these is a process id, a duration, a time or a count of the call itself.
_NOISY_NAMES = (
    "pid ppid tid process thread process_id processid (node"
    " duration elapsed took latency uptime runtime time timestamp retry-after retry_after"
    " elapsedtime executiontime responsetime durationms elapsedms timems _ms _s _sec _secs _seconds _ns"
    " attempt attempts retry retries try tries call called invocation"
    " call_count retry_count attempt_count call_number attempt_number"
    " versuch intento tentative tentativa tentativo попытка Попытка 尝试 重试 試行 시도"
)


def _any_of(words: str) -> bytes:
    return b"|".join(re.escape(word.encode()) for word in words.split())


def _any_of_reversed(words: str) -> bytes:
    return b"|".join(
        re.escape(word.encode()[::-1]) + (b"" if word[0] == "_" else rb"(?![a-z])") for word in words.split()
    )


_CLOCK = rb"(?>:00)?+(?>[.,]0++)?+(?>z|[+-]00:?00)?+"
_STARTING_WITH_A_DIGIT = re.compile(
    rb"0(?<![0a-z]0)(?:"
    rb"000[-/]00[-/]00[t _]00:00" + _CLOCK + rb"|0?:00(?=:00)" + _CLOCK + rb"|x[0a-f]{6,}+"
    rb"|(?<=[a-z ]{3} 0)0? 00:00"  # a day and time, as ls -l writes them
    rb"|0{2,6}+(?=\]:| killed| aborted| terminated| segmentation)"  # process ids
    rb"|0*+(?>[hm] ?0++){0,2}+(?>[.,]0++)?+ ?+(?:(?:" + _any_of(_TIME_UNITS) + rb")(?![\w\x80-\xff])"
    rb"|" + _any_of(_UNSPACED_TIME_UNITS) + rb"))"
)
# Read backwards, a name that comes before its number can begin with a digit too.
_AFTER_A_NOISY_NAME = re.compile(
    rb"0(?<!00)0*+(?>\.0++)?+(?=[ :=#\"'(-]{1,4}+(?:" + _any_of_reversed(_NOISY_NAMES) + rb"))"
)
_UUID_FROM_FIRST_DASH = re.compile(rb"-(?<=[0a-f]{8}-)(?:[0a-f]{4}-){3}[0a-f]{12}")
_TEN_DIGITS = re.compile(rb"0000000000(?<![\w.]0{10})(?>(?:000){1,3}|\.0++)?+(?!\w| byte)")
_UNIX_TIME_STARTS = (b"16", b"17", b"18", b"19")

# In each of these, group 1 is the noise.
_MARKED = [
    re.compile(pattern)
    for pattern in (
        rb"sh: (?:eval: |-c: )?(?:[^\s0]{2,14} )?(0++):",  # the shell's line counter
        rb"/(?:tmp|temp|var/folders/[^/\s]{1,9}/[^/\s]{1,40}/t)/((?:tmp|pytest-of-\w++/)[\w.-]{4,}+"
        rb"|(?=[a-z_.-]{0,60}+0)[\w.-]{8,}+|[a-z]++[_.-]\w{6,}+(?![.-]))",
        rb"\[0\] (0{3,7}+)(?!\S)",  # a job sent to the background
        rb"\\temp\\{1,2}([\w.-]{6,}+)",
        # A generated id mixes letters and digits, and one named for the call is noise whatever it holds.
        rb"id[\"']?[:=] ?[\"']?(?=[a-z_-]{0,40}+0)(?=[0_-]{0,40}+[a-z])([\w-]{10,}+)",
        rb"id(?:(?<=request.id)|(?<=requestid)|(?<=trace.id)|(?<=traceid)|(?<=correlation.id))"
        rb"[\"']?[:= ] ?[\"']?([\w-]++)",
    )
]
# Each pattern above needs one of these, and most results have none.
_SIGNS_OF_A_MARK = (
    r"sh: |/tmp/|/temp/|/var/folders/|\[0\] |\\temp\\|id[\"']?[:=] ?[\"']?[\w-]{10}"
    r"|(?:request|trace|correlation).?id"
)
_SIGNS_OF_A_NUMBER = (
    r"00:00|0x|0{10}|[0a-f]{8}-[0a-f]{4}-|000(?:\]:| killed| aborted| terminated| segmentation)"
    rf"|0 ?(?:(?:{_any_of(_TIME_UNITS).decode()})(?:[^a-z0-9_]|$)|{_any_of(_UNSPACED_TIME_UNITS).decode()})"
)
_SIGNS_OF_A_NAME = rf"(?:{'|'.join(map(re.escape, _NOISY_NAMES.split()))})[ :=#\"'(-]{{1,4}}0"
_may_have_mark, _may_have_number, _may_have_name = map(
    searcher, (_SIGNS_OF_A_MARK, _SIGNS_OF_A_NUMBER, _SIGNS_OF_A_NAME)
)
_may_be_noisy = searcher(_SIGNS_OF_A_MARK, _SIGNS_OF_A_NUMBER, _SIGNS_OF_A_NAME)
_COLOUR_CODE = re.compile(rb"(?:\x1b|\\u001b)\[[0-9;?]{0,40}+[A-Za-z]")
_MOST_PIECES = 250_000  # the rest stay, so a result with more of them may look new


def denoise(text: bytes) -> bytes:
    """`text` with each piece of noise replaced by `#`. Any other number stays: its change is progress."""
    if b"\x1b" in text or (b"\\" in text and b"\\u001b" in text):
        text = _COLOUR_CODE.sub(b"", text)
    shape = text.translate(_SHAPE)
    if not _may_be_noisy(shape):
        return text.strip()
    kept, position = [], 0
    for start, end in sorted(islice(_noise_spans(text, shape), _MOST_PIECES)):
        if start >= position:
            kept.append(text[position:start])
        if end > position:
            position = end
    kept.append(text[position:])
    return b"#".join(kept).strip()


def _noise_spans(text: bytes, shape: bytes) -> Iterator[tuple[int, int]]:
    if _may_have_mark(shape):
        yield from (match.span(1) for pattern in _MARKED for match in pattern.finditer(shape))
    if _may_have_name(shape):
        size = len(shape)
        yield from ((size - m.end(), size - m.start()) for m in _AFTER_A_NOISY_NAME.finditer(shape[::-1]))
    if _may_have_number(shape):
        yield from map(re.Match.span, _STARTING_WITH_A_DIGIT.finditer(shape))
        yield from ((match.start() - 8, match.end()) for match in _UUID_FROM_FIRST_DASH.finditer(shape))
        yield from (
            m.span() for m in _TEN_DIGITS.finditer(shape) if text.startswith(_UNIX_TIME_STARTS, m.start())
        )
