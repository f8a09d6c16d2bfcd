"""What senders' words for the outcome of a run mean."""

from typing import Literal

Outcome = Literal["success", "failure", "unknown"]

OUTCOME_REACH = 200
"""How many characters of an outcome are read, by the core and by a guard that sends only digests."""

_OUTCOME_WORDS: dict[Outcome, str] = {
    "success": "success successful succeeded ok pass passed resolved solved completed done true yes 1",
    "failure": "failure failed fail error unresolved unsolved timeout timedout false no 0",
    "unknown": "unknown none null na nan",
}
_OUTCOMES = {word: outcome for outcome, words in _OUTCOME_WORDS.items() for word in words.split()}


def read_outcome(text: str | None) -> Outcome | None:
    """None for a word that is not known to mean success or failure."""
    word = "".join(filter(str.isalnum, text or "")).lower()
    return _OUTCOMES.get(word) if word else "unknown"
