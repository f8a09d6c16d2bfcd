"""All that is remembered of one session. Every part of it is bounded.

A session is stored by the names of its fields, so a new field with a default is no new format. The parts
inside it are stored as arrays: there a new field goes last, has a default and raises `STATE_VERSION`.
"""

from msgspec import Struct, field
from msgspec.structs import replace
from xxhash import xxh3_64_digest, xxh3_128_digest

from spiralwatch.core.episode import Episode, GroupEpisode, PastEpisode, spent_in_both
from spiralwatch.core.ladder import Ladder
from spiralwatch.core.membership import Membership
from spiralwatch.detectors.actions.call_excerpts import CallExcerpt
from spiralwatch.detectors.actions.talk import Talk
from spiralwatch.detectors.actions.waits import Waits
from spiralwatch.detectors.actions.window import Window
from spiralwatch.detectors.exploration.brief import Brief
from spiralwatch.detectors.exploration.walk import Walk
from spiralwatch.detectors.groups.group import Group
from spiralwatch.detectors.iterations.history import History
from spiralwatch.detectors.iterations.scope import Scope
from spiralwatch.detectors.meter import Meter
from spiralwatch.detectors.oversight.progress import Progress
from spiralwatch.detectors.planning.plan import Plan
from spiralwatch.detectors.planning.replies import Replies
from spiralwatch.model.codec import encode_event, encode_signal
from spiralwatch.model.events import MAX_LABELS, Event
from spiralwatch.model.masking import Masking, masked_labels
from spiralwatch.model.signals import Advice, Signal

REMEMBERED_IDS = 256
_REMEMBERED_BATCHES = 16
_MOST_ANSWERS = 32
_MOST_ANSWER_BYTES = 32 * 1024
_ID_BYTES = 6
_MOST_PAST_EPISODES = 12
_BUILT_IN_MASKING = Masking()
# A step back this large means that the sender's clock was wrong, not that events crossed on the way.
_CLOCK_RESET_MS = 3_600_000
_IMPOSSIBLE_GAP_MS = 30 * 24 * 3_600_000
_KEPT_BY_A_MARKER = (
    *("id", "run", "events", "recent_ids", "batches", "last_event_id", "last_time_ms"),
    *("seed", "agent", "profile", "labels", "meter", "iteration_meter"),
)


class HeldFact(Struct, array_like=True, frozen=True, gc=False):
    time_ms: int
    arrived_ms: int
    fact: bytes


