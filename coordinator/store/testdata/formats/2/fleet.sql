PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO goose_db_version VALUES(1,0,1,'2026-12-31 13:20:20');
INSERT INTO goose_db_version VALUES(2,1,1,'2026-12-31 13:20:20');
INSERT INTO goose_db_version VALUES(3,2,1,'2026-12-31 13:20:20');
INSERT INTO goose_db_version VALUES(4,3,1,'2026-12-31 13:20:20');
INSERT INTO goose_db_version VALUES(5,4,1,'2026-12-31 13:20:20');
CREATE TABLE repos (
    id         TEXT PRIMARY KEY,
    root       TEXT    NOT NULL,
    registered INTEGER NOT NULL DEFAULT 0,
    remote     TEXT    NOT NULL DEFAULT '',
    schedules  INTEGER NOT NULL DEFAULT 0,
    scratch    INTEGER NOT NULL DEFAULT 0,
    -- The last seq of the repo's own jobs table, which tells whether Redis is behind.
    finished   INTEGER NOT NULL DEFAULT 0
, issues INTEGER NOT NULL DEFAULT 0, groups TEXT NOT NULL DEFAULT 'null', old_lifecycles INTEGER NOT NULL DEFAULT 0);
INSERT INTO repos VALUES('api-0123456789','/srv/api',1,'https://git.example.com/api.git',1,0,1,0,'null',0);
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
, outcome TEXT GENERATED ALWAYS AS (info ->> 'outcome'), submitted_by TEXT GENERATED ALWAYS AS (info ->> 'submitted_by'), model TEXT GENERATED ALWAYS AS (info ->> 'model'), cost_usd REAL GENERATED ALWAYS AS (info ->> 'cost_usd'));
INSERT INTO jobs VALUES('m0000000aaaaaaaa',1,'api-0123456789','role','succeeded','k','',1767323045000,1767323045000,1767323045000,'{"id":"m0000000aaaaaaaa","kind":"role","repo":"/srv/api","repo_id":"api-0123456789","role":"engineer","key":"k","state":"succeeded","run":1,"attempts":2,"worker":"w","created_at":"2026-01-02T03:04:05Z","started_at":"2026-01-02T03:04:05Z","finished_at":"2026-01-02T03:04:05Z","error":"","result":null,"cost_usd":null,"commit":"1111111111111111111111111111111111111111","branch":"mars/m0000000aaaaaaaa","head":"1111111111111111111111111111111111111111"}');
CREATE TABLE reports (
    id         INTEGER PRIMARY KEY,
    kind       TEXT    NOT NULL,
    title      TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    body       TEXT    NOT NULL -- JSON, as the command prints it
);
INSERT INTO reports VALUES(1,'smoke','fast',1767323045000,'{"passed":1}');
CREATE TABLE spending (
    day       TEXT    NOT NULL,
    lease     TEXT    NOT NULL,
    micro_usd INTEGER NOT NULL,
    PRIMARY KEY (day, lease)
) WITHOUT ROWID;
INSERT INTO spending VALUES('2026-01-02','t',2500);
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
INSERT INTO workflows VALUES('l','','','','',0,0,'{"id":"l","kind":"","title":"","repos":null,"state":"","status":"","reason":"","jobs":null,"submitted_by":"","created_at":"0001-01-01T00:00:00Z","updated_at":"0001-01-01T00:00:00Z"}','{"goal":"g"}');
INSERT INTO workflows VALUES('w','campaign','bump','paused','fleet-1',1,3,'{"id":"w","kind":"campaign","key":"bump","title":"bump","repos":["api-0123456789"],"state":"paused","status":"ready","reason":"why","jobs":["m0000001bbbbbbbb"],"submitted_by":"ci","created_at":"2026-01-02T03:04:05Z","updated_at":"2026-01-02T03:04:05Z"}','{"name":"bump"}');
CREATE TABLE tokens (
    hash    TEXT PRIMARY KEY, -- SHA-256 of the secret
    name    TEXT    NOT NULL,
    revoked INTEGER NOT NULL DEFAULT 0,
    info    TEXT    NOT NULL  -- protocol.Token
);
INSERT INTO tokens VALUES('token-hash','ci',0,'{"name":"ci","rights":"submit","repos":["api-0123456789"],"created_by":"operator","created_at":"2026-01-02T03:04:05Z","expires_at":"2026-01-02T03:04:05Z"}');
CREATE TABLE passes (
    hash       TEXT PRIMARY KEY,
    purpose    TEXT    NOT NULL,
    token_hash TEXT    NOT NULL,
    expires_at INTEGER NOT NULL
);
INSERT INTO passes VALUES('pass-hash','session','token-hash',1767323045000);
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
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('goose_db_version',5);
CREATE INDEX jobs_by_repo ON jobs (repo_id, id);
CREATE INDEX jobs_by_repo_and_kind ON jobs (repo_id, kind, id);
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_by_kind ON jobs (kind, id);
CREATE INDEX jobs_by_key ON jobs (repo_id, key, id) WHERE key != '';
CREATE INDEX spending_by_lease ON spending (lease);
CREATE INDEX repos_by_root ON repos (root);
CREATE INDEX jobs_of_private_fleets ON jobs (owner) WHERE owner != '' AND finished_at IS NULL;
CREATE UNIQUE INDEX workflows_by_key ON workflows (kind, key) WHERE key != '';
CREATE INDEX workflows_by_state ON workflows (state, owner);
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE NOT revoked;
CREATE TRIGGER keep_earlier_run AFTER UPDATE OF run ON jobs WHEN new.run > old.run AND old.finished_at IS NOT NULL BEGIN
    INSERT INTO earlier_runs
    VALUES (old.id, old.run, old.repo_id, old.state, old.owner, old.created_at, old.started_at, old.finished_at);
END;
CREATE TRIGGER drop_earlier_runs AFTER DELETE ON jobs BEGIN
    DELETE FROM earlier_runs WHERE id = old.id;
END;
CREATE INDEX jobs_by_finish ON jobs (finished_at, state, created_at, started_at, repo_id, owner) WHERE finished_at IS NOT NULL;
CREATE INDEX jobs_by_outcome ON jobs (outcome, finished_at) WHERE outcome IS NOT NULL;
COMMIT;
PRAGMA user_version=4;
PRAGMA journal_mode=WAL;
