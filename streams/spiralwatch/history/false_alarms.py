"""Operators' word that an episode was a false alarm, and which run of that episode each was about."""

import time
from contextlib import closing
from sqlite3 import Connection
from typing import NamedTuple

from spiralwatch.history.stored import Episode, dated_ms, moment_at, read_episodes
from spiralwatch.model.events import FALSE_ALARM
from spiralwatch.model.history import FalseAlarm
from spiralwatch.model.signals import Advice

SKEW_SECONDS = 60
"""How far workers' clocks may differ, so that a mark can seem to come before its run."""


class _Mark(NamedTuple):
    episode_id: str
    session_id: str
    published: float
    was_open: bool
    run: int | None = None


class _Run(NamedTuple):
    position: int
    first_published: float
    is_taken_back: bool


def note_mark(db: Connection, advice: Advice, published: float) -> None:
    details = advice.details
    episode_ids = details.get("episode_ids")
    if details.get("command") != FALSE_ALARM or not isinstance(episode_ids, list):
        return
    by, note = (text if isinstance(text := details.get(name), str) else None for name in ("by", "note"))
    body = FalseAlarm(by=by, note=note, time=moment_at(dated_ms(advice.time, published))).model_dump_json()
    for episode_id in map(str, episode_ids):
        mark = _Mark(episode_id, advice.session_id, published, bool(details.get("was_open")))
        insert = "INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)"
        if db.execute(insert, (*mark, time.time(), body)).rowcount:
            _attach(db, mark)


def apply_marks(db: Connection, run: Episode) -> None:
    """A mark may be read before the run that it is about, so those that a saved run may change are redone."""
    marks = f"SELECT {', '.join(_Mark._fields)} FROM marks"
    query = f"{marks} WHERE episode_id = ? AND published >= ? UNION {marks} WHERE run = ?"
    for row in db.execute(
        query, (run.episode_id, run.first_published - SKEW_SECONDS, run.position)
    ).fetchall():
        _attach(db, _Mark(*row))


def _attach(db: Connection, mark: _Mark) -> None:
    """Of several marks on one run, the first counts."""
    if (position := _run_of(db, mark)) == mark.run:
        return
    db.execute(
        "UPDATE marks SET run = ? WHERE episode_id = ? AND session_id = ? AND published = ?",
        (position, mark.episode_id, mark.session_id, mark.published),
    )
    for run in read_episodes(db, "position IN (?, ?)", (mark.run, position)):
        first = "SELECT body FROM marks WHERE run = ? ORDER BY published LIMIT 1"
        [run.mark] = db.execute(first, (run.position,)).fetchone() or [None]
        run.save(db)


def _run_of(db: Connection, mark: _Mark) -> int | None:
    query = """SELECT position, first_published, is_taken_back FROM episodes
        WHERE episode_id = ? AND ? IN (session_id, opened_by) AND first_published <= ?
        ORDER BY position DESC"""
    runs = []
    with closing(
        db.execute(query, (mark.episode_id, mark.session_id, mark.published + SKEW_SECONDS))
    ) as rows:
        for run in map(_Run._make, rows):
            runs.append(run)
            if run.first_published < mark.published - SKEW_SECONDS:  # No earlier one can be meant.
                break
    runs = [run for run in runs if mark.was_open and run.is_taken_back] or runs
    begun = [run for run in runs if run.first_published <= mark.published] or runs[-1:]
    return begun[0].position if begun else None
