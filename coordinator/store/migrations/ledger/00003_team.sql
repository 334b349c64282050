-- +goose Up

ALTER TABLE repos ADD COLUMN issues INTEGER NOT NULL DEFAULT 0;
ALTER TABLE repos ADD COLUMN groups TEXT NOT NULL DEFAULT 'null'; -- a JSON list
CREATE INDEX repos_by_root ON repos (root);

-- Lifecycles used to be kept in each repo's own database. This marks the repos whose unfinished
-- ones have yet to be copied into workflows.
ALTER TABLE repos ADD COLUMN old_lifecycles INTEGER NOT NULL DEFAULT 0;
UPDATE repos SET old_lifecycles = 1;

ALTER TABLE jobs ADD COLUMN outcome TEXT GENERATED ALWAYS AS (info ->> 'outcome');
ALTER TABLE jobs ADD COLUMN submitted_by TEXT GENERATED ALWAYS AS (info ->> 'submitted_by');
ALTER TABLE jobs ADD COLUMN model TEXT GENERATED ALWAYS AS (info ->> 'model');
ALTER TABLE jobs ADD COLUMN cost_usd REAL GENERATED ALWAYS AS (info ->> 'cost_usd');
CREATE INDEX jobs_of_private_fleets ON jobs (owner) WHERE owner != '' AND finished_at IS NULL;

CREATE TABLE workflows (
    id       TEXT PRIMARY KEY,
    kind     TEXT    NOT NULL,
    key      TEXT    NOT NULL,
    state    TEXT    NOT NULL,
    owner    TEXT    NOT NULL, -- the private fleet that runs it; empty for `mars serve`
    changed  INTEGER NOT NULL, -- whether its last change of state or status has yet to be acted on
    revision INTEGER NOT NULL,
    info     TEXT    NOT NULL, -- protocol.Workflow, without its detail
    detail   TEXT    NOT NULL  -- JSON, in a shape that the kind decides
);
CREATE UNIQUE INDEX workflows_by_key ON workflows (kind, key) WHERE key != '';
CREATE INDEX workflows_by_state ON workflows (state, owner);

-- A revoked token keeps its row, so that restoring an older backup cannot bring it back.
CREATE TABLE tokens (
    hash    TEXT PRIMARY KEY, -- SHA-256 of the secret
    name    TEXT    NOT NULL,
    revoked INTEGER NOT NULL DEFAULT 0,
    info    TEXT    NOT NULL  -- protocol.Token
);
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE NOT revoked;

-- Sign-in links and dashboard sessions. Each stands for the token that it was made with.
CREATE TABLE passes (
    hash       TEXT PRIMARY KEY,
    purpose    TEXT    NOT NULL,
    token_hash TEXT    NOT NULL,
    expires_at INTEGER NOT NULL
);
