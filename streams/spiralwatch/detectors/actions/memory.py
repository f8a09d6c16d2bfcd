"""A small memory of the lines and words that a session has come across.

Each is boiled down to one character, and the memory is a string of them: two bytes an entry, searched at the
speed of C, and the oldest fall off the front. About one new entry in a hundred is mistaken for an old one.
"""

import re
import string
from collections.abc import Iterable
from zlib import crc32

from msgspec import Struct

_LINE_CAPACITY = 512
_WORD_CAPACITY = 256
_MOST_LINES = 400
_MOST_WORDS = 64
# From a long result only one line in four is kept, chosen by content so that it is the same ones each time.
_SAMPLE_FROM = 24

_FIRST_MARK, _MARKS = 0x800, 0xD000  # up to the surrogates, which cannot be stored
_LINE_NUMBER = re.compile(rb"\n[ \t]*+(?:\d++(?:[:\t|]|\xe2\x86\x92)[ \t]*+)?+")
_PUNCTUATION_TO_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


class Memory(Struct, array_like=True, gc=False):
    lines: str = ""
    words: str = ""

    def learn_lines(self, result: bytes) -> tuple[int, int]:
        """How many of a result's lines are new, and how many were looked at."""
        lines = _ends(_LINE_NUMBER.sub(b"\n", b"\n" + result).split(b"\n"), _MOST_LINES)
        digests = set(map(crc32, filter(None, lines)))
        if len(digests) > _SAMPLE_FROM:
            digests = {digest for digest in digests if digest < 2**30}
        new = _unseen(digests, self.lines)
        self.lines = (self.lines + new)[-_LINE_CAPACITY:]
        return len(new), len(digests)

    def learn_words(self, args: bytes) -> tuple[int, int]:
        """How many of a call's words are new, and how many were looked at."""
        digests = set(map(crc32, _ends(args.translate(_PUNCTUATION_TO_SPACE).split(), _MOST_WORDS)))
        new = _unseen(digests, self.words)
        self.words = (self.words + new)[-_WORD_CAPACITY:]
        return len(new), len(digests)


def _ends(items: list[bytes], most: int) -> list[bytes]:
    return items if len(items) <= most else items[: most // 2] + items[-most // 2 :]


def _unseen(digests: Iterable[int], seen: str) -> str:
    return "".join(
        [mark for digest in sorted(digests) if (mark := chr(_FIRST_MARK + digest % _MARKS)) not in seen]
    )
