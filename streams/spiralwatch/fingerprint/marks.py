"""Lines and words as marks. A mark is a digest cut down to one character, and a string stands for a set."""

import re
import string
from collections.abc import Iterable
from zlib import crc32

from spiralwatch.fingerprint.noise import LINE_NUMBER
from spiralwatch.kernel import compiled
from spiralwatch.text.shortener import ends

_MOST_LINES = 400
_MOST_WORDS = 64
_ALIKE_SHARE = 0.75
# From a long result only one line in four is kept, chosen by content so that it is the same ones each time.
_SAMPLE_FROM = 24
_SAMPLED_BELOW = 2**30

_FIRST_MARK, _MARKS = 0x800, 0xD000  # up to the surrogates, which cannot be stored
_LINE_START = re.compile(rb"\n[ \t]*+(?>" + LINE_NUMBER + rb"[ \t]*+)?+")
_PUNCTUATION_TO_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


@compiled()
def line_marks(text: bytes, /) -> str:
    """Of its different lines, less their indents and line numbers."""
    lines = ends(_LINE_START.split(b"\n" + text), _MOST_LINES, [])
    digests = {crc32(line) for line in lines if line}
    return _marks(digest for digest in digests if len(digests) <= _SAMPLE_FROM or digest < _SAMPLED_BELOW)


@compiled()
def word_marks(text: bytes, /) -> tuple[str, str]:
    """Those of its different words, and those of its numbers."""
    words = ends(text.translate(_PUNCTUATION_TO_SPACE).split(), _MOST_WORDS, [])
    return (
        _marks({crc32(word) for word in words if not word.isdigit()}),
        _marks({crc32(word) for word in words if word.isdigit()}),
    )


@compiled()
def unseen(marks: str, seen: str, /) -> str:
    return "".join([mark for mark in marks if mark not in seen])


@compiled()
def shared_marks(ours: str, theirs: str, /) -> int:
    return len(set(ours) & set(theirs))


def are_alike(ours: str, theirs: str) -> bool:
    """Whether two sets of marks are nearly the same."""
    one, other = set(ours), set(theirs)
    return len(one & other) >= _ALIKE_SHARE * len(one | other)


def _marks(digests: Iterable[int]) -> str:
    # Sorted, because the order of a set differs between processes.
    return "".join([chr(_FIRST_MARK + digest % _MARKS) for digest in sorted(digests)])
