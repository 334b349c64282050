package cross

import (
	"cmp"
	"context"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/search"
	"mars/internal/failure"
)

// searchBatch is how many of the most promising repos are searched before the results are counted.
const searchBatch = 24

// Search lists symbols of any repo, best first.
type Search struct {
	search.Result
	Fleet Coverage `json:"fleet"`
}

// Search ranks the repos by the query's words that they hold, and searches the best until it has enough results. Each weighs
// the words by their rarity in the whole fleet, so that scores can be compared.
func (f Fleet) Search(ctx context.Context, req search.Request) (res Search, err error) {
	if req, err = req.Checked(); err != nil {
		return res, err
	}
	if req.Path != "" && !filepath.IsLocal(req.Path) {
		return res, failure.New(failure.Usage, "path %q is outside the repos", req.Path).Try("give it from a repo's root")
	}
	q, err := f.begin(ctx)
	if err != nil {
		return res, err
	}
	ranked, rarity := q.rankRepos(ctx, req)
	type scored struct {
		graph.Symbol
		score float64
	}
	var all []scored
	for len(ranked) > 0 && len(all) < req.Limit {
		batch := ranked[:min(len(ranked), searchBatch)]
		ranked = ranked[len(batch):]
		answers, err := ask(ctx, q, batch, func(r graph.Reader) (search.Result, error) { return search.SymbolsAmong(r, req, rarity) })
		if err != nil {
			return res, err
		}
		for _, m := range batch {
			answer := answers[m]
			answer.SetRepo(m.Name)
			for i, s := range answer.Results {
				all = append(all, scored{s, answer.Scores[i]})
			}
			res.Near = append(res.Near, answer.Near...)
			res.Omit("results", answer.Omitted["results"])
		}
	}
	slices.SortStableFunc(all, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
	res.Results, res.Near = []graph.Symbol{}, res.Near[:min(len(res.Near), maxNear)]
	for _, s := range query.Cut(&res.Answer, "results", all, req.Limit) {
		res.Results, res.Near = append(res.Results, s.Symbol), nil
	}
	if res.Omit("repos", len(ranked)); len(ranked) > 0 {
		res.Note("%d more repos hold some of the words, and were not searched: raise limit, or name a repo.", len(ranked))
	} else if len(all) == 0 && len(q.readable()) > 0 {
		res.Note("Nothing in the graphs matches. Try other words or fewer filters.")
	}
	res.Fleet = q.cover(&res.Answer)
	return res, nil
}

// rankRepos returns the repos that may hold a match, the most promising first, and the rarity of each term.
func (q *question) rankRepos(ctx context.Context, req search.Request) (ranked []*member, rarity map[string]float64) {
	weights := search.TermWeights(req.Query)
	terms := slices.Sorted(maps.Keys(weights))
	var words []word
	for _, term := range terms {
		words = append(words, termWord([]byte(term)))
	}
	fields := strings.Fields(strings.ToLower(req.Query))
	names := []string{strings.Join(fields, ""), strings.Join(fields, "_")}
	if len(fields) == 1 {
		names = search.NamesIn(req.Query)
	}
	for _, name := range names {
		words = append(words, nameWord([]byte(name)))
	}
	counts, files := q.holders(ctx, words), 0
	holders := make([]int, len(terms))
	for m, own := range counts {
		files += m.summary.Files
		for i := range terms {
			holders[i] += min(own[i], m.summary.Files)
		}
	}
	rarity = map[string]float64{}
	for i, term := range terms {
		rarity[term] = search.InverseFrequency(holders[i], files)
	}
	promise := map[*member]float64{}
	for _, m := range q.readable() {
		for i, term := range terms {
			if held := float64(counts[m][i]); held > 0 {
				promise[m] += weights[term] * rarity[term] * (1 + math.Log(held)/10)
			}
		}
		if slices.Max(counts[m][len(terms):]) > 0 {
			promise[m] += math.MaxInt32 // who types a name wants that name
		}
		// In a small fleet every repo is searched, which also finds the names that start with the query or are spelt like it.
		passes := req.Language == "" || m.summary.Languages[req.Language] > 0
		if passes && (promise[m] > 0 || len(q.members) <= searchBatch) {
			ranked = append(ranked, m)
		}
	}
	slices.SortStableFunc(ranked, func(a, b *member) int { return cmp.Compare(promise[b], promise[a]) })
	return ranked, rarity
}
