"""Adds episodes up into a report.

The chosen episodes are copied, a slice at a time, to a scratch database, and SQLite sorts and sums them
there. So the history is never held for long, and neither is Python's lock, which a row at a time would take.
"""

import sqlite3
import time
from collections import Counter
from contextlib import closing
from datetime import datetime
from functools import partial
from sqlite3 import Connection
from typing import Any

from spiralwatch.detectors.meter import MICRO
from spiralwatch.history.hold_out import compare_hold_outs
from spiralwatch.history.selection import EpisodeSelection, Slice, Source
from spiralwatch.history.stored import Episode, moment_at, read_episodes, unix_ms
from spiralwatch.model.history import NO_FAILURE, NONE, OTHERS, Period, Row, WasteReport

MOST_ROWS = 200
"""Besides `(others)`."""
_MOST_PERIODS = 100
_PERIOD_HOURS = (1, 6, 24, *(7 * 24 * 2**n for n in range(14)))  # the last reaches to the year 9999
_HOUR_MS = 3_600_000
_MONDAY_MS = 4 * 24 * _HOUR_MS  # the first of 1970, from which weeks are counted
_CHECK_EVERY = 200_000  # of SQLite's instructions

_COPIED = {
    **{name: name for name in ("position", "session_id", "started_ms", "counted_as", "held_out", "hold_out")},
    **{name: name for name in ("steps", "tokens", "micro_usd", "unpriced_tokens")},
    "agent": "CASE WHEN held_out IS NOT NULL THEN agent END",
    "compared_as": "CASE WHEN held_out IS NOT NULL AND kind = 'loop' THEN outcome END",
}
_SCRATCH = f"""
    PRAGMA journal_mode = OFF;
    CREATE TABLE chosen (key, {", ".join(_COPIED)});
    CREATE VIEW counted AS SELECT * FROM chosen WHERE counted_as NOT IN ('lone', 'false_alarm');
"""
_LOAD = f"""INSERT INTO chosen
    SELECT {", ".join(f"json_extract(value, '$[{n}]')" for n in range(len(_COPIED) + 1))} FROM json_each(?)"""
_SUMS = """count(*) AS episodes, count(DISTINCT session_id) AS sessions, total(steps) AS steps,
    total(tokens) AS tokens, total(micro_usd) AS micro_usd, total(unpriced_tokens) AS unpriced_tokens,
    avg(CASE WHEN counted_as NOT IN ('open', 'silence') THEN counted_as = 'recovered' END) AS recovered,
    total(counted_as = 'open') AS still_open,
    min(started_ms) AS first_ms, max(started_ms) AS last_ms, max(position) AS latest"""
_WHOLE_NUMBERS = ("episodes", "sessions", "steps", "tokens", "unpriced_tokens", "still_open")


def waste_report(source: Source, selection: EpisodeSelection) -> WasteReport:
    with closing(sqlite3.connect("")) as scratch:
        scratch.row_factory = sqlite3.Row
        scratch.set_progress_handler(source.is_abandoned, _CHECK_EVERY)
        scratch.executescript(_SCRATCH)
        for one in selection.slices(source):
            scratch.execute(_LOAD, source.run(partial(_read_slice, selection.key, one)))
        total = _row("total", scratch.execute(f"SELECT {_SUMS} FROM counted").fetchone())
        lone, false = scratch.execute(
            "SELECT total(counted_as = 'lone'), total(counted_as = 'false_alarm') FROM chosen"
        ).fetchone()
        # A sender's clock may be ahead of ours, and its episodes still count.
        until = selection.until or moment_at(max(unix_ms(time.time()), unix_ms(total.last_seen or 0)))
        period_hours, periods = _periods(scratch, _span(selection, total, until))
        return WasteReport(
            by=selection.by,
            since=selection.since,
            until=until,
            rows=_rows(scratch, source, selection.by, total),
            total=total,
            false_alarms=false,
            lone_alerts=lone,
            period_hours=period_hours,
            periods=periods,
            hold_outs=compare_hold_outs(scratch),
        )


