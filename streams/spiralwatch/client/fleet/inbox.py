"""The operators' answers to one guard's session, each delivered once.

A `false_alarm` on an episode that the fleet has open clears the guard's open one of that kind, whatever its
id. One on an earlier episode clears nothing, and gives back levels only if the guard has the same id for it.
"""

import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, get_args
from weakref import ref

from spiralwatch.client.fleet.following import Follower
from spiralwatch.core.handlers.false_alarms import RelayedFalseAlarm
from spiralwatch.model.events import FALSE_ALARM, Command, Control
from spiralwatch.model.halts import standing_halts
from spiralwatch.model.signals import Advice

_MOST_ANSWERS = 256


class Inbox:
    """The listener's thread fills it and the guard empties it, so neither waits for the other."""

    def __init__(self, session_id: str, follower: Follower) -> None:
        self.session_id = session_id
        self.follower = follower
        self.commands: deque[Control] = deque(maxlen=_MOST_ANSWERS)
        self.active_at = self.wanted_at = time.monotonic()
        self.asked_at = self.tried_at = float("-inf")
        self.ended = False
        self.boundaries, self.looked_up_at = 0, -1
        """How often a run has ended or begun again, and at which count the listener last took note."""
        self._opened = datetime.now(UTC)
        self._heard: Counter[str] | None = None
        """Counted, because a second run under the session's id may repeat a signal id."""

    def deliver(self, answers: Sequence[Advice]) -> None:
        """`answers` are the session's latest, whether heard before or not."""
        if self._heard is None:
            # An old `skip` was about other work, and must not wipe this guard's evidence. A halt stands.
            past = [answer for answer in answers if not answer.time or answer.time < self._opened]
            if past and past[-1].details.get("halted"):
                for halt in standing_halts(past).values() or past[-1:]:
                    self._command("halt", halt)
            self._heard = Counter(answer.signal_id for answer in past)
        seen: Counter[str] = Counter()
        for answer in answers:
            seen[answer.signal_id] += 1
            if seen[answer.signal_id] > self._heard[answer.signal_id] and _is_new_to_the_guard(answer):
                self._command(answer.details["command"], answer)
        if answers:
            self._heard = seen

    def _command(self, command: Command, answer: Advice) -> None:
        # With no time, since the operator's clock is not the one that this session runs on.
        given: dict[str, Any] = {name: answer.details.get(name) for name in ("by", "stage", "note")}
        given |= {"session_id": self.session_id, "event_id": answer.signal_id, "command": command}
        self.commands.append(_false_alarm(answer, given) if command == FALSE_ALARM else Control(**given))


class Inboxes:
    """Those whose guards are alive. Unlike a `WeakSet`, it may grow while it is read."""

    def __init__(self) -> None:
        self._references: set[ref[Inbox]] = set()

    def add(self, inbox: Inbox) -> None:
        self._references.add(ref(inbox, self._references.discard))

    def __iter__(self) -> Iterator[Inbox]:
        return (inbox for reference in self._references.copy() if (inbox := reference()))


def _false_alarm(answer: Advice, given: dict[str, Any]) -> Control:
    """It names an episode, if only by an id that none has. With no name, it would clear all that are open."""
    episode_id = next(iter(answer.details.get("episode_ids") or ()), answer.signal_id)
    return RelayedFalseAlarm(episode_id=episode_id, kinds=answer.details.get("kinds", []), **given)


def _is_new_to_the_guard(answer: Advice) -> bool:
    """A command that a person said in words reached the guard first, as a message."""
    return answer.details.get("command") in get_args(Command) and not answer.details.get("spoken")
