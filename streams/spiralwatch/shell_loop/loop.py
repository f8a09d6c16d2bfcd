"""One call of `spiralwatch iteration`: measure the pass that just ended, and have it judged."""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from spiralwatch.model.codec import parse_event
from spiralwatch.model.events import Event
from spiralwatch.shell_loop import LoopError, UnreadableChecklist
from spiralwatch.shell_loop.checkout import Checkout, Snapshot, changes
from spiralwatch.shell_loop.judges import Judge, Outcome
from spiralwatch.shell_loop.score import Score
from spiralwatch.shell_loop.state import MOST_UNSCORED, LoopState, StateFile

MOST_FILES = 2_000
_IDLE_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Loop:
    checkout: Checkout
    session_id: str
    judge: Judge
    warn: Callable[[str], None]
    agent: str | None = None
    scope: Sequence[str] = ()
    left_out: Sequence[str] = ()
    profile: str | None = None
    links: Mapping[str, str] = field(default_factory=dict)

    def start(self, checklist: Callable[[], Score] | None = None) -> Outcome:
        """Forget any earlier run under this name, and note how the checkout stands."""
        earlier, state = self._file.load(or_discard=True), LoopState(files=self.checkout.snapshot())
        if checklist:
            try:
                checklist()
                state.may_go_unscored = MOST_UNSCORED
            except UnreadableChecklist as error:  # the first pass may be the one to write it
                self.warn(f"the first iteration must leave a checklist that can be read: {error}")
        ending = [self._event("session_end")] if earlier.time else []
        return self._conclude(state, self.judge([*ending, self._event("session_start")], state))

    def record(self, score: Callable[[], Score]) -> Outcome:
        ended, state = time.time(), self._resume()
        files = self.checkout.snapshot()
        share, total = self._score(score, state) or (None, None)
        event = self._next_iteration(
            state,
            checklist_score=share,
            checklist_total=total,
            time_spent_ms=max(0, round((ended - state.time) * 1000)) if state.time else None,
            **self._changes(state.files, files),
        )
        # Looked at again, since what scoring itself wrote is not the next iteration's doing.
        state.files = self.checkout.snapshot()
        return self._conclude(state, self.judge([event], state))

    def record_not_run(self) -> Outcome:
        """Any changes count towards the next iteration, which also gets the prompt that went unread."""
        state = self._resume()
        outcome = self.judge([self._next_iteration(state, success=False)], state)
        return self._conclude(state, outcome if outcome.prompt else Outcome(state.prompt))

    @property
    def _file(self) -> StateFile:
        return StateFile(self.checkout.git_dir, self.session_id)

    def _resume(self) -> LoopState:
        state = self._file.load()
        return LoopState() if state.time and time.time() - state.time > _IDLE_SECONDS else state

    def _score(self, score: Callable[[], Score], state: LoopState) -> Score | None:
        try:
            result = score()
        except UnreadableChecklist as error:
            if not state.may_go_unscored:
                raise LoopError(f"the loop cannot be judged: {error}") from None
            state.may_go_unscored -= 1
            self.warn(f"the loop goes on, but this iteration has no score: {error}")
            return None
        state.may_go_unscored = MOST_UNSCORED
        return result

    def _conclude(self, state: LoopState, outcome: Outcome) -> Outcome:
        state.time, state.prompt = time.time(), "" if outcome.stop else outcome.prompt
        self._file.save(state)
        return outcome

    def _changes(self, before: Snapshot | None, after: Snapshot) -> dict[str, Any]:
        if before is None:  # unknown: whatever is uncommitted may be older than the loop
            return {}
        changed = changes(before, after, self.left_out)
        if len(changed) > MOST_FILES:
            self.warn(f"{len(changed):,} files changed, and only {MOST_FILES:,} are judged: try --ignore")
            changed = dict(islice(changed.items(), MOST_FILES))
        return {"files_modified": list(changed), "file_hashes": changed}

    def _next_iteration(self, state: LoopState, **fields: Any) -> Event:
        state.iteration += 1
        # Not on the start, where a parent would have a long first pass taken for silence.
        return self._event("iteration", iteration=state.iteration, **self.links, **fields)

    def _event(self, kind: str, **fields: Any) -> Event:
        stamp = {"event_id": str(uuid.uuid4()), "time": time.time()}
        about = {"session_id": self.session_id, "agent": self.agent, "scope_baseline": self.scope or None}
        return parse_event({"type": kind, "profile": self.profile} | stamp | about | fields)
