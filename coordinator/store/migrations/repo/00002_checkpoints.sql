-- +goose Up

-- What each attempt at a job has spent, such as tokens. A finished job's counters include all of its attempts.
CREATE TABLE attempts (
    job_id TEXT    NOT NULL,
    lease  TEXT    NOT NULL,
    run    INTEGER NOT NULL,
    spent  TEXT    NOT NULL, -- protocol.Counters
    time   INTEGER NOT NULL,
    PRIMARY KEY (job_id, lease)
);

-- Where a job stands: its last checkpoint while it is unfinished, and afterwards the state that another job can continue.
CREATE TABLE checkpoints (
    job_id   TEXT PRIMARY KEY,
    run      INTEGER NOT NULL,
    lease    TEXT    NOT NULL, -- empty once the job has finished
    position INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    work     TEXT    NOT NULL, -- protocol.Work, or null
    state    BLOB
);
