"""The sliding window of a session's actions, which the action detectors read."""

from msgspec import Struct, field

from spiralwatch.detectors.actions.memory import Memory
from spiralwatch.detectors.actions.trail import Glimpse
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.fingerprint.content import UNKNOWN
from spiralwatch.model.thresholds import Profile


class Step(Struct, array_like=True, gc=False):
    """What is kept of one action. A digest of `UNKNOWN` equals nothing, itself included."""

    call: int
    result: int
    failed: bool
    failure: int
    failure_kind: int
    batch: int
    edited: bool  # it changed something in a way not tried before
    fresh: bool  # it brought something new
    before: Meter

    def repeats(self, other: "Step") -> bool:
        return self.call == other.call != UNKNOWN and self.result == other.result != UNKNOWN


class Window(Struct, array_like=True):
    steps: list[Step] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)

    def slide(self, now_ms: int, profile: Profile) -> None:
        """Make room for one more step, and drop those that are too old."""
        steps = self.steps
        del steps[: max(0, len(steps) + 1 - profile.window_actions)]
        oldest_ms = now_ms - profile.window_minutes * 60_000
        if steps and steps[0].before.ms < oldest_ms:
            steps[:] = [step for step in steps if step.before.ms >= oldest_ms]
            if not steps:
                self.memory = Memory()

    def add(self, action: Fingerprint, glimpse: Glimpse, batch: int, before: Meter) -> "Latest":
        same_call = [step for step in self.steps if step.call == action.call] if action.call else []
        step = Step(
            call=action.call,
            result=action.result,
            failed=action.failed,
            failure=action.failure,
            failure_kind=action.failure_kind,
            batch=batch,
            edited=action.edit and not action.failed and not same_call,
            fresh=False,
            before=before,
        )
        repeats = [earlier for earlier in same_call if earlier.repeats(step)]
        new_lines = lines = new_words = words = 0
        if not repeats:
            new_lines, lines = self.memory.learn_lines(action.clean_result)
            new_words, words = self.memory.learn_words(action.args_text)
            step.fresh = not action.failed or new_lines > 0
        self.steps.append(step)
        return Latest(
            self.steps,
            step,
            [*same_call, step],
            [*repeats, step],
            glimpse,
            new_lines,
            lines,
            new_words,
            words,
        )

    def keep_last(self, count: int) -> None:
        del self.steps[: max(0, len(self.steps) - count)]


class Latest(Struct):
    """The window as seen from its newest step. Every list ends with that step."""

    steps: list[Step]
    step: Step
    same_call: list[Step]
    same_call_and_result: list[Step]
    glimpse: Glimpse
    new_lines: int
    lines: int
    new_words: int
    words: int
