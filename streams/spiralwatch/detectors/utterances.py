"""Two strict readings of what a person typed."""

from spiralwatch.model.phrases import Phrasebook
from spiralwatch.text.words import Utterance


def meant(said: Utterance, book: Phrasebook) -> Utterance:
    """What is meant now: not "the deeper problem", nor "before we go deeper"."""
    return said.without(book.lookalikes).also_negated_by(book.conditions)


def stated(said: Utterance, book: Phrasebook) -> Utterance:
    """What is meant and not merely asked. Whatever ends or approves something needs this much."""
    return meant(said, book).without_questions(book.requests)
