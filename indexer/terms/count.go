package terms

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"mars/indexer/graph"
)

// These bound a Counter's memory, and keep most of it within a processor's cache.
const (
	cachedWords    = 1 << 15
	maxPooledTerms = 1 << 18
)

// Hit counts one term in one symbol.
type Hit struct {
	Symbol    int32
	Doc, Body int32
	InName    bool
	next      int32 // the term's next hit, or 0
}

// Counter counts the terms of files. It remembers how words split, so reuse one
// for many files, from one goroutine. The zero value is ready.
type Counter struct {
	words []cachedWord // direct-mapped by hash; a collision costs only splitting a word again
	ids   map[string]int32
	pool  []int32 // the term ids of every word, end to end
	terms []term

	hits    []Hit   // of the current file; index 0 is unused
	touched []int32 // its distinct terms
	lengths []int   // of its symbols
	lines   []int32 // the offset at which each of its lines starts, and that of its end
	owners  []int32 // room for linesByOwner
}

// cachedWord locates the terms of a word in the pool.
type cachedWord struct {
	hash       uint64
	start, end int32
}

type term struct {
	text        string
	first, last int32
}

// Count calls each once per distinct term of a file, with its hits in symbol order
// and the length of every symbol, and returns the length of the file. The slices
// are reused. A line belongs to the innermost symbol that holds it.
func (c *Counter) Count(src []byte, symbols []graph.Symbol, each func(term string, hits []Hit, lengths []int)) int {
	c.reset(len(symbols))
	c.lines = append(c.lines[:0], 0)
	for line := range bytes.Lines(src) {
		c.lines = append(c.lines, c.lines[len(c.lines)-1]+int32(len(line)))
	}
	first, next := c.linesByOwner(symbols)
	total := 0
	for i := range symbols {
		s := &symbols[i]
		name := s.Name
		if i == 0 {
			name = s.QualifiedName
		}
		c.scan([]byte(name), Hit{Symbol: int32(i), InName: true})
		for line := int(first[i]); line != 0; line = int(next[line]) {
			occurrence := Hit{Symbol: int32(i), Body: 1}
			if s.DocStart <= line && line <= s.DocEnd {
				occurrence.Doc, occurrence.Body = 1, 0
			}
			c.lengths[i] += c.scan(src[c.lines[line-1]:c.lines[line]], occurrence)
		}
		total += c.lengths[i]
	}
	var list []Hit
	for _, id := range c.touched {
		t := &c.terms[id]
		list = list[:0]
		for h := t.first; h != 0; h = c.hits[h].next {
			list = append(list, c.hits[h])
		}
		each(t.text, list, c.lengths)
	}
	return total
}

func (c *Counter) reset(symbols int) {
	for _, id := range c.touched {
		c.terms[id].first, c.terms[id].last = 0, 0
	}
	if c.words == nil || len(c.pool) > maxPooledTerms {
		c.words, c.ids, c.pool, c.terms = make([]cachedWord, cachedWords), map[string]int32{}, c.pool[:0], c.terms[:0]
	}
	c.hits = append(c.hits[:0], Hit{})
	c.touched = c.touched[:0]
	c.lengths = make([]int, symbols)
}

// linesByOwner links each symbol's own lines into a list: first by symbol, next by line.
func (c *Counter) linesByOwner(symbols []graph.Symbol) (first, next []int32) {
	lines := len(c.lines) - 1
	c.owners = append(c.owners[:0], make([]int32, lines+1)...)
	owner := c.owners
	for i := 1; i < len(symbols); i++ {
		s := &symbols[i]
		start := s.StartLine
		if s.DocStart > 0 {
			start = min(start, s.DocStart)
		}
		for line := max(start, 1); line <= min(s.EndLine, lines); line++ {
			// The line that names a symbol stays with it, even if it declares members too.
			if held := owner[line]; held == 0 || symbols[held].NameLine != line {
				owner[line] = int32(i)
			}
		}
	}
	first, next = make([]int32, len(symbols)), owner // each line's owner is read just before it is overwritten
	for line := lines; line >= 1; line-- {
		symbol := owner[line]
		next[line], first[symbol] = first[symbol], int32(line)
	}
	return first, next
}

// scan adds an occurrence to the hit of each term in text, and returns how many there were.
func (c *Counter) scan(text []byte, occurrence Hit) int {
	n := 0
	for end := 0; end < len(text); {
		start := skip(text, end, betweenWords)
		end = skip(text, start, inWords)
		word := text[start:end]
		if !Searchable(word) {
			continue
		}
		hash := xxhash.Sum64(word)
		known := &c.words[hash%cachedWords]
		if known.hash != hash {
			*known = cachedWord{hash: hash, start: int32(len(c.pool))}
			c.learn(string(word))
			known.end = int32(len(c.pool))
		}
		for _, id := range c.pool[known.start:known.end] {
			c.add(id, occurrence)
		}
		n += int(known.end - known.start)
	}
	return n
}

// learn appends the ids of a word's terms to the pool.
func (c *Counter) learn(word string) {
	var room [8]string
	for _, text := range AppendWord(room[:0], word) {
		id, ok := c.ids[text]
		if !ok {
			id = int32(len(c.terms))
			c.ids[text] = id
			c.terms = append(c.terms, term{text: text})
		}
		c.pool = append(c.pool, id)
	}
}

func (c *Counter) add(id int32, occurrence Hit) {
	t := &c.terms[id]
	if last := &c.hits[t.last]; t.last != 0 && last.Symbol == occurrence.Symbol {
		last.Doc += occurrence.Doc // the name is scanned first, so InName stands
		last.Body += occurrence.Body
		return
	}
	added := int32(len(c.hits))
	c.hits = append(c.hits, occurrence)
	if t.last == 0 {
		t.first = added
		c.touched = append(c.touched, id)
	} else {
		c.hits[t.last].next = added
	}
	t.last = added
}
