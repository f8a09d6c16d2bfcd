"""The embedded server's log of changes to its policy and mutes. On Kafka, a topic is that log."""

from sqlite3 import Connection

from spiralwatch.model.live_policy import PolicyChange, PolicyHistory


def read_history(db: Connection) -> PolicyHistory:
    history = PolicyHistory()
    for revision, body in db.execute("SELECT revision, body FROM policy_changes ORDER BY revision"):
        history.add(PolicyChange.model_validate_json(body), revision)
    return history


def append_change(db: Connection, change: PolicyChange) -> int:
    query = "INSERT INTO policy_changes (body) VALUES (?)"
    return db.execute(query, (change.model_dump_json(),)).lastrowid or 0
