package golang

import (
	"cmp"
	"encoding/binary"
	"go/ast"
	"maps"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"
)

// A narrower finds the declarations of other packages that some code can reach. Loading a package whole pays
// when many files import it. After an edit it does not: one file would wait for all of syscall, on every platform.
// Like pruning, narrowing must change no link.
type narrower struct {
	*linker
	wanted map[unitName]bool
	queue  []unitName
	kept   map[unitFile]map[span]bool
}

// unitName is a package-level name.
type unitName struct {
	unit
	name string
}

// unitFile is a skeleton as part of a unit. It is part of two: with the tests of its package, and without.
type unitFile struct {
	unit
	*skeleton
}

// span is a range of a skeleton's text.
type span struct{ start, end uint32 }

func (l *linker) newNarrower() *narrower {
	return &narrower{linker: l, wanted: map[unitName]bool{}, kept: map[unitFile]map[span]bool{}}
}

func (n *narrower) want(name unitName) {
	if !n.wanted[name] {
		n.wanted[name], n.queue = true, append(n.queue, name)
	}
}

// world follows all that is wanted, and returns a world whose packages have only that.
func (n *narrower) world() *world {
	skeletons := map[unit][]*skeleton{}
	for ; len(n.queue) > 0; n.queue = n.queue[1:] {
		next := n.queue[0]
		if skeletons[next.unit] == nil {
			skeletons[next.unit] = n.skeletons(next.unit)
		}
		hash := ownerHash(next.name)
		for _, s := range skeletons[next.unit] {
			if spans := s.owners.find(hash); len(spans) > 0 {
				n.keep(next.unit, s, spans)
			}
		}
	}
	return &world{linker: n.linker, wanted: n.wanted, kept: n.kept}
}

// keep adds declarations of a skeleton, and wants what they name.
func (n *narrower) keep(u unit, s *skeleton, spans []span) {
	kept := n.kept[unitFile{u, s}]
	if kept == nil {
		kept = map[span]bool{}
		n.kept[unitFile{u, s}] = kept
	}
	if spans = slices.DeleteFunc(spans, func(at span) bool { return kept[at] }); len(spans) == 0 {
		return
	}
	for _, at := range spans {
		kept[at] = true
	}
	n.wantNamesIn(u, parse(newFileSet(), s.path, s.cutTo(spans), 0).syntax, true)
}

// wantNamesIn wants what a file of a unit may name in the packages that it imports and, if asked, in its own.
func (n *narrower) wantNamesIn(u unit, file *ast.File, own bool) {
	finder := &nameFinder{narrower: n, qualified: map[string][]unit{}}
	if own {
		finder.unqualified = []unit{u}
	}
	for _, spec := range importSpecs(file) {
		if imported := importedUnit(u, n.locate(u, spec.path)); imported.dir != "" && spec.alias == "." {
			finder.unqualified = append(finder.unqualified, imported)
		} else if qualifier := cmp.Or(spec.alias, imported.name); imported.dir != "" {
			finder.qualified[qualifier] = append(finder.qualified[qualifier], imported)
		}
	}
	for _, decl := range file.Decls {
		ast.Walk(finder, decl)
	}
}

// nameFinder knows in which units a file's names may be declared.
type nameFinder struct {
	*narrower
	unqualified []unit
	qualified   map[string][]unit
}

// Visit wants the names in a node. It steps round those that are plainly declared there, which may be thousands.
func (f *nameFinder) Visit(node ast.Node) ast.Visitor {
	switch n := node.(type) {
	case *ast.Ident:
		for _, u := range f.unqualified {
			f.want(unitName{u, n.Name})
		}
	case *ast.SelectorExpr:
		if qualifier, ok := n.X.(*ast.Ident); ok {
			for _, u := range f.qualified[qualifier.Name] {
				f.want(unitName{u, n.Sel.Name})
			}
		}
		ast.Walk(f, n.X)
	case *ast.Field:
		ast.Walk(f, n.Type)
	case *ast.ValueSpec:
		if n.Type != nil {
			ast.Walk(f, n.Type)
		}
		for _, value := range n.Values {
			ast.Walk(f, value)
		}
	default:
		return f
	}
	return nil
}

// declarer returns a unit that has a name. If nothing in a narrow world wanted that, another is made for it.
func (w *world) declarer(name unitName) *checked {
	switch {
	case w.kept == nil || w.wanted[name]:
		return w.load(name.unit)
	case w.next == nil:
		n := w.newNarrower()
		n.want(name)
		w.next = n.world()
	}
	return w.next.declarer(name)
}

// narrowed returns what a world has of a unit's skeletons. The first always stays, to name the package.
func (w *world) narrowed(u unit) (kept []*skeleton) {
	if w.kept == nil {
		return w.skeletons(u)
	}
	for i, s := range w.skeletons(u) {
		if spans := w.kept[unitFile{u, s}]; i == 0 || spans != nil {
			cut := *s
			cut.text = s.cutTo(slices.Collect(maps.Keys(spans)))
			kept = append(kept, &cut)
		}
	}
	return kept
}

// cutTo returns the skeleton's package clause and imports, and some of its declarations.
func (s *skeleton) cutTo(spans []span) []byte {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	text := slices.Clone(s.text[:s.header])
	for _, at := range slices.Compact(spans) {
		text = append(text, s.text[s.header:][at.start:at.end]...)
	}
	return text
}

// ownerIndex finds the declarations of a skeleton that give or add to a name, with no need to decode or parse
// it. It is a run of entries in the order of their hashes. Two names with one hash cost only time.
type ownerIndex []byte

type ownerEntry struct {
	hash uint32
	span // from the end of the skeleton's header
}

const ownerEntryBytes = 12

func ownerHash(name string) uint32 { return uint32(xxhash.Sum64String(name)) }

func newOwnerIndex(entries []ownerEntry) ownerIndex {
	slices.SortFunc(entries, func(a, b ownerEntry) int { return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.start, b.start)) })
	index := make([]byte, 0, ownerEntryBytes*len(entries))
	for _, e := range entries {
		for _, n := range [...]uint32{e.hash, e.start, e.end} {
			index = binary.LittleEndian.AppendUint32(index, n)
		}
	}
	return index
}

func (x ownerIndex) find(hash uint32) (spans []span) {
	field := func(entry, i int) uint32 { return binary.LittleEndian.Uint32(x[entry*ownerEntryBytes+4*i:]) }
	count := len(x) / ownerEntryBytes
	for i := sort.Search(count, func(i int) bool { return field(i, 0) >= hash }); i < count && field(i, 0) == hash; i++ {
		spans = append(spans, span{field(i, 1), field(i, 2)})
	}
	return spans
}
