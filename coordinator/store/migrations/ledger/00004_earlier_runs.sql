-- +goose Up

-- The index holds each job's latest run. This keeps the times of the runs that a retry replaced, so
-- that the timeline counts what the metrics count.
CREATE TABLE earlier_runs (
    id          TEXT    NOT NULL,
    run         INTEGER NOT NULL,
    repo_id     TEXT    NOT NULL,
    state       TEXT    NOT NULL,
    owner       TEXT    NOT NULL,
    created_at  INTEGER NOT NULL,
    started_at  INTEGER,
    finished_at INTEGER NOT NULL,
    PRIMARY KEY (id, run)
) WITHOUT ROWID;

-- +goose StatementBegin
CREATE TRIGGER keep_earlier_run AFTER UPDATE OF run ON jobs WHEN new.run > old.run AND old.finished_at IS NOT NULL BEGIN
    INSERT INTO earlier_runs
    VALUES (old.id, old.run, old.repo_id, old.state, old.owner, old.created_at, old.started_at, old.finished_at);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER drop_earlier_runs AFTER DELETE ON jobs BEGIN
    DELETE FROM earlier_runs WHERE id = old.id;
END;
-- +goose StatementEnd

-- The timeline reads only this index.
DROP INDEX jobs_by_finish;
CREATE INDEX jobs_by_finish ON jobs (finished_at, state, created_at, started_at, repo_id, owner) WHERE finished_at IS NOT NULL;

CREATE INDEX jobs_by_outcome ON jobs (outcome, finished_at) WHERE outcome IS NOT NULL;
