package cross

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/manifest"
	"mars/indexer/pack"
	"mars/indexer/query"
	"mars/indexer/store"
	"mars/indexer/trace"
)

// use is one link from a repo into a library.
type use struct {
	from site
	// to is the library's symbol or, with no Path, a name that was bound to nothing.
	to         lang.Ref
	line       int
	edgeType   graph.EdgeType
	confidence graph.Confidence
	// As in lang.Link.
	direct, member, typeOnly bool
}

func (u use) rank() int { return trace.Rank(u.confidence, u.edgeType, u.from.InTest) }

// eachUser calls each, one call at a time, with the uses that each pairing's user makes of the wanted symbols and names.
// The pairings are of one library.
func (q *question) eachUser(ctx context.Context, pairings []pairing, wanted func(lang.Ref) bool, each func(pairing, []use)) error {
	if len(pairings) == 0 {
		return nil
	}
	libraries, users, byUser := []*member{pairings[0].library}, make([]*member, len(pairings)), map[*member]pairing{}
	for i, p := range pairings {
		users[i], byUser[p.user] = p.user, p
		for _, other := range p.between {
			if !slices.Contains(libraries, other) {
				libraries = append(libraries, other)
			}
		}
	}
	if err := errors.Join(q.check(ctx, libraries...), q.checkSome(ctx, users)); err != nil || libraries[0].summary == nil {
		return err
	}
	var opened *indexer.Library
	library := sync.OnceValues(func() (_ *indexer.Library, err error) {
		opened, err = q.library(ctx, libraries[0])
		return opened, err
	})
	var turn sync.Mutex
	err := forEach(ctx, users, func(ctx context.Context, user *member) error {
		record, err := q.usesRecord(ctx, byUser[user], library)
		if uses := decodeUses(record, wanted); len(uses) > 0 {
			turn.Lock()
			defer turn.Unlock()
			each(byUser[user], uses)
		}
		return err
	})
	if opened != nil {
		libraries[0].fail(opened.Close())
	}
	return err
}

func (q *question) library(ctx context.Context, m *member) (library *indexer.Library, err error) {
	err = q.read(ctx, m, func(r graph.Reader) (err error) {
		if library != nil {
			_ = library.Close() // the graph proved damaged, and this is the second try
		}
		library = nil
		stored, files := indexer.StoredOf(r), m.summary.libraryFiles(r)
		if stored.Manifest.Version != m.summary.Version && exportsOf(r, files) != m.summary.Exports {
			return indexer.ErrMoving // the uses would be kept under the old exports
		}
		library, err = stored.Library(ctx, files)
		return err
	})
	if err != nil {
		if library != nil {
			_ = library.Close()
		}
		return nil, fmt.Errorf("its library %s could not be read: %w", m.Name, err)
	}
	return library, nil
}

// usesRecord returns a pairing's uses in stored form: from the user's folder, or else by linking it.
func (q *question) usesRecord(ctx context.Context, p pairing, library func() (*indexer.Library, error)) ([]byte, error) {
	p.between = slices.DeleteFunc(slices.Clone(p.between), func(m *member) bool { return m.summary == nil })
	if p.user.summary == nil {
		return nil, nil
	}
	stored, _ := os.ReadFile(p.path())
	if record, ok := unseal(stored, p.state(p.user.summary.Version)); ok {
		return record, nil
	}
	if err := q.inTime(p.user); err != nil {
		return nil, err
	}
	if err := q.checkOne(ctx, p.user); err != nil || p.user.summary == nil {
		return nil, err
	}
	target, err := library()
	if err != nil {
		return nil, err
	}
	var others []*indexer.Library
	for _, m := range p.between {
		other, err := q.library(ctx, m)
		if err != nil {
			return nil, err
		}
		defer other.Close()
		others = append(others, other)
	}
	var record []byte
	var version store.Version
	err = q.read(ctx, p.user, func(r graph.Reader) error {
		stored := indexer.StoredOf(r)
		links, err := stored.LinkTo(ctx, p.exposedFiles(r), target, others...)
		record, version = encodeUses(r, links), stored.Manifest.Version
		return err
	})
	if err != nil {
		return nil, err
	}
	_ = writeFile(p.path(), seal(record, p.state(version))) // else it is only linked again next time
	return record, nil
}

func (p pairing) path() string {
	return filepath.Join(indexer.SideDir(p.user.graphPath), fmt.Sprintf("uses-%x", xxhash.Sum64String(p.library.Root)))
}

// state stands for all that the uses follow from.
func (p pairing) state(user store.Version) string {
	state := fmt.Sprint(p.user.summary.Signature, user, p.library.summary.Exports)
	for _, m := range p.between {
		state += fmt.Sprint(" ", m.Root, m.summary.Exports)
	}
	return state
}

// seal adds a checksum that holds only for one state.
func seal(record []byte, state string) []byte {
	return binary.LittleEndian.AppendUint64(slices.Clip(record), xxhash.Sum64(record)^xxhash.Sum64String(state))
}

