package cross

import (
	"encoding/binary"
	"math/bits"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"mars/indexer"
)

// A table of words says how many files of a repo hold a search term or declare a name. It is a hash table with linear probing,
// so a lookup reads one small piece of the file. A slot holds 27 bits of the word's hash, and the bit length of its count.
// It may mistake a word for another, which costs only the opening of a graph.

const (
	slotBytes = 4
	countBits = 5
	// maxProbes is how far past its home a word may lie. The table is widened until all fit.
	maxProbes = 64
)

// word is the hash of a search term or of a lower-cased name.
type word uint64

func termWord(term []byte) word { return word(xxhash.Sum64(term)) }
func nameWord(name []byte) word { return ^termWord(name) }

func (w word) mark() uint32       { return uint32(w) << countBits }
func (w word) home(homes int) int { return int(uint64(w>>32) % uint64(homes)) }

func (m *member) wordsPath() string { return filepath.Join(indexer.SideDir(m.graphPath), "words") }

func encodeWords(stored indexer.Stored) []byte {
	counts := map[word]int{}
	stored.EachTerm(func(term []byte, files int) { counts[termWord(term)] += files })
	stored.EachName(func(name []byte, files int) { counts[nameWord(name)] += files })
	for homes := 2*len(counts) + 1; ; homes *= 2 {
		if table, ok := fillWords(counts, homes); ok {
			return table
		}
	}
}

func fillWords(counts map[word]int, homes int) (table []byte, ok bool) {
	table = make([]byte, (homes+maxProbes)*slotBytes)
	for w, count := range counts {
		slots := table[w.home(homes)*slotBytes:][:maxProbes*slotBytes]
		for len(slots) > 0 && binary.LittleEndian.Uint32(slots) != 0 {
			slots = slots[slotBytes:]
		}
		if len(slots) == 0 {
			return nil, false
		}
		binary.LittleEndian.PutUint32(slots, w.mark()|uint32(bits.Len(uint(count))))
	}
	return table, true
}

// holders returns roughly how many files hold each word. Where the table cannot be read, the answer is 1, so that the graph is asked.
func (m *member) holders(words []word) []int {
	counts := make([]int, len(words))
	for i := range counts {
		counts[i] = 1
	}
	file, err := os.Open(m.wordsPath())
	if err != nil {
		return counts
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || m.unsaved || info.Size() <= maxProbes*slotBytes {
		return counts
	}
	var slots [maxProbes * slotBytes]byte
	for i, w := range words {
		if _, err := file.ReadAt(slots[:], int64(w.home(int(info.Size())/slotBytes-maxProbes)*slotBytes)); err == nil {
			counts[i] = w.countIn(slots[:])
		}
	}
	return counts
}

func (w word) countIn(slots []byte) int {
	for ; len(slots) > 0; slots = slots[slotBytes:] {
		slot := binary.LittleEndian.Uint32(slots)
		if length := slot & (1<<countBits - 1); length == 0 {
			break
		} else if slot-length == w.mark() {
			return 3 << length / 4 // the middle of the counts of that length
		}
	}
	return 0
}
