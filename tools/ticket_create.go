package tools

import (
	"context"
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"mars/internal/plain"
	"mars/internal/tickets"
	"mars/internal/tree"
)

func init() {
	register(Tool{
		Name:        "ticket_create",
		Description: "Add a ticket to docs/tickets/backlog, under the next free number.",
		Access:      Mutating,
	}, ticketCreate)
}

type ticketCreateArgs struct {
	Title    string `json:"title" required:"true" help:"One line that says what is wanted."`
	Body     string `json:"body" required:"true" help:"Markdown: the context, the files concerned, and how to tell that it is done."`
	Priority string `json:"priority" default:"medium" help:"How urgent it is: high, medium or low."`
}

// createdResult names a new ticket or decision.
type createdResult struct {
	ID   string `json:"id"`
	Path string `json:"path"`
}

func (r createdResult) Text() string { return fmt.Sprintf("created %s: %s", r.ID, r.Path) }

func ticketCreate(ctx context.Context, s *Session, a ticketCreateArgs) (r createdResult, err error) {
	title := plain.Line(a.Title)
	backlog, err := tickets.Folder(ctx, tree.Tree{Root: s.Root}, tickets.Backlog)
	if err != nil {
		return r, err
	}
	r.ID, r.Path, err = s.createNumbered(path.Dir(backlog), backlog, "T-", title, func(id string) ([]byte, error) {
		front, err := yaml.Marshal(struct{ ID, Title, Priority string }{id, title, plain.Line(a.Priority)})
		return fmt.Appendf(nil, "---\n%s---\n\n# %s: %s\n\n%s\n", front, id, title, strings.TrimSpace(a.Body)), err
	})
	return r, err
}
