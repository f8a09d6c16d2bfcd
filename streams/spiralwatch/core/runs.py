"""A session as one run of a task: which task that is, and whether and how the run failed."""

import re

from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest, xxh32_intdigest

from spiralwatch.detectors.actions.call_excerpts import CallExcerpt
from spiralwatch.detectors.groups.fact import MOST_COUNTS, Fact, Failure
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.fingerprint.failure import mentions_failure
from spiralwatch.fingerprint.gist import gist_of
from spiralwatch.model.outcomes import OUTCOME_REACH, read_outcome
from spiralwatch.text.shortener import ends

_TASK_REACH = 20_000
_FAILURE_REACH = 600
_LAST_STEPS = 4
_TRY_COUNTER = re.compile(r"\b(?:attempt|retry|try)[ :=#]{1,3}\d{1,6}(?: ?(?:/|of) ?\d{1,6})?\b")
_COUNT = re.compile(r"\b\d{1,9}\b")
_WORD = re.compile(r"[^\W_]+")
_DENIED = re.compile(r"\b(?:not|no|never) \w+")
# A bare "stopped" is what `spiralwatch run` says of an agent that it had to end.
_BAD_END = re.compile(
    r"^stopped$|crash|kill|abort|died|dead|timeout|timed.out|gave.up|give.up|exceed|exhaust|stuck|blocked|unsuccess"
    r"|incomplete|\boom|out.of.memory|max.(?:turns|steps|iter)|exit(?:ed)?\W{0,3}(?:with )?(?:code.)?[1-9]"
)


class Run(Struct, omit_defaults=True):
    task: str  # its address
    failure: Failure | None = None  # its latest failed call
    failed_at: int = 0
    reported: Meter = Meter()

    def told(self, fact: Fact, spent: Meter) -> Fact:
        """With what has been spent. A run that was taken for dead may end a second time."""
        unreported, self.reported = spent - self.reported, spent
        return replace(fact, spent=unreported)

    def note_failure(self, call: Fingerprint, excerpt: CallExcerpt) -> None:
        text = ends(call.clean_result, _FAILURE_REACH, b"\n").decode(errors="replace")
        self.failure = _failure(call.failure_kind or call.call, text, excerpt.mask())
        self.failed_at = excerpt.step

    def why_failed(self, outcome: str | None, steps: int) -> Failure | None:
        """None if it did not."""
        text = (outcome or "")[:OUTCOME_REACH].casefold()
        call = self.failure if steps - self.failed_at < _LAST_STEPS else None
        is_last = bool(call) and steps == self.failed_at
        if not says_it_failed(text, otherwise=is_last):
            return None
        # A call that the run got past may be harmless, so an outcome that gives a cause comes first.
        if call and (is_last or len(_WORD.findall(text)) < 2):
            return call
        return _failure(xxh32_intdigest(text.encode()), text, None)


def task_digest(task: str) -> str:
    """What stands for the `task_id` of a task that has none. A scheduler's "attempt 3" makes no new one."""
    words = _WORD.findall(_TRY_COUNTER.sub(" ", task[:_TASK_REACH].casefold()))
    return xxh3_64_hexdigest((" ".join(words) + task[_TASK_REACH:]).encode())


def _failure(kind: int, text: str, call: CallExcerpt | None) -> Failure:
    return Failure(kind, gist_of(text), call, tuple(map(int, _COUNT.findall(text)[-MOST_COUNTS:])))


def says_it_failed(outcome: str, *, otherwise: bool) -> bool:
    if (meaning := read_outcome(outcome)) in ("success", "failure"):
        return meaning == "failure"
    if mentions_failure(outcome.replace("_", " ").encode()):
        return True
    if any(word == "finished" or read_outcome(word) == "success" for word in _WORD.findall(outcome)[:1]):
        return False
    return otherwise or bool(_BAD_END.search(_DENIED.sub("", outcome)))
