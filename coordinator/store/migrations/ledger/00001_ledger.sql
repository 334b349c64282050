-- +goose Up
-- Times are Unix milliseconds.

CREATE TABLE repos (
    id         TEXT PRIMARY KEY,
    root       TEXT    NOT NULL,
    registered INTEGER NOT NULL DEFAULT 0,
    remote     TEXT    NOT NULL DEFAULT '',
    schedules  INTEGER NOT NULL DEFAULT 0,
    scratch    INTEGER NOT NULL DEFAULT 0,
    -- The last seq of the repo's own jobs table, which tells whether Redis is behind.
    finished   INTEGER NOT NULL DEFAULT 0
);

-- An index over all repos' jobs, unfinished ones too. It holds the latest run of each, without its result.
CREATE TABLE jobs (
    id          TEXT PRIMARY KEY,
    run         INTEGER NOT NULL,
    repo_id     TEXT    NOT NULL,
    kind        TEXT    NOT NULL,
    state       TEXT    NOT NULL,
    key         TEXT    NOT NULL,
    owner       TEXT    NOT NULL, -- the private fleet that runs it; empty for `mars serve`
    created_at  INTEGER NOT NULL,
    started_at  INTEGER,
    finished_at INTEGER,
    info        TEXT    NOT NULL  -- protocol.JobInfo
);
CREATE INDEX jobs_by_repo ON jobs (repo_id, id);
CREATE INDEX jobs_by_repo_and_kind ON jobs (repo_id, kind, id);
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_by_kind ON jobs (kind, id);
CREATE INDEX jobs_by_finish ON jobs (finished_at, state, created_at, started_at) WHERE finished_at IS NOT NULL;
CREATE INDEX jobs_by_key ON jobs (repo_id, key, id) WHERE key != '';

CREATE TABLE reports (
    id         INTEGER PRIMARY KEY,
    kind       TEXT    NOT NULL,
    title      TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    body       TEXT    NOT NULL -- JSON, as the command prints it
);
