package query

import (
	"context"
	"errors"
	"strings"

	"mars/indexer/graph"
	"mars/internal/git"
)

// ContextHeading starts the context block.
const ContextHeading = "## CODE GRAPH CONTEXT"

const (
	contextSymbols = 18
	contextFiles   = 8
)

// ContextRequest asks for the block that an agent starts from.
type ContextRequest struct {
	Task string
	// Change is what has changed so far; its zero value means the uncommitted changes.
	Change       ImpactRequest
	BudgetTokens int // 1,500 if zero
}

// ContextBlock is the block, and the answers that it was cut from.
type ContextBlock struct {
	graph.Freshness
	Text     string
	Relevant []graph.Symbol
	Impact   ImpactResult
}

// Context builds the block: the graph's freshness, the impact of what has changed, and the symbols
// and files most relevant to the task. With no task, or none that matches, a map takes their place.
func Context(ctx context.Context, r graph.Reader, req ContextRequest) (ContextBlock, error) {
	block := ContextBlock{Freshness: r.Freshness()}
	tokens, err := bounded("budget_tokens", req.BudgetTokens, defaultBudgetTokens, MaxBudgetTokens)
	if err != nil {
		return block, err
	}
	block.Impact, err = Impact(ctx, r, req.Change)
	_, gitFailed := errors.AsType[*git.Error](err)
	if err != nil && (!gitFailed || ctx.Err() != nil) {
		return block, err
	}
	room := int(float64(tokens) * bytesPerToken)
	p := &page{}
	p.line(ContextHeading)
	p.line("%s", strings.TrimSpace("Graph: "+block.Impact.state()+" ("+languageCounts(r)+"). "+block.Message))
	p.line("Leads from static analysis, not proof. Prefer code_search, code_snippet and code_trace to grep and whole-file reads; after editing, code_impact names the tests to run.")
	if gitFailed {
		p.line("Could not look for changes: %s", shorten(err.Error(), maxEvidence))
	}

	impact := impactSection(block.Impact, strings.TrimPrefix(block.Impact.Message, block.Message), (room-p.Len())*3/5)
	room -= p.Len() + len(impact)
	if task := strings.TrimSpace(req.Task); task != "" {
		ranking := newRanking(r, task, filter{})
		block.Relevant, _ = ranking.best(contextSymbols)
		files, _ := ranking.rankedFiles(contextFiles)
		p.WriteString(relevantSection(r, block.Relevant, files, room))
	}
	if len(block.Relevant) == 0 && room > 2*frameBytes {
		overview, err := Map(r, MapRequest{BudgetTokens: int(float64(room) / bytesPerToken)})
		if err != nil {
			return block, err
		}
		p.WriteString("\nOutline:\n" + overview.Outline)
	}
	block.Text = p.String() + impact
	return block, nil
}

// impactSection shortens the lists until the impact fits.
func impactSection(res ImpactResult, notes string, room int) string {
	if len(res.ChangedPaths) == 0 {
		return ""
	}
	for most := 16; ; most /= 2 {
		p := &page{}
		p.line("")
		p.line("%s", strings.TrimSpace("Impact of the changes so far: "+strings.TrimLeft(notes, ". ")))
		res.write(p, most, (most+3)/4, room/4)
		if p.Len() <= room || most == 0 {
			return p.String()
		}
	}
}

func relevantSection(r graph.Reader, symbols []graph.Symbol, ranked []scored, room int) string {
	if len(symbols) == 0 {
		return ""
	}
	var paths []string
	for _, f := range ranked {
		paths = append(paths, r.File(f.id.File).Path)
	}
	p := &page{}
	p.line("")
	p.line("Most relevant to the task, best first:")
	p.names("files", paths, contextFiles, 0)
	for _, s := range symbols {
		if line := describe(s); p.Len()+len(line) < room {
			p.line("%s", line)
		}
	}
	return p.String()
}
