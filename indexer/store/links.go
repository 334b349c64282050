package store

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/pack"
)

// Links is one file's links in stored form. Each edge is kept twice: in the file's
// own record, to follow it forwards, and in a posting under its target's file.
type Links struct {
	record    []byte // sealed
	postings  []byte
	edges     int
	entangled bool
}

// traits packs the type and confidence of a link, with its flags.
type traits byte

const (
	directTrait traits = 1 << 5
	memberTrait traits = 1 << 6
	typeTrait   traits = 1 << 7
)

func traitsOf(l *lang.Link) traits {
	t := traits(max(slices.Index(graph.EdgeTypes, l.Type), 0))
	if c := slices.Index(graph.Confidences, l.Confidence); c >= 0 {
		t |= traits(c) << 3
	} else {
		t |= 1 << 3 // a link that claims nothing is a candidate
	}
	if l.Direct {
		t |= directTrait
	}
	if l.Member {
		t |= memberTrait
	}
	if l.TypeOnly {
		t |= typeTrait
	}
	return t
}

func (t traits) edgeType() graph.EdgeType { return graph.EdgeTypes[int(t&7)%len(graph.EdgeTypes)] }

func (t traits) confidence() graph.Confidence {
	return graph.Confidences[int(t>>3&3)%len(graph.Confidences)]
}

// use is one occurrence of a use of some target.
type use struct {
	from, line int32
	traits     traits
}

// target gathers a file's uses of one symbol or, when its path is empty, of one name.
type target struct {
	lang.Ref
	last int32 // in Linking.uses
}

// listedUse is a use in the list of its target.
type listedUse struct {
	use
	previous int32 // or -1
}

func symbolHash(key string) uint64 { return xxhash.Sum64String(key) }

// Linking is a file that gathers its links, by target, as a linker adds them.
type Linking struct {
	lang.File
	positions map[lang.Ref]int
	targets   []target
	uses      []listedUse
	overrides []*lang.Link // those that join two methods
}

// NewLinking prepares a file to take links.
func NewLinking(file lang.File) *Linking {
	f := &Linking{File: file, positions: map[lang.Ref]int{}}
	f.Add = f.add
	return f
}

func (f *Linking) add(l lang.Link) {
	ref := l.To
	if ref.Path == "" {
		ref.Key = l.Name
	}
	if l.From < 0 || int(l.From) >= len(f.Symbols) || ref == (lang.Ref{}) {
		return
	}
	if l.Type == graph.Implements && ref.Path != "" && (l.Inherited.Path != "" || isMember(f.Symbols[l.From].Kind)) {
		f.overrides = append(f.overrides, new(l))
		return
	}
	at, ok := f.positions[ref]
	if !ok {
		at = len(f.targets)
		f.positions[ref] = at
		f.targets = append(f.targets, target{Ref: ref, last: -1})
	}
	f.uses = append(f.uses, listedUse{use{from: l.From, line: int32(max(l.Line, 0)), traits: traitsOf(&l)}, f.targets[at].last})
	f.targets[at].last = int32(len(f.uses) - 1)
}

// Encode returns the links in stored form. No more may be added.
func (f *Linking) Encode() *Links {
	links := &Links{entangled: f.Entangled}
	var posts grouped
	links.edges = addOverrides(&posts, &f.File, f.overrides)
	plain := f.targets
	slices.SortFunc(plain, func(a, b target) int { return compareRefs(a.Ref, b.Ref) })

	// The record is a run of (path, body) pairs; the body is also the posting under that
	// path. Unbound names come first, under the empty path.
	var record, body, uses pack.Writer
	var list []use
	for i, t := range plain {
		uses, list = uses[:0], list[:0]
		for at := t.last; at >= 0; at = f.uses[at].previous {
			list = append(list, f.uses[at].use)
		}
		slices.Reverse(list) // they came nearly in order
		edges := encodeUses(&uses, list)
		if t.Path == "" {
			body.Text(t.Key)
			*posts.at(mentionKey + t.Key) = slices.Clone(uses)
		} else {
			body.Hash(symbolHash(t.Key))
			links.edges += edges
		}
		body.Bytes(uses)
		if i+1 == len(plain) || plain[i+1].Path != t.Path {
			record.Text(t.Path)
			record.Bytes(body)
			if t.Path != "" {
				*posts.at(pathKey(inboundKey, t.Path)) = body
			}
			body = nil
		}
	}
	p := postings{make(pack.Writer, 0, 2*len(record))}
	posts.addTo(&p)
	addDependencies(&p, f.Tree)
	links.record, links.postings = seal(record), p.Writer
	return links
}

