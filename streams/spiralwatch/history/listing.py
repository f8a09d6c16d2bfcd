"""Episodes one by one, a page at a time."""

import re
from functools import partial
from sqlite3 import Connection

from spiralwatch.history.selection import EpisodeSelection, SortKey, Source
from spiralwatch.history.stored import Episode, read_episodes
from spiralwatch.model.history import EpisodePage

_CURSOR = re.compile(r"([0-9]{1,18})-([0-9]{1,18})")


def list_episodes(
    source: Source, selection: EpisodeSelection, limit: int, before: SortKey | None
) -> EpisodePage:
    found: list[Episode] = []
    for where, values in selection.slices(source, before):
        order = f"ORDER BY started_ms DESC, position DESC LIMIT {limit + 1 - len(found)}"
        found += source.run(
            partial(read_episodes, where=f"{where} AND kind != 'lone' {order}", values=values)
        )
        if len(found) > limit:
            break
    page = found[:limit]
    return EpisodePage(
        episodes=[episode.as_past_spiral() for episode in page],
        next=f"{page[-1].started_ms}-{page[-1].position}" if len(found) > limit else None,
    )


def has_episode(db: Connection, session_id: str, episode_id: str) -> bool:
    """Of the session, or of a group whose episode it opened."""
    query = """SELECT 1 FROM episodes
        WHERE episode_id = ? AND ? IN (session_id, opened_by) AND kind != 'lone' LIMIT 1"""
    return bool(db.execute(query, (episode_id, session_id)).fetchone())


def read_cursor(cursor: str) -> SortKey:
    if match := _CURSOR.fullmatch(cursor):
        return int(match[1]), int(match[2])
    raise ValueError("it is not the `next` of a page")
