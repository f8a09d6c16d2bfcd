"""A history with no server, for signals that come from files."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from spiralwatch.history.fold import fold_signals, fold_status
from spiralwatch.history.listing import list_episodes, read_cursor
from spiralwatch.history.report import waste_report
from spiralwatch.history.schema import TABLES
from spiralwatch.history.selection import EpisodeSelection, Result
from spiralwatch.model.history import EpisodePage, WasteReport
from spiralwatch.model.signals import Signal
from spiralwatch.model.status import SessionSummary


class History:
    """SQLite moves it to a temporary file if it outgrows a few megabytes."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(f"PRAGMA journal_mode = OFF; {TABLES}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def add_signals(self, signals: Sequence[Signal], times: Sequence[float] = ()) -> None:
        """`times` says when each was published, in Unix seconds, if that was not just now."""
        fold_signals(self._db, signals, times)

    def add_status(self, status: SessionSummary) -> None:
        """A session's last status brings the waste of its open episodes up to date."""
        fold_status(self._db, status)

    def report(
        self,
        by: str = "agent",
        since: datetime | None = None,
        until: datetime | None = None,
        agent: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> WasteReport:
        """Raises `ValueError` if episodes cannot be grouped `by` that."""
        return waste_report(
            self, EpisodeSelection(by=by, since=since, until=until, agent=agent, labels=labels or {})
        )

    def episodes(self, limit: int = 100, before: str | None = None, **chosen: Any) -> EpisodePage:
        """`chosen` are the fields of `EpisodeSelection`."""
        return list_episodes(self, EpisodeSelection(**chosen), limit, read_cursor(before) if before else None)

    def run(self, work: Callable[[sqlite3.Connection], Result], /) -> Result:
        return work(self._db)

    def is_abandoned(self) -> bool:
        return False
