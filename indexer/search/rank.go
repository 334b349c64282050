package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/terms"
)

const (
	// exactScore and prefixScore lie above any BM25 score: who types a name wants that name.
	exactScore  = 1e9
	prefixScore = 1e5
	maxPrefixed = 20
	minFiles    = 30
)

type Ranking struct {
	r     graph.Reader
	text  string
	only  Filter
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
	score   float64
	promise float64 // what a symbol would score if it held all of the file's terms
	lastRun int32   // its position in runs, plus one

	seen, admitted, inPath bool
}

// run is the postings of one term in one file. A file's runs form a list, so that the thousands of
// files that hold a common word cost no allocation each.
type run struct {
	postings       []graph.Posting
	term, previous int32
}

type Scored struct {
	ID    graph.ID
	score float64
}

func NewRanking(r graph.Reader, text string, only Filter) *Ranking {
	return newRanking(r, text, only, nil)
}

// newRanking takes the rarity of a term from the graph, unless it is given.
func newRanking(r graph.Reader, text string, only Filter, rarity map[string]float64) *Ranking {
	k := &Ranking{r: r, text: text, only: only, all: r.Files(), named: map[graph.ID]float64{}}
	k.files = make([]fileScore, len(k.all))
	for _, t := range queryTerms(text) {
		k.addTerm(t, rarity[t.text])
	}
	k.addNames()
	return k
}

func (k *Ranking) file(id graph.FileID) *fileScore {
	f := &k.files[id]
	if !f.seen {
		*f = fileScore{seen: true, admitted: k.only.AdmitsFile(k.all[id])}
	}
	return f
}

func (k *Ranking) addTerm(t queryTerm, rarity float64) {
	runs := SplitByFile(k.r.Postings(t.text))
	totals := k.r.Totals()
	rarity = t.weight * cmp.Or(rarity, InverseFrequency(len(runs), totals.Files))
	k.terms = append(k.terms, rankedTerm{t.text, rarity})
	average := float64(totals.Terms+1) / float64(totals.Files+1)
	k.runs = slices.Grow(k.runs, len(runs))
	for _, postings := range runs {
		f, file := k.file(postings[0].ID.File), &k.all[postings[0].ID.File]
		if !f.admitted {
			continue
		}
		var count, declared float64
		wanted := false
		for _, p := range postings {
			count += Occurrences(p)
			wanted = wanted || k.only.admitsKind(graph.Kinds[p.Kind])
			if p.InName && p.ID.Index == 0 {
				f.score += inPathBonus*rarity + scopeBonus*t.scope
				f.inPath = true
			} else if p.InName {
				declared = inNameBonus
			}
		}
		f.score += (t.weight + fileRarity*rarity) * saturate(count, fileSaturation, float64(file.Terms)/average, fileLength)
		f.promise += rarity * (heldBonus + declared)
		if wanted || k.only.kind == graph.KindFile {
			k.runs = append(k.runs, run{postings, int32(len(k.terms) - 1), f.lastRun})
			f.lastRun = int32(len(k.runs))
		}
	}
}

