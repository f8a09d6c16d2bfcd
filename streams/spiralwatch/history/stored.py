"""An episode as a row of SQLite."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from sqlite3 import Connection
from typing import Any, Literal

from spiralwatch.detectors.meter import MICRO
from spiralwatch.model.history import FalseAlarm, Outcome, PastSpiral
from spiralwatch.model.signals import Cause, Mode, Severity, Wasted

MOST_AMOUNT = 2**40
"""Of one episode, so that millions of them add up within SQLite's integers."""
LAST_MS = 253_370_764_800_000  # the start of the year 9999
MOST_AHEAD_SECONDS = 300
"""How far a sender's clock may be ahead of ours."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


@dataclass(kw_only=True)
class Episode:
    """Times without `_ms` are in Unix seconds."""

    position: int | None = None
    episode_id: str
    """Of a lone alert, its signal's id."""
    session_id: str
    """Or a group's address."""
    opened_by: str | None = None
    """The member of a group whose id its signals carry."""
    kind: Literal["loop", "silence", "lone"] = "loop"
    agent: str | None = None
    labels: str = "{}"
    mode: Mode
    held_out: bool | None = None
    hold_out: float | None = None
    severity: Severity = "warning"
    pattern: str | None = None
    """The first that held."""
    patterns: str = "[]"
    summary: str | None = None
    tool: str | None = None
    failure: str | None = None
    example: str | None = None

    steps: int = 0
    time_ms: int = 0
    tokens: int = 0
    micro_usd: int = 0
    unpriced_tokens: int = 0
    alerted_spent: int | None = None
    """How far it had gone by its latest alert. None if no alert has been read."""

    started_ms: int
    ended_ms: int | None = None
    outcome: Outcome = "open"
    is_cleared: bool = False
    """Its end was read. Otherwise an end is only presumed, and later news undoes it."""
    is_taken_back: bool = False
    """It was cleared as a false alarm."""
    mark: str | None = None
    """A `FalseAlarm`."""
    counted_as: str = "open"
    """`lone`, `false_alarm`, `silence`, or else the outcome."""

    first_published: float
    last_published: float
    stored_at: float = 0
    doubted_at: float | None = None
    """Since when it has been open with no status to say so."""

    def set_owner(self, agent: str | None, labels: Mapping[str, str]) -> None:
        self.agent = storable(agent) if agent else None
        self.labels = json.dumps({storable(name): storable(value) for name, value in labels.items()})

    def set_cause(self, cause: Cause) -> None:
        self.tool, self.failure, self.example = storable(cause.tool) or None, cause.failure, cause.example

    def add_patterns(self, names: Sequence[str]) -> None:
        patterns = list(dict.fromkeys([*json.loads(self.patterns), *names]))
        self.pattern, self.patterns = next(iter(patterns), None), json.dumps(patterns)

    def set_waste(self, wasted: Wasted, overlap: Wasted) -> None:
        own = wasted.less(overlap) if self.kind == "loop" else Wasted()
        self.steps, self.time_ms, self.tokens, self.micro_usd, self.unpriced_tokens = amounts(own)

    def save(self, db: Connection) -> None:
        is_false = self.kind != "lone" and (self.is_taken_back or self.mark)
        self.counted_as = "false_alarm" if is_false else self.outcome if self.kind == "loop" else self.kind
        if self.position is None:
            self.position = db.execute(_INSERT, vars(self)).lastrowid
        else:
            db.execute(_UPDATE, vars(self))

    def touch(self, published: float | None = None) -> None:
        self.stored_at = time.time()
        self.last_published = max(self.last_published, published or 0)

    def as_past_spiral(self) -> PastSpiral:
        ended = None if self.ended_ms is None else moment_at(self.ended_ms)
        unsigned = FalseAlarm(by=None, note=None, time=ended) if self.is_taken_back and ended else None
        return PastSpiral(
            episode_id=self.episode_id,
            session_id=self.session_id,
            agent=self.agent,
            labels=json.loads(self.labels),
            mode=self.mode,
            held_out=self.held_out,
            severity=self.severity,
            patterns=json.loads(self.patterns),
            summary=self.summary,
            cause=Cause(tool=self.tool, failure=self.failure, example=self.example) if self.tool else None,
            wasted=Wasted(
                steps=self.steps,
                time_ms=self.time_ms,
                tokens=self.tokens,
                cost_usd=self.micro_usd / MICRO,
                unpriced_tokens=self.unpriced_tokens,
            ),
            started=moment_at(self.started_ms),
            ended=ended,
            outcome=self.outcome,
            false_alarm=FalseAlarm.model_validate_json(self.mark) if self.mark else unsigned,
            silence=self.kind == "silence",
        )


_COLUMNS = [field.name for field in fields(Episode)]
_INSERT = f"INSERT INTO episodes ({', '.join(_COLUMNS)}) VALUES (:{', :'.join(_COLUMNS)})"
_UPDATE = (
    f"UPDATE episodes SET ({', '.join(_COLUMNS[1:])}) = (:{', :'.join(_COLUMNS[1:])}) "
    "WHERE position = :position"
)


def read_episodes(db: Connection, where: str, values: Sequence[Any] | Mapping[str, Any]) -> list[Episode]:
    rows = db.execute(f"SELECT {', '.join(_COLUMNS)} FROM episodes WHERE {where}", values)
    return [Episode(**dict(zip(_COLUMNS, row, strict=True))) for row in rows]


def amounts(wasted: Wasted) -> list[int]:
    """In the order of the fields, with the cost in whole micro-dollars."""
    own = (wasted.steps, wasted.time_ms, wasted.tokens, wasted.cost_usd * MICRO, wasted.unpriced_tokens)
    return [round(min(max(0, amount), MOST_AMOUNT)) for amount in own]


def storable(text: str) -> str:
    """SQLite's JSON functions end a string at a NUL, and it takes no half of a surrogate pair."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def unix_ms(moment: datetime | float) -> int:
    """Held between 1970 and 9999, since a sender's clock may say anything."""
    if isinstance(moment, datetime):
        ms = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MILLISECOND
    else:
        ms = round(moment * 1000)
    return min(max(0, ms), LAST_MS)


def dated_ms(moment: datetime | None, published: float) -> int:
    """An event's time, if it has one. A date in the future would stretch every report up to it."""
    return min(unix_ms(moment or published), unix_ms(published + MOST_AHEAD_SECONDS))


def moment_at(ms: int) -> datetime:
    return _EPOCH + ms * _MILLISECOND
