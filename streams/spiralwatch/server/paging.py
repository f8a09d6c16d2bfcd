"""Paging through a list whose order keeps changing.

A looping session climbs the list as its cost grows, so a cursor that named a place would skip it. Here a
cursor names the pages so far, and the next page is the worst of the sessions that they did not show.
"""

from collections import OrderedDict
from collections.abc import Sequence

import orjson
from xxhash import xxh3_64_hexdigest

_MOST_IDS = 250_000


class Pages:
    """The pages that were given out lately. A cursor is `COUNT-DIGEST`, of the ids shown before it."""

    def __init__(self) -> None:
        self._pages: OrderedDict[str, tuple[str | None, Sequence[str]]] = OrderedDict()
        self._size = 0

    def shown_before(self, cursor: str | None) -> set[str] | None:
        """None if this server has forgotten those pages, or another one gave them out."""
        shown: set[str] = set()
        while cursor:
            if cursor not in self._pages:
                return None
            self._pages.move_to_end(cursor)
            cursor, session_ids = self._pages[cursor]
            shown.update(session_ids)
        return shown

    def add(self, after: str | None, session_ids: Sequence[str]) -> str:
        """Returns the cursor of the page that follows."""
        digest = xxh3_64_hexdigest(orjson.dumps([after, session_ids]))
        cursor = f"{count_before(after) + len(session_ids)}-{digest}"
        if cursor not in self._pages:
            self._pages[cursor] = after, session_ids
            self._size += len(session_ids)
        self._pages.move_to_end(cursor)
        while self._size > _MOST_IDS and len(self._pages) > 1:
            self._size -= len(self._pages.popitem(last=False)[1][1])
        return cursor


def count_before(cursor: str | None) -> int:
    return int(cursor.partition("-")[0]) if cursor else 0
