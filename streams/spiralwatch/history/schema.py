"""The history's tables. They are part of version 5 of the server's database, so a change is a migration."""

TABLES = """
    CREATE TABLE episodes (  -- as `Episode` in stored.py describes
        position INTEGER PRIMARY KEY, episode_id TEXT NOT NULL, session_id TEXT NOT NULL,
        started_ms INTEGER NOT NULL, counted_as TEXT NOT NULL, agent TEXT, labels TEXT NOT NULL,
        pattern TEXT, tool TEXT, failure TEXT, held_out INTEGER, hold_out REAL,
        steps INTEGER NOT NULL, time_ms INTEGER NOT NULL, tokens INTEGER NOT NULL,
        micro_usd INTEGER NOT NULL, unpriced_tokens INTEGER NOT NULL,
        kind TEXT NOT NULL, outcome TEXT NOT NULL, ended_ms INTEGER, is_cleared INTEGER NOT NULL,
        is_taken_back INTEGER NOT NULL, mode TEXT NOT NULL, severity TEXT NOT NULL, alerted_spent INTEGER,
        first_published REAL NOT NULL, last_published REAL NOT NULL, stored_at REAL NOT NULL,
        doubted_at REAL, opened_by TEXT, patterns TEXT NOT NULL, summary TEXT, example TEXT, mark TEXT
    );
    CREATE INDEX episodes_by_start ON episodes (started_ms);
    CREATE INDEX episodes_by_session ON episodes (session_id, started_ms);
    CREATE INDEX episodes_by_id ON episodes (episode_id);
    CREATE INDEX episodes_cleared ON episodes (episode_id, last_published) WHERE is_cleared;
    CREATE INDEX episodes_by_age ON episodes (stored_at) WHERE outcome != 'open';
    CREATE INDEX episodes_in_doubt ON episodes (doubted_at) WHERE doubted_at IS NOT NULL;

    -- What each session's latest status says of its open episodes.
    CREATE TABLE open_episodes (
        session_id TEXT, episode_id TEXT, body TEXT NOT NULL, PRIMARY KEY (session_id, episode_id)
    ) WITHOUT ROWID;

    -- Operators' word that an episode was a false alarm, which may be read before the episode's alerts.
    CREATE TABLE marks (
        episode_id TEXT, session_id TEXT, published REAL, was_open INTEGER NOT NULL,
        run INTEGER,  -- the position of the episode that carries it
        stored_at REAL NOT NULL, body TEXT NOT NULL, PRIMARY KEY (episode_id, published, session_id)
    ) WITHOUT ROWID;
    CREATE INDEX marks_by_run ON marks (run, stored_at);
    CREATE TRIGGER drop_marks AFTER DELETE ON episodes BEGIN
        DELETE FROM marks WHERE run = old.position;
    END;

    -- Running totals for the metrics, of the whole (''), by agent, and by the labels in `cost_labels`.
    CREATE TABLE cost_labels (name TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE episode_totals (
        split TEXT, name TEXT, counted_as TEXT,  -- '' for all of a name's episodes
        episodes INTEGER NOT NULL, micro_usd INTEGER NOT NULL, PRIMARY KEY (split, name, counted_as)
    ) WITHOUT ROWID;
    CREATE INDEX dearest_totals ON episode_totals (split, micro_usd, episodes) WHERE counted_as = '';
    CREATE VIEW tally (sign, agent, labels, counted_as, micro_usd) AS SELECT 0, '', '', '', 0 WHERE 0;
    CREATE TRIGGER add_to_episode_totals INSTEAD OF INSERT ON tally WHEN new.counted_as != 'lone' BEGIN
        INSERT INTO episode_totals
        SELECT *, new.sign, new.sign * new.micro_usd * (new.counted_as != 'false_alarm') FROM (
            SELECT '', '', new.counted_as
            UNION ALL SELECT 'agent', coalesce(new.agent, ''), new.counted_as
            UNION ALL SELECT 'agent', coalesce(new.agent, ''), ''
            UNION ALL SELECT 'label:' || name,
                coalesce((SELECT value FROM json_each(new.labels) WHERE key = name), ''), ''
            FROM cost_labels
        ) WHERE true
        ON CONFLICT (split, name, counted_as) DO UPDATE
        SET episodes = episodes + excluded.episodes, micro_usd = micro_usd + excluded.micro_usd;
    END;
    CREATE TRIGGER drop_empty_totals AFTER UPDATE ON episode_totals WHEN new.episodes = 0 BEGIN
        DELETE FROM episode_totals WHERE (split, name, counted_as) = (new.split, new.name, new.counted_as);
    END;
    CREATE TRIGGER tally_new AFTER INSERT ON episodes BEGIN
        INSERT INTO tally VALUES (1, new.agent, new.labels, new.counted_as, new.micro_usd);
    END;
    CREATE TRIGGER tally_changed AFTER UPDATE ON episodes
    WHEN (new.agent, new.labels, new.counted_as, new.micro_usd)
        IS NOT (old.agent, old.labels, old.counted_as, old.micro_usd) BEGIN
        INSERT INTO tally VALUES (1, new.agent, new.labels, new.counted_as, new.micro_usd);
        INSERT INTO tally VALUES (-1, old.agent, old.labels, old.counted_as, old.micro_usd);
    END;
    CREATE TRIGGER tally_deleted AFTER DELETE ON episodes BEGIN
        INSERT INTO tally VALUES (-1, old.agent, old.labels, old.counted_as, old.micro_usd);
    END;
"""
