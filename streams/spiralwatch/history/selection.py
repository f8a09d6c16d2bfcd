"""Which episodes are wanted, and how to go through them without keeping the database from other work."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from sqlite3 import Connection
from typing import Any, NamedTuple, Protocol, TypeVar

from spiralwatch.history.stored import LAST_MS, storable, unix_ms
from spiralwatch.model.history import BY_LABEL, NONE, check_by

Result = TypeVar("Result")
SortKey = tuple[int, int]
"""An episode's `started_ms` and `position`, by which episodes are ordered."""

SLICE = 500
"""Episodes looked at in one transaction."""

# SQLite seeks a pair of the two by its first alone, and would scan a crowded moment again for each slice.
_WHOLE_MOMENTS = "started_ms >= :low_ms AND started_ms < :top_ms"
_ONE_MOMENT = "started_ms = :top_ms AND position >= :low AND position < :top"
_PAST_EVERY_POSITION = 2**63 - 1

_KEYS = {
    "agent": "agent",
    "tool": "tool",
    "pattern": "pattern",
    "cause": "coalesce(failure, 'ok') || ':' || tool",
    "label": "(SELECT value FROM json_each(labels) WHERE key = :by_label)",
}


class Source(Protocol):
    """A database that others use too."""

    def run(self, work: Callable[[Connection], Result], /) -> Result:
        """Do `work` as one transaction. It raises if the answer is no longer wanted."""

    def is_abandoned(self) -> bool: ...


class Slice(NamedTuple):
    where: str
    values: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class EpisodeSelection:
    """What is left unset does not narrow the choice."""

    by: str = "agent"
    since: datetime | None = None
    until: datetime | None = None
    agent: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    group: str | None = None
    """The key of one of the groups that `by` makes."""
    session_id: str | None = None
    pattern: str | None = None
    false_alarm: bool | None = None

    def __post_init__(self) -> None:
        check_by(self.by)

    @property
    def key(self) -> str:
        """SQL for an episode's group. It uses the values of a slice."""
        return f"coalesce(nullif({_KEYS[self.by.partition(':')[0]]}, ''), '{NONE}')"

    @property
    def scope(self) -> str:
        """Tells a report's reader whose episodes it has. Its span is told apart."""
        filters = [("agent", self.agent)] if self.agent else []
        only = " and ".join(f"{name} {value}" for name, value in (*filters, *self.labels.items()))
        return f"Only {only}." if only else ""

    def slices(self, source: Source, before: SortKey | None = None) -> Iterator[Slice]:
        """The newest first. Each holds at most SLICE episodes, however few of them are chosen."""
        conditions, values = self._conditions()
        end = (unix_ms(self.until) if self.until else LAST_MS + 1, 0)
        (top_ms, top), bottom_ms = min(end, before or end), unix_ms(self.since) if self.since else 0
        own = [] if self.session_id is None else ["session_id = :session_id"]

        def last_in(span: str, **edges: int) -> SortKey | None:
            query = f"""SELECT started_ms, position FROM episodes WHERE {" AND ".join([span, *own])}
                ORDER BY started_ms DESC, position DESC LIMIT 1 OFFSET {SLICE - 1}"""
            last: SortKey | None = source.run(lambda db: db.execute(query, values | edges).fetchone())
            return last

        def slice_of(span: str, **edges: int) -> Slice:
            return Slice(" AND ".join([span, *own, *conditions]), values | edges)

        while (top_ms, top) > (bottom_ms, 0):
            if top:
                _, low = last_in(_ONE_MOMENT, top_ms=top_ms, low=0, top=top) or (top_ms, 0)
                yield slice_of(_ONE_MOMENT, top_ms=top_ms, low=low, top=top)
                top = low
                continue
            last = last_in(_WHOLE_MOMENTS, low_ms=bottom_ms, top_ms=top_ms)
            low_ms = last[0] + 1 if last else bottom_ms
            if low_ms == top_ms:  # One moment fills a slice.
                top_ms, top = top_ms - 1, _PAST_EVERY_POSITION
            else:
                yield slice_of(_WHOLE_MOMENTS, low_ms=low_ms, top_ms=top_ms)
                top_ms = low_ms

    def _conditions(self) -> tuple[list[str], dict[str, Any]]:
        values: dict[str, Any] = {
            "by_label": self.by.removeprefix(BY_LABEL),
            "agent": self.agent and storable(self.agent),
            "group": self.group and storable(self.group),
            "session_id": self.session_id,
            "pattern": self.pattern,
            "false_alarm": self.false_alarm,
        }
        possible = {
            "agent": "agent = :agent",
            "group": f"{self.key} = :group",
            "pattern": "EXISTS (SELECT 1 FROM json_each(patterns) WHERE value = :pattern)",
            "false_alarm": "(counted_as = 'false_alarm') = :false_alarm",
        }
        conditions = [condition for name, condition in possible.items() if values[name] is not None]
        for n, (name, value) in enumerate(self.labels.items()):
            values |= {f"name{n}": storable(name), f"value{n}": storable(value)}
            conditions.append(f"(SELECT value FROM json_each(labels) WHERE key = :name{n}) = :value{n}")
        return conditions, values
