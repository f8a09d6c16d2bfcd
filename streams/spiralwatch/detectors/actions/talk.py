"""What has been said since the last action."""

from enum import IntEnum

from msgspec import Struct, field

from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.marks import are_alike, shared_marks, unseen, word_marks
from spiralwatch.fingerprint.noise import denoise
from spiralwatch.fingerprint.speech import is_bare_acknowledgement
from spiralwatch.model.thresholds import Profile
from spiralwatch.text.shortener import ends

_REACH = 2000
_SHORT_WORDS = 10
BRIEF_REPLY_LENGTH = 400
_RESTATED_SHARE = 0.6
_SLOT_WORDS = 2
_PROMPT_CAPACITY = 256


class Remark(Struct, array_like=True, gc=False):
    own: bool  # said by the agent, not to it
    words: str
    numbers: str
    bare: bool
    before: Meter

    def is_like(self, other: "Remark") -> bool:
        """Nearly the same words. A changed number is progress."""
        return self.numbers == other.numbers and are_alike(self.words, other.words)


class Prompt(IntEnum):
    """What an automatic message has told the agent since its last reply. The numbers are stored."""

    NONE = 0
    NOTHING_NEW = 1
    NEW_NUMBERS = 2
    NEW_WORDS = 3


class Streak(Struct, array_like=True, frozen=True, gc=False):
    count: int
    since: Meter


class LatestRemark(Struct):
    remarks: list[Remark]  # ending with this one; empty if this one is automatic
    text: str
    idle: Streak | None = None  # if this message added to it
    compactions: Streak | None = None  # likewise


class Talk(Struct, array_like=True):
    """Most remarks are followed by an action and forgotten, so a lone one is read only if it must be."""

    remarks: list[Remark] = field(default_factory=list)
    unread: str | None = None  # the text of the only remark; never stored
    prompt: Prompt = Prompt.NONE
    prompt_marks: str = ""  # the words and numbers of automatic messages, which outlast an action
    idle: Streak | None = None
    compactions: Streak | None = None

    @property
    def turn_ended(self) -> bool:
        """The last word is the agent's."""
        return bool(self.remarks) and self.remarks[-1].own and not self.prompt

    def add(self, text: str, own: bool, before: Meter, profile: Profile) -> LatestRemark:
        self.settle()
        earlier = self.remarks
        if earlier:
            oldest_ms = before.ms - profile.window_minutes * 60_000
            keep = min(
                profile.window_actions, 2 * max(profile.max_message_repeats, profile.max_acknowledgements)
            )
            earlier = [old for old in earlier[1 - keep :] if old.before.ms >= oldest_ms]
        self.remarks = [*earlier, Remark(own, "", "", False, before)]
        self.unread = ends(text, _REACH, " ")
        prompt, self.prompt = self.prompt, Prompt.NONE
        is_work = not own or len(text) > BRIEF_REPLY_LENGTH
        if not earlier:
            self.idle, self.compactions = None, None if is_work else self.compactions
            return LatestRemark(self.remarks, text)
        self.settle()
        if own and prompt and self._is_idle(text, prompt):
            self.idle = _extended(self.idle, before)
            return LatestRemark(self.remarks, text, idle=self.idle)
        if is_work:
            self.idle = self.compactions = None
        return LatestRemark(self.remarks, text)

    def add_automatic(self, text: str, compaction: bool, before: Meter) -> LatestRemark:
        words, numbers = _marks(ends(text, _REACH, " "))
        new_words, new_numbers = unseen(words, self.prompt_marks), unseen(numbers, self.prompt_marks)
        self.prompt_marks = (self.prompt_marks + new_words + new_numbers)[-_PROMPT_CAPACITY:]
        unanswered = self.prompt
        told = Prompt.NEW_WORDS if new_words else Prompt.NEW_NUMBERS if new_numbers else Prompt.NOTHING_NEW
        self.prompt = max(unanswered, Prompt.NOTHING_NEW if compaction else told)
        if compaction:
            self.compactions = _extended(self.compactions, before)
            return LatestRemark([], text, compactions=self.compactions)
        # A summary that nobody marked says the same in other words. A notice fills in a name or a number.
        is_reworded = _SLOT_WORDS < len(new_words) <= (1 - _RESTATED_SHARE) * len(words)
        if unanswered and len(words) > _SHORT_WORDS and (told is Prompt.NOTHING_NEW or is_reworded):
            self.idle = _extended(self.idle, before)
            return LatestRemark([], text, idle=self.idle)
        return LatestRemark([], text)

    def settle(self) -> None:
        if self.unread is not None:
            *earlier, remark = self.remarks
            remark.words, remark.numbers = _marks(self.unread)
            # In any language, a short remark that was already made is as empty as "thanks".
            is_repeat = len(remark.words) <= _SHORT_WORDS and any(map(remark.is_like, earlier))
            remark.bare = is_repeat or is_bare_acknowledgement(self.unread)
            self.unread = None

    def clear(self) -> None:
        self.remarks, self.unread = [], None
        if self.prompt or self.idle or self.compactions:
            self.prompt, self.idle, self.compactions = Prompt.NONE, None, None

    def _is_idle(self, text: str, prompt: Prompt) -> bool:
        """Told nothing new, the agent made no call and wrote nothing of substance."""
        *earlier, remark = self.remarks
        if prompt is Prompt.NEW_WORDS:
            return False
        if prompt is Prompt.NEW_NUMBERS and shared_marks(remark.numbers, self.prompt_marks):
            return False  # it answers for one item after another
        said = "".join(old.words + old.numbers for old in earlier)
        new_words, new_numbers = unseen(remark.words, said), unseen(remark.numbers, said)
        if len(text) > BRIEF_REPLY_LENGTH:
            return not (new_words or new_numbers)
        return not (new_words and new_numbers)  # as in "Row 3 is plum"


def _extended(streak: Streak | None, before: Meter) -> Streak:
    return Streak(streak.count + 1, streak.since) if streak else Streak(1, before)


def _marks(text: str) -> tuple[str, str]:
    return word_marks(denoise(text.lower().encode()))
