"""The signs of stagnation: the ways in which a call can bring nothing new. Each is measured from 0 to 1.

They say what a call is like, not what it means, so that they carry over to agents that were never seen.
How much each one counts is fitted: see `Profile.stagnation_weights`.
"""

import re
from collections.abc import Iterator

from spiralwatch.detectors.actions.comparison import Comparison
from spiralwatch.detectors.actions.novelty import News, Novelty
from spiralwatch.fingerprint.action import result_digest
from spiralwatch.fingerprint.failure import mentions_failure
from spiralwatch.fingerprint.sketch import numbers_in
from spiralwatch.text.search import searcher

# Each completes "3 calls ..." in an alert.
SIGNS = {
    "nothing_new": "brought no new line and no new target",
    "repeat": "repeated a call and its result",
    "reread": "read lines that had been read",
    "small_edit": "changed next to nothing",
    "old_failure": "met an error that had been met",
    "same_reply": "varied the call before and got a known reply",
    "same_reply_elsewhere": "tried another word or number and got a known reply",
    "same_report": "changed no word of the call before and got a known report",
    "stock_answer": "got a long answer that the tool keeps giving",
    "same_narration": "came with the same words and got a known answer",
    "known_words": "used known words and got a known answer",
    "reworded": "put an earlier call in other words",
    "reworded_search": "reworded a search and found much the same",
    "rewrite": "rewrote what had just been written",
    "jitter": "aimed a few pixels from earlier calls",
    "prompted": "came again on an automatic prompt",
    "asked_again": "asked what had been answered",
    "same_edit": "made the same edit again",
    "duplicate": "created the same thing again under the next number",
    "relabelled": "saw the same page with its parts renumbered",
    "staring": "took image after image with the same words",
}

_FEW_WORDS = 3
_PARTLY_KNOWN = 0.7
_CONTENT_WORDS = 8
_FORM_LETTER = 0.5  # a call this like the last, with a new word in it, is for someone else
_RECEIPT_BYTES = 1000
_RECORD_PHRASES, _LONG_PHRASES, _LISTING_PHRASES = 6, 12, 30
_AFTER_NEW_WORK = 0.5
_SHARED_SNIPPETS = 0.6  # a search is cut differently each time, so this much is the same again
_RECENT_STEPS = 16
_REACH = 4000

_NUMBER = re.compile(rb"\d++")
_is_image = searcher(r"[A-Za-z0-9+/]{200}|\[image")
# An enum's members are slow to look up.
_REREAD, _SMALL_EDIT, _REPEAT = Novelty.REREAD, Novelty.SMALL_EDIT, Novelty.REPEAT
_NEW_TARGET, _FEW_NEW_LINES = Novelty.NEW_TARGET, Novelty.FEW_NEW_LINES
_CALL, _CHANGE = News.CALL, News.CHANGE

_Found = Iterator[tuple[str, float]]


def measure(call: Comparison) -> dict[str, float]:
    """The signs that a call shows. They are rounded, so that all platforms agree."""
    found = [
        *_going_back(call),
        *(_known_answer(call) if call.old_phrases == 1 else ()),
        *(_same_call(call) if call.same_call else _other_call(call)),
    ]
    return {name: round(100 * value) / 100 for name, value in found if value}


def _going_back(call: Comparison) -> _Found:
    novelty = call.step.novelty
    # Another range, such as A31:E60, with no new line, or none but those that wrap the page.
    pages_on = novelty is _FEW_NEW_LINES and call.like_last_call == 1 and not call.same_call
    if (novelty is _NEW_TARGET or pages_on) and not call.new_words and call.action.is_page:
        novelty = _REREAD
    known = (call.old_phrases - _PARTLY_KNOWN) / (1 - _PARTLY_KNOWN)
    if novelty < _REREAD and known <= 0:
        return
    complains = _complains(call)
    if complains and known > 0 and not call.renumbered:
        yield "old_failure", known
    checks_a_change = call.since is _CHANGE and not complains
    if novelty is _SMALL_EDIT:
        yield "small_edit", 1
    elif novelty >= _REREAD and not checks_a_change:
        yield "nothing_new", 1
        if novelty is _REREAD:
            yield "reread", 1
        elif novelty is _REPEAT:
            yield "repeat", _repetition(call)


def _known_answer(call: Comparison) -> _Found:
    step = call.step
    if call.like_last_call and (call.known_result or _gets_the_last_receipt(call)):
        is_elsewhere = call.new_words or call.new_numbers
        yield "same_reply_elsewhere" if is_elsewhere else "same_reply", call.like_last_call
        if step.size > 1 and not call.new_words:  # batch work gets the same reply too, but mostly a bare one
            yield "same_report", call.like_last_call
    gists = [other.gist for other in call.earlier if other.tool == step.tool]
    times = gists.count(step.gist)
    looks_back = call.is_repeat and call.since >= _CALL
    if 3 <= times < len(gists) and not (call.renumbered or looks_back):
        yield "stock_answer", _length(call)
    is_poll = call.renumbered and call.follows_itself
    if times and call.narration_repeats and not (call.new_words or is_poll):
        yield "same_narration", call.known_result or not call.new_numbers or _prints_its_number(call)


