"""Small samples of a call, by which its likeness to others is told. They hold no text.

A sketch is the marks of the few smallest digests among a text's words, or among its runs of words, so texts
that are alike share most of theirs. Numbers are left out: whether they changed is told by the digest of the
whole.
"""

import re
import string
from collections.abc import Iterable
from itertools import pairwise
from zlib import crc32

from msgspec import Struct

from spiralwatch.fingerprint.marks import shared_marks
from spiralwatch.kernel import compiled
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
_GAPS = rb" \xe3-\xe9"
_GAP = re.compile(rb"[%s]" % _GAPS)
_WORD = re.compile(rb"[^\s\d%s%s]++" % (_GAPS, re.escape(string.punctuation.encode())))
_NUMBER = re.compile(rb"\d++")
_KEY = re.compile(rb'"\w++":')
_CODE = re.compile(rb"[/|=<>{}$*\\]| -\S|&&")


class CallSketch(Struct, gc=False):
    word_count: int  # of different ones
    words: str
    word_pairs: str
    aim: int  # the digest of the call, less any arguments that are plain sentences
    sentence_words: str
    numbers: list[bytes]  # the first few
    number_marks: str


class ResultSketch(Struct, gc=False):
    """Of a result less its numbers, and less the words that it echoes of the call."""

    gist: int  # the digest of all that
    phrases: str  # its runs of three words
    phrase_count: int
    echoes: int


@compiled(CallSketch)
def sketch_call(tool: int, args: bytes, /) -> CallSketch:
    aim = values = _values(args)
    words, numbers = _words(values), numbers_in(values)[:_MOST_NUMBERS]
    sentences = [field for field in values.split(b'"') if _is_sentence(field)]
    for sentence in sentences:
        aim = aim.replace(sentence, b"")
    vocabulary = _digests(words)
    return CallSketch(
        word_count=len(vocabulary),
        words=_sample(vocabulary),
        word_pairs=_sample(_digests(map(b"".join, pairwise(words))) or vocabulary or {0}),
        aim=crc32(aim, tool),
        sentence_words=_sample(_digests(_words(b" ".join(sentences)))),
        numbers=numbers,
        number_marks=marks(map(crc32, numbers)),
    )


@compiled(ResultSketch)
def sketch_result(tool: int, result: bytes, args: bytes, /) -> ResultSketch:
    vocabulary, words = _digests(_words(_values(args))), _words(ends(result, _RESULT_REACH, b"\n"))
    gist = [word for word in words if crc32(word) not in vocabulary]
    triples = zip(gist, gist[1:], gist[2:], strict=False)
    phrases = _digests(map(b"".join, triples)) or {crc32(b" ".join(gist), 1)}
    return ResultSketch(
        gist=crc32(b" ".join(gist), tool),
        phrases=_sample(phrases),
        phrase_count=len(phrases),
        echoes=len(vocabulary & _digests(words)),
    )


def likeness(ours: str, theirs: str) -> float:
    """The share of their marks that two sketches have in common."""
    shared = shared_marks(ours, theirs)
    return shared / (len(ours) + len(theirs) - shared) if shared else 0.0


def marks(digests: Iterable[int]) -> str:
    return "".join([chr(digest & _MARK_BITS) for digest in digests])


def numbers_in(text: bytes) -> list[bytes]:
    return _NUMBER.findall(text)


def _is_sentence(field: bytes) -> bool:
    """A reason, a query or a note: what an agent can put in other words without doing anything else."""
    return (
        _SHORTEST_SENTENCE < len(field) <= _LONGEST_SENTENCE
        and len(_GAP.findall(field)) >= _SENTENCE_SPACES
        and not _CODE.search(field)
    )


def _values(args: bytes) -> bytes:
    return _KEY.sub(b"", ends(args, _ARGS_REACH, b"\n")).replace(b'\\"', b"'").replace(b"\\n", b" ")


def _words(text: bytes) -> list[bytes]:
    return _WORD.findall(text.lower())


def _digests(texts: Iterable[bytes]) -> set[int]:
    return set(map(crc32, texts))


def _sample(digests: set[int]) -> str:
    return marks(sorted(digests)[:_SKETCH_SIZE])
