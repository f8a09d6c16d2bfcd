"""The sliding window of a session's actions, which the action detectors read."""

from collections.abc import Mapping

from msgspec import Struct, field

from spiralwatch.detectors.actions import signs
from spiralwatch.detectors.actions.call_excerpts import CallExcerpt
from spiralwatch.detectors.actions.comparison import Past
from spiralwatch.detectors.actions.counters import Counters
from spiralwatch.detectors.actions.memory import Memory
from spiralwatch.detectors.actions.novelty import Step, classify
from spiralwatch.detectors.actions.talk import Prompt
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.model.thresholds import Profile

_PAUSE_SHARE = 0.25  # of the window; a shorter gap is the pace of the work
_SHOWINGS = 6
_SUMMARY_LENGTH = 100
_RECALL_STEPS = 12


class LatestCall(Struct):
    """The window as seen from its newest step. Every list ends with that step."""

    steps: list[Step]
    step: Step
    same_call: list[Step]
    same_call_and_result: list[Step]
    excerpt: CallExcerpt
    noisy: bool  # the result held times, ids or the like
    signs: Mapping[str, float]


class Window(Struct, array_like=True):
    steps: list[Step] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)
    past: Past = field(default_factory=Past)
    counters: Counters = field(default_factory=Counters)
    pause_ms: int = 0  # since the last step
    bare_reply: bool = False  # the last step succeeded, and its result said little more
    showings: int = 0  # how many more messages may show progress by their numbers alone
    may_recall: bool = True  # there has been an edit since the last compaction, or no compaction
    recall_from: int | None = None  # the number of the call before the compaction that is being made up for

    def note_pause(self, gap_ms: int, profile: Profile) -> None:
        if gap_ms > _PAUSE_SHARE * profile.window_minutes * 60_000:
            self.pause_ms += gap_ms

    def note_automatic_message(self, text: str, compaction: bool, told: Prompt, now: Meter) -> None:
        """`told` is what the message brought, if it came straight after a call."""
        self.past.prompted = True
        if compaction or len(text) > _SUMMARY_LENGTH:  # not every sender marks its summaries
            self.recall_from, self.may_recall = now.steps if self.may_recall else None, False
        if self.steps and self.bare_reply and not compaction and told > Prompt.NOTHING_NEW:
            # Some harnesses answer a click with "ok" and show the new page in a message. Others count steps.
            self.showings = _SHOWINGS if told is Prompt.NEW_WORDS else max(0, self.showings - 1)
            self.steps[-1].shown = bool(self.showings)

    def slide(self, failed: bool, duration_ms: int, profile: Profile) -> None:
        """Make room for one more step, and drop those that are too old.

        Only pauses age a step, so that a slow loop is seen and an hourly check is not taken for one.
        Time inside a call is no pause. Nor is time round a failure, unless it outlasts the window.
        """
        del self.steps[: 1 - profile.window_actions]
        pause_ms, self.pause_ms = self.pause_ms - duration_ms, 0
        if pause_ms <= 0 or not self.steps:
            return
        window_ms = profile.window_minutes * 60_000
        if pause_ms > window_ms or not (failed or self.steps[-1].failed):
            for step in self.steps:
                step.paused_ms += pause_ms
            self.steps = [step for step in self.steps if step.paused_ms <= window_ms]
            if not self.steps:
                self.memory, self.past = Memory(), Past()

    def add(
        self,
        action: Fingerprint,
        excerpt: CallExcerpt,
        before: Meter,
        senders_signs: Mapping[str, float] | None,
        profile: Profile,
    ) -> LatestCall:
        call = action.call
        same_call = [step for step in self.steps if step.call == call] if call else []
        step = Step(
            call=call,
            result=action.result,
            failed=action.failed,
            failure=action.failure,
            failure_kind=action.failure_kind,
            batch=action.batch,
            edited=action.edit and not action.failed and all(earlier.failed for earlier in same_call),
            before=before,
            tool=action.tool,
        )
        repeats = [earlier for earlier in same_call if earlier.result == step.result] if step.result else []
        step.novelty = classify(step, action, self.steps, same_call, bool(repeats), self.memory)
        comparison = self.past.compare(action, step, self.steps, same_call, repeats)
        shown = senders_signs or {}
        if senders_signs is None and comparison and not self._is_excused(step, action, same_call):
            shown = signs.measure(comparison)
        step.weigh(shown, profile.stagnation_weights)
        self.steps.append(step)
        self.bare_reply = not step.failed and action.bare
        self.may_recall |= step.edited
        noisy = bool(repeats) and action.clean_result != action.result_text.strip()
        return LatestCall(self.steps, step, [*same_call, step], [*repeats, step], excerpt, noisy, shown)

    def drop_through(self, step_number: int) -> None:
        self.steps = [step for step in self.steps if step.before.steps >= step_number]

    def _is_excused(self, step: Step, action: Fingerprint, same_call: list[Step]) -> bool:
        """Whether the step shows no sign of stagnation, whatever it is like."""
        if not (step.call and step.result) or (same_call and same_call[-1].shown):
            return True
        if step.failed and step.batch and self.steps and step.batch == self.steps[-1].batch:
            return True  # it was issued before the first failure was known
        if self.recall_from is None or action.edit or step.before.steps >= self.recall_from + _RECALL_STEPS:
            return False
        # What a compaction has taken away may be read again, once.
        return all(old.result != step.result for old in self.steps if old.before.steps >= self.recall_from)
