"""The schema of the server's database, as the steps from an empty file to today's version."""

from spiralwatch.history.schema import TABLES as HISTORY_TABLES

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
    + """
    CREATE TABLE catalogue (
        session_id TEXT PRIMARY KEY,
        phase TEXT NOT NULL,
        agent TEXT NOT NULL,
        patterns TEXT NOT NULL,  -- a JSON array
        urgency INTEGER NOT NULL,  -- -1 working, -2 ended
        recency REAL NOT NULL,  -- of those two; 0 for the others
        critical INTEGER, warning INTEGER, stopped INTEGER, waiting INTEGER,
        micro_usd INTEGER, steps INTEGER, ms INTEGER, tokens INTEGER, unpriced_tokens INTEGER,
        labels TEXT NOT NULL,  -- each NAME=VALUE between unit separators
        searched TEXT NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX catalogue_by_urgency ON catalogue (
        urgency DESC, micro_usd DESC, steps DESC, recency DESC, session_id,
        phase, agent, patterns, critical, warning, stopped, waiting
    );
    DROP TRIGGER add_to_totals;
    DROP TRIGGER take_from_totals;
    DROP TABLE totals;
    CREATE TABLE totals (
        phase TEXT, agent TEXT, patterns TEXT, total INTEGER,
        critical INTEGER, warning INTEGER, stopped INTEGER, waiting INTEGER,
        micro_usd INTEGER, steps INTEGER, ms INTEGER, tokens INTEGER, unpriced_tokens INTEGER,
        PRIMARY KEY (phase, agent, patterns)
    ) WITHOUT ROWID;
    CREATE TRIGGER add_to_totals AFTER INSERT ON catalogue BEGIN
        INSERT OR IGNORE INTO totals
            VALUES (new.phase, new.agent, new.patterns, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
        UPDATE totals SET
            total = total + 1, critical = critical + new.critical, warning = warning + new.warning,
            stopped = stopped + new.stopped, waiting = waiting + new.waiting,
            micro_usd = micro_usd + new.micro_usd, steps = steps + new.steps, ms = ms + new.ms,
            tokens = tokens + new.tokens, unpriced_tokens = unpriced_tokens + new.unpriced_tokens
        WHERE phase = new.phase AND agent = new.agent AND patterns = new.patterns;
    END;
    CREATE TRIGGER take_from_totals AFTER DELETE ON catalogue BEGIN
        UPDATE totals SET
            total = total - 1, critical = critical - old.critical, warning = warning - old.warning,
            stopped = stopped - old.stopped, waiting = waiting - old.waiting,
            micro_usd = micro_usd - old.micro_usd, steps = steps - old.steps, ms = ms - old.ms,
            tokens = tokens - old.tokens, unpriced_tokens = unpriced_tokens - old.unpriced_tokens
        WHERE phase = old.phase AND agent = old.agent AND patterns = old.patterns;
        DELETE FROM totals WHERE phase = old.phase AND agent = old.agent AND patterns = old.patterns
            AND total = 0;
    END;
    INSERT INTO catalogue SELECT
        session_id, phase, coalesce(json_extract(body, '$.agent'), ''), coalesce(patterns, '[]'),
        coalesce(urgency, CASE phase WHEN 'working' THEN -1 ELSE -2 END),
        coalesce(CASE WHEN urgency IS NULL THEN strftime('%s', json_extract(body, '$.time')) END, 0),
        coalesce(critical, 0), coalesce(warning, 0), coalesce(stopped, 0), coalesce(waiting, 0),
        coalesce(micro_usd, 0), coalesce(steps, 0), coalesce(ms, 0), coalesce(tokens, 0),
        coalesce(unpriced_tokens, 0), labels,
        lower(
            session_id || char(31) || coalesce(json_extract(body, '$.agent'), '') || labels
            || names || replace(names, '_', ' ') || coalesce(json_extract(body, '$.summary'), '')
        )
    FROM (
        SELECT session_id, body, json_extract(body, '$.phase') AS phase,
            (SELECT char(31) || coalesce(group_concat(key || '=' || value || char(31), ''), '')
                FROM json_each(body, '$.labels')) AS labels,
            (SELECT coalesce(group_concat(value || char(31), ''), '')
                FROM json_each(body, '$.patterns')) AS names
        FROM statuses
    ) LEFT JOIN listed USING (session_id) WHERE phase != 'unknown';
    DROP TABLE listed;
    """,
)
