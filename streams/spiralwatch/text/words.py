"""Finds phrases in what people type, whatever their case, punctuation, quotes and fillers."""

import re
from collections.abc import Collection, Iterator
from copy import copy
from functools import lru_cache
from typing import Self

from spiralwatch.text.unicode import normalised

MOST_READ = 100_000
"""How many characters of one event may be split into words. Normalised, one can become 18."""

_REACH = 2000
_CLAUSE_END = "|"
_QUESTION_END = "||"
_CLAUSE = re.compile(r"[^|]++\|*+")
_REST_OF_LIST = re.compile(r"(?> \| \d[^ ]*+){0,16}+(?: \|)? and \d[^ ]*+(?= \|| $)")

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"  # scripts with no spaces: a character is a word
_TOKEN = re.compile(
    rf"(?P<word>[{UNSPACED}]|\d++\.\d++|[^\W{UNSPACED}]++|\$)|(\?)|[.,;:!\n()。、—–]| - "  # noqa: RUF001
)
_APOSTROPHES = dict.fromkeys(map(ord, "'`\u2018\u2019\u02bc\u00b4"))
_CURRENCIES = dict.fromkeys(map(ord, "€£¥₹"), "$")
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLINGS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS, 1)}
_WILDCARDS = {"#": r"([^ |]++)", "*": r"(?:[^ |]++ ){0,4}?", "…": r"(?:[^ ]++ ){0,12}?"}

Phrases = tuple[str, ...]


def tokens(text: str) -> list[str]:
    """Plain words, with `|` where a clause ends, and `||` where a question does."""
    plain = normalised(text.translate(_APOSTROPHES)).casefold().translate(_CURRENCIES)
    return [
        _SPELLINGS.get(word, word) or (_QUESTION_END if asked else _CLAUSE_END)
        for word, asked in _TOKEN.findall(plain)
    ]


def words_of(text: str) -> list[str]:
    return [token for token in tokens(text) if _CLAUSE_END not in token]


class Utterance:
    """One text, read once. Of a long one, only the start and the end are read.

    In a phrase, `#` stands for any one word, `*` for up to four within a clause, and `...` for up to twelve.
    """

    def __init__(self, text: str, fillers: Collection[str], negations: Phrases) -> None:
        if len(text) > 2 * _REACH:
            text = f"{text[:_REACH]}\n{text[-_REACH:]}"
        self._fillers = frozenset(map(str.casefold, fillers))
        self._negations = negations
        self._text = "".join(f" {token}" for token in tokens(text) if token not in self._fillers) + " "

    @property
    def words(self) -> list[str]:
        return self._text.replace(_CLAUSE_END, "").split()

    def without(self, phrases: Phrases) -> Self:
        """The text with each of these phrases replaced by the end of a clause."""
        return self._reading(_compile(phrases, self._fillers).sub(f" {_CLAUSE_END}", self._text))

    def without_questions(self, requests: Phrases) -> Self:
        """The text less its questions, except those that are requests ("can we move on?")."""
        request = _compile(requests, self._fillers)
        clauses = _CLAUSE.findall(self._text)
        return self._reading(
            "".join(one for one in clauses if not one.endswith(_QUESTION_END) or request.search(one))
        )

    def also_negated_by(self, phrases: Phrases) -> Self:
        other = copy(self)
        other._negations += phrases
        return other

    def says(self, phrases: Phrases) -> bool:
        """Whether one of the phrases is there, with no negation earlier in its clause."""
        return not all(negated for _, negated in self.find(phrases))

    def mentions(self, phrases: Phrases) -> bool:
        return any(True for _ in self.find(phrases))

    def is_only(self, phrases: Phrases) -> bool:
        """Whether there is nothing to the text but these phrases."""
        rest = _compile(phrases, self._fillers).sub("", self._text)
        return bool(self.words) and not rest.strip(" |")

    def captures(self, phrases: Phrases) -> list[str]:
        """The words that stood for `#`, and the numbers that make a list of one ("5, 6 and 7")."""
        found = []
        for match, negated in self.find(phrases):
            if match.lastindex and not negated:
                rest = _REST_OF_LIST.match(self._text, match.end())
                more = rest[0].split() if rest else []
                found += [match[match.lastindex], *(word for word in more if word[0].isdigit())]
        return found

    def find(self, phrases: Phrases) -> Iterator[tuple[re.Match[str], bool]]:
        """Each occurrence, and whether it is negated."""
        text, negation = self._text, _compile(self._negations, self._fillers)
        read, clause, negation_at = 0, 0, -1  # each only moves on, so that a long clause is read once
        for match in _compile(phrases, self._fillers).finditer(text):
            end = match.start() + 1
            for mark in (f"{_CLAUSE_END} ", " but "):
                if (at := text.rfind(mark, read, end)) >= 0:
                    clause = max(clause, at + len(mark) - 1)
            if negation_at < clause:
                negation_at = found.start() if (found := negation.search(text, clause)) else len(text)
            read = match.start()
            yield match, bool(negation.search(text, negation_at, end))

    def _reading(self, text: str) -> Self:
        other = copy(self)
        other._text = text
        return other


@lru_cache(maxsize=512)
def _compile(phrases: Phrases, fillers: frozenset[str]) -> re.Pattern[str]:
    longest_first = sorted(phrases, key=len, reverse=True)
    choices = "|".join(filter(None, (_pattern(phrase, fillers) for phrase in longest_first)))
    return re.compile(f" (?:{choices})(?= )" if choices else "(?!)")


def _pattern(phrase: str, fillers: frozenset[str]) -> str:
    parts: list[str] = []
    for piece in phrase.replace("...", " … ").split():
        if piece in _WILDCARDS:
            parts.append(_WILDCARDS[piece] + (" " if piece == "#" else ""))
        else:
            parts += [f"{re.escape(word)} " for word in words_of(piece) if word not in fillers]
    return r"(?>\|++ )*+".join(parts).removesuffix(" ")
