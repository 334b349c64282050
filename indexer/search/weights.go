package search

import (
	"math"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
	"mars/indexer/query"
)

// A symbol's score is a sum: the rare words of the query that it holds together, how much its file
// dwells on the query's words, and what the file's path says. The weights were fitted to commit
// subjects and the files that they changed.
const (
	fileSaturation   = 4.0  // BM25's k1, for files
	symbolSaturation = 1.2  // and for symbols
	fileLength       = 0.6  // BM25's b, for files
	symbolLength     = 0.3  // and for symbols
	docWeight        = 0.8  // of a word in a doc comment, against one in a body
	partWeight       = 0.6  // of each part of an identifier in the query, against the whole
	pairWeight       = 0.5  // of two neighbouring words found as one identifier
	fileRarity       = 0.1  // how much a term's rarity adds to its count in a file
	inPathBonus      = 3.5  // for a term in a file's path, in units of its rarity
	heldBonus        = 1.5  // for a term in a symbol, in the same units
	repeatWeight     = 0.3  // for each unit of its BM25 count there
	inNameBonus      = 2.0  // for a term in a symbol's name
	citedBonus       = 2.0  // for a symbol that a sentence names, in units of the name's rarity
	scopeBonus       = 10.0 // for a path that holds the whole scope of "fix(scope): ..."
	fileNameBonus    = 3.3  // for a file whose whole name is in the query
	sizeWeight       = 1.6  // for each factor of e in a file's length: more code is a likelier place
	depthCost        = 1.2  // for each folder above a file
	repeatCost       = 2.0  // for each better result from the same file
	usesWeight       = 0.03 // for each doubling of a symbol's users
)

// prior is how likely a file is to be the one wanted, whatever the query: a match there scores
// weight times its own score, plus start.
func prior(f graph.File) (weight, start float64) {
	const longest = 50_000 // terms; a longer file is most likely a table
	weight = FileWeight(f)
	return weight, weight*sizeWeight*math.Log(float64(1+min(f.Terms, longest))) - depthCost*float64(strings.Count(f.Path, "/"))
}

func SplitByFile(postings []graph.Posting) [][]graph.Posting {
	var runs [][]graph.Posting
	for start, i := 0, 1; i <= len(postings); i++ {
		if i == len(postings) || postings[i].ID.File != postings[start].ID.File {
			runs, start = append(runs, postings[start:i]), i
		}
	}
	return runs
}

func Occurrences(p graph.Posting) float64 { return float64(p.Body) + docWeight*float64(p.Doc) }

func InverseFrequency(holders, files int) float64 {
	return math.Log(1 + (float64(files-holders)+0.5)/(float64(holders)+0.5))
}

// saturate is BM25's term frequency, for a text of the given length against the average.
func saturate(count, saturation, length, lengthWeight float64) float64 {
	return count * (saturation + 1) / (count + saturation*(1-lengthWeight+lengthWeight*length))
}

// FileWeight keeps what merely surrounds a repo's own code from crowding it out.
func FileWeight(f graph.File) float64 {
	switch {
	case f.Flags&graph.Generated != 0, query.UnderFolder(f.Path, "vendor", "third_party", "node_modules", "testdata"):
		return 0.3
	case query.ServesTests(f), f.Flags&graph.Config != 0:
		return 0.5
	case docs.IsDoc(f.Language), query.UnderFolder(f.Path, "examples", "example", "_examples", "benchmarks"):
		return 0.6
	}
	return 1
}

func KindWeight(kind graph.Kind) float64 {
	switch kind {
	case graph.KindFile, graph.KindField, graph.KindHeading:
		return 0.6
	case graph.KindVariable, graph.KindConstant:
		return 0.8
	default:
		return 1
	}
}

func popularity(r graph.Reader, id graph.ID) float64 {
	return 1 + usesWeight*math.Log2(1+float64(r.Uses(id)))
}
