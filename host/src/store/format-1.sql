-- The catalog names the generation that counts. Earlier ones are backups; a later one is a migration
-- that has not been committed.
CREATE TABLE state (
    generation INTEGER PRIMARY KEY,
    data_schema INTEGER NOT NULL,
    version INTEGER NOT NULL,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    request_key TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    operation TEXT NOT NULL,
    for_agents INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    -- The rest is what the run's events add up to.
    last_sequence INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL DEFAULT 'running',
    error TEXT,
    question TEXT,
    progress TEXT,
    result TEXT
) STRICT;
CREATE INDEX live_runs ON runs (number) WHERE status IN ('running', 'cancelling');

-- Apart from `runs`, whose row every event rewrites.
CREATE TABLE inputs (run INTEGER PRIMARY KEY, input TEXT NOT NULL) STRICT;

CREATE TABLE events (
    run INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (run, sequence)
) STRICT, WITHOUT ROWID;

CREATE TABLE logs (run INTEGER PRIMARY KEY, log TEXT NOT NULL) STRICT;

CREATE TABLE model_calls (run INTEGER NOT NULL, call TEXT NOT NULL) STRICT;
CREATE INDEX model_calls_by_run ON model_calls (run);
