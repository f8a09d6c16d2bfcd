"""The SQLite database in which opencode keeps its sessions. Each is read as `opencode export` prints it.

It is opened read-only, and one session at a time is held in memory whole.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from spiralwatch.formats.json_frames import Damage
from spiralwatch.formats.json_records import Record
from spiralwatch.formats.transcripts.values import Fields, unpacked

_SESSIONS = "SELECT id, parent_id FROM session ORDER BY time_created, id"
_PARTS = """
    SELECT message.id, message.data, part.data FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


def is_opencodes(path: str) -> bool:
    """One that cannot be opened is taken at its name's word, so that reading it reports why."""
    try:
        with _opened(path) as database:
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    except sqlite3.Error:
        return Path(path).name.startswith("opencode")
    return {"session", "message", "part"} <= tables


def read_sessions(path: str) -> Iterator[Record | Damage]:
    try:
        with _opened(path) as database:
            for own, parent in database.execute(_SESSIONS).fetchall():
                rows = database.execute(_PARTS, (own,))
                messages: list[Fields] = []
                for (message_id, data), parts in groupby(rows, itemgetter(0, 1)):
                    found = [unpacked(data), *(unpacked(part) for *_, part in parts)]
                    about, *whole = (item if isinstance(item, dict) else {} for item in found)
                    if not (about and all(whole)):
                        yield Damage(0, f"the message {message_id} is not valid JSON")
                    messages.append({"info": about | {"id": message_id}, "parts": whole})
                yield Record(0, {"info": {"id": own, "parentID": parent}, "messages": messages})
    except sqlite3.Error as error:
        yield Damage(0, f"cannot be read as opencode's database: {error}; try `opencode export`")


def _opened(path: str) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True))
