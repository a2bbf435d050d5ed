CREATE TABLE methods (
    -- ID@VERSION
    reference TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    hash TEXT NOT NULL,
    summary TEXT NOT NULL,
    -- Last, so that listing never reads it.
    sources TEXT NOT NULL
) STRICT;

CREATE TABLE allowances (
    reference TEXT NOT NULL,
    tool TEXT NOT NULL,
    -- Empty for a tool that works on none.
    project TEXT NOT NULL,
    PRIMARY KEY (reference, tool, project)
) STRICT, WITHOUT ROWID;
