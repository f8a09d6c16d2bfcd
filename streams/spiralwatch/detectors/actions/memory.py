"""A small memory of the lines and words that a session has come across.

Each is boiled down to one character, and the memory is a string of them: two bytes an entry, searched at the
speed of C, and the oldest fall off the front. About one new entry in fifty is mistaken for an old one.
"""

import re
import string
from collections.abc import Iterable
from zlib import crc32

from msgspec import Struct

from spiralwatch.text.shortener import ends

_LINE_CAPACITY = 1536
_WORD_CAPACITY = 256
_MOST_LINES = 400
_MOST_WORDS = 64
# From a long result only one line in four is kept, chosen by content so that it is the same ones each time.
_SAMPLE_FROM = 24
_IS_SAMPLED = (2**30).__gt__

_FIRST_MARK, _MARKS = 0x800, 0xD000  # up to the surrogates, which cannot be stored
_LINE_START = re.compile(rb"\n[ \t]*+(?>\d++(?:[:\t|]|\xe2\x86\x92)[ \t]*+)?+")
_PUNCTUATION_TO_SPACE = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


class Counts(Struct, gc=False):
    all: int
    new: int
    new_numbers: int = 0  # counted apart: a new offset is no new target, but a new id is


class Memory(Struct, array_like=True, gc=False):
    lines: str = ""
    words: str = ""

    def learn_lines(self, result: bytes) -> Counts:
        lines = ends(_LINE_START.split(b"\n" + result), _MOST_LINES, [])
        digests = set(map(crc32, filter(None, lines)))
        if len(digests) > _SAMPLE_FROM:
            digests = set(filter(_IS_SAMPLED, digests))
        new = _marks(digests, excluding=self.lines)
        if new:
            self.lines = (self.lines + new)[-_LINE_CAPACITY:]
        return Counts(len(digests), len(new))

    def learn_words(self, args: bytes) -> Counts:
        words, numbers = _words_and_numbers(args)
        new_words = _marks(map(crc32, words), excluding=self.words)
        new_numbers = _marks(map(crc32, numbers), excluding=self.words) if numbers else ""
        self.words = (self.words + new_words + new_numbers)[-_WORD_CAPACITY:]
        return Counts(len(words) + len(numbers), len(new_words), len(new_numbers))


def word_marks(text: bytes) -> tuple[str, str]:
    """The marks of a text's words, and those of its numbers."""
    words, numbers = _words_and_numbers(text)
    return _marks(map(crc32, words)), _marks(map(crc32, numbers))


def _words_and_numbers(text: bytes) -> tuple[set[bytes], set[bytes]]:
    words = set(ends(text.translate(_PUNCTUATION_TO_SPACE).split(), _MOST_WORDS, []))
    numbers = set(filter(bytes.isdigit, words))
    words -= numbers
    return words, numbers


def _marks(digests: Iterable[int], excluding: str = "") -> str:
    # Sorted, because the order of a set differs between processes.
    return "".join(
        [mark for digest in sorted(digests) if (mark := chr(_FIRST_MARK + digest % _MARKS)) not in excluding]
    )
