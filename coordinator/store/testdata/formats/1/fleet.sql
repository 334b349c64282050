PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE goose_db_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO goose_db_version VALUES(1,0,1,'2026-12-31 02:18:17');
INSERT INTO goose_db_version VALUES(2,1,1,'2026-12-31 02:18:17');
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
INSERT INTO repos VALUES('api-0123456789','/srv/api',1,'https://git.example.com/api.git',1,0,1);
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
INSERT INTO jobs VALUES('m0000000aaaaaaaa',1,'api-0123456789','role','succeeded','k','',1767323045000,1767323045000,1767323045000,'{"id":"m0000000aaaaaaaa","kind":"role","repo":"/srv/api","repo_id":"api-0123456789","role":"engineer","key":"k","state":"succeeded","run":1,"attempts":2,"worker":"w","created_at":"2026-01-02T03:04:05Z","started_at":"2026-01-02T03:04:05Z","finished_at":"2026-01-02T03:04:05Z","error":"","result":null,"commit":"1111111111111111111111111111111111111111","branch":"mars/m0000000aaaaaaaa","head":"1111111111111111111111111111111111111111"}');
CREATE TABLE reports (
    id         INTEGER PRIMARY KEY,
    kind       TEXT    NOT NULL,
    title      TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    body       TEXT    NOT NULL -- JSON, as the command prints it
);
INSERT INTO reports VALUES(1,'smoke','fast',1767323045000,'{"passed":1}');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('goose_db_version',2);
CREATE INDEX jobs_by_repo ON jobs (repo_id, id);
CREATE INDEX jobs_by_repo_and_kind ON jobs (repo_id, kind, id);
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_by_kind ON jobs (kind, id);
CREATE INDEX jobs_by_finish ON jobs (finished_at, state, created_at, started_at) WHERE finished_at IS NOT NULL;
CREATE INDEX jobs_by_key ON jobs (repo_id, key, id) WHERE key != '';
COMMIT;
PRAGMA user_version=1;
PRAGMA journal_mode=WAL;
