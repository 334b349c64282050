package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/sqlite"
)

// A backup has the layout of a home. Its marker is written last, so one that was cut short has none.
const backupMarker = "backup-complete"

// database is one file of a home or a backup.
type database struct{ schema, name string }

// databases lists the ledger, then each repo's database.
func databases(h home.Home) ([]database, error) {
	list := []database{{"ledger", filepath.Base(h.Ledger())}}
	ids, err := storedRepos(h.Dir)
	for _, id := range ids {
		list = append(list, database{"repo", home.Home{}.DB(id)})
	}
	return list, err
}

// Backup copies the ledger and every repo's database into an empty folder. Each copy is a snapshot,
// taken while writers go on. It returns the number of repos copied, and the files that it left out
// because they are damaged.
func Backup(ctx context.Context, h home.Home, dir string) (repos int, damaged []string, err error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return 0, nil, failure.New(failure.Refused, "%s is not empty", dir).Try("name a new folder")
	}
	files, err := databases(h)
	if err != nil {
		return 0, nil, err
	}
	for _, file := range files {
		from, to := h.Path(file.name), filepath.Join(dir, file.name)
		err := touch(ctx, from, file.schema)
		if err == nil {
			err = copyDatabase(ctx, file.schema, from, to, false)
		}
		switch {
		case sqlite.IsDamaged(err):
			damaged = append(damaged, from)
			if err := os.RemoveAll(to); err != nil {
				return 0, nil, err
			}
		case err != nil:
			return 0, nil, err
		case file.schema == "repo":
			repos++
		}
	}
	if err := touch(ctx, home.Home{Dir: dir}.Ledger(), "ledger"); err != nil {
		return 0, nil, err
	}
	return repos, damaged, home.WriteFile(filepath.Join(dir, backupMarker), nil)
}

// touch opens and closes a database, which makes it if it is missing.
func touch(ctx context.Context, path, schema string) error {
	db, err := open(ctx, path, schema)
	if err != nil {
		return err
	}
	return db.Close()
}

// moveAside moves a damaged database into dir with its write-ahead log, so that it can be replaced.
func moveAside(path, dir string) error {
	to := filepath.Join(dir, "damaged", filepath.Base(filepath.Dir(path)), filepath.Base(path))
	if err := home.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	for _, suffix := range []string{"-shm", "-wal", ""} {
		if err := os.Rename(path+suffix, to+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func copyDatabase(ctx context.Context, schema, from, to string, atRest bool) error {
	// To SQLite, an empty file is a sound database with nothing in it.
	if info, err := os.Stat(from); err != nil {
		return err
	} else if info.Size() == 0 {
		return fmt.Errorf("copy %s: %w", from, sqlite.ErrDamaged)
	}
	db, err := open(ctx, to, schema)
	if err != nil {
		return err
	}
	defer db.Close()
	if err = sqlite.Copy(ctx, db, from, atRest); err == nil {
		err = sqlite.Check(ctx, db)
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", from, err)
	}
	return nil
}

// CheckHome reads each database that a home has, until ctx ends. It returns how many are sound, and what is wrong with the others.
func CheckHome(ctx context.Context, h home.Home) (sound int, problems []error) {
	files, err := databases(h)
	if err != nil {
		return 0, []error{err}
	}
	for _, file := range files {
		path := h.Path(file.name)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		db, err := open(ctx, path, file.schema)
		if err == nil {
			err = errors.Join(sqlite.Check(ctx, db), db.Close())
		}
		switch {
		case ctx.Err() != nil:
			return sound, problems
		case err != nil:
			problems = append(problems, sqlite.NameDamage(path, err))
		default:
			sound++
		}
	}
	return sound, problems
}
