"""Every session's latest status. Both back ends keep one."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from sqlite3 import Connection

from spiralwatch.core.membership import MOST_RELAYS
from spiralwatch.model.groups import address_of, kind_and_name
from spiralwatch.model.status import SessionStatus, SessionSummary
from spiralwatch.server import catalogue


def read_status(db: Connection, session_id: str) -> SessionStatus | None:
    row = db.execute("SELECT body FROM statuses WHERE session_id = ?", (session_id,)).fetchone()
    return SessionStatus.model_validate_json(row[0]) if row else None


def listed_subagents(db: Connection, parent: str, limit: int) -> list[SessionStatus]:
    """Those that need a person, the stopped and the worst first. Their ids are `PARENT/ID`."""
    # CROSS makes SQLite start from the catalogue, and not read every subagent that has ended.
    query = """SELECT body FROM catalogue CROSS JOIN statuses USING (session_id)
        WHERE session_id > :parent || '/' AND session_id < :parent || '0' AND +urgency >= 0
        AND json_extract(body, '$.labels.parent') = :parent
        ORDER BY stopped DESC, urgency DESC LIMIT :limit"""
    rows = db.execute(query, {"parent": parent, "limit": limit})
    return [SessionStatus.model_validate_json(body) for (body,) in rows]


def inherited_group(db: Connection, session_id: str) -> str | None:
    """The address of the tree or group that a descendant is in. Only the eldest of its line knows it."""
    query = """SELECT json_extract(body, '$.parent_session_id'), json_extract(body, '$.groups')
        FROM statuses WHERE session_id = ?"""
    for _ in range(MOST_RELAYS):
        parent, known = db.execute(query, (session_id,)).fetchone() or (None, None)
        for address in json.loads(known or "[]"):
            if kind_and_name(address)[0] != "task":
                return str(address)
        if not parent:
            break
        session_id = parent
    # The root may have no status of its own, or one from before its first child.
    tree = address_of("tree", session_id)
    return tree if db.execute(query, (tree,)).fetchone() else None


def read_summaries(db: Connection, session_ids: Iterable[str]) -> list[SessionSummary]:
    query = "SELECT body FROM statuses WHERE session_id = ?"
    rows = (row for name in session_ids for row in db.execute(query, (name,)))
    return [SessionSummary.model_validate_json(body) for (body,) in rows]


def last_arrivals(db: Connection, session_ids: Iterable[str]) -> dict[str, datetime]:
    """When each last changed. On Kafka only a signal tells, so a session that has had none is left out."""
    query = """SELECT coalesce(
        (SELECT seen_at FROM sessions WHERE id = :id),
        (SELECT stored_at FROM signals WHERE group_address = :id ORDER BY position DESC LIMIT 1),
        (SELECT stored_at FROM signals WHERE session_id = :id ORDER BY position DESC LIMIT 1))"""
    times = {name: db.execute(query, {"id": name}).fetchone()[0] for name in session_ids}
    return {name: datetime.fromtimestamp(time, UTC) for name, time in times.items() if time}


def write_status(db: Connection, status: SessionStatus) -> None:
    db.execute("INSERT OR REPLACE INTO statuses VALUES (?, ?)", (status.session_id, status.model_dump_json()))
    catalogue.enter(db, status)


def delete_status(db: Connection, session_id: str) -> None:
    db.execute("DELETE FROM statuses WHERE session_id = ?", (session_id,))
    catalogue.strike(db, session_id)


def delete_all_statuses(db: Connection) -> None:
    db.execute("DELETE FROM statuses")
    db.execute("DELETE FROM catalogue")
