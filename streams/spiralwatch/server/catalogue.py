"""A narrow row for each stored session, by which the list is ordered, filtered, searched and added up.

Triggers keep totals by phase, agent and patterns, so a page costs the same however many sessions there are.
What those cannot answer is read a slice at a time, and verdicts are stored between the slices.
"""

import json
import time
from collections.abc import Collection, Sequence
from functools import partial
from itertools import islice
from operator import add
from sqlite3 import Connection
from typing import NamedTuple

from spiralwatch.core.status import PHASES
from spiralwatch.detectors.meter import MICRO
from spiralwatch.model.api import OverviewQuery
from spiralwatch.model.signals import Wasted
from spiralwatch.model.status import SessionStatus
from spiralwatch.server.database import Database

_COUNTS = ("total", "critical", "warning", "stopped", "waiting")
_AMOUNTS = ("micro_usd", "steps", "ms", "tokens", "unpriced_tokens")
_MOST_SUMMED = 2**43  # so that a million sessions add up within SQLite's integers
_ORDER = "urgency DESC, micro_usd DESC, steps DESC, recency DESC, session_id"
_SLICE = 2000
_LISTED = [phase for phase, rule in PHASES.items() if rule.is_listed]
_CALM = {"working": -1, "ended": -2}
"""The urgency of those that need nobody."""
_APART = "\x1f"

_Rank = tuple[int, int, int, float, str]
"""It sorts as the list does, and ends in the session's id."""


class Listing(NamedTuple):
    session_ids: list[str]
    counts: dict[str, int]
    wasted: Wasted
    agents: set[str]
    """Of every session in the chosen phases, whatever the other filters; and so are `patterns`."""
    patterns: set[str]


def enter(db: Connection, status: SessionStatus) -> None:
    strike(db, status.session_id)
    if status.phase == "unknown":
        return
    wasted, is_calm = status.wasted, status.phase in _CALM
    micro_usd = round(wasted.cost_usd * MICRO)
    amounts = (micro_usd, wasted.steps, wasted.time_ms, wasted.tokens, wasted.unpriced_tokens)
    labels = [f"{name}={value}" for name, value in status.labels.items()]
    row = (
        *(status.session_id, status.phase, status.agent or "", json.dumps(sorted(status.patterns))),
        _CALM[status.phase] if is_calm else _urgency(status),
        (status.time.timestamp() if status.time else time.time()) if is_calm else 0,
        *(status.severity == "critical", status.severity == "warning"),
        *(status.halted or status.held, bool(status.waiting)),
        *(min(amount, _MOST_SUMMED) for amount in amounts),
        _APART.join(["", *labels, ""]),
        searched_text(status.session_id, status.agent, labels, status.patterns, status.summary),
    )
    db.execute(f"INSERT INTO catalogue VALUES ({'?, ' * (len(row) - 1)} lower(?))", row)


def strike(db: Connection, session_id: str) -> None:
    db.execute("DELETE FROM catalogue WHERE session_id = ?", (session_id,))


def searched_text(
    session_id: str, agent: str | None, labels: Sequence[str], patterns: Sequence[str], summary: str | None
) -> str:
    """A pattern is found by its name, and by the words that the console shows for it."""
    in_words = (name.replace("_", " ") for name in patterns)
    parts = (session_id, agent or "", *labels, *patterns, *in_words, summary or "")
    return _APART.join(parts).replace("\0", " ")


