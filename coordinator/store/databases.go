package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"mars/internal/home"
	"mars/internal/sqlite"
)

// maxOpenStores bounds open files, however many repos there are.
const maxOpenStores = 32

// Databases is the ledger of a home together with its repos' stores. It keeps the stores of busy
// repos open, and answers the questions that need both kinds of database.
type Databases struct {
	Home   home.Home
	Ledger *Ledger

	mu   sync.Mutex
	open map[string]*sharedStore
	// unused holds the stores that unlock has yet to close.
	unused []*Store
}

// sharedStore is an open store with a count of those who use it.
type sharedStore struct {
	once  sync.Once
	store *Store
	err   error
	file  fs.FileInfo // as it was when the store was opened
	users int
	used  time.Time
}

// OpenDatabases opens or creates the ledger at ledgerPath. It opens each repo's store when that is first used.
func OpenDatabases(ctx context.Context, h home.Home, ledgerPath string) (*Databases, error) {
	ledger, err := OpenLedger(ctx, ledgerPath)
	if err != nil {
		return nil, err
	}
	d := &Databases{Home: h, Ledger: ledger}
	if err := d.importLifecycles(ctx); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close closes the ledger and the stores.
func (d *Databases) Close() error {
	d.CloseIdle(0)
	return d.Ledger.Close()
}

// Use calls use with a repo's store, which it creates if there is none.
func (d *Databases) Use(ctx context.Context, repoID string, use func(*Store) error) (err error) {
	path := d.Home.DB(repoID)
	s := d.acquire(repoID, path)
	defer func() { d.release(repoID, s, sqlite.IsDamaged(err)) }()
	// Others may come to share the store, so opening it does not end with this caller.
	s.once.Do(func() {
		s.store, s.err = Open(context.WithoutCancel(ctx), path)
		file, _ := os.Stat(path) // without it, the next use opens the store again
		d.mu.Lock()
		defer d.mu.Unlock()
		s.file = file
	})
	if s.err != nil {
		return s.err
	}
	return sqlite.NameDamage(path, use(s.store))
}

// Read returns what read finds in a repo's store. If the repo has none, it creates none and returns the zero value.
func Read[T any](ctx context.Context, d *Databases, repoID string, read func(*Store) (T, error)) (value T, err error) {
	if _, err := os.Stat(d.Home.DB(repoID)); errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	err = d.Use(ctx, repoID, func(db *Store) error {
		value, err = read(db)
		return err
	})
	return value, err
}

// acquire counts a new user of a repo's store. An open store is given up if its file has been
// removed, replaced or cut short, since SQLite would go on with what it has cached.
func (d *Databases) acquire(repoID, path string) *sharedStore {
	d.mu.Lock()
	defer d.unlock()
	if s := d.open[repoID]; s != nil && s.file != nil {
		if now, err := os.Stat(path); err != nil || !os.SameFile(s.file, now) || now.Size() < s.file.Size() {
			d.drop(repoID)
		} else {
			s.file = now
		}
	}
	if d.open == nil {
		d.open = map[string]*sharedStore{}
	}
	if d.open[repoID] == nil {
		d.open[repoID] = &sharedStore{}
	}
	d.open[repoID].users++
	return d.open[repoID]
}

func (d *Databases) release(repoID string, s *sharedStore, damaged bool) {
	d.mu.Lock()
	defer d.unlock()
	s.users--
	s.used = time.Now()
	switch {
	case d.open[repoID] != s:
		d.closeIfUnused(s)
	case damaged || s.err != nil || s.file == nil || s.users == 0 && len(d.open) > maxOpenStores:
		d.drop(repoID)
	}
}

// CloseIdle closes the stores that nobody has used for this long.
func (d *Databases) CloseIdle(idle time.Duration) {
	d.mu.Lock()
	defer d.unlock()
	for repoID, s := range d.open {
		if s.users == 0 && time.Since(s.used) >= idle {
			d.drop(repoID)
		}
	}
}

// drop keeps new users from an open store. Its last user closes it.
func (d *Databases) drop(repoID string) {
	d.closeIfUnused(d.open[repoID])
	delete(d.open, repoID)
}

func (d *Databases) closeIfUnused(s *sharedStore) {
	if s.users == 0 && s.store != nil {
		d.unused = append(d.unused, s.store)
	}
}

// unlock closes the unused stores only after it has let go of mu, since closing one waits for the disk.
func (d *Databases) unlock() {
	unused := d.unused
	d.unused = nil
	d.mu.Unlock()
	for _, store := range unused {
		_ = store.Close() // every write was committed
	}
}
