"""What is remembered of a person's replies while planning."""

from msgspec import Struct, field

from spiralwatch.detectors.utterances import meant, stated
from spiralwatch.fingerprint.marks import are_alike, word_marks
from spiralwatch.model.events import Message
from spiralwatch.model.phrases import Phrasebook
from spiralwatch.text.words import Utterance

_MOST_FEEDBACK = 16


class Feedback(Struct, array_like=True, gc=False):
    """A reply boiled down to what it is about, and which way it leans."""

    topic: str
    leanings: list[int]  # for each pair of opposites that it uses: the pair's number, signed by the side
    negated: bool

    @classmethod
    def of(cls, said: Utterance, book: Phrasebook) -> "Feedback":
        leanings, spent = [], set(book.common_words)
        for number, (one, other) in enumerate(book.opposites, 1):
            for sign, side in ((1, one), (-1, other)):
                for match, negated in said.find(side):
                    words = set(match[0].split())
                    if not words <= spent:  # "more" is not read again after "more concise"
                        leanings.append(-sign * number if negated else sign * number)
                        spent |= words
        negations = [match[0] for match, _ in said.find(book.negations)]
        spent.update(" ".join(negations).split())
        topic = " ".join(word.removesuffix("s") for word in said.words if word not in spent)
        return cls(
            "".join(word_marks(topic.encode())), sorted(set(leanings)), bool(negations) and not leanings
        )

    def repeats(self, other: "Feedback") -> bool:
        leans_alike = (self.leanings, self.negated) == (other.leanings, other.negated)
        return leans_alike and are_alike(self.topic, other.topic)

    def contradicts(self, other: "Feedback") -> bool:
        if any(-leaning in other.leanings and -leaning not in self.leanings for leaning in self.leanings):
            smaller, larger = sorted((set(self.topic), set(other.topic)), key=len)
            return not larger or len(smaller & larger) * 2 > len(smaller)
        return self.negated != other.negated and len(self.topic) > 1 and are_alike(self.topic, other.topic)


class Replies(Struct, array_like=True):
    feedback: list[Feedback] = field(default_factory=list)
    first_choices_running: int = 0
    bare_running: int = 0
    better_buts: int = 0
    undecided: int = 0

    def add(self, event: Message, phase: str | None, pause_ms: int, book: Phrasebook) -> "Reply":
        said = Utterance(event.text or "", book.fillers, book.negations)
        is_bare = said.is_only(book.bare_replies)
        wants_more = said.mentions(book.better_but)
        if event.choice is not None:
            self.first_choices_running = self.first_choices_running + 1 if event.choice == 1 else 0
        self.bare_running = self.bare_running + 1 if is_bare else 0
        self.better_buts += wants_more
        self.undecided = self.undecided + 1 if phase == "approaches" and event.choice is None else 0
        earlier, feedback = self.feedback, None
        satisfied = stated(said, book).says(book.user_satisfied)
        assents = said.is_only(book.bare_replies + book.approve + book.keep_going + book.keep_going_alone)
        if event.choice is None and not assents and not satisfied:
            read = Feedback.of(said, book)
            if read.leanings or (read.topic and len(said.words) > 1):
                feedback = read
                self.feedback = [*earlier, feedback][-_MOST_FEEDBACK:]
        return Reply(
            replies=self,
            said=meant(said, book),
            book=book,
            tags=event.tags or [],
            choice=event.choice,
            pause_ms=pause_ms,
            satisfied=satisfied,
            wants_more=wants_more,
            feedback=feedback,
            earlier_feedback=earlier,
        )


class Reply(Struct):
    """The replies as seen from the newest."""

    replies: Replies
    said: Utterance
    book: Phrasebook
    tags: list[str]
    choice: int | None
    pause_ms: int
    satisfied: bool
    wants_more: bool
    feedback: Feedback | None
    earlier_feedback: list[Feedback]
