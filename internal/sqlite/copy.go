package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"

	"modernc.org/sqlite"
)

// Copy replaces the content of the database to with that of the file from, in one transaction. It
// uses SQLite's online backup, so other processes may have either database open. A source at rest
// is one that nothing has open; it may then lie on a read-only disk.
func Copy(ctx context.Context, to *sql.DB, from string, atRest bool) error {
	mode := "mode=rw&_pragma=busy_timeout(30000)"
	if atRest {
		mode = "mode=ro&immutable=1"
	}
	conn, err := to.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driver any) error {
		restorer, ok := driver.(interface {
			NewRestore(string) (*sqlite.Backup, error)
		})
		if !ok {
			return fmt.Errorf("the driver %T has no online backup", driver)
		}
		backup, err := restorer.NewRestore(uri(from, mode))
		if err != nil {
			return err
		}
		_, err = backup.Step(-1)
		return cmp.Or(err, backup.Finish())
	})
}
