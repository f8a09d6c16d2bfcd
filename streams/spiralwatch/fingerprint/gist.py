"""The fingerprint of a brief or a message, by which it is known again in other words. It holds no text."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated
from zlib import crc32

from msgspec import Meta, Struct

from spiralwatch.fingerprint.marks import shared_marks
from spiralwatch.fingerprint.sketch import marks
from spiralwatch.text.shortener import ends
from spiralwatch.text.words import UNSPACED

_REACH = 1500
_STEM = 5
_MOST_MARKS, _MOST_NUMBERS = 48, 12

_WORD = re.compile(rf"[{UNSPACED}]++|[^\W_{UNSPACED}]++")
_IS_UNSPACED = re.compile(rf"[{UNSPACED}]")
_DIGIT = re.compile(r"\d")
_CLOCK = re.compile(r"(?:\b\d{4}-\d\d-\d\d[t ]|\b)\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:z|[+-]\d\d:?\d\d)?")
_COUNTER = re.compile(
    r"\b(?:attempt|retry|try|hop|level|depth|relay|seq|ttl)[ :=#\"]{1,4}\d{1,6}(?: ?(?:/|of) ?\d{1,6})?\b"
)
_OPAQUE_ID = re.compile(r"\b(?=[\da-f]{0,64}\d)(?=[\d-]{0,64}[a-f])[\da-f]{8,64}(?:-[\da-f]{4,12}){0,4}\b")
_COMMON_WORDS = (
    "a about all also an and any are as at be been but by can could did do does for from had has have he her"
    " his i if in into is it its just me my of on or our over please s she should so t than that the their"
    " them then there these they this those to up us was we were what when which who will with would you your"
)
_COMMON = frozenset(_COMMON_WORDS.split())

Marks = Annotated[str, Meta(max_length=_MOST_MARKS)]


class Gist(Struct, array_like=True, frozen=True, gc=False):
    words: Marks  # their stems
    pairs: Marks
    numbers: Marks  # but no time of day, and no count of tries or hops
    ids: Marks  # hexadecimal ones, which are as often a message's own as its subject's


def gist_of(text: str) -> Gist | None:
    """None if it has no words."""
    plain = _CLOCK.sub(" ", _COUNTER.sub(" ", ends(text, _REACH, "\n").casefold()))
    tokens = _WORD.findall(_OPAQUE_ID.sub(" ", plain))
    words = [part for token in tokens if not _DIGIT.search(token) for part in _parts(token)]
    stems = [word[:_STEM] for word in words if word not in _COMMON] or words
    if not stems:
        return None
    return Gist(
        _sample(stems, _MOST_MARKS),
        _sample(map(" ".join, pairwise(["", *words])), _MOST_MARKS),
        _sample(filter(_DIGIT.search, tokens), _MOST_NUMBERS),
        _sample(_OPAQUE_ID.findall(plain), _MOST_NUMBERS),
    )


def overlap(ours: str, theirs: str) -> float:
    """Dice's coefficient of two sets of marks."""
    return 2 * shared_marks(ours, theirs) / (len(ours) + len(theirs) or 1)


def _parts(token: str) -> Iterable[str]:
    """In a script with no spaces, two characters running stand for a word."""
    return map("".join, pairwise(token)) if token[1:] and _IS_UNSPACED.match(token) else (token,)


def _sample(texts: Iterable[str], most: int) -> str:
    return "".join(dict.fromkeys(marks(sorted({crc32(text.encode()) for text in texts})[:most])))
