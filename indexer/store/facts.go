package store

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/pack"
	"mars/indexer/terms"
)

// Facts is one file's facts in the form that the store and the fact cache keep.
type Facts struct {
	flags          graph.FileFlags
	symbols, terms int
	parts          [factParts][]byte // sealed
	postings       []byte
}

// EncodeFacts encodes a file's facts and counts the search terms of its source.
func EncodeFacts(facts *lang.Facts, src []byte, counter *terms.Counter) *Facts {
	f := &Facts{flags: facts.Flags, symbols: len(facts.Symbols)}
	p := postings{make(pack.Writer, 0, len(src)/2)}
	var payload pack.Writer
	f.terms = counter.Count(src, facts.Symbols, func(term string, hits []terms.Hit, lengths []int) {
		payload = payload[:0]
		encodeHits(&payload, hits, lengths, facts.Symbols)
		p.add(termKey+term, payload)
	})
	addNames(&p, facts.Symbols)
	f.parts[symbolsPart] = seal(encodeSymbols(facts.Symbols))
	f.parts[dataPart] = seal(facts.Data)
	f.parts[exportsPart] = seal(addExports(&p, facts.Exports))
	f.postings = p.Writer
	return f
}

type keyedList struct {
	key  string
	list pack.Writer
}

// grouped gathers payloads by key, in the order that the keys first appear.
type grouped struct {
	positions map[string]int
	lists     []keyedList
}

// at returns the payload of a key, valid until the next call.
func (g *grouped) at(key string) *pack.Writer {
	i, ok := g.positions[key]
	if !ok {
		if g.positions == nil {
			g.positions = map[string]int{}
		}
		i = len(g.lists)
		g.positions[key] = i
		g.lists = append(g.lists, keyedList{key: key})
	}
	return &g.lists[i].list
}

func (g *grouped) addTo(p *postings) {
	for _, l := range g.lists {
		p.add(l.key, l.list)
	}
}

func addNames(p *postings, symbols []graph.Symbol) {
	names := grouped{positions: make(map[string]int, len(symbols))}
	for i := range symbols {
		names.at(nameKey + strings.ToLower(symbols[i].Name)).Int(i)
		if isMember(symbols[i].Kind) {
			names.at(methodKey + symbols[i].Name).Int(i)
		}
	}
	names.addTo(p)
}

// addExports posts the exports and returns their digest: (key hash, hash of its values) pairs.
func addExports(p *postings, exports []lang.Export) []byte {
	type hashed struct {
		key   lang.KeyHash
		value []byte
	}
	all := make([]hashed, len(exports))
	for i, e := range exports {
		all[i] = hashed{lang.HashKey(e.Key), e.Value}
	}
	slices.SortStableFunc(all, func(a, b hashed) int { return cmp.Compare(a.key, b.key) })
	var digest, values pack.Writer
	for i, e := range all {
		values.Bytes(e.value)
		if i+1 == len(all) || all[i+1].key != e.key {
			p.add(hashedKey(exportKey, uint64(e.key)), values)
			digest.Hash(uint64(e.key))
			digest.Hash(xxhash.Sum64(values))
			values = values[:0]
		}
	}
	return digest
}

// changedKeys returns the keys whose values differ between two digests.
func changedKeys(before, after []byte) []lang.KeyHash {
	old := make(map[uint64]uint64, len(before)/16)
	for r := pack.NewReader(before); r.More(); {
		key := r.Hash()
		old[key] = r.Hash()
	}
	var changed []lang.KeyHash
	for r := pack.NewReader(after); r.More(); {
		key, value := r.Hash(), r.Hash()
		if was, ok := old[key]; !ok || was != value {
			changed = append(changed, lang.KeyHash(key))
		}
		delete(old, key)
	}
	for key := range old {
		changed = append(changed, lang.KeyHash(key))
	}
	return changed
}

func kindNumber(kind graph.Kind) byte { return byte(max(slices.Index(graph.Kinds, kind), 0)) }

