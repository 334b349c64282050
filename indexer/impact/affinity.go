package impact

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/search"
	"mars/indexer/terms"
)

// What a test's name and wording add to its score, in the unit of a route's cost. They were fitted to
// the tests that really execute a function.
const (
	editedBonus     = 3.0 // for being changed itself
	namesakeBonus   = 1.1 // for being named after a changed file, or its folder
	ownFolderBonus  = 2.0 // for lying in the folder of tests that a changed file's own folder has
	subjectBonus    = 0.9 // for being named after a changed symbol, or its owner
	nameWordsBonus  = 0.5 // for each factor of e in how often it uses the words of a changed name
	ownerWordsBonus = 0.5 // and of the owner's name
	bodyWordsBonus  = 0.6 // and the long words of the changed symbol's body
)

// These bound the terms that are looked up for a large change.
const (
	maxWordedSymbols = 8
	maxBodyTerms     = 16
)

// affinity tells how much a test talks about a change. The graph says that a test may run the change;
// one that talks about it probably does.
type affinity struct {
	paths   []string
	places  map[string]bool // the squashed names of the changed files and their folders
	modules []string        // those of the files that hold the first changed symbols
	symbols []string        // and of those symbols, each with its owner
	wording map[graph.FileID]float64
}

func newAffinity(s *seeds) *affinity {
	a := &affinity{paths: s.paths, places: map[string]bool{}, wording: map[graph.FileID]float64{}}
	for _, changed := range s.paths {
		a.places[search.Squash(query.ModuleName(changed))], a.places[search.Squash(path.Base(query.DirOf(changed)))] = true, true
	}
	var names, owners, body []string
	for _, symbol := range s.touched[:min(len(s.touched), maxWordedSymbols)] {
		owner := ""
		if !symbol.Absent && symbol.Kind != graph.KindFile {
			if id, owned := s.r.Owner(symbol.ID); owned {
				owner = s.r.Symbol(id).Name
			}
			source, _ := s.r.Source(symbol.ID.File) // a file that has just changed adds no words
			body = append(body, terms.Of(string(query.LineRange(source, symbol.StartLine, symbol.EndLine)))...)
		}
		names, owners = append(names, terms.Of(symbol.Name)...), append(owners, terms.Of(owner)...)
		a.modules = append(a.modules, search.Squash(query.ModuleName(symbol.Path)))
		a.symbols = append(a.symbols, search.Squash(owner+"_"+symbol.Name))
	}
	a.addWording(s.r, longestFirst(names), nameWordsBonus)
	a.addWording(s.r, longestFirst(owners), ownerWordsBonus)
	body = longestFirst(body)
	a.addWording(s.r, body[:min(len(body), maxBodyTerms)], bodyWordsBonus)
	return a
}

// longestFirst drops repeats. A long term is likely a rare one, which says more and costs less to read.
func longestFirst(words []string) []string {
	slices.SortFunc(words, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(words)
}

// addWording credits each file with how often it holds some terms, averaged by their rarity.
func (a *affinity) addWording(r graph.Reader, words []string, bonus float64) {
	sums, total := map[graph.FileID]float64{}, 0.0
	for _, word := range words {
		runs := search.SplitByFile(r.Postings(word))
		rarity := search.InverseFrequency(len(runs), r.Totals().Files)
		total += rarity
		for _, postings := range runs {
			if file := postings[0].ID.File; query.HoldsTests(r.File(file)) {
				count := 0.0
				for _, p := range postings {
					count += search.Occurrences(p)
				}
				sums[file] += rarity * math.Log1p(count)
			}
		}
	}
	for file, sum := range sums {
		a.wording[file] += bonus * sum / total
	}
}

func (a *affinity) of(test graph.File) float64 {
	score, subject := a.wording[test.ID], subjectOf(test.Path)
	if _, changed := slices.BinarySearch(a.paths, test.Path); changed {
		score += editedBonus
	}
	if dir := query.DirOf(test.Path); slices.Contains([]string{"tests", "test", "__tests__"}, path.Base(dir)) &&
		slices.ContainsFunc(a.paths, func(changed string) bool { return query.DirOf(changed) == query.DirOf(dir) }) {
		score += ownFolderBonus
	}
	holds := func(whole, part string) bool { return len(part) > 2 && strings.Contains(whole, part) }
	if a.places[subject] || slices.ContainsFunc(a.modules, func(m string) bool { return holds(subject, m) || holds(m, subject) }) {
		score += namesakeBonus
	}
	if slices.ContainsFunc(a.symbols, func(name string) bool { return holds(name, terms.Stem(subject)) || holds(subject, name) }) {
		score += subjectBonus
	}
	return score
}

// subjectOf returns the squashed name of what a test file is named after.
func subjectOf(test string) string {
	return strings.Join(slices.DeleteFunc(terms.Split(query.ModuleName(test)), func(part string) bool {
		return part == "test" || part == "tests" || part == "spec"
	}), "")
}
