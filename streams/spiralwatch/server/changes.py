"""Wakes the requests that wait for news of a session."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from spiralwatch.model.signals import Signal
from spiralwatch.model.status import SessionStatus


class Changes:
    def __init__(self) -> None:
        self.is_closed = False
        self._waiting: dict[str, list[asyncio.Event]] = {}

    @contextmanager
    def of(self, session_id: str) -> Iterator[asyncio.Event]:
        """Set whenever the session or one of its subagents may have changed."""
        changed = asyncio.Event()
        self._waiting.setdefault(session_id, []).append(changed)
        try:
            yield changed
        finally:
            self._waiting[session_id].remove(changed)
            if not self._waiting[session_id]:
                del self._waiting[session_id]

    def announce(self, news: Iterable[SessionStatus | Signal]) -> None:
        """Call once the transaction that stored them has been committed."""
        if self._waiting:
            self._wake({name for each in news for name in (each.session_id, each.labels.get("parent", ""))})

    def close(self) -> None:
        self.is_closed = True
        self._wake(self._waiting)

    def _wake(self, session_ids: Iterable[str]) -> None:
        for name in session_ids:
            for changed in self._waiting.get(name, ()):
                changed.set()