def _read_slice(key: str, one: Slice, db: Connection) -> tuple[str]:
    columns = ", ".join([key, *_COPIED.values()])
    query = f"SELECT json_group_array(json_array({columns})) FROM episodes WHERE {one.where}"
    return (db.execute(query, one.values).fetchone()[0],)


def _rows(scratch: Connection, source: Source, by: str, total: Row) -> list[Row]:
    dearest = scratch.execute(
        f"""SELECT key, {_SUMS} FROM counted WHERE key != ? GROUP BY key
        ORDER BY micro_usd DESC, tokens DESC, steps DESC, episodes DESC, key LIMIT ?""",
        (OTHERS, MOST_ROWS),
    ).fetchall()
    rows = [_row(sums["key"], sums, key=sums["key"]) for sums in dearest]
    if by == "cause":
        latest = [sums["latest"] for sums in dearest]
        where = f"position IN ({', '.join('?' * len(latest))})"
        examples = {one.position: one for one in source.run(lambda db: read_episodes(db, where, latest))}
        rows = _name_causes(rows, [examples.get(position) for position in latest])
    if sum(row.episodes for row in rows) < total.episodes:
        rest = f"SELECT {_SUMS} FROM counted WHERE key NOT IN ({', '.join('?' * len(rows))})"
        rows.append(_row(OTHERS, scratch.execute(rest, [row.key for row in rows]).fetchone()))
    return rows


def _row(group: str, sums: sqlite3.Row, **more: Any) -> Row:
    return Row(
        group=group,
        **{name: int(sums[name]) for name in _WHOLE_NUMBERS},
        cost_usd=sums["micro_usd"] / MICRO,
        recovered=sums["recovered"],
        first_seen=moment_at(sums["first_ms"]) if sums["episodes"] else None,
        last_seen=moment_at(sums["last_ms"]) if sums["episodes"] else None,
        **more,
    )


def _name_causes(rows: list[Row], latest: list[Episode | None]) -> list[Row]:
    """By the tool and its latest complaint, with the failure's digest where that does not tell them apart."""
    examples = [episode.example if episode else None for episode in latest]
    names = [_cause_name(row.group, example) for row, example in zip(rows, examples, strict=True)]
    uses = Counter(names)
    return [
        row.model_copy(
            update={"group": f"{name} [{row.group[:8]}]" if uses[name] > 1 else name, "example": example}
        )
        for row, name, example in zip(rows, names, examples, strict=True)
    ]


def _cause_name(key: str, example: str | None) -> str:
    if key == NONE:
        return NONE
    failure, _, tool = key.partition(":")
    if failure == "ok":
        return f"{tool}{NO_FAILURE}"
    complaint = " ".join((example or "").split())
    return f"{tool}: {complaint}" if complaint else f"{tool} (failure {failure})"


def _span(selection: EpisodeSelection, total: Row, until: datetime) -> range:
    """In milliseconds. With no `since` it is that of the episodes, which may be from files of long ago."""
    if selection.since:
        return range(unix_ms(selection.since), unix_ms(until) + (not selection.until))
    if total.first_seen and total.last_seen:
        return range(unix_ms(total.first_seen), unix_ms(total.last_seen) + 1)
    return range(0)


def _periods(scratch: Connection, span: range) -> tuple[int, list[Period]]:
    """Hours, days or weeks in UTC, with none left out."""
    hours = next(hours for hours in _PERIOD_HOURS if hours * _HOUR_MS * _MOST_PERIODS >= len(span))
    if not span:
        return hours, []
    length = hours * _HOUR_MS
    first = span.start - (span.start - _MONDAY_MS) % length
    query = """SELECT (started_ms - ?) / ?, count(*), total(steps), total(tokens), total(micro_usd)
        FROM counted GROUP BY 1"""
    found = {number: sums for number, *sums in scratch.execute(query, (first, length))}
    periods = []
    for number, start in enumerate(range(first, span.stop, length)):
        episodes, steps, tokens, micro_usd = map(int, found.get(number, (0, 0, 0, 0)))
        periods.append(
            Period(
                start=moment_at(start),
                episodes=episodes,
                steps=steps,
                tokens=tokens,
                cost_usd=micro_usd / MICRO,
            )
        )
    return hours, periods
