"""Decides what to say and when. It does no I/O, and is told the time.

Work goes in rounds: alerts gather for a moment, are sorted into threads, and are delivered.
Between rounds nothing is owed, and only then is there a bookmark to commit.

Only the alerts topic is read. So a false alarm about an alert that stands alone, which goes to the advice
topic, does not end it before it lapses.
"""

from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel

from spiralwatch.kafka.signal_records import Place
from spiralwatch.model.signals import Alert, ClearReason, Severity, Signal, SpiralCleared
from spiralwatch.notify.notice import (
    Fault,
    Notice,
    Occasion,
    Spiral,
    digest,
    is_drop,
    patterns_of,
    subject_of,
)
from spiralwatch.notify.routes import EVERYTHING, Share

GATHER_SECONDS = 3
REMIND_SECONDS = 60
LAPSE_SECONDS = 15 * 60
STORM_SIZE = 5
STORM_GROWTH = 10
SETTLED_STORM_GROWTH = 2
RECENT_SECONDS = 5 * 60
MOST_RECENT_THREADS = 20
MOST_OPEN_THREADS = 200  # so that a bookmark fits the 4 KiB that Kafka stores with an offset


class Bookmark(BaseModel, frozen=True):
    """Enough to rebuild a partition's open threads from the topic itself."""

    replay_from: int
    singles: list[int] = []
    """The offsets of the alerts that got a message of their own."""
    storms: list[str] = []
    lossy_storms: int = 0
    """A bit for each of `storms`: whether it has lost a session that was still stuck."""
    high_water: int | None = None
    """The offset of the newest signal by source, against which a worker's late writes show as repeats."""
    routes: str = ""
    """The digest of the routes by which alerts were chosen, from the offset `routed_from` on."""
    routed_from: int = 0


@dataclass
class _Thread:
    """A session's or a group's spiral, or a storm, from its first message to its last."""

    id: str
    storm: Fault | None
    latest: Spiral
    since: float
    members: dict[str, Spiral] = field(default_factory=dict)
    joined_at: float = 0.0
    size_told: int = 0
    told_at: float = float("-inf")
    reason: ClearReason | None = None
    ending: Occasion = "lapsed"
    has_untold_drops: bool = False
    has_losses: bool = False

    def owed(self, now: float, tell_drops: bool) -> Notice | None:
        spirals = tuple(self.members.values())
        if not spirals:
            return Notice(self.id, self.ending, self.storm, (self.latest,), self.since, self.reason)
        if not self.size_told:
            return Notice(self.id, "opened", self.storm, spirals, self.since)
        has_settled = now - self.joined_at >= REMIND_SECONDS
        if len(spirals) >= self.size_told * (SETTLED_STORM_GROWTH if has_settled else STORM_GROWTH):
            return Notice(self.id, "grew", self.storm, spirals, self.since)
        if self.has_untold_drops:
            return Notice(self.id, "grew", self.storm, spirals, self.since) if tell_drops else None
        if now - self.told_at >= REMIND_SECONDS:
            return Notice(self.id, "reminder", self.storm, spirals, self.since)
        return None


def _spiral_id(alert: Alert) -> str:
    return digest(subject_of(alert), alert.episode_id or patterns_of(alert), alert.severity)


