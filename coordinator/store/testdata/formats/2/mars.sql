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
INSERT INTO jobs VALUES(1,'m0000000aaaaaaaa',1,'role','engineer','succeeded','good',1767323045000,'{"id":"m0000000aaaaaaaa","run":1,"kind":"role","repo":{"id":"api-0123456789","root":"/srv/api","host":"h","git":true},"key":"k","execution_profile":"isolated","commit":"1111111111111111111111111111111111111111","created_at":"2026-01-02T03:04:05Z","role":{"name":"engineer","task":"Fix the café''s menu"}}','{"id":"m0000000aaaaaaaa","kind":"role","repo":"/srv/api","repo_id":"api-0123456789","role":"engineer","key":"k","state":"succeeded","run":1,"attempts":2,"worker":"w","created_at":"2026-01-02T03:04:05Z","started_at":"2026-01-02T03:04:05Z","finished_at":"2026-01-02T03:04:05Z","error":"","result":{"role":"engineer"},"counters":{"codeintel:tool_calls":3},"cost_usd":null,"commit":"1111111111111111111111111111111111111111","branch":"mars/m0000000aaaaaaaa","head":"1111111111111111111111111111111111111111"}');
CREATE TABLE totals (
    day   TEXT    NOT NULL,
    name  TEXT    NOT NULL,
    value INTEGER NOT NULL,
    PRIMARY KEY (day, name)
) WITHOUT ROWID;
INSERT INTO totals VALUES('2026-01-02','codeintel:tool_calls',3);
INSERT INTO totals VALUES('2026-01-02','jobs:succeeded',1);
CREATE TABLE trace_events (
    seq      INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id   TEXT    NOT NULL,
    lease    TEXT    NOT NULL,
    position INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    event    TEXT    NOT NULL, -- protocol.Event
    UNIQUE (job_id, lease, position)
);
INSERT INTO trace_events VALUES(1,'m0000000aaaaaaaa','t',1,1767323045000,'{"seq":1,"attempt":2,"time":"2026-01-02T03:04:05Z","type":"tool","turn":1,"title":"grep","text":"a\nb","data":{"ok":true}}');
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
INSERT INTO checks VALUES(1,'unit','engineer','["go","test"]',1,0,7,1767323045000,'m0000000aaaaaaaa');
CREATE TABLE trust_changes (
    seq    INTEGER PRIMARY KEY,
    role   TEXT    NOT NULL,
    level  TEXT    NOT NULL,
    reason TEXT    NOT NULL,
    actor  TEXT    NOT NULL,
    time   INTEGER NOT NULL
);
INSERT INTO trust_changes VALUES(1,'engineer','autonomous','a good month','operator',1767323045000);
CREATE TABLE lifecycles (
    id         TEXT PRIMARY KEY,
    finished   INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    state      TEXT    NOT NULL -- JSON
);
CREATE TABLE tool_calls (
    seq     INTEGER PRIMARY KEY,
    tool    TEXT    NOT NULL,
    role    TEXT    NOT NULL,
    profile TEXT    NOT NULL,
    trust   TEXT    NOT NULL,
    ok      INTEGER NOT NULL,
    time    INTEGER NOT NULL
);
INSERT INTO tool_calls VALUES(1,'file_write','mcp-client','host','contributor',1,1767323045000);
CREATE TABLE attempts (
    job_id TEXT    NOT NULL,
    lease  TEXT    NOT NULL,
    run    INTEGER NOT NULL,
    spent  TEXT    NOT NULL, -- protocol.Counters
    time   INTEGER NOT NULL,
    PRIMARY KEY (job_id, lease)
);
INSERT INTO attempts VALUES('m0000001bbbbbbbb','t',1,'{"agent:cost_microusd":2500,"agent:prompt_tokens":900}',1798723220754);
CREATE TABLE checkpoints (
    job_id   TEXT PRIMARY KEY,
    run      INTEGER NOT NULL,
    lease    TEXT    NOT NULL, -- empty once the job has finished
    position INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    work     TEXT    NOT NULL, -- protocol.Work, or null
    state    BLOB
);
INSERT INTO checkpoints VALUES('m0000000aaaaaaaa',1,'',0,1767323045000,'null',NULL);
INSERT INTO checkpoints VALUES('m0000001bbbbbbbb',1,'t',4,1798723220695,'{"head":"1111111111111111111111111111111111111111","bundle":"4.bundle","position":{"commit":"1111111111111111111111111111111111111111","ref":"refs/heads/mars/x","tree":"1111111111111111111111111111111111111111","branches":null}}',X'7b2272657061697273223a317d');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('goose_db_version',3);
INSERT INTO sqlite_sequence VALUES('jobs',2);
INSERT INTO sqlite_sequence VALUES('trace_events',2);
CREATE INDEX jobs_by_kind ON jobs (kind, finished_at);
CREATE INDEX trace_events_by_time ON trace_events (time);
COMMIT;
PRAGMA user_version=2;
PRAGMA journal_mode=WAL;
