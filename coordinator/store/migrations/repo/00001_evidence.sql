-- +goose Up
-- Times are Unix milliseconds, and days are UTC dates.

-- One row per finished run of a job.
CREATE TABLE jobs (
    seq         INTEGER PRIMARY KEY AUTOINCREMENT,
    id          TEXT    NOT NULL,
    run         INTEGER NOT NULL,
    kind        TEXT    NOT NULL,
    role        TEXT    NOT NULL,
    state       TEXT    NOT NULL,
    verdict     TEXT    NOT NULL,
    finished_at INTEGER NOT NULL,
    job         TEXT    NOT NULL, -- protocol.Job
    info        TEXT    NOT NULL, -- protocol.JobInfo
    UNIQUE (id, run)
);
CREATE INDEX jobs_by_kind ON jobs (kind, finished_at);

-- The sums of the rows of jobs, written in the same transactions.
CREATE TABLE totals (
    day   TEXT    NOT NULL,
    name  TEXT    NOT NULL,
    value INTEGER NOT NULL,
    PRIMARY KEY (day, name)
) WITHOUT ROWID;

CREATE TABLE trace_events (
    seq      INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id   TEXT    NOT NULL,
    lease    TEXT    NOT NULL,
    position INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    event    TEXT    NOT NULL, -- protocol.Event
    UNIQUE (job_id, lease, position)
);
CREATE INDEX trace_events_by_time ON trace_events (time);

CREATE TABLE checks (
    seq         INTEGER PRIMARY KEY,
    name        TEXT    NOT NULL,
    role        TEXT    NOT NULL,
    command     TEXT    NOT NULL, -- a JSON list
    exit_code   INTEGER NOT NULL,
    passed      INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    time        INTEGER NOT NULL,
    job_id      TEXT    NOT NULL
);

-- The audit log. A role's trust is its last row.
CREATE TABLE trust_changes (
    seq    INTEGER PRIMARY KEY,
    role   TEXT    NOT NULL,
    level  TEXT    NOT NULL,
    reason TEXT    NOT NULL,
    actor  TEXT    NOT NULL,
    time   INTEGER NOT NULL
);

CREATE TABLE lifecycles (
    id         TEXT PRIMARY KEY,
    finished   INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    state      TEXT    NOT NULL -- JSON
);

-- Mutating tool calls made outside a job, from the command line or over MCP.
CREATE TABLE tool_calls (
    seq     INTEGER PRIMARY KEY,
    tool    TEXT    NOT NULL,
    role    TEXT    NOT NULL,
    profile TEXT    NOT NULL,
    trust   TEXT    NOT NULL,
    ok      INTEGER NOT NULL,
    time    INTEGER NOT NULL
);