class Dispatcher:
    """Serves one receiver. Its share decides what opens a thread, but whatever ends one is always heard."""

    def __init__(self, *, warnings: bool = False, share: Share = EVERYTHING) -> None:
        self._share = share
        self._routed_from: dict[int, int] = {}
        self._severities: tuple[Severity, ...] = ("warning", "critical") if warnings else ("critical",)
        self._gathered: dict[str, Spiral] = {}
        self._round_ends = 0.0
        self._threads: dict[str, _Thread] = {}
        self._thread_of: dict[str, _Thread] = {}
        self._episodes_of: dict[str, set[str]] = {}
        """By session or group, the ids of its gathered and open spirals that belong to an episode."""
        self._lapses: dict[str, float] = {}
        self._recent: deque[tuple[float, Fault]] = deque()

    @property
    def open_spirals(self) -> int:
        return len(self._thread_of)

    def hear(self, signal: Signal, partition: int, offset: int, published: float, now: float) -> None:
        had_episodes = subject_of(signal) in self._episodes_of
        spiral = self._admit(signal, partition, offset, published)
        # A drop is the last word on those episodes, so whoever heard of them hears of it.
        if spiral and ((had_episodes and is_drop(spiral.alert)) or self._share.takes(spiral.alert)):
            if not self._gathered:
                self._round_ends = now + GATHER_SECONDS
            self._gathered[spiral.id] = spiral
            self._index(spiral)

    def resume(self, partition: int, committed: int, bookmark: Bookmark) -> None:
        """Call it before `recall`."""
        is_same = bookmark.routes == self._share.digest
        self._routed_from[partition] = bookmark.routed_from if is_same else committed

    def recall(
        self, signal: Signal, partition: int, offset: int, published: float, now: float, bookmark: Bookmark
    ) -> None:
        """Take in a record from before the committed offset: whatever it called for has been delivered."""
        if offset in bookmark.singles and isinstance(signal, Alert):
            # An earlier alert of its episode, which went elsewhere, may have been taken for part of a storm.
            self._close(_spiral_id(signal), None, quietly=True)
        if spiral := self._admit(signal, partition, offset, published, quietly=True):
            if offset in bookmark.singles:
                storm = None
            elif spiral.alert.episode_id is None and published + LAPSE_SECONDS < now:
                return
            else:
                storm = spiral.fault if spiral.fault.id in bookmark.storms else spiral.overflow
                # What older routes chose is not known, so all that met a storm's fault must clear to end it.
                was_ours = offset < self._routed_from.get(partition, 0) or self._share.takes(spiral.alert)
                if storm.id not in bookmark.storms or not was_ours:
                    return
            thread = self._join(spiral, storm, published)
            thread.size_told, thread.has_untold_drops = len(thread.members), False
            if thread.id in bookmark.storms:
                thread.has_losses |= bool(bookmark.lossy_storms >> bookmark.storms.index(thread.id) & 1)
            self._index(spiral)
            if spiral.alert.episode_id is None:
                self._lapses[spiral.id] = published + LAPSE_SECONDS

    def due(self, now: float, *, is_last: bool = False) -> list[Notice]:
        """What is owed. A notice stays owed, and up to date, until it is `delivered`.

        The last call holds nothing back, so that its deliveries can be committed.
        """
        for spiral_id in [key for key, lapse in self._lapses.items() if lapse <= now]:
            self._close(spiral_id, None)
        if self._gathered and (is_last or now >= self._round_ends):
            self._sort_gathered(now)
        threads = self._threads.values()
        # Any untold drop bars a commit, so all are told at once, and between rounds.
        waits = (now - thread.told_at for thread in threads if thread.has_untold_drops and thread.size_told)
        tell_drops = not self._gathered and (is_last or max(waits, default=0) >= REMIND_SECONDS)
        return [notice for thread in threads if (notice := thread.owed(now, tell_drops))]

    def delivered(self, notice: Notice, now: float) -> None:
        thread = self._threads[notice.id]
        thread.told_at = now
        if not notice.firing:
            del self._threads[notice.id]
        elif notice.occasion != "reminder":
            thread.size_told = len(notice.spirals)
        if notice.firing and thread.has_untold_drops:
            thread.has_untold_drops = False
            for spiral in notice.spirals:
                self._lapses.setdefault(spiral.id, now + LAPSE_SECONDS)

    def bookmarks(self, places: Mapping[int, Place]) -> dict[int, Bookmark] | None:
        """What to commit with these offsets, or None while a record before them awaits delivery."""
        threads = self._threads.values()
        if self._gathered or not all(t.members and t.size_told and not t.has_untold_drops for t in threads):
            return None
        return {partition: self._bookmark(partition, place) for partition, place in places.items()}

    def forget(self, partition: int) -> None:
        """Say no more of what was read from a log that has gone. Nothing in the new one will clear it."""
        self._routed_from.pop(partition, None)
        open_spirals = [spiral for thread in self._threads.values() for spiral in thread.members.values()]
        for spiral in [*self._gathered.values(), *open_spirals]:
            if spiral.partition == partition:
                self._close(spiral.id, None, quietly=True)

    def _bookmark(self, partition: int, place: Place) -> Bookmark:
        here = [
            (thread, spiral.offset)
            for thread in self._threads.values()
            for spiral in thread.members.values()
            if spiral.partition == partition
        ]
        storms = sorted({thread.id for thread, _ in here if thread.storm})
        return Bookmark(
            replay_from=min((offset for _, offset in here), default=place.position),
            high_water=place.high_water,
            routes=self._share.digest,
            routed_from=self._routed_from.get(partition, 0),
            singles=[offset for thread, offset in here if not thread.storm],
            storms=storms,
            lossy_storms=sum(self._threads[storm].has_losses << bit for bit, storm in enumerate(storms)),
        )

    def _admit(
        self, signal: Signal, partition: int, offset: int, published: float, *, quietly: bool = False
    ) -> Spiral | None:
        """Close what the signal clears, or return the spiral that it begins."""
        subject = subject_of(signal)
        if isinstance(signal, SpiralCleared):
            for severity in self._severities:
                self._close(digest(subject, signal.episode_id, severity), signal, quietly)
        if isinstance(signal, Alert) and is_drop(signal):
            # Closing its episodes now leaves nothing for their `spiral_cleared` to resolve.
            for spiral_id in list(self._episodes_of.get(subject, ())):
                self._close(spiral_id, None, quietly, dropped=True)
            spiral_id = digest(subject, str(partition), str(offset))
            return Spiral(spiral_id, signal, Fault.of(signal), partition, offset, published)
        if not isinstance(signal, Alert) or signal.mode == "observe":
            return None
        spiral_id = _spiral_id(signal)
        if signal.severity in self._severities and not (
            spiral_id in self._gathered or spiral_id in self._thread_of
        ):
            return Spiral(spiral_id, signal, Fault.of(signal), partition, offset, published)
        return None

    def _index(self, spiral: Spiral) -> None:
        if spiral.alert.episode_id is not None:
            self._episodes_of.setdefault(subject_of(spiral.alert), set()).add(spiral.id)

    def _unindex(self, spiral: Spiral) -> None:
        if episodes := self._episodes_of.get(subject_of(spiral.alert)):
            episodes.discard(spiral.id)
            if not episodes:
                del self._episodes_of[subject_of(spiral.alert)]

    def _close(
        self, spiral_id: str, end: SpiralCleared | None, quietly: bool = False, *, dropped: bool = False
    ) -> None:
        reason = end.reason if end else None
        self._lapses.pop(spiral_id, None)
        if spiral := self._gathered.pop(spiral_id, None):
            self._unindex(spiral)
        if thread := self._thread_of.pop(spiral_id, None):
            self._unindex(spiral := thread.members.pop(spiral_id))
            thread.latest, thread.reason = spiral, reason
            # What is recalled may be of an earlier storm on this fault, so there the bookmark says.
            thread.has_losses |= not quietly and (dropped or reason == "expired")
            if dropped or is_drop(spiral.alert):
                thread.ending = "dropped"
            elif end and end.false_alarm and not thread.storm:  # whose other sessions were stuck indeed
                thread.ending = "false_alarm"
            else:
                thread.ending = "expired" if thread.has_losses else "cleared" if reason else "lapsed"
            if not thread.members and (quietly or not thread.size_told):
                del self._threads[thread.id]

    def _sort_gathered(self, now: float) -> None:
        while self._recent and self._recent[0][0] <= now - RECENT_SECONDS:
            self._recent.popleft()
        sizes = Counter(spiral.fault for spiral in self._gathered.values())
        sizes.update(fault for _, fault in self._recent)
        # The widest faults go first, in case there is not room for all.
        for spiral in sorted(self._gathered.values(), key=lambda spiral: -sizes[spiral.fault]):
            fault = spiral.fault
            if fault.id in self._threads:
                self._join(spiral, fault, now)
            elif len(self._recent) >= MOST_RECENT_THREADS or len(self._threads) >= MOST_OPEN_THREADS:
                self._join(spiral, spiral.overflow, now)
            else:
                self._recent.append((now, fault))
                self._join(spiral, fault if sizes[fault] >= STORM_SIZE else None, now)
        self._gathered.clear()

    def _join(self, spiral: Spiral, storm: Fault | None, now: float) -> _Thread:
        thread_id = storm.id if storm else spiral.id
        thread = self._threads.setdefault(thread_id, _Thread(thread_id, storm, spiral, spiral.since))
        thread.members[spiral.id], thread.joined_at = spiral, now
        self._thread_of[spiral.id] = thread
        if is_drop(spiral.alert):
            thread.has_untold_drops = True  # its time to lapse runs from its delivery
        elif spiral.alert.episode_id is None:
            self._lapses[spiral.id] = now + LAPSE_SECONDS
        return thread
