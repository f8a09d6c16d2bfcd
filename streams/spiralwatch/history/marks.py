"""Operators' word that an episode was a false alarm, and which run of that episode each was about."""

import time
from sqlite3 import Connection

from spiralwatch.history.stored import moment_at, read_episodes, unix_ms
from spiralwatch.model.events import FALSE_ALARM
from spiralwatch.model.history import FalseAlarm
from spiralwatch.model.signals import Advice


def note_mark(db: Connection, advice: Advice, published: float) -> None:
    details = advice.details
    episode_ids = details.get("episode_ids")
    if details.get("command") != FALSE_ALARM or not isinstance(episode_ids, list):
        return
    by, note = (text if isinstance(text := details.get(name), str) else None for name in ("by", "note"))
    body = FalseAlarm(by=by, note=note, time=moment_at(unix_ms(advice.time or published))).model_dump_json()
    for episode_id in map(str, episode_ids):
        row = (episode_id, advice.session_id, published, bool(details.get("was_open")), time.time(), body)
        db.execute("INSERT OR IGNORE INTO marks VALUES (?, ?, ?, ?, ?, ?)", row)
        apply_marks(db, episode_id)


def apply_marks(db: Connection, episode_id: str) -> None:
    """Worked out afresh, since a mark may be read before the run that it is about. The first counts."""
    query = "SELECT session_id, published, was_open, body FROM marks WHERE episode_id = ? ORDER BY published"
    if not (marks := db.execute(query, (episode_id,)).fetchall()):
        return
    runs = read_episodes(db, "episode_id = ? ORDER BY position", (episode_id,))
    marked: dict[int | None, str] = {}
    for session_id, published, was_open, body in marks:
        own = [run for run in runs if session_id in (run.session_id, run.opened_by)]
        if own := [run for run in own if was_open and run.is_taken_back] or own:
            # Workers' clocks may differ, so a mark can seem to come before every run.
            begun = [run for run in own if run.first_published <= published] or own[:1]
            marked.setdefault(begun[-1].position, body)
    for run in runs:
        if run.mark != marked.get(run.position):
            run.mark = marked.get(run.position)
            run.save(db)
