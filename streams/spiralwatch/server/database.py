"""One SQLite file, used from one thread so that the event loop never waits for the disk."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

from spiralwatch.history.schema import TABLES as HISTORY_TABLES
from spiralwatch.server import console_schema

Result = TypeVar("Result")

APPLICATION_ID = 0x53505257
# Entry N takes a file from version N to N + 1. Add to the list, and never change an entry.
MIGRATIONS = (
    """
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY,
        seen_at REAL NOT NULL,
        standing INTEGER NOT NULL,  -- 0 ended, 1 live, 2 halted: the order of eviction
        spiralling INTEGER NOT NULL,
        state BLOB NOT NULL,
        view BLOB NOT NULL
    );
    CREATE INDEX sessions_by_age ON sessions (seen_at);
    CREATE INDEX sessions_by_standing ON sessions (standing, seen_at, spiralling);
    CREATE TABLE signals (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        stored_at REAL NOT NULL,
        signal_id TEXT NOT NULL,
        session_id TEXT NOT NULL,
        type TEXT NOT NULL,
        is_alert INTEGER NOT NULL,
        agent TEXT,
        episode_id TEXT,
        body TEXT NOT NULL
    );
    CREATE INDEX signals_by_age ON signals (stored_at);
    CREATE INDEX signals_by_id ON signals (signal_id);
    CREATE INDEX signals_by_session ON signals (session_id);
    CREATE INDEX signals_by_topic ON signals (is_alert);
    CREATE INDEX signals_by_episode ON signals (episode_id) WHERE episode_id IS NOT NULL;
    """,
    """
    CREATE TABLE views_to_upgrade AS SELECT id, view FROM sessions;  -- emptied by upgrade.py
    ALTER TABLE sessions RENAME TO old_sessions;
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY,
        seen_at REAL NOT NULL,
        kept_as INTEGER NOT NULL,  -- 0 ended, 1 live, 2 halted: the order of eviction
        spiralling INTEGER NOT NULL,
        state BLOB NOT NULL
    );
    INSERT INTO sessions SELECT id, seen_at, standing, spiralling, state FROM old_sessions;
    DROP TABLE old_sessions;
    CREATE INDEX sessions_by_retention ON sessions (kept_as, seen_at, spiralling);
    CREATE INDEX signals_alone ON signals (is_alert, episode_id) WHERE episode_id IS NULL;

    CREATE TABLE statuses (session_id TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE listed (
        session_id TEXT PRIMARY KEY,
        agent TEXT NOT NULL,
        patterns TEXT NOT NULL,  -- a JSON array
        urgency INTEGER NOT NULL,
        critical INTEGER, warning INTEGER, stopped INTEGER, waiting INTEGER,
        micro_usd INTEGER, steps INTEGER, ms INTEGER, tokens INTEGER
    ) WITHOUT ROWID;
    CREATE INDEX listed_by_urgency
        ON listed (urgency DESC, micro_usd DESC, steps DESC, session_id, agent, patterns);
    CREATE TABLE totals (
        agent TEXT, patterns TEXT, total INTEGER,
        critical INTEGER, warning INTEGER, stopped INTEGER, waiting INTEGER,
        micro_usd INTEGER, steps INTEGER, ms INTEGER, tokens INTEGER,
        PRIMARY KEY (agent, patterns)
    ) WITHOUT ROWID;
    CREATE TRIGGER add_to_totals AFTER INSERT ON listed BEGIN
        INSERT OR IGNORE INTO totals VALUES (new.agent, new.patterns, 0, 0, 0, 0, 0, 0, 0, 0, 0);
        UPDATE totals SET
            total = total + 1, critical = critical + new.critical, warning = warning + new.warning,
            stopped = stopped + new.stopped, waiting = waiting + new.waiting,
            micro_usd = micro_usd + new.micro_usd, steps = steps + new.steps,
            ms = ms + new.ms, tokens = tokens + new.tokens
        WHERE agent = new.agent AND patterns = new.patterns;
    END;
    CREATE TRIGGER take_from_totals AFTER DELETE ON listed BEGIN
        UPDATE totals SET
            total = total - 1, critical = critical - old.critical, warning = warning - old.warning,
            stopped = stopped - old.stopped, waiting = waiting - old.waiting,
            micro_usd = micro_usd - old.micro_usd, steps = steps - old.steps,
            ms = ms - old.ms, tokens = tokens - old.tokens
        WHERE agent = old.agent AND patterns = old.patterns;
        DELETE FROM totals WHERE agent = old.agent AND patterns = old.patterns AND total = 0;
    END;
    """,
    """
    ALTER TABLE listed ADD COLUMN unpriced_tokens INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE totals ADD COLUMN unpriced_tokens INTEGER NOT NULL DEFAULT 0;
    DROP TRIGGER add_to_totals;
    DROP TRIGGER take_from_totals;
    CREATE TRIGGER add_to_totals AFTER INSERT ON listed BEGIN
        INSERT OR IGNORE INTO totals VALUES (new.agent, new.patterns, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
        UPDATE totals SET
            total = total + 1, critical = critical + new.critical, warning = warning + new.warning,
            stopped = stopped + new.stopped, waiting = waiting + new.waiting,
            micro_usd = micro_usd + new.micro_usd, steps = steps + new.steps, ms = ms + new.ms,
            tokens = tokens + new.tokens, unpriced_tokens = unpriced_tokens + new.unpriced_tokens
        WHERE agent = new.agent AND patterns = new.patterns;
    END;
    CREATE TRIGGER take_from_totals AFTER DELETE ON listed BEGIN
        UPDATE totals SET
            total = total - 1, critical = critical - old.critical, warning = warning - old.warning,
            stopped = stopped - old.stopped, waiting = waiting - old.waiting,
            micro_usd = micro_usd - old.micro_usd, steps = steps - old.steps, ms = ms - old.ms,
            tokens = tokens - old.tokens, unpriced_tokens = unpriced_tokens - old.unpriced_tokens
        WHERE agent = old.agent AND patterns = old.patterns;
        DELETE FROM totals WHERE agent = old.agent AND patterns = old.patterns AND total = 0;
    END;
    """,
    """
    ALTER TABLE sessions ADD COLUMN patience REAL;  -- seconds after `seen_at` at which it is overdue
    CREATE INDEX sessions_by_due ON sessions (seen_at + patience) WHERE patience IS NOT NULL;
    ALTER TABLE signals ADD COLUMN group_address TEXT;
    CREATE INDEX signals_by_group ON signals (group_address) WHERE group_address IS NOT NULL;
    """,
    """
    CREATE TABLE policy_changes (revision INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);
    CREATE TABLE read_positions (
        topic TEXT, partition INTEGER, log_id TEXT NOT NULL, position INTEGER NOT NULL, high_water INTEGER,
        PRIMARY KEY (topic, partition)
    ) WITHOUT ROWID;
    CREATE TABLE history_to_fill AS  -- emptied by upgrade.py
        SELECT 1 AS is_due WHERE EXISTS (SELECT 1 FROM signals) OR EXISTS (SELECT 1 FROM sessions);
    """
    + HISTORY_TABLES
    + console_schema.MIGRATION,
)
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
                f"{path} is in use by another process; give this one its own --db"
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
            "run the newer spiralwatch that wrote it"
        )
    if for_kafka and _is_embedded_servers(connection, version):
        raise EmbeddedServersFile(f"{path} is an embedded server's")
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
