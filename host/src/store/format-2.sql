CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    created_at TEXT NOT NULL
) STRICT;

-- A turn is a run of the kind 'turn', whose operation is its session's id.
CREATE INDEX turns_by_session ON runs (operation, number) WHERE kind = 'turn';
CREATE INDEX turns_by_time ON runs (created_at) WHERE kind = 'turn';

-- What a turn has shown the user, and what the model is told of it in later turns.
CREATE TABLE transcripts (run INTEGER PRIMARY KEY, parts TEXT NOT NULL, messages TEXT NOT NULL) STRICT;

CREATE TABLE grants (declaration TEXT PRIMARY KEY, expires_ms INTEGER NOT NULL) STRICT, WITHOUT ROWID;
