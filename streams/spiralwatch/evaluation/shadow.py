"""Judges one stream of events under two policies, and tells where their episodes differ."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from spiralwatch.core import Engine
from spiralwatch.core.in_memory import InMemoryFleet
from spiralwatch.evaluation.shadow_results import Difference, Opening, Summary, Tally
from spiralwatch.model.events import Event
from spiralwatch.model.signals import Alert, Signal, SpiralCleared, Wasted, group_of

MOST_SESSIONS = 20_000
"""That are running, groups included. Past this the idlest is dropped, as a worker would."""
MOST_AGENTS = 500
OTHER_AGENTS = "(others)"

_Side = Literal["in_force", "candidate"]
_Key = tuple[str, str]


@dataclass(slots=True)
class _Pair:
    """One trouble, and the episode that each side has made of it so far."""

    key: _Key
    agent: str | None
    openings: dict[_Side, Opening] = field(default_factory=dict)
    wasted: dict[_Side, Wasted] = field(default_factory=dict)
    """Of those that are over."""
    was_told: bool = False

    def difference(self) -> Difference | None:
        in_force, candidate = self.openings.get("in_force"), self.openings.get("candidate")
        kind: Literal["gained", "lost", "changed"]
        if not (in_force and candidate):
            kind = "lost" if in_force else "gained"
        elif self.was_told or not in_force.is_like(candidate):
            kind = "changed"
        else:
            return None
        return Difference(
            type=kind, session_id=self.key[0], agent=self.agent, in_force=in_force, candidate=candidate
        )


class Shadow:
    """Episodes are matched by their session, their kind and being open at once, since their ids differ.

    It knows nothing from before its own start: steps count from there, and an agent that was named only
    earlier is unknown.
    """

    def __init__(self, in_force: Engine, candidate: Engine, agents: Collection[str] = ()) -> None:
        """With `agents`, only those are reported. All are judged, since a group may span several."""
        self._fleets: dict[_Side, InMemoryFleet] = {
            "in_force": InMemoryFleet(in_force, idlest_first=True),
            "candidate": InMemoryFleet(candidate, idlest_first=True),
        }
        self._agents = agents
        self._events = 0
        self._latest: dict[_Key, _Pair] = {}
        self._open: dict[tuple[_Side, str, str], _Pair] = {}
        self._tallies: dict[str | None, defaultdict[str, Tally]] = {}

    def use(self, in_force: Engine, candidate: Engine) -> None:
        self._fleets["in_force"].use(in_force)
        self._fleets["candidate"].use(candidate)

    def judge(self, events: Sequence[Event], time: datetime) -> list[Difference]:
        """`time` is when they came to the log. With no events, it only lets that time pass."""
        self._events += len(events)
        differences = []
        for event in events or (None,):
            signals = {side: _judge(fleet, event, time) for side, fleet in self._fleets.items()}
            if any(signals.values()):
                differences += self._compare(signals, event.type if event else "")
        return differences

    def finish(self) -> Summary:
        """Episodes that are still open count with what they have wasted so far."""
        self._compare({side: _drop_all_but(fleet, 0) for side, fleet in self._fleets.items()}, "")
        digests = {side: fleet.engine.policy.digest for side, fleet in self._fleets.items()}
        return Summary.of(self._events, digests["in_force"], digests["candidate"], self._tallies)

    def _compare(self, signals: dict[_Side, list[Signal]], event_type: str) -> list[Difference]:
        opened: dict[int, _Pair] = {}
        touched: dict[int, _Pair] = {}
        for side, signal in self._of_interest(signals):
            subject = group_of(signal) or signal.session_id
            name = side, subject, signal.episode_id or ""
            if isinstance(signal, SpiralCleared):
                if pair := self._open.pop(name, None):
                    pair.wasted[side] = Wasted() if signal.false_alarm else signal.wasted.less(signal.overlap)
                    touched[id(pair)] = pair
            elif name not in self._open:
                pair = self._pair_for(side, signal, (subject, _kind_of(signal, event_type)))
                opened[id(pair)] = touched[id(pair)] = pair
                if signal.episode_id:
                    self._open[name] = pair
                else:  # An alert that stands alone is over at once.
                    pair.wasted[side] = Wasted()
        differences = []
        for pair in opened.values():
            if difference := pair.difference():
                pair.was_told = True
                differences.append(difference)
        for pair in touched.values():
            if pair.wasted.keys() == pair.openings.keys():
                self._settle(pair)
        return differences

    def _of_interest(
        self, signals: dict[_Side, list[Signal]]
    ) -> Iterable[tuple[_Side, Alert | SpiralCleared]]:
        for side, own in signals.items():
            for signal in own:
                is_wanted = not self._agents or signal.agent in self._agents
                if isinstance(signal, SpiralCleared) or (isinstance(signal, Alert) and is_wanted):
                    yield side, signal

    def _pair_for(self, side: _Side, alert: Alert, key: _Key) -> _Pair:
        pair = self._latest.get(key)
        if pair is None or side in pair.openings:
            pair = self._latest[key] = _Pair(key, alert.agent)
        pair.openings[side] = Opening.of(alert)
        return pair

    def _settle(self, pair: _Pair) -> None:
        if self._latest.get(pair.key) is pair:
            del self._latest[pair.key]
        is_listed = pair.agent in self._tallies or len(self._tallies) < MOST_AGENTS
        by_pattern = self._tallies.setdefault(pair.agent if is_listed else OTHER_AGENTS, defaultdict(Tally))
        pattern = (pair.openings.get("in_force") or pair.openings["candidate"]).patterns[0]
        difference = pair.difference()
        before, after = pair.wasted.get("in_force", Wasted()), pair.wasted.get("candidate", Wasted())
        by_pattern[pattern] += Tally.of_one(difference.type if difference else "same", before, after)


def _judge(fleet: InMemoryFleet, event: Event | None, time: datetime) -> list[Signal]:
    """On the clock of the log as a worker is, so that no sender's clock silences the others."""
    signals = fleet.apply(event, time) if event else fleet.advance(time)
    return signals + _drop_all_but(fleet, MOST_SESSIONS)


def _drop_all_but(fleet: InMemoryFleet, most: int) -> list[Signal]:
    """Gives the ends of their episodes. That they were dropped here is no alert."""
    return [signal for signal in fleet.expire_all_but(most) if isinstance(signal, SpiralCleared)]


def _kind_of(alert: Alert, event_type: str) -> str:
    """A session may have an episode of each kind open at once."""
    patterns = [match.pattern for match in alert.patterns]
    if alert.episode_id is None or patterns == ["SILENT"]:
        return patterns[0]
    return "iterations" if event_type == "iteration" and not alert.group else "steps"
