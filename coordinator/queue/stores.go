package queue

import (
	"context"
	"sync"
	"time"

	"mars/coordinator/store"
	"mars/internal/home"
)

// maxOpenStores bounds open files, however many repos there are.
const maxOpenStores = 32

// storePool keeps the databases of the busy repos open.
type storePool struct {
	home home.Home
	mu   sync.Mutex
	open map[string]*pooledStore
}

type pooledStore struct {
	once  sync.Once
	store *store.Store
	err   error
	users int
	used  time.Time
}

func newStorePool(h home.Home) *storePool {
	return &storePool{home: h, open: map[string]*pooledStore{}}
}

func (p *storePool) use(ctx context.Context, repoID string, use func(*store.Store) error) error {
	p.mu.Lock()
	s := p.open[repoID]
	if s == nil {
		s = &pooledStore{}
		p.open[repoID] = s
	}
	s.users++
	p.mu.Unlock()
	defer p.release(repoID, s)
	// Others may come to share the store, so opening it does not end with this caller.
	s.once.Do(func() { s.store, s.err = store.Open(context.WithoutCancel(ctx), p.home.DB(repoID)) })
	if s.err != nil {
		return s.err
	}
	return use(s.store)
}

func (p *storePool) release(repoID string, s *pooledStore) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users--
	s.used = time.Now()
	if s.users == 0 && (s.err != nil || len(p.open) > maxOpenStores) {
		p.drop(repoID)
	}
}

// closeIdle closes the stores that nobody has used for this long.
func (p *storePool) closeIdle(idle time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for repoID, s := range p.open {
		if s.users == 0 && time.Since(s.used) >= idle {
			p.drop(repoID)
		}
	}
}

func (p *storePool) drop(repoID string) {
	if db := p.open[repoID].store; db != nil {
		_ = db.Close() // every write was committed
	}
	delete(p.open, repoID)
}
