package indexer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/pack"
	"mars/indexer/store"
	"mars/indexer/terms"
)

// A Library is what some files of one tree export, as it would be if they lay in a folder of another tree. With it, the other
// tree's linkers bind its uses of those files by the same rules as any of its own. It is safe for concurrent use.
//
// Exports hold paths in forms that only their language knows, so they cannot be moved. The files are extracted again under
// their new paths, into a store of their own that follows the graph file by file.
type Library struct {
	folder   string // ends in a slash
	db       *store.DB
	snapshot *store.Snapshot
}

// ownKeysKey, with a path, holds pairs of a symbol's key in the library and its key in the graph, where those differ.
const ownKeysKey = "library:keys:"

// ErrMoving reports files that changed on disk after they were indexed, and so could not be read.
var ErrMoving = errors.New("some files have changed since they were indexed")

// Library returns some files of the snapshot as a library. The caller must Close it, and may do so after the snapshot has ended.
func (s Stored) Library(ctx context.Context, files []graph.File) (*Library, error) {
	path := filepath.Join(SideDir(s.index.options.GraphPath), "library.db")
	// The folder ends in src, which is where languages with no manifest of paths, such as Python, look for packages.
	l := &Library{folder: fmt.Sprintf("@%x/src/", xxhash.Sum64String(s.index.options.Root)), db: store.New(path, s.index.signature)}
	err := l.follow(ctx, s, files)
	if errors.Is(err, store.ErrDamaged) && s.Err() == nil {
		if err = l.db.Reset(); err == nil {
			err = l.follow(ctx, s, files)
		}
	}
	if err != nil {
		return nil, errors.Join(err, l.db.Close())
	}
	return l, nil
}

// Close releases the library's file. If that has proved damaged it is deleted, and the error says so.
func (l *Library) Close() error {
	err := l.snapshot.Err()
	l.snapshot.Close()
	if errors.Is(err, store.ErrDamaged) {
		return errors.Join(err, l.db.Reset())
	}
	return errors.Join(err, l.db.Close())
}

// follow makes the library hold the files, and takes a snapshot of it.
func (l *Library) follow(ctx context.Context, s Stored, files []graph.File) (err error) {
	if current, err := l.readIfCurrent(ctx, s, files); current || err != nil {
		return err
	}
	unlock, err := s.index.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := l.update(ctx, s, files); err != nil {
		return err
	}
	l.snapshot, err = l.db.Read(ctx)
	return err
}

func (l *Library) readIfCurrent(ctx context.Context, s Stored, files []graph.File) (bool, error) {
	snapshot, err := l.db.Read(ctx)
	if err != nil {
		return false, err
	}
	if len(snapshot.Manifest.Entries) == len(files) && len(l.outdated(snapshot.Manifest, s, files)) == 0 {
		l.snapshot = snapshot
		return true, nil
	}
	snapshot.Close()
	return false, nil
}

func (l *Library) outdated(have *store.Manifest, s Stored, files []graph.File) []graph.File {
	return slices.DeleteFunc(slices.Clone(files), func(f graph.File) bool {
		e := have.Find(l.folder + f.Path)
		return e != nil && e.Hash == s.Entry(f.ID).Hash
	})
}

func (l *Library) update(ctx context.Context, s Stored, files []graph.File) error {
	before, err := l.db.Read(ctx)
	if err != nil {
		return err
	}
	before.Close()
	w, err := l.db.Write(ctx, before.Manifest.Version)
	if err != nil {
		return err
	}
	defer w.Close()
	wanted := make(map[string]bool, len(files))
	for _, f := range files {
		wanted[l.folder+f.Path] = true
	}
	for _, e := range before.Manifest.Entries {
		if !wanted[e.Path] {
			w.Remove(e.Path)
		}
	}
	outdated := l.outdated(before.Manifest, s, files)
	counters := sync.Pool{New: func() any { return &terms.Counter{} }}
	err = inParallel(ctx, len(outdated), func(i int) error {
		own := s.Entry(outdated[i].ID)
		facts, err := l.extract(ctx, s, outdated[i])
		if err != nil {
			return err
		}
		counter, _ := counters.Get().(*terms.Counter)
		defer counters.Put(counter)
		w.Put(store.Entry{Path: l.folder + own.Path, Family: own.Family, Hash: own.Hash}, store.EncodeFacts(facts, nil, counter))
		return w.Err()
	})
	if err != nil {
		return err
	}
	w.EndFacts()
	_, err = w.Commit(nil, nil)
	return err
}

// extract returns a file's facts under its path in the library, less all but the exports.
func (l *Library) extract(ctx context.Context, s Stored, file graph.File) (*lang.Facts, error) {
	release, err := admit(ctx, file.Size)
	if err != nil {
		return nil, err
	}
	defer release()
	src, same := s.index.readIndexed(s.Entry(file.ID))
	if !same {
		return nil, ErrMoving
	}
	facts, err := s.index.extract(ctx, l.folder+file.Path, src)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	var renamed pack.Writer
	here, own := lang.Keys(facts.Symbols), lang.Keys(s.Symbols(file.ID))
	for i := range min(len(here), len(own)) {
		if here[i] != own[i] {
			renamed.Text(here[i])
			renamed.Text(own[i])
		}
	}
	if len(renamed) > 0 {
		facts.Export(ownKeysKey+l.folder+file.Path, renamed)
	}
	return &lang.Facts{Symbols: facts.Symbols[:1], Exports: facts.Exports}, nil
}

