CREATE TABLE apps (
    id TEXT PRIMARY KEY,
    -- Switching these two together is what makes a registration, with its migrations, atomic.
    digest TEXT NOT NULL,
    generation INTEGER NOT NULL,
    source TEXT NOT NULL,
    read_token TEXT NOT NULL UNIQUE,
    position INTEGER NOT NULL,
    title TEXT,
    installed INTEGER NOT NULL DEFAULT 1,
    enabled INTEGER NOT NULL DEFAULT 1,
    hidden INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE versions (
    digest TEXT PRIMARY KEY,
    app_id TEXT NOT NULL,
    -- Higher for one that was active later.
    recency INTEGER NOT NULL,
    replaced TEXT,
    info TEXT NOT NULL,
    resolution TEXT NOT NULL,
    -- Last, so that listing never reads it.
    manifest TEXT NOT NULL
) STRICT;
CREATE INDEX versions_by_app ON versions (app_id, recency);

CREATE TABLE instances (
    id TEXT PRIMARY KEY,
    app_id TEXT NOT NULL,
    -- Empty in global scope.
    project TEXT NOT NULL,
    -- Higher for one that was opened later; null for a preview's extra instances, which `open` never finds.
    recency INTEGER
) STRICT;
CREATE UNIQUE INDEX instances_by_project ON instances (app_id, project) WHERE recency IS NOT NULL;
