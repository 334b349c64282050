package tools

import (
	"context"
	"fmt"
	"strings"
	"time"

	"mars/indexer"
	"mars/indexer/cross"
	"mars/indexer/graph"
	"mars/internal/plain"
)

// shownSkips is how many skipped files the text names; the result lists them all.
const shownSkips = 20

func init() {
	register(Tool{
		Name: "code_index",
		Description: "Bring the code graph up to date. The other code_* tools do this by themselves, " +
			"so call it only when one says that the graph is stale or missing.",
		Access:  ReadOnly,
		Timeout: 30 * time.Minute,
	}, codeIndex)
	registerAcross("code_index", codeIndexAcross)
}

type codeIndexArgs struct {
	Full     bool `json:"full" help:"Rebuild from nothing, which also repairs a damaged graph."`
	MaxFiles int  `json:"max_files" help:"Index at most this many files in this pass." min:"1"`
}

type codeIndexResult struct{ graph.Report }

func (r codeIndexResult) Text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Graph %s: %s, %d indexed and %d removed in %d ms; %s, %s.", r.Status,
		count(r.FilesSeen, "file", "files"), r.FilesIndexed, r.FilesRemoved, r.DurationMS,
		count(r.Symbols, "symbol", "symbols"), count(r.Edges, "edge", "edges"))
	if r.Message != "" {
		text.WriteString("\n" + r.Message)
	}
	for _, skipped := range r.Skipped[:min(len(r.Skipped), shownSkips)] {
		fmt.Fprintf(&text, "\nskipped %s: %s", plain.Line(skipped.Path), plain.Line(skipped.Reason))
	}
	if more := len(r.Skipped) - shownSkips; more > 0 {
		fmt.Fprintf(&text, "\n(+%d more skipped)", more)
	}
	return text.String()
}

func codeIndex(ctx context.Context, s *Session, a codeIndexArgs) (codeIndexResult, error) {
	index, err := s.Graph()
	if err != nil {
		return codeIndexResult{}, err
	}
	report, err := index.Refresh(ctx, indexer.RefreshOptions{Full: a.Full, MaxFiles: a.MaxFiles})
	return codeIndexResult{report}, err
}

func codeIndexAcross(ctx context.Context, s *Served, a codeIndexArgs) (cross.Refreshed, error) {
	return s.graphs().Refresh(ctx, indexer.RefreshOptions{Full: a.Full, MaxFiles: a.MaxFiles})
}