class Search:
    """One page of the sessions that a query selects, less those that earlier pages have `shown`."""

    def __init__(self, query: OverviewQuery, shown: Collection[str], limit: int) -> None:
        self._shown, self._limit = shown, limit
        phases = [*_LISTED, *_CALM] if query.phase == "all" else [query.phase] if query.phase else _LISTED
        self._values: dict[str, object] = {"agent": query.agent, "pattern": json.dumps(query.pattern)}
        self._in_phases = f"phase IN ({', '.join(f':phase{n}' for n in range(len(phases)))})"
        self._values |= {f"phase{n}": phase for n, phase in enumerate(phases)}
        conditions = [self._in_phases]
        conditions += ["agent = :agent"] if query.agent else []
        conditions += ["instr(patterns, :pattern)"] if query.pattern else []
        if query.label:
            conditions.append("instr(labels, :label)")
            self._values["label"] = f"{_APART}{query.label}{_APART}"
        if text := (query.q or "").strip():
            conditions.append("searched GLOB :q")
            self._values["q"] = _glob(text)
        self._where, self._only = " AND ".join(conditions), query.only or "1"
        self._has_totals = not (query.label or text)
        # The phases again, in terms that the index can seek.
        calm = {phase: f"urgency = {urgency}" for phase, urgency in _CALM.items()}
        self._urgent = {"all": "1", **calm}.get(query.phase or "", "urgency >= 0")

    async def run(self, database: Database) -> Listing:
        if self._has_totals and len(self._shown) + self._limit <= _SLICE:
            return await database.run(self._by_index)
        sums = [0] * len(_COUNTS + _AMOUNTS)
        ranks: list[_Rank] = []
        start: str | None = ""
        while start is not None:
            more, found, start = await database.run(partial(self._slice, start=start))
            sums, ranks = list(map(add, sums, more)), sorted(ranks + found)[: self._limit]
        return await database.run(lambda db: self._listing(db, ranks, sums))

    def _by_index(self, db: Connection) -> Listing:
        ranks = self._worst(db, "catalogue INDEXED BY catalogue_by_urgency", self._urgent, {})
        return self._listing(db, ranks, self._sums(db, "totals", "total", "1", {}))

    def _slice(self, db: Connection, start: str) -> tuple[list[int], list[_Rank], str | None]:
        """Slices go by id, which never changes, so no session is in two. The last has no end."""
        following = "SELECT session_id FROM catalogue WHERE session_id >= ? ORDER BY 1 LIMIT 1 OFFSET ?"
        [end] = db.execute(following, (start, _SLICE)).fetchone() or [None]
        within = "session_id >= :start" + ("" if end is None else " AND session_id < :end")
        edges = {"start": start, "end": end}
        sums = self._sums(db, "catalogue", "1", within, edges)
        return sums, self._worst(db, "catalogue", within, edges, is_slice=True) if sums[0] else [], end

    def _sums(
        self, db: Connection, table: str, each: str, within: str, edges: dict[str, str | None]
    ) -> list[int]:
        sums = ", ".join(f"coalesce(sum({name}), 0)" for name in (each, *_COUNTS[1:], *_AMOUNTS))
        query = f"SELECT {sums} FROM {table} WHERE {within} AND {self._where}"
        return list(db.execute(query, self._values | edges).fetchone())

    def _worst(
        self, db: Connection, table: str, within: str, edges: dict[str, str | None], *, is_slice: bool = False
    ) -> list[_Rank]:
        # With a plus sign, SQLite sorts the slice and does not walk the whole index for its order.
        query = f"""SELECT -urgency, -micro_usd, -steps, -recency, session_id FROM {table}
            WHERE {within} AND {self._only} AND {self._where} ORDER BY {"+" if is_slice else ""}{_ORDER}"""
        ranks = db.execute(query, self._values | edges)
        return list(islice((rank for rank in ranks if rank[-1] not in self._shown), self._limit))

    def _listing(self, db: Connection, ranks: list[_Rank], sums: list[int]) -> Listing:
        *counts, micro_usd, steps, ms, tokens, unpriced = sums
        kinds = db.execute(
            f"SELECT agent, patterns FROM totals WHERE {self._in_phases}", self._values
        ).fetchall()
        return Listing(
            session_ids=[rank[-1] for rank in ranks],
            counts=dict(zip(_COUNTS, counts, strict=True)),
            wasted=Wasted(
                steps=steps, time_ms=ms, tokens=tokens, cost_usd=micro_usd / MICRO, unpriced_tokens=unpriced
            ),
            agents={agent for agent, _ in kinds if agent},
            patterns={name for names in {names for _, names in kinds} for name in json.loads(names)},
        )


def _glob(text: str) -> str:
    """It matches `text` anywhere, in either case. SQLite has lowered only the ASCII letters of the column."""

    def either_case(char: str) -> str:
        if char.isascii():
            return f"[{char}]" if char in "*?[" else char.lower().replace("\0", " ")
        return f"[{''.join(one for one in (char, char.lower(), char.upper()) if len(one) == 1)}]"

    return f"*{''.join(map(either_case, text))}*"


def _urgency(status: SessionStatus) -> int:
    """An agent that ignores its halt comes first, and one that obeys it last."""
    severity = (None, "warning", "critical").index(status.severity)
    return 1000 * (status.steps_after_halt > 0) + 100 * (not status.halted) + 10 * severity + status.level