func encodeSymbols(symbols []graph.Symbol) []byte {
	w := make(pack.Writer, 0, 80*len(symbols))
	w.Int(len(symbols))
	for i := range symbols {
		s := &symbols[i]
		w.Text(s.QualifiedName)
		if isSuffix := strings.HasSuffix(s.QualifiedName, s.Name); isSuffix {
			w.Int(len(s.Name) + 1)
		} else {
			w.Int(0)
			w.Text(s.Name)
		}
		w.Text(s.Signature)
		w.Byte(kindNumber(s.Kind))
		w.Int(int(s.Flags))
		w.Int(int(s.Parent))
		w.Int(s.StartLine)
		w.Signed(int64(s.EndLine - s.StartLine))
		w.Signed(int64(s.NameLine - s.StartLine))
		w.Int(s.DocStart)
		w.Signed(int64(s.DocEnd - s.DocStart))
	}
	return w
}

func decodeSymbols(record []byte, e *Entry, file graph.FileID) ([]graph.Symbol, error) {
	r := pack.NewTextReader(record)
	symbols := make([]graph.Symbol, r.Count())
	for i := range symbols {
		s := &symbols[i]
		s.ID, s.Path, s.Language = graph.ID{File: file, Index: int32(i)}, e.Path, e.Language
		s.QualifiedName = r.Text()
		if n := r.Int(); n == 0 {
			s.Name = r.Text()
		} else {
			s.Name = s.QualifiedName[max(len(s.QualifiedName)-n+1, 0):]
		}
		s.Signature = r.Text()
		s.Kind = graph.Kinds[int(r.Byte())%len(graph.Kinds)]
		s.Flags, s.Parent, s.StartLine = graph.SymbolFlags(r.Int()), int32(r.Int()), r.Int()
		s.EndLine, s.NameLine = s.StartLine+int(r.Signed()), s.StartLine+int(r.Signed())
		s.DocStart = r.Int()
		s.DocEnd = s.DocStart + int(r.Signed())
	}
	if len(symbols) != e.Symbols {
		return nil, pack.ErrDamaged
	}
	return symbols, r.Err()
}

// A hit is the symbol's distance from the last, a byte of these bits under its
// kind, its rounded length, and then whichever counts did not fit.
const (
	hitBodyMask = 3
	hitHasDoc   = 4
	hitInName   = 8
	hitKindBits = 4
)

func encodeHits(w *pack.Writer, hits []terms.Hit, lengths []int, symbols []graph.Symbol) {
	previous := int32(0)
	for _, h := range hits {
		head := kindNumber(symbols[h.Symbol].Kind)<<hitKindBits | byte(min(h.Body, hitBodyMask))
		if h.Doc > 0 {
			head |= hitHasDoc
		}
		if h.InName {
			head |= hitInName
		}
		w.Int(int(h.Symbol - previous))
		w.Byte(head)
		w.Byte(roundLength(lengths[h.Symbol]))
		if h.Doc > 0 {
			w.Int(min(int(h.Doc), math.MaxUint16))
		}
		if h.Body >= hitBodyMask {
			w.Int(min(int(h.Body), math.MaxUint16))
		}
		previous = h.Symbol
	}
}

func appendHits(all []graph.Posting, file graph.FileID, payload []byte) []graph.Posting {
	index := int32(0)
	for r := pack.NewReader(payload); r.More(); {
		index += int32(r.Int())
		head := r.Byte()
		p := graph.Posting{
			ID: graph.ID{File: file, Index: index}, Kind: head >> hitKindBits, InName: head&hitInName != 0,
			Body: uint16(head & hitBodyMask), Length: roundedLength(r.Byte()),
		}
		if head&hitHasDoc != 0 {
			p.Doc = uint16(r.Int())
		}
		if p.Body == hitBodyMask {
			p.Body = uint16(r.Int())
		}
		all = append(all, p)
	}
	return all
}

// roundLength keeps the top four bits of a length, as a tiny float.
func roundLength(n int) byte {
	shift := max(bits.Len(uint(n))-4, 0)
	return byte(shift<<3 + n>>shift)
}

func roundedLength(b byte) uint32 {
	shift := max(int(b>>3)-1, 0)
	return uint32(int(b)-shift<<3) << shift
}
