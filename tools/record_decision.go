package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"mars/internal/plain"
	"mars/tools/sandbox"
)

func init() {
	register(Tool{
		Name:        "record_decision",
		Description: "Save a decision that later roles must know, under " + DecisionsDir + ". Their prompts include it.",
		Access:      Mutating,
	}, recordDecision)
}

// DecisionsDir holds one Markdown file a decision, D-NNN-slug.md, numbered in the order made.
const DecisionsDir = sandbox.DecisionsDir

type recordDecisionArgs struct {
	Title     string `json:"title" required:"true" help:"One line that names the question."`
	Decision  string `json:"decision" required:"true" help:"What was decided."`
	Rationale string `json:"rationale" help:"Why."`
}

func recordDecision(_ context.Context, s *Session, a recordDecisionArgs) (r createdResult, err error) {
	r.ID, r.Path, err = s.createNumbered(DecisionsDir, DecisionsDir, "D-", a.Title, func(id string) ([]byte, error) {
		text := fmt.Appendf(nil, "# %s: %s\n\n%s\n\n", id, plain.Line(a.Title), strings.TrimSpace(a.Decision))
		if why := strings.TrimSpace(a.Rationale); why != "" {
			text = fmt.Appendf(text, "Why: %s\n\n", why)
		}
		by := plain.Line(cmp.Or(s.Role, "the command line"))
		return fmt.Appendf(text, "Recorded by %s on %s.\n", by, time.Now().UTC().Format(time.DateOnly)), nil
	})
	return r, err
}
