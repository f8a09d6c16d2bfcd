"""Waits keep their own count outside the window, since a slow poll outlasts it."""

from msgspec import Struct, field

from spiralwatch.detectors.actions.call_excerpts import CallExcerpt
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.fingerprint.intent import Waiting
from spiralwatch.model.thresholds import Profile

_MOST_WAITS = 32


class Wait(Struct, array_like=True, gc=False):
    result: int
    waiting: Waiting
    since: Meter
    last_ms: int = 0
    tries: int = 0


class LatestTry(Struct):
    wait: Wait
    timed: bool
    excerpt: CallExcerpt


class Waits(Struct, array_like=True):
    by_call: dict[int, Wait] = field(default_factory=dict)  # the least recently tried first
    just_slept: bool = False

    def reason(self, action: Fingerprint) -> Waiting:
        """Why this action is a wait, if it is one.

        Straight after a bare sleep, a look is a poll, and an edit that fails is being retried with patience.
        """
        slept, self.just_slept = self.just_slept, action.only_sleeps
        if action.waiting or not slept or (action.edit and not action.failed):
            return action.waiting
        return Waiting.PAUSE

    def count(
        self, action: Fingerprint, waiting: Waiting, before: Meter, now_ms: int, profile: Profile
    ) -> Wait:
        wait = self.by_call.pop(action.call, None)
        if wait and wait.result != action.result:
            self.note_progress()
        forgotten_ms = now_ms - profile.window_minutes * 60_000
        if not wait or wait.result != action.result or wait.last_ms < forgotten_ms:
            wait = Wait(action.result, waiting, before)
        wait.last_ms = now_ms
        wait.tries += 1
        if action.call and action.result:
            self.by_call[action.call] = wait
            if len(self.by_call) > _MOST_WAITS:
                del self.by_call[next(iter(self.by_call))]
        return wait

    def note_progress(self) -> None:
        """A pause that names no cause has paid off once anything else moves."""
        if self.by_call:
            self.by_call = {call: wait for call, wait in self.by_call.items() if wait.waiting > Waiting.PAUSE}
