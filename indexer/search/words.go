package search

import (
	"slices"
	"strings"

	"mars/indexer/terms"
	"mars/internal/lazy"
)

// maxTerms bounds the work for a long query, such as a whole ticket.
const maxTerms = 48

// fillers are English words that say nothing about which code is meant.
const fillers = " a an and any are as at be been but by can could do does for from has have how i if in into is it its" +
	" me my no not of on or our should so than that the their them then there these this those to too us via was we" +
	" were what when where which while who why will with would you your "

// chores say what is to be done rather than to what. They are names in code too, so they keep some weight.
const chores = " add added adds allow avoid better bug change chore clean cleanup code correct correctly docs ensure feat" +
	" feature find fix fixed fixes function handle implement improve instead issue make method missing more new only" +
	" optimize perf prevent properly refactor remove rename replace simplify support update use uses using "

const choreWeight = 0.3

// queryTerm is a search term and how much it counts.
type queryTerm struct {
	text   string
	weight float64
	scope  float64 // its share of the query's scope
}

// queryTerms returns the distinct terms of a query. Neighbouring words also count as one identifier,
// so that "request id" finds requestID.
func queryTerms(text string) []queryTerm {
	words := WordsOf(text)
	var all []queryTerm
	add := func(term string, weight float64) {
		if i := slices.IndexFunc(all, func(t queryTerm) bool { return t.text == term }); i >= 0 {
			all[i].weight = max(all[i].weight, weight)
		} else if len(all) < maxTerms {
			all = append(all, queryTerm{text: term, weight: weight})
		}
	}
	onlyFillers := !slices.ContainsFunc(words, func(w string) bool { return !listed(fillers, w) })
	for _, word := range words {
		if listed(fillers, word) && !onlyFillers {
			continue
		}
		weight := 1.0
		if listed(chores, word) {
			weight = choreWeight
		}
		parts := terms.AppendWord(nil, word)
		for i, term := range parts {
			if i < len(parts)-1 {
				add(term, weight*partWeight)
			} else {
				add(term, weight)
			}
		}
		if len(parts) == 1 {
			add(strings.ToLower(word), weight) // "servemux" is how ServeMux is indexed, unstemmed
		}
	}
	for i := 1; i < len(words); i++ {
		if !listed(fillers, words[i-1]) && !listed(fillers, words[i]) {
			add(Squash(words[i-1]+words[i]), pairWeight)
		}
	}
	scope := scopeOf(text)
	for i, t := range all {
		if slices.Contains(scope, t.text) {
			all[i].scope = 1 / float64(len(scope))
		}
	}
	return all
}

// TermWeights returns the terms that a query is searched by, and how much each counts.
func TermWeights(text string) map[string]float64 {
	weights := map[string]float64{}
	for _, t := range queryTerms(text) {
		weights[t.text] = t.weight
	}
	return weights
}

var scoped = lazy.Regexp(`^(?:\W*\w+\(([^)]*)\)!?|([\w/.-]+)): `)

// scopeOf returns the terms by which "fix(router): ..." and "net/http: ..." say where a task lies.
func scopeOf(text string) []string {
	if m := scoped().FindStringSubmatch(text); m != nil {
		return terms.Of(m[1] + m[2])
	}
	return nil
}

func WordsOf(text string) []string {
	var words []string
	for word, rest := terms.NextWord([]byte(text)); len(word) > 0 && len(words) < 8*maxTerms; word, rest = terms.NextWord(rest) {
		words = append(words, string(word))
	}
	return words
}

func listed(list, word string) bool { return strings.Contains(list, " "+strings.ToLower(word)+" ") }

// Squash spells an identifier without its case and separators.
func Squash(name string) string { return strings.Join(terms.Split(name), "") }

// identifiers returns the parts of a query that are written as code: dotted, camelCase, snake_case,
// called or in backticks.
func identifiers(text string) []string {
	var names []string
	for field := range strings.FieldsSeq(text) {
		marked := strings.Contains(field, "`") || strings.Contains(field, "()")
		field = strings.Trim(field, "`'\",;:.!?()[]{}<>")
		words := WordsOf(field)
		dotted := len(words) > 1 && strings.ContainsAny(field, "./#")
		if len(words) > 0 && (marked || dotted || len(words) == 1 && len(terms.Split(field)) > 1) && len(names) < maxTerms {
			names = append(names, field)
		}
	}
	return names
}