// own spells a symbol of the library as its own graph does. It is false for any other symbol.
func (l *Library) own(ref lang.Ref) (lang.Ref, bool) {
	path, ok := strings.CutPrefix(ref.Path, l.folder)
	if !ok {
		return ref, false
	}
	for _, export := range l.snapshot.ExportsOf(lang.HashKey(ownKeysKey + ref.Path)) {
		for r := pack.NewReader(export.Value); r.More(); {
			if here, own := r.Bytes(), r.Bytes(); string(here) == ref.Key {
				return lang.Ref{Path: path, Key: string(own)}, true
			}
		}
	}
	return lang.Ref{Path: path, Key: ref.Key}, true
}

// LinkTo links some files again, among the exports of a library and of others through which its values may reach them. It
// returns, for each file, the links into that library and those that remain only names. Nothing is stored.
func (s Stored) LinkTo(
	ctx context.Context, files []graph.File, library *Library, others ...*Library,
) (map[graph.FileID][]lang.Link, error) {
	sources := []*store.Snapshot{s.Snapshot, library.snapshot}
	for _, other := range others {
		sources = append(sources, other.snapshot)
	}
	j := &joining{Stored: s, sources: sources, linkers: map[string]lang.Linker{}, links: map[graph.FileID][]lang.Link{}}
	for _, l := range s.index.options.Languages {
		j.linkers[l.Name()] = l.NewLinker()
	}
	entries := make([]*store.Entry, len(files))
	for i, f := range files {
		entries[i] = s.Entry(f.ID)
	}
	batches := batchesOf(entries, j.linkers)
	if err := inParallel(ctx, len(batches), func(i int) error { return j.link(ctx, batches[i], library) }); err != nil {
		return nil, err
	}
	type spelling struct {
		own       lang.Ref
		inLibrary bool
	}
	spellings := map[lang.Ref]spelling{}
	for _, links := range j.links {
		for i := range links {
			to, known := spellings[links[i].To]
			if !known {
				to.own, to.inLibrary = library.own(links[i].To)
				spellings[links[i].To] = to
			}
			links[i].To = to.own
		}
	}
	for _, source := range sources {
		if err := source.Err(); err != nil {
			return nil, err
		}
	}
	return j.links, nil
}

// joining is one run of the linkers over a tree and its libraries.
type joining struct {
	Stored
	sources []*store.Snapshot
	linkers map[string]lang.Linker
	exports sync.Map // lang.KeyHash to []graph.Export

	mu    sync.Mutex
	links map[graph.FileID][]lang.Link
}

func (j *joining) find(key lang.KeyHash) []graph.Export {
	stored, ok := j.exports.Load(key)
	if !ok {
		var all []graph.Export
		for _, source := range j.sources {
			all = append(all, source.ExportsOf(key)...)
		}
		slices.SortStableFunc(all, func(a, b graph.Export) int { return cmp.Compare(a.Path, b.Path) })
		stored, _ = j.exports.LoadOrStore(key, slices.Clip(all))
	}
	all, _ := stored.([]graph.Export)
	return all
}

func (j *joining) link(ctx context.Context, b batch, library *Library) error {
	release, err := admit(ctx, b.size)
	if err != nil {
		return err
	}
	defer release()
	files, ids, links := make([]*lang.File, len(b.entries)), make([]graph.FileID, len(b.entries)), make([][]lang.Link, len(b.entries))
	var moved atomic.Bool
	for i, e := range b.entries {
		file, _ := j.FileByPath(e.Path)
		ids[i] = file.ID
		files[i] = &lang.File{
			Tree: lang.NewTree(j.find), Path: e.Path, Flags: e.Flags, Symbols: j.Symbols(file.ID), Data: j.Data(file.ID),
			Source: func() []byte {
				src, same := j.index.readIndexed(e)
				if !same {
					moved.Store(true)
					return nil
				}
				return src
			},
			Add: func(link lang.Link) {
				// A method that a type inherits from a library is no use of that library.
				if (link.To.Path == "" || strings.HasPrefix(link.To.Path, library.folder)) && !strings.HasPrefix(link.Inherited.Path, "@") {
					links[i] = append(links[i], link)
				}
			},
		}
	}
	_, err = guarded(ctx, linkTimeFactor*j.index.options.Limits.ParseTime, func(ctx context.Context) (struct{}, error) {
		for _, file := range files {
			framework.Relink(file)
		}
		return struct{}{}, j.linkers[b.entries[0].Family].Link(ctx, files)
	})
	if err != nil {
		return err
	}
	if moved.Load() {
		return ErrMoving
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, id := range ids {
		j.links[id] = links[i]
	}
	return nil
}
