package cross

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/outline"
	"mars/indexer/query"
	"mars/indexer/search"
)

// minOutlineTokens is the least share of a budget in which a repo's outline is worth giving.
const minOutlineTokens = 150

// Map lists the repos, and outlines as many as fit.
type Map struct {
	outline.Result
	Repos []MappedRepo `json:"repos"`
	Fleet Coverage     `json:"fleet"`
}

// MappedRepo is a repo, and its place among the others.
type MappedRepo struct {
	Repo      string         `json:"repo"`
	Languages map[string]int `json:"languages"` // files of each
	Packages  []string       `json:"packages"`
	DependsOn []string       `json:"depends_on"`
	Users     int            `json:"users"` // repos that depend on it
}

// Map lists the repos that most others depend on first or, with a focus, those that hold its words.
func (f Fleet) Map(ctx context.Context, req outline.Request) (res Map, err error) {
	tokens, err := query.Bounded("budget_tokens", req.BudgetTokens, outline.DefaultBudgetTokens, outline.MaxBudgetTokens)
	if err != nil {
		return res, err
	}
	q, err := f.begin(ctx)
	if err != nil {
		return res, err
	}
	d, members := q.dependencies(), q.readable()
	slices.SortStableFunc(members, func(a, b *member) int { return len(d.users[b]) - len(d.users[a]) })
	if strings.TrimSpace(req.Focus) != "" {
		members, _ = q.rankRepos(ctx, search.Request{Query: req.Focus})
	}
	room, p := int(float64(tokens)*query.BytesPerToken), &query.Page{}
	res.Repos, res.Files = []MappedRepo{}, []outline.File{}
	for _, m := range members {
		if entry := m.mapped(d); p.Len()+len(entry.String()) < room/2 {
			res.Repos = append(res.Repos, entry)
			p.Line("%s", entry)
		} else {
			break
		}
	}
	p.More(len(members)-len(res.Repos), "repos: set focus or raise budget_tokens")
	res.Omit("repos", len(members)-len(res.Repos))
	tokens = int(float64(room-p.Len()) / query.BytesPerToken)
	outlined := members[:min(len(members), tokens/minOutlineTokens, maxSearched)]
	req.BudgetTokens = tokens / max(len(outlined), 1)
	answers, err := ask(ctx, q, outlined, func(r graph.Reader) (outline.Result, error) { return outline.Map(r, req) })
	for _, m := range outlined {
		answer := answers[m]
		answer.SetRepo(m.Name)
		p.Line("In %s:", m.Name)
		p.WriteString(answer.Outline)
		res.Files = append(res.Files, answer.Files...)
		res.Omit("files", answer.Omitted["files"])
	}
	res.Outline, res.Fleet = p.String(), q.cover(&res.Answer)
	return res, err
}

func (m *member) mapped(d *dependencies) MappedRepo {
	entry := MappedRepo{Repo: m.Name, Languages: m.summary.Languages, Packages: []string{}, DependsOn: []string{}, Users: len(d.users[m])}
	for _, p := range m.summary.Packages {
		if p.Name != "" {
			entry.Packages = append(entry.Packages, p.Name)
		}
	}
	for _, link := range d.libraries[m] {
		entry.DependsOn = append(entry.DependsOn, link.library.Name)
	}
	return entry
}

func (r MappedRepo) String() string {
	text := r.Repo + ": " + graph.CountsText(r.Languages)
	if len(r.Packages) > 0 {
		text += ". Offers " + someOf(r.Packages)
	}
	if len(r.DependsOn) > 0 {
		text += ". Depends on " + someOf(r.DependsOn)
	}
	if r.Users > 0 {
		text += ". Used by " + query.Plural(r.Users, "repo")
	}
	return text
}

// Refreshed is the outcome of bringing every graph up to date.
type Refreshed struct {
	query.Answer
	FilesSeen    int      `json:"files_seen"`
	FilesIndexed int      `json:"files_indexed"`
	Fleet        Coverage `json:"fleet"`
}

// Refresh brings every graph up to date, however far behind it is, and with it what questions across repos read beside it.
func (f Fleet) Refresh(ctx context.Context, options indexer.RefreshOptions) (res Refreshed, err error) {
	f.Patience = time.Duration(math.MaxInt32) * time.Second
	q := f.newQuestion()
	var mu sync.Mutex
	err = forEach(ctx, q.members, func(ctx context.Context, m *member) error {
		index, err := q.open(m)
		if err != nil {
			return err
		}
		report, err := index.Refresh(ctx, options)
		if _ = index.Close(); err != nil {
			return err
		}
		mu.Lock()
		res.FilesSeen, res.FilesIndexed = res.FilesSeen+report.FilesSeen, res.FilesIndexed+report.FilesIndexed
		mu.Unlock()
		q.loadSummary(m)
		return q.checkOne(ctx, m)
	})
	if err == nil {
		res.Fleet = q.cover(&res.Answer)
	}
	return res, err
}

// Text is the result as a model reads it.
func (res Refreshed) Text() string {
	return res.Open("%s with %s, of which %d were indexed", query.Plural(res.Fleet.Repos, "repo"),
		query.Plural(res.FilesSeen, "file"), res.FilesIndexed).String()
}

// Summarize writes what questions across repos read beside each graph, so that the first of them need not.
func (f Fleet) Summarize(ctx context.Context) error {
	_, err := f.begin(ctx)
	return err
}