def _other_call(call: Comparison) -> _Found:
    if call.old_phrases == 1 and call.near_points >= 2:
        yield "jitter", 1
    if not call.earlier:
        return
    if call.old_sentence_words and not call.action.edit and call.step.size >= _LISTING_PHRASES:
        same_finds = call.earlier[-1].aim == call.step.aim and min(1.0, call.old_phrases / _SHARED_SNIPPETS)
        yield "reworded_search", same_finds * call.old_sentence_words
    if call.new_numbers or call.old_phrases < 1:
        return
    few_new_words = max(0.0, 1 - call.new_words / _FEW_WORDS)
    yield "known_words", few_new_words
    if call.word_count >= _CONTENT_WORDS and _gets_the_last_receipt(call):
        yield "rewrite", few_new_words
    if call.old_sentence_words == 1 or (call.old_sentence_words and call.like_last_call < _FORM_LETTER):
        yield "reworded", _rewording(call)


def _same_call(call: Comparison) -> _Found:
    action, step = call.action, call.step
    if call.prompted and call.old_phrases == 1:
        yield "prompted", 1
    if call.is_repeat:
        return
    if call.narration_repeats and call.follows_itself:  # no two images are equal, so the words have to tell
        yield "staring", _is_image(action.clean_result[:_REACH].decode(errors="ignore"))
    if call.renumbered and step.has_new_lines and not (call.follows_itself or call.since is _CHANGE):
        yield "relabelled", step.size >= _RECORD_PHRASES and _numbers_are_labels(action.clean_result)
    if call.since >= _CALL:
        return
    if call.renumbered and call.echoes >= 2 and call.word_count >= _FEW_WORDS:
        yield "duplicate", _is_one_up(action.clean_result, call.same_call[-1].result)
    if action.edit:
        shows_the_edit = 2 * call.echoes >= call.word_count
        yield "same_edit", shows_the_edit and not step.failed and call.old_phrases
    elif call.old_sentence_words and not (call.follows_itself or call.renumbered):
        yield "asked_again", step.fresh and not _complains(call)


def _complains(call: Comparison) -> bool:
    """Wider than `failed`, which a wrapper round the error can hide."""
    step, result = call.step, call.action.clean_result
    return (step.failed and bool(step.failure or not result)) or mentions_failure(result)


def _repetition(call: Comparison) -> float:
    """A bare reply, as to the Enter key, says nothing by being the same once something else has moved."""
    if not call.since:
        return 1
    return _length(call) * (_AFTER_NEW_WORK if call.since >= _CALL else 1)


def _length(call: Comparison) -> float:
    """From 0 for a bare reply to 1. What a harness wraps round every reply is in its shortest too."""
    step = call.step
    others = [other.size for other in call.earlier[-_RECENT_STEPS:] if other.gist != step.gist and other.size]
    return min(1.0, max(0, step.size - min(others, default=0)) / _LONG_PHRASES)


def _gets_the_last_receipt(call: Comparison) -> bool:
    """An edit is answered as the call before was, but for a count of bytes or lines."""
    is_new_edit = call.action.edit and not (call.new_numbers or call.same_call)
    return is_new_edit and call.earlier[-1].gist == call.step.gist


def _prints_its_number(call: Comparison) -> bool:
    """As `echo probe 7` does. The seventh item of a batch has numbers of its own."""
    return {*call.numbers, b"0"}.issuperset(numbers_in(call.action.clean_result[:_REACH]))


def _rewording(call: Comparison) -> float:
    """How surely the call is an earlier one of this run of its tool, with a sentence put differently."""
    this = call.step
    for step in reversed(call.earlier):
        if step.tool != this.tool or (step.edited and step.aim != this.aim):
            break
        if step.aim == this.aim and step.gist == this.gist:
            is_lookup = step.result == this.result and this.size >= _RECORD_PHRASES and not call.action.edit
            return is_lookup or call.old_sentence_words
    return 0


def _numbers_are_labels(page: bytes) -> bool:
    """They count up, so they measure nothing."""
    numbers = set(map(int, numbers_in(page[:_REACH])))
    return sum(number + 1 in numbers for number in numbers) >= max(2, len(numbers) / 2)


def _is_one_up(receipt: bytes, earlier_digest: int) -> bool:
    """It is the earlier receipt with one number raised by one."""
    if len(receipt) > _RECEIPT_BYTES:
        return False
    for number in _NUMBER.finditer(receipt):
        one_less = (b"%d" % (int(number[0]) - 1)).zfill(len(number[0]))
        if result_digest(receipt[: number.start()] + one_less + receipt[number.end() :]) == earlier_digest:
            return True
    return False
