"""Drops what is too old to keep, and closes the episodes whose end was missed."""

from sqlite3 import Connection

DOUBT_SECONDS = 60
"""How long an episode stays open with no status to say that it is, since one topic may trail another."""
_AT_ONCE = 200


def tidy(db: Connection, keep_seconds: float, now: float) -> bool:
    """Takes one short step, and says whether there is more to do."""
    steps = (
        """UPDATE episodes SET outcome = 'expired', ended_ms = CAST(:now * 1000 AS INTEGER), stored_at = :now,
            counted_as = CASE counted_as WHEN 'open' THEN 'expired' ELSE counted_as END, doubted_at = NULL
        WHERE position IN (SELECT position FROM episodes WHERE doubted_at < :doubted LIMIT :most)""",
        """DELETE FROM episodes WHERE position IN
            (SELECT position FROM episodes WHERE outcome != 'open' AND stored_at < :kept LIMIT :most)""",
    )
    values = {"now": now, "doubted": now - DOUBT_SECONDS, "kept": now - keep_seconds, "most": _AT_ONCE}
    changed = [db.execute(step, values).rowcount for step in steps]
    db.execute("DELETE FROM marks WHERE run IS NULL AND stored_at < :kept", values)  # The rest go with a run.
    return _AT_ONCE in changed
