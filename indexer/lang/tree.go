package lang

import (
	"sync"

	"github.com/cespare/xxhash/v2"

	"mars/indexer/graph"
)

// KeyHash stands for an export key wherever only its identity matters.
type KeyHash uint64

// HashKey returns the hash of an export key.
func HashKey(key string) KeyHash { return KeyHash(xxhash.Sum64String(key)) }

// FileKey is a key that every indexed file publishes, with no value.
func FileKey(path string) string { return "file:" + path }

// Tree is a linker's view of the other files. It serves one goroutine.
type Tree struct {
	find    func(KeyHash) []graph.Export
	read    map[KeyHash]struct{}
	derived []Derivation
}

// Derivation says that what Key means changes whenever a key in From does.
type Derivation struct {
	Key  KeyHash
	From []KeyHash
}

// NewTree returns a view that reads exports through find.
func NewTree(find func(KeyHash) []graph.Export) *Tree {
	return &Tree{find: find, read: map[KeyHash]struct{}{}}
}

// Lookup returns the values under a key, ordered by path, and records the
// dependency. The result is shared and must not be modified.
func (t *Tree) Lookup(key string) []graph.Export {
	hash := HashKey(key)
	t.Depend(hash)
	return t.find(hash)
}

// Exists reports whether a path is an indexed file, and records the dependency.
func (t *Tree) Exists(path string) bool { return len(t.Lookup(FileKey(path))) > 0 }

// Peek is Lookup without the record. The caller must Depend on narrower keys
// that change whenever the part of the value that it used does.
func (t *Tree) Peek(key string) []graph.Export { return t.find(HashKey(key)) }

// Depend records a dependency without reading it.
func (t *Tree) Depend(key KeyHash) { t.read[key] = struct{}{} }

// Derive records that a key counts as changed whenever one of from does. Its
// dependents then need not record all that lies behind the key.
func (t *Tree) Derive(key KeyHash, from []KeyHash) {
	for _, k := range from {
		t.Depend(k)
	}
	t.derived = append(t.derived, Derivation{Key: key, From: from})
}

// Recorded returns the keys that were depended on, in no order, and the derivations.
func (t *Tree) Recorded() ([]KeyHash, []Derivation) {
	keys := make([]KeyHash, 0, len(t.read))
	for k := range t.read {
		keys = append(keys, k)
	}
	return keys, t.derived
}

// Memo shares work between the files of a refresh without losing dependencies:
// each user of a result also depends on all that was read to compute it.
// The zero value is ready, and it is safe for concurrent use.
type Memo[K comparable, V any] struct {
	results sync.Map
}

type memoized[V any] struct {
	value V
	read  []KeyHash
}

// Get returns the result for key, computing it if need be. compute must read only
// through the Tree it is given, and its result must follow from key alone: a result
// cut short by a cycle guard or a depth limit of the caller's must not be memoized.
// Two goroutines may compute the same key at once.
func (m *Memo[K, V]) Get(t *Tree, key K, compute func(*Tree) V) V {
	stored, ok := m.results.Load(key)
	if !ok {
		inner := NewTree(t.find)
		result := &memoized[V]{value: compute(inner)}
		result.read, _ = inner.Recorded()
		stored, _ = m.results.LoadOrStore(key, result)
	}
	result, _ := stored.(*memoized[V])
	for _, k := range result.read {
		t.Depend(k)
	}
	return result.value
}