func compareRefs(a, b lang.Ref) int {
	if c := strings.Compare(a.Path, b.Path); c != 0 {
		return c
	}
	return strings.Compare(a.Key, b.Key)
}

// encodeUses writes uses in line order, keeping the most confident of any repeats.
// It returns how many are not weak.
func encodeUses(w *pack.Writer, uses []use) (edges int) {
	const identity, confidenceBits = 7 | memberTrait, 3 << 3
	slices.SortFunc(uses, func(a, b use) int {
		if a.line != b.line {
			return int(a.line - b.line)
		}
		return cmp.Or(int(a.from-b.from), int(a.traits&identity)-int(b.traits&identity),
			int(a.traits&confidenceBits)-int(b.traits&confidenceBits), int(a.traits)-int(b.traits))
	})
	var last use
	for i, u := range uses {
		if i > 0 && u.line == last.line && u.from == last.from && u.traits&identity == last.traits&identity {
			continue
		}
		w.Int(int(u.line - last.line))
		w.Signed(int64(u.from - last.from))
		w.Byte(byte(u.traits))
		if last = u; u.traits.confidence() != graph.Weak {
			edges++
		}
	}
	return edges
}

func eachUse(encoded []byte, each func(use)) {
	var u use
	for r := pack.NewReader(encoded); r.More(); {
		u.line += int32(r.Int())
		u.from += int32(r.Signed())
		u.traits = traits(r.Byte())
		each(u)
	}
}

// addOverrides posts each link between methods under the files at both its ends,
// since neither need be the file that makes the link. It returns their number.
func addOverrides(posts *grouped, f *lang.File, links []*lang.Link) int {
	if len(links) == 0 {
		return 0
	}
	keys := lang.Keys(f.Symbols)
	method := func(l *lang.Link) lang.Ref {
		return cmp.Or(l.Inherited, lang.Ref{Path: f.Path, Key: keys[l.From]})
	}
	byEnds := func(a, b *lang.Link) int { return cmp.Or(compareRefs(method(a), method(b)), compareRefs(a.To, b.To)) }
	slices.SortFunc(links, func(a, b *lang.Link) int {
		return cmp.Or(byEnds(a, b), int(traitsOf(a))-int(traitsOf(b)), a.Line-b.Line)
	})
	links = slices.CompactFunc(links, func(a, b *lang.Link) bool { return byEnds(a, b) == 0 })
	post := func(l *lang.Link, own, other lang.Ref, up bool) {
		w := posts.at(pathKey(relateKey, own.Path))
		w.Bool(up)
		w.Hash(symbolHash(own.Key))
		w.Text(other.Path)
		w.Hash(symbolHash(other.Key))
		w.Int(max(l.Line, 0))
		w.Byte(byte(traitsOf(l)))
	}
	for _, l := range links {
		post(l, method(l), l.To, true)
		post(l, l.To, method(l), false)
	}
	return len(links)
}

// addDependencies posts each key that linking read, with the keys derived from it.
func addDependencies(p *postings, tree *lang.Tree) {
	read, derivations := tree.Recorded()
	derived := map[lang.KeyHash]pack.Writer{}
	for _, d := range derivations {
		for _, from := range d.From {
			w := derived[from]
			w.Hash(uint64(d.Key))
			derived[from] = w
		}
	}
	for _, key := range read {
		p.add(hashedKey(dependKey, uint64(key)), derived[key])
	}
}
