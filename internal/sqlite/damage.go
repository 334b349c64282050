package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"mars/internal/failure"
)

// ErrDamaged means that a file is not a sound database.
var ErrDamaged = errors.New("damaged")

// IsDamaged reports whether err comes from the content of a database, so that trying again cannot help.
func IsDamaged(err error) bool {
	if fault, ok := errors.AsType[*sqlite.Error](err); ok {
		const primary = 0xff
		return fault.Code()&primary == codes.SQLITE_CORRUPT || fault.Code()&primary == codes.SQLITE_NOTADB
	}
	return errors.Is(err, ErrDamaged)
}

// NameDamage replaces an error that comes from damage with one that names the file and the cure.
func NameDamage(path string, err error) error {
	if !IsDamaged(err) {
		return err
	}
	return failure.New(failure.Internal, "%s is %w", path, ErrDamaged).Try("bring back a backup with `mars restore DIR --force`")
}

// Check reads a whole database, and returns an error if it is damaged.
func Check(ctx context.Context, db *sql.DB) error {
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return ErrDamaged
}
