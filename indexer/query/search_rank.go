package query

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/terms"
)

// Ranking is BM25 twice over. Files are scored first, since the words of a task are spread over a
// file; then the symbols of the best files are, and a symbol's score adds its file's.
const (
	saturation   = 1.2  // BM25's k1
	fileLength   = 0.6  // BM25's b, for files
	symbolLength = 0.3  // and for symbols
	docWeight    = 1.2  // of a word in a doc comment, against one in a body
	partWeight   = 0.6  // of each part of an identifier in the query, against the whole
	pairWeight   = 0.5  // of two neighbouring words found as one identifier
	inPathBonus  = 1.4  // for a term in a file's path, in units of its rarity
	inStemBonus  = 0.8  // more when that is the file's own name
	declareBonus = 0.8  // for a file that declares a name with the term
	inNameBonus  = 1.0  // for a symbol with the term in its name
	fileShare    = 1.5  // of a file's score in its symbols'
	citedBonus   = 4.0  // for a symbol that a sentence names, in units of the name's rarity
	repeatDecay  = 0.88 // for each better result from the same file
	sizeWeight   = 0.5  // for each factor of e in a file's length: more code is a likelier place
	usesWeight   = 0.06 // for each doubling of a symbol's users
)

const (
	// exactScore and prefixScore lie above any BM25 score: who types a name wants that name.
	exactScore  = 1e9
	prefixScore = 1e5
	maxPrefixed = 20
	minFiles    = 30
)

type ranking struct {
	r     graph.Reader
	text  string
	only  filter
	terms []rankedTerm
	all   []graph.File
	files []fileScore // by graph.FileID, as all is
	runs  []run
	named map[graph.ID]float64 // bonuses of the symbols that the query names
}

type rankedTerm struct {
	text   string
	rarity float64 // inverse document frequency, times the term's weight in the query
}

type fileScore struct {
	score          float64
	lastRun        int32 // its position in runs, plus one
	seen, admitted bool
}

// run is the postings of one term in one file. A file's runs form a list, so that the thousands of
// files that hold a common word cost no allocation each.
type run struct {
	postings       []graph.Posting
	term, previous int32
}

type scored struct {
	id    graph.ID
	score float64
}

func newRanking(r graph.Reader, text string, only filter) *ranking {
	k := &ranking{r: r, text: text, only: only, all: r.Files(), named: map[graph.ID]float64{}}
	k.files = make([]fileScore, len(k.all))
	for _, t := range queryTerms(text) {
		k.addTerm(t)
	}
	k.addNames()
	return k
}

func (k *ranking) file(id graph.FileID) *fileScore {
	f := &k.files[id]
	if !f.seen {
		*f = fileScore{seen: true, admitted: k.only.admitsFile(k.all[id]), score: sizeWeight * math.Log(float64(1+k.all[id].Terms))}
	}
	return f
}

func (k *ranking) addTerm(t queryTerm) {
	runs := splitByFile(k.r.Postings(t.text))
	totals := k.r.Totals()
	rarity := t.weight * inverseFrequency(len(runs), totals.Files)
	k.terms = append(k.terms, rankedTerm{t.text, rarity})
	average := float64(totals.Terms+1) / float64(totals.Files+1)
	k.runs = slices.Grow(k.runs, len(runs))
	for _, postings := range runs {
		f, file := k.file(postings[0].ID.File), &k.all[postings[0].ID.File]
		if !f.admitted {
			continue
		}
		var count, inPath, declared float64
		wanted := false
		for _, p := range postings {
			count += occurrences(p)
			wanted = wanted || k.only.admitsKind(graph.Kinds[p.Kind])
			if p.InName && p.ID.Index == 0 {
				inPath = inPathBonus
				if slices.Contains(terms.Of(moduleName(file.Path)), t.text) {
					inPath += inStemBonus
				}
			} else if p.InName {
				declared = declareBonus
			}
		}
		f.score += rarity * (saturate(count, float64(file.Terms)/average, fileLength) + inPath + declared)
		if wanted || k.only.kind == graph.KindFile {
			k.runs = append(k.runs, run{postings, int32(len(k.terms) - 1), f.lastRun})
			f.lastRun = int32(len(k.runs))
		}
	}
}

