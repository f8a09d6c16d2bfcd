"""Sets a call beside what came before it. The signs of stagnation are read off the outcome."""

from collections.abc import Sequence
from operator import attrgetter
from zlib import crc32

from msgspec import Struct, field

from spiralwatch.detectors.actions.novelty import News, Step
from spiralwatch.detectors.actions.screen_points import Points
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.fingerprint.marks import unseen
from spiralwatch.fingerprint.sketch import likeness, sketch_call, sketch_result
from spiralwatch.text.shortener import as_letters

_CAPACITY = 768
_PAGE_SIZE = 1000  # stands for the phrases of a page that was not sketched
_WRITTEN_WORDS = 3
_LONG_CALL_WORDS = 12
_SHORTEST_NARRATION = 13
_MOST_NARRATIONS = 48

_result_of = attrgetter("result")


class Comparison(Struct, gc=False):
    """The defaults are those of a call and result that have both been seen."""

    action: Fingerprint
    step: Step
    earlier: Sequence[Step]
    same_call: Sequence[Step]
    narration_repeats: bool
    prompted: bool  # the agent had spoken, and an automatic message set it going again
    since: News  # the most that any step has brought since the same call was last made
    follows_itself: bool
    is_repeat: bool
    like_last_call: float = 0.0
    word_count: int = 0  # of the arguments
    new_words: float = 0.0  # about how many of those
    numbers: Sequence[bytes] = ()
    new_numbers: bool = False
    old_sentence_words: float = 0.0  # a share
    near_points: int = 0
    known_result: bool = True  # to the letter, for any call
    old_phrases: float = 1.0  # the share of the result's that had been seen
    echoes: int = 0  # how many words of the arguments the result repeats
    renumbered: bool = False  # the same call last gave the same result, but for its numbers


class Past(Struct, array_like=True):
    """What the session has come across. The oldest marks fall off the front."""

    seen: str = ""
    last_pairs: str = ""
    narrations: list[int] = field(default_factory=list)
    narration_repeats: bool = False
    narrated: bool = False  # since the last call
    prompted: bool = False  # likewise
    points: Points = field(default_factory=Points)

    def hear_narration(self, text: str) -> None:
        self.narrated = True
        whole = crc32(text.encode())
        self.narration_repeats = whole in self.narrations
        if not self.narration_repeats and len(text) >= _SHORTEST_NARRATION:
            self.narrations.append(whole)
            del self.narrations[:-_MOST_NARRATIONS]

    def compare(
        self,
        action: Fingerprint,
        step: Step,
        earlier: Sequence[Step],
        same_call: Sequence[Step],
        repeats: Sequence[Step],
    ) -> Comparison | None:
        """Learns the call, and notes its sketch in `step`. None for a new page, which shows no sign."""
        last = earlier[-1] if earlier else None
        if not (self.narrated or (last and step.batch and step.batch == last.batch)):
            self.narration_repeats = False
        since = _news_since(same_call[-1], earlier) if same_call else _NONE
        follows_itself = bool(same_call) and same_call[-1] is last
        prompted, self.narrated, self.prompted = self.prompted and self.narrated, False, False
        call = Comparison(
            action,
            step,
            earlier,
            same_call,
            self.narration_repeats,
            prompted,
            since,
            follows_itself,
            bool(repeats),
        )
        # Content that was not sent is sketched as one word, which is like nothing but itself.
        args, last_pairs = action.args_text or _stand_in(action.call), self.last_pairs
        if repeats and (twin := repeats[-1]).size:
            step.aim, step.gist, step.size, step.news = twin.aim, twin.gist, twin.size, _NONE
            self.last_pairs = last_pairs if follows_itself else sketch_call(action.tool, args).word_pairs
        elif not self._sketch(call, args):
            return None
        if last and last.tool == step.tool:
            call.like_last_call = 1.0 if follows_itself else likeness(self.last_pairs, last_pairs)
        return call

    def _sketch(self, call: Comparison, args: bytes) -> bool:
        """Returns False if the result's lines have shown it to be new, so that it need not be read again."""
        action, step = call.action, call.step
        sketch = sketch_call(action.tool, args)
        self.last_pairs, step.aim, call.word_count = sketch.word_pairs, sketch.aim, sketch.word_count
        if sentence := sketch.sentence_words:
            call.old_sentence_words = (len(sentence) - len(unseen(sentence, self.seen))) / len(sentence)
        if not call.same_call:
            call.new_words = self._learn(sketch.words) * call.word_count
            call.numbers = sketch.numbers
            call.new_numbers = bool(self._learn(sketch.number_marks))
        if step.has_new_lines and not (call.same_call or sentence) and action.is_page:
            step.gist, step.size, call.old_phrases = step.result, _PAGE_SIZE, 0.0
            step.news = _news(call)
            return False
        text = action.clean_result if action.result_text else _stand_in(action.result)
        result = sketch_result(action.tool, text, args)
        step.gist, step.size, call.echoes = result.gist, result.phrase_count, result.echoes
        call.known_result = step.result in map(_result_of, call.earlier)
        new_phrases = self._learn(result.phrases)
        if not call.known_result:
            call.old_phrases = 1 - new_phrases
        call.renumbered = bool(call.same_call) and not call.is_repeat and call.same_call[-1].gist == step.gist
        if action.bare and len(sketch.numbers) > 1:
            call.near_points = self.points.add(sketch)
        step.news = _news(call)
        return True

    def _learn(self, sketch: str) -> float:
        """Returns the share of its marks that were new."""
        if not (new := unseen(sketch, self.seen)):
            return 0.0
        self.seen = (self.seen + new)[-_CAPACITY:]
        return len(new) / len(sketch)


_NONE, _RESULT, _CALL, _ACT, _CHANGE = News  # an enum's members are slow to look up


def _news(call: Comparison) -> News:
    is_known = call.old_phrases == 1
    if call.step.edited:
        return _CHANGE
    if not (call.new_words or call.new_numbers):
        return _NONE if is_known and not call.renumbered else _RESULT
    if call.step.failed:
        return _CALL
    # An edit by a tool that is not known for one shows as new words, in a long call or with a stock reply.
    if call.new_words >= _WRITTEN_WORDS and (is_known or call.word_count > _LONG_CALL_WORDS):
        return _CHANGE
    return _ACT if is_known and call.known_result and call.action.bare else _CALL


def _news_since(mark: Step, steps: Sequence[Step]) -> News:
    most = _NONE
    for step in reversed(steps):
        if step is mark or most is _CHANGE:
            break
        if step.news > most:
            most = step.news
    return most


def _stand_in(digest: int) -> bytes:
    return as_letters(f"{digest:x}").encode()
