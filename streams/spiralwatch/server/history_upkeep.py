"""What both back ends do for the history, besides adding to it."""

import asyncio
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass

from spiralwatch.history.upkeep import tidy
from spiralwatch.server.database import Database

_TIDY_SECONDS = 1


@dataclass(frozen=True)
class Keeping:
    """What a server keeps, and for how many seconds."""

    signals: float
    history: float
    cost_labels: tuple[str, ...]
    """Those by which cost is added up for the metrics."""


async def tidy_often(database: Database, keep_seconds: float) -> None:
    while True:
        await asyncio.sleep(_TIDY_SECONDS)
        with suppress(sqlite3.Error):  # which the back end's own writes meet too, and report
            while await database.run(lambda db: tidy(db, keep_seconds, time.time())):
                pass