// addNames credits the symbols that the query spells out: as a whole, or inside a sentence.
func (k *ranking) addNames() {
	credit := func(id graph.ID, bonus float64) {
		if f := k.file(id.File); f.admitted && k.only.admitsKind(k.r.Symbol(id).Kind) {
			k.named[id] = max(k.named[id], bonus)
		}
	}
	for _, s := range resolve(k.r, k.text) {
		credit(s.ID, exactScore)
	}
	if strings.Contains(k.text, " ") {
		for _, name := range identifiers(k.text) {
			matches := resolve(k.r, name)
			bonus := citedBonus * inverseFrequency(min(len(matches), k.r.Totals().Files), k.r.Totals().Files)
			for _, s := range matches {
				credit(s.ID, bonus*kindWeight(s.Kind)/math.Sqrt(float64(len(matches))))
			}
		}
		return
	}
	lower := strings.ToLower(k.text)
	for _, name := range k.r.Names(lower, maxPrefixed) {
		for _, id := range k.r.Named(name) {
			if name == lower {
				credit(id, prefixScore)
			} else {
				credit(id, citedBonus*float64(len(lower))/float64(len(name)))
			}
		}
	}
}

// rankedFiles returns the files that hold a match, best first, with their scores weighted.
func (k *ranking) rankedFiles() []scored {
	bonus := map[graph.FileID]float64{}
	for id, b := range k.named {
		bonus[id.File] = max(bonus[id.File], b)
	}
	var files []scored
	for i, f := range k.files {
		if id := graph.FileID(i); f.admitted && (f.lastRun > 0 || bonus[id] > 0) {
			files = append(files, scored{graph.ID{File: id}, (f.score + bonus[id]) * fileWeight(k.all[i])})
		}
	}
	slices.SortFunc(files, func(a, b scored) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.id.File, b.id.File)) })
	return files
}

// best returns up to limit symbols, best first, and a lower bound of how many match.
func (k *ranking) best(limit int) (results []graph.Symbol, matched int) {
	files := k.rankedFiles()
	read := min(len(files), max(minFiles, limit))
	matched = len(files) - read
	var all []scored
	for _, f := range files[:read] {
		symbols := k.scoreSymbols(k.all[f.id.File])
		matched += len(symbols)
		all = append(all, symbols[:min(len(symbols), limit)]...)
	}
	slices.SortStableFunc(all, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
	results = make([]graph.Symbol, min(len(all), limit))
	for i := range results {
		results[i] = k.r.Symbol(all[i].id)
	}
	return results, matched
}

// scoreSymbols scores a file's matching symbols, best first.
func (k *ranking) scoreSymbols(f graph.File) []scored {
	totals := k.r.Totals()
	average := float64(totals.Terms+1) / float64(totals.Symbols+1)
	symbols := k.r.Symbols(f.ID)
	body, name := make([]float64, len(symbols)), make([]float64, len(symbols))
	for at := k.files[f.ID].lastRun; at > 0; at = k.runs[at-1].previous {
		run := k.runs[at-1]
		rarity := k.terms[run.term].rarity
		for _, p := range run.postings {
			body[p.ID.Index] += rarity * saturate(occurrences(p), float64(p.Length)/average, symbolLength)
			if p.InName {
				name[p.ID.Index] += rarity
			}
		}
	}
	var list []scored
	weight := fileWeight(f)
	for i := range symbols {
		s := &symbols[i]
		bonus := k.named[s.ID]
		if !k.only.admitsKind(s.Kind) || body[i]+name[i]+bonus == 0 && k.only.kind != graph.KindFile {
			continue
		}
		if name[i] > 0 {
			name[i] *= inNameBonus * k.coverage(s)
		}
		score := ((body[i]+name[i]+bonus)*kindWeight(s.Kind) + fileShare*k.files[f.ID].score) * weight
		list = append(list, scored{s.ID, score})
	}
	byScore := func(a, b scored) int { return cmp.Compare(b.score, a.score) }
	slices.SortStableFunc(list, byScore)
	for i := range list {
		if i < minFiles {
			list[i].score *= popularity(k.r, list[i].id)
		}
	}
	slices.SortStableFunc(list, byScore)
	for i := range list {
		if k.named[list[i].id] < prefixScore {
			list[i].score *= math.Pow(repeatDecay, float64(i))
		}
	}
	return list
}

// coverage is higher the more of a symbol's name the query accounts for.
func (k *ranking) coverage(s *graph.Symbol) float64 {
	parts := terms.Split(s.Name)
	found := 0
	for _, part := range parts {
		part = terms.Stem(part)
		if slices.ContainsFunc(k.terms, func(t rankedTerm) bool { return t.text == part }) {
			found++
		}
	}
	return (1 + 2*float64(found)/float64(max(1, len(parts)))) / 3
}
