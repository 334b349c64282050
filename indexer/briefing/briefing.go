// Package briefing builds the block of text that a role job starts from, out of a search, an impact and an outline.
//
// The block has a budget of tokens. The impact of the changes so far gets up to three fifths of it, and its lists are halved until
// they fit. The rest goes to the files and symbols that match the task or, if none does, to a map of the repo. A failure of git
// does not stop the job: the block then says that the changes could not be looked for.
package briefing

import (
	"context"
	"errors"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/indexer/outline"
	"mars/indexer/query"
	"mars/indexer/search"
	"mars/internal/git"
)

// Heading starts the context block.
const Heading = "## CODE GRAPH CONTEXT"

const (
	contextSymbols = 18
	contextFiles   = 8
)

// Request asks for the block that an agent starts from.
type Request struct {
	Task string
	// Change is what has changed so far; its zero value means the uncommitted changes.
	Change       impact.Request
	BudgetTokens int // 1,500 if zero
}

// Block is the block, and the answers that it was cut from.
type Block struct {
	graph.Freshness
	Text     string
	Relevant []graph.Symbol
	Impact   impact.Result
}

// Build builds the block: the graph's freshness, the impact of what has changed, and the symbols
// and files most relevant to the task. With no task, or none that matches, a map takes their place.
func Build(ctx context.Context, r graph.Reader, req Request) (Block, error) {
	block := Block{Freshness: r.Freshness()}
	tokens, err := query.Bounded("budget_tokens", req.BudgetTokens, outline.DefaultBudgetTokens, outline.MaxBudgetTokens)
	if err != nil {
		return block, err
	}
	block.Impact, err = impact.Of(ctx, r, req.Change)
	_, gitFailed := errors.AsType[*git.Error](err)
	if err != nil && (!gitFailed || ctx.Err() != nil) {
		return block, err
	}
	room := int(float64(tokens) * query.BytesPerToken)
	p := &query.Page{}
	p.Line(Heading)
	p.Line("%s", strings.TrimSpace("Graph: "+block.Impact.State()+" ("+query.LanguageCounts(r)+"). "+block.Message))
	p.Line("Leads from static analysis, not proof. Prefer code_search, code_snippet and code_trace to grep and whole-file reads; " +
		"after editing, code_impact names the tests to run.")
	if gitFailed {
		p.Line("Could not look for changes: %s", query.Shorten(err.Error(), impact.MaxEvidence))
	}

	impact := impactSection(block.Impact, strings.TrimPrefix(block.Impact.Message, block.Message), (room-p.Len())*3/5)
	room -= p.Len() + len(impact)
	if task := strings.TrimSpace(req.Task); task != "" {
		ranking := search.NewRanking(r, task, search.Filter{})
		block.Relevant, _ = ranking.Best(contextSymbols)
		files, _ := ranking.RankedFiles(contextFiles)
		p.WriteString(relevantSection(r, block.Relevant, files, room))
	}
	if len(block.Relevant) == 0 && room > 2*outline.FrameBytes {
		overview, err := outline.Map(r, outline.Request{BudgetTokens: int(float64(room) / query.BytesPerToken)})
		if err != nil {
			return block, err
		}
		p.WriteString("\nOutline:\n" + overview.Outline)
	}
	block.Text = p.String() + impact
	return block, nil
}

// impactSection shortens the lists until the impact fits.
func impactSection(res impact.Result, notes string, room int) string {
	if len(res.ChangedPaths) == 0 {
		return ""
	}
	for most := 16; ; most /= 2 {
		p := &query.Page{}
		p.Line("")
		p.Line("%s", strings.TrimSpace("Impact of the changes so far: "+strings.TrimLeft(notes, ". ")))
		res.Write(p, most, (most+3)/4, room/4)
		if p.Len() <= room || most == 0 {
			return p.String()
		}
	}
}

func relevantSection(r graph.Reader, symbols []graph.Symbol, ranked []search.Scored, room int) string {
	if len(symbols) == 0 {
		return ""
	}
	var paths []string
	for _, f := range ranked {
		paths = append(paths, r.File(f.ID.File).Path)
	}
	p := &query.Page{}
	p.Line("")
	p.Line("Most relevant to the task, best first:")
	p.Names("files", paths, contextFiles, 0)
	for _, s := range symbols {
		if line := query.Describe(s); p.Len()+len(line) < room {
			p.Line("%s", line)
		}
	}
	return p.String()
}
