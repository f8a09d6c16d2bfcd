"""One SQLite file, used from one thread so that the event loop never waits for the disk."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from spiralwatch.server.migrations import MIGRATIONS

Result = TypeVar("Result")

APPLICATION_ID = 0x53505257
SCHEMA_VERSION = len(MIGRATIONS)
_FIRST_ON_KAFKA = 5  # Before this version, only an embedded server kept a file.


class UnusableDatabase(Exception):
    """The file cannot be opened, and has been left as it is."""


class EmbeddedServersFile(UnusableDatabase):
    """A server on Kafka would replace its statuses and signals."""


class Database:
    def __init__(self, connection: sqlite3.Connection, thread: ThreadPoolExecutor) -> None:
        self._connection = connection
        self._thread = thread
        self.is_stand_in = False
        """It is a temporary file, in place of one that could not be used."""

    async def run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """Do `work` as one transaction, which is on the disk by the time this returns."""
        return await asyncio.wrap_future(self._submit(work))

    def run_and_wait(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """The same, for a thread that has no event loop."""
        return self._submit(work).result()

    def _submit(self, work: Callable[[sqlite3.Connection], Result]) -> Future[Result]:
        def transaction() -> Result:
            with self._connection:
                self._connection.execute("BEGIN")
                return work(self._connection)

        return self._thread.submit(transaction)


@asynccontextmanager
async def open_database(path: Path | None, *, for_kafka: bool = False) -> AsyncIterator[Database]:
    """With no path, the file is a temporary one that SQLite removes."""
    loop = asyncio.get_running_loop()
    with ThreadPoolExecutor(1, "sqlite") as thread:
        connection = await loop.run_in_executor(thread, _connect, path, for_kafka)
        try:
            yield Database(connection, thread)
        finally:
            await loop.run_in_executor(thread, connection.close)


def _connect(path: Path | None, for_kafka: bool) -> sqlite3.Connection:
    try:
        if path and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        connection = sqlite3.connect(path or "", isolation_level=None, timeout=1)
        try:
            _prepare(connection, path, for_kafka)
        except BaseException:
            connection.close()
            raise
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise UnusableDatabase(
                f"{path} is in use, most likely by a `spiralwatch serve` that is already running; "
                "use that one, or give this one its own --db and --port"
            ) from None
        raise UnusableDatabase(f"cannot open {path} ({error}); name another file with --db") from None
    return connection


def _prepare(connection: sqlite3.Connection, path: Path | None, for_kafka: bool) -> None:
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    [owner] = connection.execute("PRAGMA application_id").fetchone()
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if owner != APPLICATION_ID and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise UnusableDatabase(f"{path} is another program's database; name another file with --db")
    if version > SCHEMA_VERSION:
        raise UnusableDatabase(
            f"{path} has schema version {version}, and this release reads up to {SCHEMA_VERSION}: "
            "run the newer spiralwatch that wrote it, or name another file with --db"
        )
    if for_kafka and _is_embedded_servers(connection, version):
        raise EmbeddedServersFile(
            f"{path} is the file of a server without --broker; name another file with --db"
        )
    if path:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
    connection.executescript(
        f"BEGIN EXCLUSIVE; {''.join(MIGRATIONS[version:])}"
        f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION}; COMMIT"
    )


def _is_embedded_servers(connection: sqlite3.Connection, version: int) -> bool:
    def has(table: str) -> bool:
        return bool(connection.execute(f"SELECT 1 FROM {table}").fetchone())

    if version < _FIRST_ON_KAFKA:
        return version > 0
    is_read_from_kafka = has("read_positions")
    return has("sessions") or has("policy_changes") or (has("episodes") and not is_read_from_kafka)
