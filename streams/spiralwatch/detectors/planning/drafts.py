"""Tells a cosmetic revision from a real one without keeping the text."""

import re
from collections import Counter
from zlib import crc32

from spiralwatch.text.words import words_of

_BUCKETS = 128
_MOST_WORDS_CHANGED = 2
_LIST_NUMBER = re.compile(r"(?m)^[ #]{0,12}+\d{1,3}+[.)] ")


def outline(content: str) -> bytes:
    """How many of the words fall into each of a few buckets."""
    counts = [0] * _BUCKETS
    for word, times in Counter(words_of(_LIST_NUMBER.sub("", content).replace("_", " "))).items():
        counts[crc32(word.encode()) % _BUCKETS] += times
    return bytes(count % 256 for count in counts)


def is_cosmetic(before: bytes, after: bytes) -> bool:
    if not before or not after:
        return False
    changes = [(new - old + 128) % 256 - 128 for old, new in zip(before, after, strict=True)]
    changed = max(sum(n for n in changes if n > 0), -sum(n for n in changes if n < 0))
    # In "use Postgres", one word is the whole decision.
    return changed <= _MOST_WORDS_CHANGED and changed * 4 <= sum(after)
