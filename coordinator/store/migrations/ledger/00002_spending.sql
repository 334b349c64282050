-- +goose Up

-- What each attempt at a job has cost on each UTC day. The daily budget is checked against its sum.
CREATE TABLE spending (
    day       TEXT    NOT NULL,
    lease     TEXT    NOT NULL,
    micro_usd INTEGER NOT NULL,
    PRIMARY KEY (day, lease)
) WITHOUT ROWID;
CREATE INDEX spending_by_lease ON spending (lease);
