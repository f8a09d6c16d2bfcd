"""The latest messages between a group's sessions, each sorted as fresh or stale.

A message is compared with every one that is kept, so it can cost a millisecond or more.
"""

import re
from itertools import filterfalse, pairwise
from typing import NamedTuple

from msgspec import Struct
from xxhash import xxh32_intdigest

from spiralwatch.detectors.groups.fact import Fact, Passing
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.gist import Gist, overlap

_MOST_HOPS = 128
_MOST_ID_LENGTH = 16_000  # in all
_ALIKE, _SAME_FORM, _VERBATIM = 0.45, 0.5, 0.85
_NEWS_SHARE = 0.15
_SEPARATOR = re.compile(r"[#/:]")


class Hop(Struct, array_like=True):
    """One message, as one end of it reported it."""

    session_id: str
    names: tuple[int, ...]  # digests of what others may call the session
    peer: int
    is_sent: bool
    gist: Gist
    spent: Meter  # by its session, on this message and until its next
    is_stale: bool = False


class Edge(NamedTuple):
    hop: Hop
    own: int  # the end that reported it
    source: int
    target: int


class Traffic(Struct):
    hops: list[Hop] = []
    fresh_running: int = 0  # messages and steps of work by those whom the episode names

    def add(self, fact: Fact, *, is_named: bool) -> None:
        if fact.message:
            is_stale = self._add_hop(fact, fact.message)
            self.fresh_running = 0 if is_stale else self.fresh_running + is_named
        elif fact.has_worked:
            self.fresh_running += fact.spent.steps * is_named
        elif hop := self.latest_of(fact.session_id):
            hop.spent += fact.spent

    def latest_of(self, session_id: str) -> Hop | None:
        return next((hop for hop in reversed(self.hops) if hop.session_id == session_id), None)

    def links(self) -> dict[str, list[str]]:
        """By session, those that its messages went to."""
        edges = self.edges()
        sessions = {edge.own: edge.hop.session_id for edge in edges}
        links: dict[str, list[str]] = {}
        for source, target in dict.fromkeys((edge.source, edge.target) for edge in edges):
            if source in sessions and target in sessions:
                links.setdefault(sessions[source], []).append(sessions[target])
        return links

    def edges(self) -> list[Edge]:
        """Of the latest hop's direction, since both ends may report one message."""
        hops = [hop for hop in self.hops if hop.is_sent == self.hops[-1].is_sent]
        peers = {hop.peer for hop in hops}
        ends = [next((name for name in hop.names if name in peers), hop.names[0]) for hop in hops]
        others = [hop.peer for hop in hops]
        if peers.isdisjoint(ends):
            # The names fit no session. Each is taken for the session that took the turn before, or after.
            turns = zip(others, ends[1:]) if hops[-1].is_sent else zip(others[1:], ends)  # noqa: B905
            meant = dict(turns)
            others = [meant.get(peer, peer) for peer in others]
        return [
            Edge(hop, own, *((own, other) if hop.is_sent else (other, own)))
            for hop, own, other in zip(hops, ends, others, strict=True)
        ]

    def _add_hop(self, fact: Fact, message: Passing) -> bool:
        """Returns whether it is stale."""
        names = (fact.session_id, fact.agent, _SEPARATOR.split(fact.session_id)[-1])
        digests = tuple(_digest(name) for name in names if name)
        hop = Hop(fact.session_id, digests, _digest(message.peer), message.is_sent, message.gist, fact.spent)
        self.hops = [*self.hops, hop][-_MOST_HOPS:]
        while sum(len(one.session_id) for one in self.hops) > _MOST_ID_LENGTH:
            del self.hops[0]
        *earlier, latest = self.edges()
        if item := _item_carried(earlier, latest):
            for edge in item:
                edge.hop.is_stale = False
        else:
            hop.is_stale = not fact.has_worked and _says_nothing_new(earlier, latest)
        return hop.is_stale


def _says_nothing_new(earlier: list[Edge], latest: Edge) -> bool:
    """Much the same words were about by this end's last message, and another end has had them too."""
    gist = latest.hop.gist
    own = [place for place, edge in enumerate(earlier) if edge.own == latest.own]
    if not own or set(gist.numbers).difference(*(earlier[place].hop.gist.numbers for place in own)):
        return False
    alike = [
        place for place, edge in enumerate(earlier) if overlap(gist.words, edge.hop.gist.words) >= _ALIKE
    ]
    if not (alike and alike[0] <= own[-1] and set(alike).difference(own)):
        return False
    # New words in a fixed form, as at a stand-up, are news. In a new form they may be a paraphrase.
    new = set(gist.words).difference(*(edge.hop.gist.words for edge in earlier))
    is_fixed_form = any(overlap(gist.pairs, earlier[place].hop.gist.pairs) >= _SAME_FORM for place in alike)
    return not (is_fixed_form and len(new) >= max(2, _NEWS_SHARE * len(gist.words)))


def _item_carried(earlier: list[Edge], latest: Edge) -> list[Edge]:
    """The hops by which something new has come straight here, on its first way round.

    That is how an item goes down a line, however alike the words round it are.
    """
    gist = latest.hop.gist
    is_as_it_came = _is_as_it_came(earlier, latest)
    for part in ("ids", "words", "pairs") if is_as_it_came else ("ids", "words"):
        had = "".join(getattr(edge.hop.gist, part) for edge in earlier if edge.own == latest.own)
        for mark in filterfalse(had.__contains__, getattr(gist, part)):
            path = [edge for edge in earlier if mark in getattr(edge.hop.gist, part)]
            if not (path and _leads_to(path, latest)):
                continue
            # Paraphrases share a word by chance, but seldom just those of the last two hops.
            if is_as_it_came or part == "ids" or (path[1:] and _is_unbroken(path, earlier)):
                return path
    return []


def _is_as_it_came(earlier: list[Edge], latest: Edge) -> bool:
    """It is what its source had last; or one that it had before, if the source works through a queue."""
    inbound = [edge for edge in earlier if edge.target == latest.source]
    sent_before = [edge for edge in earlier if edge.source == latest.source][-1:]

    def is_among(edge: Edge, others: list[Edge]) -> bool:
        return any(overlap(edge.hop.gist.pairs, other.hop.gist.pairs) >= _VERBATIM for other in others)

    return is_among(latest, inbound[-1:]) or all(is_among(edge, inbound) for edge in (latest, *sent_before))


def _leads_to(path: list[Edge], latest: Edge) -> bool:
    steps = pairwise([*path, latest])
    return all(one.target == following.source for one, following in steps)


def _is_unbroken(path: list[Edge], earlier: list[Edge]) -> bool:
    """No end on the path has had a later message."""
    last = {edge.own: edge for edge in earlier}
    return all(last[edge.own] is edge for edge in path)


def _digest(name: str) -> int:
    return xxh32_intdigest(name.casefold().encode())