class Session(Struct, omit_defaults=True):
    id: str
    seed: bytes = b""  # stands for the id and the first event in signal ids
    run: int = 1
    events: int = 0
    ended: bool = False
    recent_ids: bytes = b""
    batches: dict[str, int] | None = None  # the last place reached, by retry key
    last_event_id: str | None = None
    last_time_ms: int | None = None
    clock_lag_ms: int = 0  # how far the sender's clock has stepped back, and not yet forward again

    agent: str | None = None
    profile: str | None = None
    model: str | None = None
    labels: dict[str, str] = field(default_factory=dict)

    ladder: Ladder = field(default_factory=Ladder)
    pattern_counts: dict[str, int] = field(default_factory=dict)
    hold_summary: str | None = None
    steps_after_halt: int = 0
    answers: tuple[bytes, ...] = ()  # operators' latest, as signals less their labels
    past: tuple[PastEpisode, ...] = ()  # the latest last
    wasted_before: Meter = Meter()  # by all the episodes that are over

    meter: Meter = Meter()
    budget_granted: Meter = Meter()
    budgets_near: list[str] = field(default_factory=list)
    window: Window = field(default_factory=Window)
    waits: Waits = field(default_factory=Waits)
    talk: Talk = field(default_factory=Talk)
    trail: list[CallExcerpt] = field(default_factory=list)
    tool_episode: Episode | None = None

    iteration_meter: Meter = Meter()
    scope: Scope | None = None
    history: History | None = None
    iteration_episode: Episode | None = None
    older_overlap: Meter = Meter()  # waste that it shares with episodes that have dropped out of `past`

    plan: Plan | None = None
    replies: Replies | None = None
    brief: Brief | None = None
    walks: list[Walk] | None = None  # the mode used last comes last
    progress: Progress | None = None

    plug_ins: dict[str, bytes] | None = None  # the state of each, which only it can read

    has_turn: bool | None = None  # None unless it has announced its start
    silence: Episode | None = None
    membership: Membership | None = None

    # Only under a group's address:
    group: Group | None = None
    group_episode: GroupEpisode | None = None
    held_facts: list[HeldFact] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self.events) and not self.ended

    @property
    def waiting(self) -> list[str]:
        """The stages that wait on approval."""
        return self.progress.waiting if self.progress else []

    @property
    def spiralling(self) -> bool:
        return bool(self.tool_episode or self.iteration_episode or self.group_episode)

    @property
    def spent(self) -> Meter:
        """Iterations are made of tool calls, so what both meters count is counted once."""
        if self.group:
            return self.group.spent
        return self.meter.at_least(self.iteration_meter) if self.iteration_meter.steps else self.meter

    @property
    def wasted(self) -> Meter:
        """By all the episodes of this run, open or over."""
        episodes = filter(None, (self.tool_episode, self.iteration_episode))
        return sum((one.until - one.since - self.overlap(one) for one in episodes), self.wasted_before)

    @property
    def halted(self) -> bool:
        return self.ladder.halted or bool(self.ladder.held_for)

    def admit(self, event: Event, masking: Masking = _BUILT_IN_MASKING) -> bool:
        """Take in what any event carries. Returns False, and changes nothing, for a redelivery."""
        time_ms = round(event.time.timestamp() * 1000) if event.time else None
        mark = xxh3_64_digest(event.event_id.encode())[:_ID_BYTES] if event.event_id else b""
        if mark and mark in self.recent_ids and not self._is_later_run(time_ms):
            return False
        if event.retry_key and not self._reach(*event.retry_key):
            return False
        if self.ended:
            membership = self.membership.for_the_next_run() if self.membership else None
            self._become(Session(self.id, run=self.run + 1, batches=self.batches, membership=membership))
        if not self.events:
            content = b"" if mark or event.time else self._anonymous_start(event)
            self.seed = xxh3_128_digest(f"{self.id}\0{event.event_id or ''}\0{time_ms}".encode() + content)
        self.last_event_id = event.event_id
        self.events += 1
        self.recent_ids = (self.recent_ids + mark)[-REMEMBERED_IDS * _ID_BYTES :]
        self.agent = event.agent or self.agent
        self.profile = event.profile or self.profile
        if event.labels and event.labels != self.labels:
            merged = self.labels | masked_labels(event.labels, masking.masker())
            self.labels = dict(list(merged.items())[-MAX_LABELS:])
        if time_ms is not None:
            self._advance_clock(time_ms)
        return True

    def forget_actions(self) -> None:
        self.window, self.waits, self.talk = Window(), Waits(), Talk()

    def grant_budget(self) -> None:
        self.budget_granted = self.meter
        self.budgets_near.clear()

    def overlap(self, episode: Episode, *, is_ending: bool = False) -> Meter:
        """The part of its waste that is counted elsewhere: by what ended first, or else by tool calls."""
        if self.group:
            return self.group.overlap.at_most(episode.until - episode.since)
        if episode is not self.iteration_episode:
            return spent_in_both(episode, self.past) if self.past else Meter()
        calls = [self.tool_episode] if self.tool_episode and not is_ending else []
        shared = self.older_overlap + spent_in_both(episode, [*self.past, *calls])
        return shared.at_most(episode.until - episode.since)

    def remember_past(self, past: PastEpisode) -> None:
        dropped, kept = self.past[: 1 - _MOST_PAST_EPISODES], self.past[1 - _MOST_PAST_EPISODES :]
        self.past = (*kept, past)
        if (episode := self.iteration_episode) and episode.id != past.id:
            self.older_overlap += spent_in_both(replace(episode, until=self.spent), dropped)
        else:
            self.older_overlap = Meter()

    def settle_past_levels(self) -> None:
        """Call it when the level falls by itself. The oldest go first, and cannot be given back again."""
        room = self.ladder.level - (self.tool_episode.levels_added if self.tool_episode else 0)
        settled = []
        for one in reversed(self.past):
            settled.append(replace(one, levels=max(0, min(one.levels, room))))
            room -= one.levels
        self.past = tuple(reversed(settled))

    def remember_answer(self, answer: Signal) -> None:
        answers = [*self.answers, encode_signal(answer.model_copy(update={"labels": {}}))][-_MOST_ANSWERS:]
        while len(answers) > 1 and sum(map(len, answers)) > _MOST_ANSWER_BYTES:
            del answers[0]
        self.answers = tuple(answers)

    def recall_answers(self) -> list[Advice]:
        labelled = {"labels": self.labels}
        return [Advice.model_validate_json(raw).model_copy(update=labelled) for raw in self.answers]

    def end(self) -> None:
        """Shrink to a marker, which says what the run spent and knows a late redelivery for what it is."""
        kept = {name: getattr(self, name) for name in _KEPT_BY_A_MARKER}
        kept["past"] = tuple(PastEpisode(one.id, 0) for one in self.past[-1:] if one.id)
        self._become(
            Session(ended=True, membership=self.membership and self.membership.for_a_marker(), **kept)
        )

    def _reach(self, batch: str, place: int) -> bool:
        """False if that place in the batch has been reached before."""
        batches = self.batches = self.batches or {}
        if place <= batches.get(batch, -1):
            return False
        batches[batch] = place
        if len(batches) > _REMEMBERED_BATCHES:
            del batches[next(iter(batches))]
        return True

    def _anonymous_start(self, event: Event) -> bytes:
        """With neither an id nor a time, only its content and number tell this run from another."""
        return encode_event(event) + (b"%d" % self.run if self.run > 1 else b"")

    def _is_later_run(self, time_ms: int | None) -> bool:
        """A new run under the same name may number its events from 1 again.

        So a redelivery from before a reset of the sender's clock is taken for a new run too.
        """
        return self.ended and time_ms is not None and time_ms > (self.last_time_ms or 0)

    def _advance_clock(self, time_ms: int) -> None:
        gap_ms = 0 if self.last_time_ms is None else time_ms - self.last_time_ms
        if -_CLOCK_RESET_MS < gap_ms < 0:
            return
        self.last_time_ms = time_ms
        if abs(gap_ms) >= _IMPOSSIBLE_GAP_MS:
            return
        if abs(gap_ms) >= _CLOCK_RESET_MS:
            # Where two clocks take turns, the step forward only undoes the step back.
            gap_ms -= self.clock_lag_ms
            self.clock_lag_ms = max(0, -gap_ms)
        self.meter = self.meter.plus(0, max(0, gap_ms), None, None)

    def _become(self, other: "Session") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(other, name))
