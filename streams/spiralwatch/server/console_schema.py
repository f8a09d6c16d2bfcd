MIGRATION = """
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
    """
