"""Small samples of a call, by which its likeness to others is told. They hold no text.

A sketch is the few smallest digests among a text's words, or among its runs of words, so texts that are
alike share most of theirs. Each digest is kept as one character, a mark, and a string stands for a set.
Numbers are left out: whether they changed is told by the digest of the whole.
"""

import re
import string
from collections.abc import Iterable
from itertools import filterfalse
from zlib import crc32

from msgspec import Struct

from spiralwatch.text.search import searcher
from spiralwatch.text.shortener import ends

_SKETCH_SIZE = 16
_MARK_BITS = 0x7FFF  # short of the surrogates, which cannot be stored
# Only the two ends are read. Reading five times as much caught no more: a long result is judged by its lines.
_RESULT_REACH = 700
_ARGS_REACH = 500
_SENTENCE_SPACES = 2
_SHORTEST_SENTENCE, _LONGEST_SENTENCE = 8, 400
_MOST_NUMBERS = 4

# Chinese and Japanese have no spaces, so there each character, told by its first byte, starts a word.
_IDEOGRAPHS = bytes(range(0xE3, 0xEA))
_SEPARATORS = (string.punctuation + string.digits).encode() + _IDEOGRAPHS
_FOLD = bytes.maketrans(
    string.ascii_uppercase.encode() + _SEPARATORS, string.ascii_lowercase.encode() + b" " * len(_SEPARATORS)
)
_SPACES = bytes.maketrans(_IDEOGRAPHS, b" " * len(_IDEOGRAPHS))
_DIGITS_ONLY = bytes(byte if byte in string.digits.encode() else ord(" ") for byte in range(256))
_KEY = re.compile(rb'"\w++":')
_is_code = searcher(r"[/|=<>{}$*\\]| -\S|&&")


class CallSketch(Struct, gc=False):
    vocabulary: set[bytes]
    words: str
    word_pairs: str
    aim: int  # the digest of the call, less any arguments that are plain sentences
    sentence_words: str
    numbers: list[bytes]  # the first few


class ResultSketch(Struct, gc=False):
    """Of a result less its numbers, and less the words that it echoes of the call."""

    gist: int  # the digest of all that
    phrases: str  # its runs of three words
    phrase_count: int
    echoes: int


def sketch_call(tool: int, args: bytes) -> CallSketch:
    values = _values(args)
    words, numbers, sentence_words = _words(values), numbers_in(values)[:_MOST_NUMBERS], ""
    if sentences := _sentences(values):
        sentence_words = _sample(set(map(crc32, _words(b" ".join(sentences)))))
        for sentence in sentences:
            values = values.replace(sentence, b"")
    digests = list(map(crc32, words))
    aim = crc32(values, tool)
    return CallSketch(set(words), _sample(set(digests)), _pairs(words, digests), aim, sentence_words, numbers)


def pairs_of(args: bytes) -> str:
    """The `word_pairs` of a call's sketch, alone."""
    words = _words(_values(args))
    return _pairs(words, list(map(crc32, words)))


def sketch_result(tool: int, result: bytes, vocabulary: set[bytes]) -> ResultSketch:
    words = _words(ends(result, _RESULT_REACH, b"\n"))
    gist = list(filterfalse(vocabulary.__contains__, words))
    phrases = _phrases(gist)
    echoes = len(vocabulary.intersection(words)) if len(gist) < len(words) else 0
    return ResultSketch(crc32(b" ".join(gist), tool), _sample(phrases), len(phrases), echoes)


def likeness(ours: str, theirs: str) -> float:
    """The share of their marks that two sketches have in common."""
    shared = len(set(ours).intersection(theirs))
    return shared / (len(ours) + len(theirs) - shared) if shared else 0.0


def marks(digests: Iterable[int]) -> str:
    return "".join([chr(digest & _MARK_BITS) for digest in digests])


def numbers_in(text: bytes) -> list[bytes]:
    return text.translate(_DIGITS_ONLY).split()


def _sentences(values: bytes) -> list[bytes]:
    if values.count(b" ") >= _SENTENCE_SPACES or not values.isascii():
        fields = values.split(b'"')
        return [
            one for one in fields if _SHORTEST_SENTENCE < len(one) <= _LONGEST_SENTENCE and _is_sentence(one)
        ]
    return []


def _is_sentence(field: bytes) -> bool:
    """A reason, a query or a note: what an agent can put in other words without doing anything else."""
    spaces = field.translate(_SPACES).count(b" ")
    return spaces >= _SENTENCE_SPACES and not _is_code(field.decode(errors="ignore"))


def _values(args: bytes) -> bytes:
    return _KEY.sub(b"", ends(args, _ARGS_REACH, b"\n")).replace(b'\\"', b"'").replace(b"\\n", b" ")


def _pairs(words: list[bytes], digests: list[int]) -> str:
    return _sample(set(map(crc32, words[1:], digests)) or digests or [0])


def _words(text: bytes) -> list[bytes]:
    return text.translate(_FOLD).split()


def _phrases(words: list[bytes]) -> set[int]:
    """The digest of each three words running. A CRC can go on from where that of the word before left off."""
    if len(words) < 3:
        return {crc32(b" ".join(words), 1)}
    return set(map(crc32, words[2:], map(crc32, words[1:], map(crc32, words))))


def _sample(digests: Iterable[int]) -> str:
    return marks(sorted(digests)[:_SKETCH_SIZE])
