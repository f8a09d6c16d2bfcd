"""The fingerprint of a message."""

import re
from itertools import pairwise

from spiralwatch.kernel import compiled

_PROBE = 24
_PROBES = 8
_PROBE_SPACING = 100
_LONGEST_UNIT = 600
_CHANT_LENGTH = 200
_BARE_LENGTH = 120
_SHORT_PROBE = 10
_RAMBLE_REACH = 100_000
_RAMBLE_SENTENCES = 3  # times the repeats that are allowed

_TO_LINES = bytes.maketrans(b".!?;", b"\n\n\n\n")

_WORD = re.compile(r"\w++")
_COURTESY_WORDS = (
    "ack acknowledged agree agreed appreciate appreciated bye cheers confirmed copy excellent fine good"
    " goodbye got great likewise noted ok okay perfect pleasure received roger sounds standing sure thank"
    " thanks understood welcome yes danke verstanden merci compris gracias entendido obrigado grazie"
    " спасибо понял 谢谢 好的 收到 了解 了解しました ありがとうございます 감사합니다"
)
_FILLER_WORDS = (
    "a again all am and anything anytime are as by care day do else for glad happy have help i if is it know"
    " let m me much my need no problem re ready s so take that the to too very well will you your"
)
_COURTESIES = frozenset(_COURTESY_WORDS.split())
_FILLERS = frozenset(_FILLER_WORDS.split())


def is_bare_acknowledgement(text: str) -> bool:
    words = set(_WORD.findall(text.lower())) if len(text) <= _BARE_LENGTH else set()
    return words - _FILLERS <= _COURTESIES and not words.isdisjoint(_COURTESIES)


def chant_repeats(text: str, at_least: int) -> int:
    """How often a phrase is said over and over in `text`, or 0 if it holds no chant."""
    if len(text) < _CHANT_LENGTH:
        return 0
    return _periodic_repeats(text, at_least) or _shuffled_repeats(text, at_least)


@compiled()
def recurring_spans(text: str, /) -> list[tuple[int, int]]:
    """From where a piece of the text was last said to where it is said again, for a few pieces.

    A chant is long, so some of those land in it, and the span is then its phrase. That keeps the cost linear.
    """
    probes = min(_PROBES, len(text) // _PROBE_SPACING)
    spans = []
    for probe in range(probes):
        end = len(text) - probe * len(text) // probes
        start = end - _PROBE
        if (previous := text.rfind(text[start:end], max(0, start - _LONGEST_UNIT), end - 1)) >= 0:
            spans.append((previous, start))
    return spans


@compiled()
def most_recurrences(said: bytes, /) -> int:
    """How often the commonest of a few short pieces comes. In bytes, they hold as much in any script."""
    spots = range(len(said) // 8, len(said) - _SHORT_PROBE + 1, len(said) // 4 or 1)
    return max((said.count(said[spot : spot + _SHORT_PROBE]) for spot in spots), default=0)


def _periodic_repeats(text: str, at_least: int) -> int:
    for previous, start in recurring_spans(text):
        phrase = text[previous:start]
        in_code = text.count("```", 0, start) % 2
        if _is_words(phrase) and not in_code and phrase * max(at_least, _CHANT_LENGTH // len(phrase)) in text:
            return text.count(phrase)
    return 0


def _shuffled_repeats(text: str, at_least: int) -> int:
    """Sentences that come back in any order, or with words swapped, and no new pair of words among them.

    A list is no chant: however alike its items are, each one names something new.
    """
    needed = _RAMBLE_SENTENCES * at_least
    if most_recurrences(text.encode()) < at_least:
        return 0
    prose = "\n".join(text.split("```")[::2])[-_RAMBLE_REACH:].replace("\N{IDEOGRAPHIC FULL STOP}", ".")
    sentences = prose.encode().translate(_TO_LINES).split(b"\n")
    if len(sentences) < needed or len(set(filter(None, sentences))) > len(sentences) - at_least:
        return 0
    pairs: set[tuple[bytes, bytes]] = set()
    stale: list[bytes] = []
    for sentence in filter(bytes.strip, sentences):
        known = len(pairs)
        pairs.update(pairwise([b"", *sentence.split()]))
        if len(pairs) > known or sentence.startswith((b"   ", b"\t")):  # indented lines are code
            stale.clear()
        elif _is_words(sentence.decode()):
            stale.append(sentence.strip())
        if len(stale) == needed and len(set(stale)) < needed:
            return max(map(prose.encode().count, set(stale)))
    return 0


def _is_words(phrase: str) -> bool:
    """Rules, tables and rows of zeros repeat too, and mean no harm."""
    letters = list(filter(str.isalpha, phrase))
    return len(set(letters)) > 1 and len(letters) * 2 >= len(phrase) and "|" not in phrase
