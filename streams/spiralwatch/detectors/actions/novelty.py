"""Sorts a step by what it brought: something new, or which kind of nothing."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

from msgspec import Struct

from spiralwatch.detectors.actions.memory import Memory
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.fingerprint.content import UNKNOWN

_FAILURE_REACH = 8


class Novelty(IntEnum):
    """The numbers are stored: never reuse one."""

    NEW_RESULT = 1
    NEW_EDIT = 2
    NEW_TARGET = 3  # another item, with a reply seen before
    FEW_NEW_LINES = 4
    NEW_FAILURE = 5
    RECHECK = 6  # the same success after an edit, or a further failure of one batch
    REREAD = 7
    REWORDED = 8
    SMALL_EDIT = 9
    OLD_EDIT = 10
    REPEAT = 11
    SIMILAR_FAILURE = 12
    SAME_FAILURE = 13
    FAILED_AGAIN = 14


_LAST_WITH_NEW_LINES, _LAST_FRESH = Novelty.NEW_EDIT, Novelty.NEW_FAILURE


class News(IntEnum):
    """The most that a step brought, by its sketch. The numbers are stored."""

    NONE = 0
    RESULT = 1
    CALL = 2  # a new word or number in the arguments
    ACT = 3  # that, and a bare known reply: it was done for its effect
    CHANGE = 4


_ACT = News.ACT


class Step(Struct, array_like=True, gc=False):
    """What is kept of one action. A digest of `UNKNOWN` equals nothing, itself included."""

    call: int
    result: int
    failed: bool
    failure: int
    failure_kind: int
    batch: int
    edited: bool  # it changed something in a way not tried before
    before: Meter
    novelty: Novelty = Novelty.NEW_RESULT
    paused_ms: int = 0  # since it was taken
    shown: bool = False  # its effect came afterwards, in a message that had not been seen before
    tool: int = 0  # this and the next three are from its sketch
    aim: int = 0
    gist: int = 0
    size: int = 0
    news: News = News.RESULT
    staleness: int | None = None  # in hundredths; None in a step that was stored before signs were
    sign: str = ""  # the one that says most

    def weigh(self, signs: Mapping[str, float], weights: Mapping[str, float]) -> None:
        self.staleness = most = 0
        for name, value in signs.items():
            part = round(100 * value * weights.get(name, 0))
            self.staleness += part
            if part > most and name != "nothing_new":  # any other sign says more
                most, self.sign = part, name

    @property
    def fresh(self) -> bool:
        return self.novelty <= _LAST_FRESH or self.edited or self.shown

    @property
    def has_new_lines(self) -> bool:
        return self.novelty <= _LAST_WITH_NEW_LINES

    @property
    def changed(self) -> bool:
        """It is an edit, or may be one by a tool that is not known for it."""
        return self.edited or self.news >= _ACT

    def repeats(self, other: "Step") -> bool:
        return self.call == other.call != UNKNOWN and self.result == other.result != UNKNOWN


def classify(
    step: Step,
    action: Fingerprint,
    earlier: Sequence[Step],
    same_call: Sequence[Step],
    is_repeat: bool,
    memory: Memory,
) -> Novelty:
    if is_repeat:
        edited = _edited_since(same_call[-1], earlier)
        if step.failed:
            return Novelty.SAME_FAILURE if edited else Novelty.FAILED_AGAIN
        if edited:
            return Novelty.OLD_EDIT if action.edit else Novelty.RECHECK
        return Novelty.REPEAT
    if step.failed:
        memory.learn_words(action.args_text)
        return _classify_failure(step, earlier[-_FAILURE_REACH:])
    if not action.args_text or not step.result:
        return Novelty.NEW_RESULT
    if action.edit:
        return _classify_edit(action, memory) if step.edited else Novelty.OLD_EDIT
    return _classify_read(step, action, earlier, bool(same_call), memory)


def _edited_since(mark: Step, steps: Sequence[Step]) -> bool:
    for step in reversed(steps):
        if step is mark or step.edited:
            return step is not mark
    return False


def _classify_failure(step: Step, recent: Sequence[Step]) -> Novelty:
    alike = [other for other in recent if other.failure_kind == step.failure_kind != UNKNOWN]
    if not alike:
        return Novelty.NEW_FAILURE
    if step.batch and step.batch == alike[-1].batch:
        return Novelty.RECHECK
    if any(other.failure == step.failure for other in alike):
        return Novelty.SAME_FAILURE
    return Novelty.SIMILAR_FAILURE


def _classify_edit(action: Fingerprint, memory: Memory) -> Novelty:
    """Where a tool shows the file after an edit, an edit that changed little shows as one."""
    words, lines = memory.learn_words(action.args_text), memory.learn_lines(action.clean_result)
    if not action.is_page or lines.new * 5 > lines.all or words.new * 4 > words.all:
        return Novelty.NEW_EDIT
    return Novelty.SMALL_EDIT if words.new or words.new_numbers else Novelty.OLD_EDIT


def _classify_read(
    step: Step, action: Fingerprint, earlier: Sequence[Step], known_call: bool, memory: Memory
) -> Novelty:
    words, lines = memory.learn_words(action.args_text), memory.learn_lines(action.clean_result)
    if lines.new:
        return Novelty.NEW_RESULT if lines.new * 5 > lines.all else Novelty.FEW_NEW_LINES
    seen = any(other.result == step.result for other in earlier)
    if known_call and not seen:  # something changed, if only in a line that was not sampled
        return Novelty.FEW_NEW_LINES
    if not words.new and action.is_page:
        return Novelty.REWORDED if seen and not words.new_numbers else Novelty.REREAD
    # Known values in a new combination of fields name a new item. Known words in one text do not.
    if seen and action.one_text and not words.new and not words.new_numbers:
        return Novelty.REWORDED
    return Novelty.NEW_TARGET
