package query

import (
	"math"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
)

func splitByFile(postings []graph.Posting) [][]graph.Posting {
	var runs [][]graph.Posting
	for start, i := 0, 1; i <= len(postings); i++ {
		if i == len(postings) || postings[i].ID.File != postings[start].ID.File {
			runs, start = append(runs, postings[start:i]), i
		}
	}
	return runs
}

func occurrences(p graph.Posting) float64 { return float64(p.Body) + docWeight*float64(p.Doc) }

func inverseFrequency(holders, files int) float64 {
	return math.Log(1 + (float64(files-holders)+0.5)/(float64(holders)+0.5))
}

// saturate is BM25's term frequency, for a text of the given length against the average.
func saturate(count, length, lengthWeight float64) float64 {
	return count * (saturation + 1) / (count + saturation*(1-lengthWeight+lengthWeight*length))
}

// fileWeight keeps what merely surrounds a repo's own code from crowding it out.
func fileWeight(f graph.File) float64 {
	switch {
	case f.Flags&graph.Generated != 0, underFolder(f.Path, "vendor", "third_party", "node_modules", "testdata"):
		return 0.3
	case servesTests(f), f.Flags&graph.Config != 0:
		return 0.5
	case docs.IsDoc(f.Language), underFolder(f.Path, "examples", "example", "_examples", "benchmarks"):
		return 0.6
	}
	return 1
}

func kindWeight(kind graph.Kind) float64 {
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