func unseal(sealed []byte, state string) (record []byte, ok bool) {
	if len(sealed) < 8 {
		return nil, false
	}
	record = sealed[:len(sealed)-8]
	return record, binary.LittleEndian.Uint64(sealed[len(record):]) == xxhash.Sum64(record)^xxhash.Sum64String(state)
}

// exposedFiles returns the user's files that a library's symbols can reach: those that import one of the libraries, and all
// that depend on those. In Java and Rust, which need no import, that is every file.
func (p pairing) exposedFiles(r graph.Reader) []graph.File {
	offers, ecosystems := map[packageKey]manifest.Package{}, map[string]bool{}
	for _, m := range append([]*member{p.library}, p.between...) {
		maps.Copy(offers, offersOf(m.summary.Packages))
	}
	for key := range offers {
		ecosystems[key.ecosystem] = true
		// A Python namespace package may be imported by its outer name alone.
		if outer, _, nested := strings.Cut(key.name, "."); nested && key.ecosystem == manifest.Python {
			offers[packageKey{key.ecosystem, outer}] = offers[key]
		}
	}
	var exposed []graph.File
	seen, users := map[graph.FileID]bool{}, map[graph.FileID][]graph.File{}
	expose := func(f graph.File) {
		if !seen[f.ID] {
			seen[f.ID], exposed = true, append(exposed, f)
		}
	}
	eachImport(r, func(f graph.File, imported packageKey) {
		if _, ok := longestMatch(offers, imported); ok {
			expose(f)
		}
	})
	for _, f := range r.Files() {
		switch d := query.DialectOf(f.Language); {
		case !ecosystems[d.Family] || !query.IsCode(f) || isCopied(f.Path) || seen[f.ID]:
		case d.Imported:
			for _, used := range r.Dependencies(f.ID) {
				users[used.File] = append(users[used.File], f)
			}
		default:
			expose(f)
		}
	}
	for i := 0; i < len(exposed); i++ {
		for _, f := range users[exposed[i].ID] {
			expose(f)
		}
	}
	return exposed
}

// encodeUses groups the links by their target, so that a reader can pass over those that it does not want.
func encodeUses(r graph.Reader, links map[graph.FileID][]lang.Link) []byte {
	groups := map[lang.Ref]*pack.Writer{}
	for _, file := range slices.Sorted(maps.Keys(links)) {
		for _, link := range distinct(links[file]) {
			if link.From < 0 || int(link.From) >= r.File(file).Symbols {
				continue
			}
			to, from := targetOf(link), siteOf(r, graph.ID{File: file, Index: link.From})
			if groups[to] == nil {
				groups[to] = &pack.Writer{}
			}
			w := groups[to]
			w.Text(from.File)
			w.Int(int(from.Index))
			w.Text(from.Name)
			w.Int(max(link.Line, 0))
			w.Int(max(slices.Index(graph.EdgeTypes, link.Type), 0))
			w.Int(confidenceRank(link.Confidence))
			for _, flag := range []bool{from.InTest, link.Direct, link.Member, link.TypeOnly} {
				w.Bool(flag)
			}
		}
	}
	var record pack.Writer
	for _, to := range slices.SortedFunc(maps.Keys(groups), compareRefs) {
		record.Text(to.Path)
		record.Text(to.Key)
		record.Bytes(*groups[to])
	}
	return record
}

func targetOf(link lang.Link) lang.Ref {
	if link.To.Path == "" {
		return lang.Ref{Key: link.Name}
	}
	return link.To
}

func compareRefs(a, b lang.Ref) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Key, b.Key))
}

// confidenceRank is a position in graph.Confidences. A link that claims nothing is a candidate.
func confidenceRank(c graph.Confidence) int {
	return slices.Index(graph.Confidences, cmp.Or(c, graph.Candidate))
}

// distinct keeps the most confident of the links that repeat one occurrence, as the store does.
func distinct(links []lang.Link) []lang.Link {
	compare := func(a, b lang.Link) int {
		return cmp.Or(a.Line-b.Line, int(a.From-b.From), compareRefs(targetOf(a), targetOf(b)), cmp.Compare(a.Type, b.Type))
	}
	slices.SortStableFunc(links, func(a, b lang.Link) int {
		return cmp.Or(compare(a, b), confidenceRank(a.Confidence)-confidenceRank(b.Confidence))
	})
	return slices.CompactFunc(links, func(a, b lang.Link) bool { return compare(a, b) == 0 })
}

func decodeUses(record []byte, wanted func(lang.Ref) bool) (uses []use) {
	for groups := pack.NewReader(record); groups.More(); {
		to, group := lang.Ref{Path: groups.Text(), Key: groups.Text()}, groups.Bytes()
		if !wanted(to) {
			continue
		}
		for r := pack.NewTextReader(group); r.More(); {
			u := use{to: to, from: site{File: r.Text(), Index: int32(r.Int()), Name: r.Text()}, line: r.Int()}
			u.edgeType, u.confidence = graph.EdgeTypes[r.Int()], graph.Confidences[r.Int()]
			u.from.InTest, u.direct, u.member, u.typeOnly = r.Bool(), r.Bool(), r.Bool(), r.Bool()
			uses = append(uses, u)
		}
	}
	return uses
}
