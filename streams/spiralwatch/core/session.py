"""All that is remembered of one session. Every part of it is bounded.

Sessions are stored as arrays of their fields, so a new field goes last, has a default and raises
`STATE_VERSION`.
"""

from msgspec import Struct, field
from xxhash import xxh3_64_digest, xxh3_128_digest

from spiralwatch.core.episode import Episode
from spiralwatch.core.ladder import Ladder
from spiralwatch.detectors.actions.talk import Talk
from spiralwatch.detectors.actions.trail import CallExcerpt
from spiralwatch.detectors.actions.waits import Waits
from spiralwatch.detectors.actions.window import Window
from spiralwatch.detectors.exploration.brief import Brief
from spiralwatch.detectors.exploration.walk import Walk
from spiralwatch.detectors.iterations.history import History
from spiralwatch.detectors.iterations.scope import Scope
from spiralwatch.detectors.meter import Meter
from spiralwatch.detectors.oversight.progress import Progress
from spiralwatch.detectors.planning.plan import Plan
from spiralwatch.detectors.planning.replies import Replies
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import MAX_LABELS, Event
from spiralwatch.text.secrets import mask_secrets

_REMEMBERED_IDS = 256
_ID_BYTES = 6
# A step back this large means that the sender's clock was wrong, not that events crossed on the way.
_CLOCK_RESET_MS = 3_600_000
_IMPOSSIBLE_GAP_MS = 30 * 24 * 3_600_000


class Session(Struct, array_like=True):
    id: str
    seed: bytes = b""  # stands for the id and the first event in signal ids
    events: int = 0
    ended: bool = False
    recent_ids: bytes = b""
    last_time_ms: int | None = None

    agent: str | None = None
    profile: str | None = None
    labels: dict[str, str] = field(default_factory=dict)

    ladder: Ladder = field(default_factory=Ladder)
    pattern_counts: dict[str, int] = field(default_factory=dict)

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

    plan: Plan | None = None
    replies: Replies | None = None
    brief: Brief | None = None
    walks: list[Walk] | None = None  # the mode used last comes last
    progress: Progress | None = None

    clock_lag_ms: int = 0  # how far the sender's clock has stepped back, and not yet forward again

    @property
    def spiralling(self) -> bool:
        return self.tool_episode is not None or self.iteration_episode is not None

    @property
    def halted(self) -> bool:
        return self.ladder.halted or bool(self.ladder.held_for)

    def admit(self, event: Event) -> bool:
        """Take in what any event carries. Returns False, and changes nothing, for a redelivery."""
        time_ms = round(event.time.timestamp() * 1000) if event.time else None
        mark = xxh3_64_digest(event.event_id.encode())[:_ID_BYTES] if event.event_id else b""
        if mark and mark in self.recent_ids and not self._is_later_run(time_ms):
            return False
        if self.ended:
            self._become(Session(self.id))
        if not self.events:
            # With neither an id nor a time, only its content tells this run from another of the same name.
            content = b"" if mark or event.time else encode_event(event)
            self.seed = xxh3_128_digest(f"{self.id}\0{event.event_id or ''}\0{time_ms}".encode() + content)
        self.events += 1
        self.recent_ids = (self.recent_ids + mark)[-_REMEMBERED_IDS * _ID_BYTES :]
        self.agent = event.agent or self.agent
        self.profile = event.profile or self.profile
        if event.labels and event.labels != self.labels:
            merged = self.labels | {name: mask_secrets(value) for name, value in event.labels.items()}
            self.labels = dict(list(merged.items())[-MAX_LABELS:])
        if time_ms is not None:
            self._advance_clock(time_ms)
        return True

    def forget_actions(self) -> None:
        self.window, self.waits, self.talk = Window(), Waits(), Talk()

    def end(self) -> None:
        """Shrink to a marker, which still knows a late redelivery for what it is."""
        self._become(Session(self.id, ended=True, recent_ids=self.recent_ids, last_time_ms=self.last_time_ms))

    def _is_later_run(self, time_ms: int | None) -> bool:
        """A new run under the same name may number its events from 1 again."""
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