// addNames credits the symbols that the query spells out: as a whole, or inside a sentence.
func (k *Ranking) addNames() {
	credit := func(id graph.ID, bonus float64) {
		if f := k.file(id.File); f.admitted && k.only.admitsKind(k.r.Symbol(id).Kind) {
			k.named[id] = max(k.named[id], bonus)
		}
	}
	for _, s := range resolve(k.r, k.text) {
		credit(s.ID, exactScore)
	}
	if words := strings.Fields(k.text); len(words) > 1 {
		for _, id := range slices.Concat(k.r.Named(strings.Join(words, "")), k.r.Named(strings.Join(words, "_"))) {
			credit(id, prefixScore)
		}
		for _, name := range identifiers(k.text) {
			matches := resolve(k.r, name)
			bonus := citedBonus * InverseFrequency(min(len(matches), k.r.Totals().Files), k.r.Totals().Files)
			for _, s := range matches {
				credit(s.ID, bonus*KindWeight(s.Kind)/math.Sqrt(float64(len(matches))))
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

// RankedFiles returns the most promising files that hold a match, best first, and how many hold one.
func (k *Ranking) RankedFiles(most int) (files []Scored, matched int) {
	bonus := map[graph.FileID]float64{}
	for id, b := range k.named {
		bonus[id.File] = max(bonus[id.File], b)
	}
	floor := math.Inf(-1) // sorting every file that holds a common word would be most of a search
	for i := range k.files {
		id, f := graph.FileID(i), &k.files[i]
		if !f.admitted || f.lastRun == 0 && bonus[id] == 0 {
			continue
		}
		matched++
		weight, start := prior(k.all[i])
		if score := (k.fileScore(id)+f.promise+bonus[id])*weight + start; score > floor {
			files = append(files, Scored{graph.ID{File: id}, score})
		}
		if len(files) > 2*most {
			files = bestOf(files, most)
			floor = files[most-1].score
		}
	}
	return bestOf(files, most), matched
}

func (k *Ranking) fileScore(id graph.FileID) float64 {
	if f := &k.files[id]; f.inPath && k.coverage(query.ModuleName(k.all[id].Path)) == 1 {
		return f.score + fileNameBonus
	}
	return k.files[id].score
}

// bestOf sorts a list, keeping the order of equals, and cuts it.
func bestOf(list []Scored, most int) []Scored {
	slices.SortStableFunc(list, func(a, b Scored) int { return cmp.Compare(b.score, a.score) })
	return list[:min(len(list), most)]
}

// Best returns up to limit symbols, best first, and a lower bound of how many match.
func (k *Ranking) Best(limit int) (results []graph.Symbol, matched int) {
	best, matched := k.bestScored(limit)
	return symbolsOf(k.r, best), matched
}

func symbolsOf(r graph.Reader, list []Scored) []graph.Symbol {
	symbols := make([]graph.Symbol, len(list))
	for i := range symbols {
		symbols[i] = r.Symbol(list[i].ID)
	}
	return symbols
}

func (k *Ranking) bestScored(limit int) (best []Scored, matched int) {
	files, matched := k.RankedFiles(max(minFiles, limit))
	matched -= len(files)
	var all []Scored
	for _, f := range files {
		symbols := k.ScoreSymbols(k.all[f.ID.File])
		matched += len(symbols)
		all = append(all, symbols[:min(len(symbols), limit)]...)
	}
	return bestOf(all, limit), matched
}

// ScoreSymbols scores a file's matching symbols, best first.
func (k *Ranking) ScoreSymbols(f graph.File) []Scored {
	totals := k.r.Totals()
	average := float64(totals.Terms+1) / float64(totals.Symbols+1)
	symbols := k.r.Symbols(f.ID)
	body, name := make([]float64, len(symbols)), make([]float64, len(symbols))
	for at := k.files[f.ID].lastRun; at > 0; at = k.runs[at-1].previous {
		run := k.runs[at-1]
		rarity := k.terms[run.term].rarity
		for _, p := range run.postings {
			body[p.ID.Index] += rarity * (heldBonus +
				repeatWeight*saturate(Occurrences(p), symbolSaturation, float64(p.Length)/average, symbolLength))
			if p.InName && p.ID.Index > 0 { // a file's score has its path already
				name[p.ID.Index] += rarity
			}
		}
	}
	var list []Scored
	for i := range symbols {
		s := &symbols[i]
		bonus := k.named[s.ID]
		if !k.only.admitsKind(s.Kind) || body[i]+name[i]+bonus == 0 && k.only.kind != graph.KindFile {
			continue
		}
		if name[i] > 0 {
			name[i] *= inNameBonus * (1 + 2*k.coverage(s.Name)) / 3
		}
		list = append(list, Scored{s.ID, (body[i] + name[i] + bonus) * KindWeight(s.Kind)})
	}
	for i := range bestOf(list, minFiles) {
		list[i].score *= popularity(k.r, list[i].ID)
	}
	weight, start := prior(f)
	shared := k.fileScore(f.ID)
	for i := range bestOf(list, len(list)) {
		list[i].score = (list[i].score+shared)*weight + start
		if k.named[list[i].ID] < prefixScore {
			list[i].score -= repeatCost * float64(i)
		}
	}
	return list
}

// coverage is the share of a name's words that the query holds.
func (k *Ranking) coverage(name string) float64 {
	parts := terms.Split(name)
	found := 0
	for _, part := range parts {
		part = terms.Stem(part)
		if slices.ContainsFunc(k.terms, func(t rankedTerm) bool { return t.text == part }) {
			found++
		}
	}
	return float64(found) / float64(max(1, len(parts)))
}
