"""Labels from the `false_alarm` commands among recorded events.

Such a command wipes a session's evidence, so a policy that heard it would seem to raise fewer false alarms
than it does. The policies under test never hear one. Only a copy of the session does, from its first on,
to show whether the fleet raised any alert that nobody took back.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeGuard

from spiralwatch.core import InMemorySessions, dump_session, load_session
from spiralwatch.evaluation.truth import Truth
from spiralwatch.model.events import FALSE_ALARM, Control, Event
from spiralwatch.model.signals import Advice, Alert, Signal


def is_false_alarm(event: Event) -> TypeGuard[Control]:
    return event.type == "control" and event.command == FALSE_ALARM


class FalseAlarms:
    def __init__(self, judge: InMemorySessions) -> None:
        """`judge` is under the policy that is taken to have been the fleet's."""
        self._judge = judge
        self._copies = InMemorySessions(judge.engine)
        self._standing: defaultdict[str, set[str]] = defaultdict(set)
        self._raised: defaultdict[str, list[str]] = defaultdict(list)
        self._answered: dict[str, set[str | None]] = {}

    @property
    def truths(self) -> dict[str, Truth]:
        return {name: Truth("healthy") for name in self._answered if not self._standing[name]}

    @property
    def in_doubt(self) -> list[str]:
        """The sessions that had a false alarm, and another alert too."""
        return [name for name in self._answered if self._standing[name]]

    def follow(self, event: Event, signals: Iterable[Signal]) -> None:
        """Any other event, with what the judge made of it."""
        name = event.session_id
        for signal in self._copies.apply(event).signals if name in self._answered else signals:
            if isinstance(signal, Alert):
                self._raised[name].append(episode := signal.episode_id or signal.signal_id)
                self._standing[name].add(episode)

    def take_back(self, command: Control) -> None:
        name = command.session_id
        if name not in self._answered:
            self._copies.sessions[name] = load_session(dump_session(self._judge.open(name)))
        answered = self._answered.setdefault(name, set())
        is_repeat = (said := command.episode_id or command.event_id) is not None and said in answered
        answered.add(said)
        raised, standing = self._raised[name], self._standing[name]
        # Under another policy, or with the session's start missing, the episode has another id.
        if command.episode_id not in raised and not is_repeat:
            command = command.model_copy(update={"episode_id": None})
        advice = (one for one in self._copies.apply(command).signals if isinstance(one, Advice))
        marked = [episode for one in advice for episode in one.details.get("episode_ids", ())]
        if not is_repeat:
            standing.difference_update(marked or [one for one in raised if one in standing][-1:])
