package store

import (
	"crypto/sha256"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/pack"
	"mars/indexer/project"
	"mars/indexer/scan"
)

// Hash identifies a file's content.
type Hash [16]byte

// HashOf hashes content.
func HashOf(content []byte) Hash {
	sum := sha256.Sum256(content)
	return Hash(sum[:16])
}

// Version identifies one committed state of a graph. It is zero when there is no graph.
type Version uint64

// Entry is what the graph knows of one file.
type Entry struct {
	Path     string
	Language string // the label that users see
	Family   string // the name of the lang.Language that read it
	Stamp    scan.Stamp
	Hash     Hash
	// Problem says why the file is listed as skipped. With no Symbols it was not
	// extracted; with some, it was not linked.
	Problem   string
	Flags     graph.FileFlags
	Entangled bool
	// Secret is set on a file that looks like a credential, whether or not it was withheld.
	Secret bool
	// Tries counts the refreshes in a row that took up this content.
	Tries int

	Symbols, Terms, Edges int

	slot     uint32             // its key in the store, which lasts as long as the file
	segments [tableCount]uint32 // the segment of each table that speaks for it; 0 for none
}

// Manifest lists a graph's files, by path. It must not be modified.
type Manifest struct {
	Version Version
	Entries []Entry
	Skipped []graph.Skipped // what the scan left out
	Unread  []string        // source files in languages that have no reader

	segments    [tableCount][]segment // oldest first
	lastSegment uint32
}

// Find returns the entry for a path, or nil.
func (m *Manifest) Find(path string) *Entry {
	i, ok := slices.BinarySearchFunc(m.Entries, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) })
	if !ok {
		return nil
	}
	return &m.Entries[i]
}

// AllSkipped lists what the scan left out and the files that have a problem, by path.
func (m *Manifest) AllSkipped() []graph.Skipped {
	all := append([]graph.Skipped{}, m.Skipped...)
	for i := range m.Entries {
		if e := &m.Entries[i]; e.Problem != "" {
			all = append(all, graph.Skipped{Path: e.Path, Reason: e.Problem})
		}
	}
	scan.SortSkipped(all)
	return all
}

// Totals counts the graph.
func (m *Manifest) Totals() graph.Totals {
	totals := graph.Totals{Languages: map[string]int{}, Unread: map[string]int{}}
	for _, file := range m.Unread {
		totals.Unread[project.UnreadLanguage(file)]++
	}
	for i := range m.Entries {
		e := &m.Entries[i]
		if e.Symbols == 0 {
			continue
		}
		totals.Files++
		totals.Symbols += e.Symbols
		totals.Edges += e.Edges
		totals.Terms += e.Terms
		if e.Flags&graph.Config == 0 {
			totals.Languages[e.Language]++
		}
	}
	return totals
}

func (m *Manifest) encode() []byte {
	w := make(pack.Writer, 0, 128*len(m.Entries))
	w.Int(int(m.lastSegment))
	for _, table := range m.segments {
		w.Int(len(table))
		for _, s := range table {
			w.Int(int(s.id))
			w.Int(s.bytes)
			w.Int(s.files)
		}
	}
	w.Int(len(m.Skipped))
	for _, s := range m.Skipped {
		w.Text(s.Path)
		w.Text(s.Reason)
	}
	w.Int(len(m.Unread))
	for _, file := range m.Unread {
		w.Text(file)
	}
	w.Int(len(m.Entries))
	for i := range m.Entries {
		m.Entries[i].encode(&w)
	}
	return w
}

func (e *Entry) encode(w *pack.Writer) {
	for _, text := range [...]string{e.Path, e.Language, e.Family, e.Problem} {
		w.Text(text)
	}
	w.Int(int(e.Stamp.Size))
	w.Hash(uint64(e.Stamp.Modified))
	w.Hash(uint64(e.Stamp.Changed))
	w.Hash(e.Stamp.Inode)
	w.Bytes(e.Hash[:])
	w.Bool(e.Entangled)
	w.Bool(e.Secret)
	for _, n := range [...]int{int(e.Flags), e.Symbols, e.Terms, e.Edges, int(e.slot), e.Tries} {
		w.Int(n)
	}
	for _, id := range e.segments {
		w.Int(int(id))
	}
}

func decodeManifest(version Version, record []byte) (*Manifest, error) {
	r := pack.NewTextReader(record)
	m := &Manifest{Version: version, lastSegment: uint32(r.Int())}
	for t := range m.segments {
		for range r.Count() {
			m.segments[t] = append(m.segments[t], segment{id: uint32(r.Int()), bytes: r.Int(), files: r.Int()})
		}
	}
	for range r.Count() {
		m.Skipped = append(m.Skipped, graph.Skipped{Path: r.Text(), Reason: r.Text()})
	}
	for range r.Count() {
		m.Unread = append(m.Unread, r.Text())
	}
	m.Entries = make([]Entry, r.Count())
	for i := range m.Entries {
		e := &m.Entries[i]
		e.Path, e.Language, e.Family, e.Problem = r.Text(), r.Text(), r.Text(), r.Text()
		e.Stamp = scan.Stamp{Size: int64(r.Int()), Modified: int64(r.Hash()), Changed: int64(r.Hash()), Inode: r.Hash()}
		copy(e.Hash[:], r.Bytes())
		e.Entangled, e.Secret = r.Bool(), r.Bool()
		e.Flags, e.Symbols, e.Terms, e.Edges, e.slot = graph.FileFlags(r.Int()), r.Int(), r.Int(), r.Int(), uint32(r.Int())
		e.Tries = r.Int()
		for t := range e.segments {
			e.segments[t] = uint32(r.Int())
		}
	}
	return m, r.Err()
}
