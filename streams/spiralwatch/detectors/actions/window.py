"""The sliding window of a session's actions, which the action detectors read."""

from msgspec import Struct, field

from spiralwatch.detectors.actions.memory import Memory
from spiralwatch.detectors.actions.novelty import Step, classify
from spiralwatch.detectors.actions.trail import Glimpse
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.model.thresholds import Profile


class Latest(Struct):
    """The window as seen from its newest step. Every list ends with that step."""

    steps: list[Step]
    step: Step
    same_call: list[Step]
    same_call_and_result: list[Step]
    glimpse: Glimpse


class Window(Struct, array_like=True):
    steps: list[Step] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)

    def slide(self, now_ms: int, profile: Profile) -> None:
        """Make room for one more step, and drop those that are too old."""
        del self.steps[: 1 - profile.window_actions]
        oldest_ms = now_ms - profile.window_minutes * 60_000
        if self.steps and self.steps[0].before.ms < oldest_ms:
            self.steps = [step for step in self.steps if step.before.ms >= oldest_ms]
            if not self.steps:
                self.memory = Memory()

    def add(self, action: Fingerprint, glimpse: Glimpse, before: Meter) -> Latest:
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
        )
        repeats = [earlier for earlier in same_call if earlier.result == step.result] if step.result else []
        step.novelty = classify(step, action, self.steps, same_call, bool(repeats), self.memory)
        self.steps.append(step)
        return Latest(self.steps, step, [*same_call, step], [*repeats, step], glimpse)

    def drop_through(self, step_number: int) -> None:
        self.steps = [step for step in self.steps if step.before.steps >= step_number]
