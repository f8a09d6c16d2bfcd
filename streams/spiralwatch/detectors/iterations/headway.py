"""Whether a loop is getting through its checklist, for profiles that set `judge_by_progress`."""

from msgspec import Struct, field

from spiralwatch.detectors.iterations.housekeeping import is_code
from spiralwatch.detectors.iterations.scope import path_key
from spiralwatch.detectors.meter import Meter
from spiralwatch.model.signals import Severity
from spiralwatch.model.thresholds import Profile

_MOST_FILES = 1024
_MOST_READINGS = 8
_NEARLY_FINISHED = 0.95  # a finished plan often keeps an item or two that the agent cannot do


class Reading(Struct, frozen=True, array_like=True, gc=False):
    """The checklist after one iteration."""

    score: float
    total: int  # 0 if unknown

    @property
    def done(self) -> int:
        return round(self.score * self.total)

    @property
    def left(self) -> int:
        return self.total - self.done


class Stall(Struct, array_like=True):
    """The iterations since the last progress."""

    since: Meter
    iterations: int = 0
    weight: float = 0.0  # an iteration that moved on counts half
    moved_on: bool = False  # the latest one did

    def severity(self, score: float, profile: Profile) -> Severity:
        is_late = score >= profile.diminishing_returns_critical_score
        was_warned = self.weight > profile.diminishing_returns_span + 1
        return "critical" if (is_late or was_warned) and not self.moved_on else "warning"


class Extras(Struct, array_like=True):
    """The iterations that added ticked items to a plan that was already finished."""

    since: Meter
    iterations: int = 0
    latest: bool = False  # the latest iteration is one


class Headway(Struct, array_like=True):
    readings: list[Reading] = field(default_factory=list)
    stall: Stall | None = None
    touched: list[bytes] = field(default_factory=list)  # by the last progress, and since
    planned: int = 0  # the size of the list while it was still a plan
    extras: Extras | None = None

    def add(self, now: Reading, work: list[str] | None, before: Meter, profile: Profile) -> None:
        """`work` is the modified files other than notes, if they are known."""
        last = self.readings[-1] if self.readings else None
        keys = [path_key(path) for path in work or () if is_code(path)]
        if last is None or self._is_progress(last, now, work != [], profile):
            self.stall, self.touched = None, []
        else:
            fresh = len(set(keys).difference(self.touched))
            is_creeping = now.score > last.score and not now.total
            stall = self.stall = self.stall or Stall(before)
            # Work that has gone on to other files is most often a tick that comes late.
            stall.moved_on = work is None or is_creeping or 2 * fresh > len(keys)
            stall.iterations += 1
            stall.weight += 0.5 if stall.moved_on else 1
        self.touched = list(dict.fromkeys([*self.touched, *keys]))[-_MOST_FILES:]
        self._follow_the_plan(last or now, now, before)
        self.readings = [*self.readings, now][-_MOST_READINGS:]

    def _is_progress(self, last: Reading, now: Reading, worked: bool, profile: Profile) -> bool:
        is_large = now.score < 1 and round(now.score - last.score, 8) >= profile.diminishing_returns_delta
        if not (last.total and now.total):
            return is_large or now.score == 1 > last.score
        if now != last and now.left and self.readings.count(now) >= 2:
            return False  # a box that is ticked and unticked in turn
        if is_large or now.left < last.left:  # ticked or deleted
            return True
        # Items that arrive ticked, or a list of done items written anew, count only with work to show.
        return worked and (now.done > last.done or (not now.left and now.total != last.total))

    def _follow_the_plan(self, last: Reading, now: Reading, before: Meter) -> None:
        if now.score < _NEARLY_FINISHED or (now.left and not self.planned):
            self.planned, self.extras = now.total, None
        elif now.total < last.total and last.score < _NEARLY_FINISHED:
            self.planned = 0  # the open items were cut, so the list is now a record and no plan
        elif self.planned and last.score >= _NEARLY_FINISHED:
            if now.total > last.total and now.done > last.done:
                self.extras = self.extras or Extras(before)
                self.extras.iterations += 1
                self.extras.latest = True
            elif self.extras:
                self.extras.latest = False
