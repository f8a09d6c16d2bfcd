"""A small memory of the lines and words that a session has come across.

It is a string of their marks: two bytes an entry, and the oldest fall off the front. About one new entry in
fifty is mistaken for an old one.
"""

from msgspec import Struct

from spiralwatch.fingerprint.marks import line_marks, unseen, word_marks

_LINE_CAPACITY = 1536  # long results are sampled, so this covers about 6,000 of their lines
_WORD_CAPACITY = 256


class Counts(Struct, gc=False):
    all: int
    new: int
    new_numbers: int = 0  # counted apart: a new offset is no new target, but a new id is


class Memory(Struct, array_like=True, gc=False):
    lines: str = ""
    words: str = ""

    def learn_lines(self, result: bytes) -> Counts:
        lines = line_marks(result)
        if new := unseen(lines, self.lines):
            self.lines = (self.lines + new)[-_LINE_CAPACITY:]
        return Counts(len(lines), len(new))

    def learn_words(self, args: bytes) -> Counts:
        words, numbers = word_marks(args)
        new_words, new_numbers = unseen(words, self.words), unseen(numbers, self.words)
        self.words = (self.words + new_words + new_numbers)[-_WORD_CAPACITY:]
        return Counts(len(words) + len(numbers), len(new_words), len(new_numbers))
