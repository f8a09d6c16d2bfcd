"""Episodes one by one, a page at a time."""

import re
from functools import partial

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


def read_cursor(cursor: str) -> SortKey:
    if match := _CURSOR.fullmatch(cursor):
        return int(match[1]), int(match[2])
    raise ValueError("it is not the `next` of a page")
