"""All that is remembered of a group. Each part is bounded in bytes, so ids may be long."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from spiralwatch.detectors.base import Detector, Finding
from spiralwatch.detectors.groups.fact import End, Fact, Failure
from spiralwatch.detectors.groups.traffic import Traffic
from spiralwatch.detectors.meter import Meter
from spiralwatch.fingerprint.gist import Gist
from spiralwatch.model.thresholds import Profile

MOST_MEMBERS = 1000
MOST_FAILED_RUNS = 32
_MOST_MEMBER_BYTES = 160_000
_LATEST_MEMBERS = 50
_NUMBERS_BYTES = 80


class Member(Struct, omit_defaults=True):
    run: str
    parent: str | None = None
    agent: str | None = None
    number: int = 0  # of its latest fact
    joined: int = 0  # the group's count of facts by then
    is_running: bool = True
    is_halted: bool = False  # by the group
    is_named: bool = False  # by the open episode
    messages: int = 0
    depth: int = 0
    brief: Gist | None = None
    spent: Meter = Meter()
    wasted: Meter = Meter()  # by its own episodes
    size: int = 0

    def measure(self, session_id: str) -> None:
        texts = (session_id, self.parent, self.agent, *(astuple(self.brief) if self.brief else ()))
        self.size = _NUMBERS_BYTES + sum(len(text.encode()) for text in texts if text)


class FailedRun(Struct):
    session_id: str
    failure: Failure
    ended: int  # the group's count of facts by then
    ended_ms: int | None
    spent: Meter


class Group(Struct, omit_defaults=True):
    facts: int = 0
    sessions: int = 0
    spent: Meter = Meter()
    members: dict[str, Member] = {}  # the one heard from last comes last
    failed_runs: list[FailedRun] = []  # since the last success, one after another
    succeeded_ms: int | None = None
    traffic: Traffic | None = None
    is_tree: bool = False
    granted: Meter = Meter()  # where the meter stood at an operator's last answer
    granted_sessions: int = 0
    granted_depth: int = 0
    overlap: Meter = Meter()  # what the members that the open episode names have wasted by themselves
    has_forgotten: bool = False  # a member that was running

    def add(self, fact: Fact, *, is_task: bool) -> "Latest":
        self.facts += 1
        self.spent += fact.spent
        member = self._member(fact)
        member.spent += fact.spent
        wasted_before, member.wasted = member.wasted, member.wasted.at_least(fact.wasted)
        if member.is_named:
            self.overlap += member.wasted - wasted_before
        if fact.number >= member.number:  # a fact that was relayed may be overtaken
            member.number, member.is_running = fact.number, fact.end is None
        if fact.start:
            self.sessions += 1
            self._place(fact.session_id, member)
        if fact.message:
            member.messages += 1
            self.traffic = self.traffic or Traffic()
        if self.traffic:
            self.traffic.add(fact, is_named=member.is_named)
        if is_task and fact.end:
            self._add_run(fact, fact.end, member)
        return Latest(self, fact, member)

    def name(self, session_ids: Iterable[str]) -> None:
        for member in filter(None, map(self.members.get, session_ids)):
            if not member.is_named:
                member.is_named = True
                self.overlap += member.wasted

    def is_any_named_running(self) -> bool:
        return any(member.is_named and member.is_running for member in self.members.values())

    def close_episode(self) -> None:
        self.traffic, self.overlap = None, Meter()
        for member in self.members.values():
            member.is_named = False

    def restart(self) -> None:
        """Forget the evidence, and grant the limits again."""
        self.failed_runs, self.traffic = [], None
        self.granted, self.granted_sessions = self.spent, self.sessions
        self.granted_depth = max((member.depth for member in self.members.values()), default=0)
        for member in self.members.values():
            member.brief = None

    def lineage(self, session_id: str, most: int) -> dict[str, Member]:
        """The session and its nearest ancestors, the eldest first."""
        line: dict[str, Member] = {}
        name: str | None = session_id
        while name and name not in line and len(line) < most and (member := self.members.get(name)):
            line[name], name = member, member.parent
        return dict(reversed(line.items()))

    def _member(self, fact: Fact) -> Member:
        member = self.members.pop(fact.session_id, None)
        if member is None or member.run != fact.run:
            member = Member(fact.run, fact.parent, fact.agent, joined=self.facts, is_halted=fact.is_halted)
        member.parent = member.parent or fact.parent
        self.members[fact.session_id] = member
        if fact.start or fact.brief or not member.size:
            member.brief = fact.brief or member.brief
            member.measure(fact.session_id)
            self._make_room()
        return member

    def _make_room(self) -> None:
        """The briefs of the childless go first, then members that have ended; the quietest of each first."""
        members = self.members
        size = sum(member.size for member in members.values())
        if size > _MOST_MEMBER_BYTES:
            parents = {member.parent for member in members.values()}
            for name, member in list(members.items())[:-_LATEST_MEMBERS]:
                if member.brief and name not in parents:
                    size, member.brief = size - member.size, None
                    member.measure(name)
                    size += member.size
        while len(members) > MOST_MEMBERS or size > _MOST_MEMBER_BYTES:
            ended = (name for name, member in members.items() if not member.is_running)
            forgotten = members.pop(next(ended, next(iter(members))))
            size -= forgotten.size
            self.has_forgotten |= forgotten.is_running

    def _place(self, session_id: str, member: Member) -> None:
        """A parent that blocks on its child may be heard of after it."""
        if member.parent:
            self.is_tree = True
            parent = self.members.get(member.parent)
            member.depth = 1 + (parent.depth if parent else 0)
        placed, level = {session_id}, {session_id: member}
        while level:
            below = {
                name: one for name, one in self.members.items() if one.parent in level and name not in placed
            }
            for one in below.values():
                one.depth = level[one.parent or ""].depth + 1
            placed |= below.keys()
            level = below

    def _add_run(self, fact: Fact, end: End, member: Member) -> None:
        """Of attempts that overlap, the first to fail stands for all."""
        if end.outcome == "succeeded":
            self.failed_runs, self.succeeded_ms = [], fact.time_ms
        elif end.failure and self._is_the_next_run(member, end.started_ms, fact.time_ms):
            run = FailedRun(fact.session_id, end.failure, self.facts, fact.time_ms, member.spent)
            self.failed_runs = [*self.failed_runs, run][-MOST_FAILED_RUNS:]
        failed = {run.session_id for run in self.failed_runs}
        self.members = {name: one for name, one in self.members.items() if one.is_running or name in failed}

    def _is_the_next_run(self, member: Member, started_ms: int | None, ended_ms: int | None) -> bool:
        if not self.failed_runs:  # one that fell silent is heard of late
            return ended_ms is None or self.succeeded_ms is None or ended_ms >= self.succeeded_ms
        last = self.failed_runs[-1]
        if started_ms is None or last.ended_ms is None:
            return member.joined > last.ended
        return started_ms >= last.ended_ms


class Latest(NamedTuple):
    group: Group
    fact: Fact
    member: Member


@dataclass(slots=True)
class GroupFinding(Finding):
    members: list[str] = field(default_factory=list)
    wasted: Meter = field(default_factory=Meter)


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupDetector(Detector[Latest, Profile]):
    """It also follows the episode that it has opened."""

    is_waste: Callable[[Latest], bool]  # what the latest fact says was spent
    has_recovered: Callable[[Latest, Profile], bool]
