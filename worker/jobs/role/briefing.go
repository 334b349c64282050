package role

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"mars/internal/git"
	"mars/internal/lazy"
	"mars/internal/tickets"
	"mars/internal/tree"
	"mars/tools"
)

const (
	generalDuty = "Carry out your role on this repo as it stands. If nothing needs doing, record no_work."
	// The most tickets that a prompt gives in full, and by name.
	quotedTickets, namedTickets = 4, 20
)

// assignment is a job's task, with the tickets that it is about in full and the others by name.
type assignment struct {
	task, tickets, others string
	// isDuty says that the task is the role's standing duty, which is the same in every repo.
	isDuty bool
}

// searchText is what the graph is searched for. The words of a standing duty would only find code that happens to share them.
func (a assignment) searchText() string {
	if a.isDuty {
		return a.tickets
	}
	return a.task + "\n" + a.tickets
}

var ticketID = lazy.Regexp(`\bT-\d+\b`)

func (j *job) assignment(ctx context.Context) (a assignment, err error) {
	files := tree.Tree{Root: j.root}
	if a.task = strings.TrimSpace(j.spec.Task); a.task == "" && j.role.Tickets != "" {
		next, err := tickets.Next(ctx, files, j.role.Tickets, j.TakenTickets...)
		if err != nil {
			return a, err
		}
		if next != nil {
			a.task, j.result.Ticket = next.Task(), next.Path
		}
	}
	a.isDuty, a.task = a.task == "", cmp.Or(a.task, j.role.Duty, generalDuty)
	open, err := tickets.List(ctx, files, tickets.Open...)
	if err != nil {
		return a, err
	}
	named, isNew := ticketID().FindAllString(a.task+" "+j.spec.Handoff, -1), j.ticketedSinceBase(ctx)
	var quoted, others []string
	for _, ticket := range open {
		if len(quoted) < quotedTickets && (slices.Contains(named, ticket.ID) || isNew(ticket)) {
			quoted = append(quoted, "### "+ticket.Path+"\n"+quote(ctx, files, ticket.Path, j.share(16, 8<<10)))
		} else {
			others = append(others, ticket.Path)
		}
	}
	if len(others) > namedTickets {
		others = append(others[:namedTickets], fmt.Sprintf("and %d more", len(others)-namedTickets))
	}
	a.tickets, a.others = join(quoted...), strings.Join(others, "\n")
	return a, nil
}

// ticketedSinceBase tells which tickets this lifecycle's own planner made.
func (j *job) ticketedSinceBase(ctx context.Context) func(tickets.Ticket) bool {
	if j.spec.Base == "" {
		return func(tickets.Ticket) bool { return false }
	}
	before, err := tickets.List(ctx, tree.Tree{Root: j.root, Commit: j.spec.Base}, tickets.Open...)
	return func(t tickets.Ticket) bool {
		return err == nil && !slices.ContainsFunc(before, func(old tickets.Ticket) bool { return old.ID == t.ID })
	}
}

// quote returns a file's text within room, or says why it cannot.
func quote(ctx context.Context, files tree.Tree, name string, room int) string {
	text, err := files.Read(ctx, name)
	if err != nil {
		return "[not read: " + err.Error() + "]"
	}
	return excerpt(text, room, "the rest is in "+name)
}

func (j *job) agentNotes(ctx context.Context) string {
	const name = "AGENTS.md"
	text, _ := tree.Tree{Root: j.root, Commit: j.userCommit()}.Read(ctx, name) // most repos have none
	return excerpt(text, j.share(16, 8<<10), "the rest is in "+name)
}

// decisions gives the recorded decisions of the commit that a person chose, and apart from them those that the change
// under way adds. The change may be a stranger's, so those are material to judge, and stay out of the system prompt.
func (j *job) decisions(ctx context.Context) (settled, added string) {
	chosen, current := tree.Tree{Root: j.root, Commit: j.userCommit()}, tree.Tree{Root: j.root}
	before, err := chosen.List(ctx, tools.DecisionsDir)
	now, nowErr := current.List(ctx, tools.DecisionsDir)
	if err = cmp.Or(err, nowErr); err != nil {
		return "[not read: " + err.Error() + "]", ""
	}
	now = slices.DeleteFunc(now, func(name string) bool { return slices.Contains(before, name) })
	return j.newestDecisions(ctx, chosen, before), j.newestDecisions(ctx, current, now)
}

// newestDecisions gives the newest of the named decisions that fit, oldest first.
func (j *job) newestDecisions(ctx context.Context, files tree.Tree, names []string) string {
	names = slices.DeleteFunc(names, func(name string) bool { return path.Ext(name) != ".md" })
	var texts []string
	for room := j.share(16, 8<<10); room > 0 && len(names) > 0; names = names[:len(names)-1] {
		text := "##" + quote(ctx, files, names[len(names)-1], j.share(32, 2<<10)) // its title goes below this section's
		texts, room = append(texts, text), room-len(text)
	}
	if len(names) > 0 {
		texts = append(texts, fmt.Sprintf("[%d earlier decisions are in %s]", len(names), tools.DecisionsDir))
	}
	slices.Reverse(texts)
	return join(texts...)
}

// changeBase is the commit after which the change under way begins, or empty if only uncommitted changes count.
// A role that judges changes is given the whole branch. On the default branch, with nothing uncommitted, it is given the
// latest commit.
func (j *job) changeBase(ctx context.Context) string {
	judges := j.role.Tickets == tickets.InReview && j.Repo.Git
	if j.BranchPoint != "" && (judges || j.spec.CompareWith != "") {
		return j.BranchPoint
	}
	if j.spec.Base != "" || !judges {
		return j.spec.Base
	}
	if dirty, err := git.Dirty(ctx, j.root, "--untracked-files=no"); dirty || err != nil {
		return ""
	}
	parent, _ := git.Commit(ctx, j.root, "HEAD^") // a first commit has none
	return parent
}

// change gives the committed part of the change under way. Tickets and decisions have sections of their own.
func (j *job) change(ctx context.Context, base string) string {
	if base == "" {
		return ""
	}
	diff := &head{room: j.share(8, 16<<10)}
	// An error is left to the tools, with which the model can look for itself.
	_ = git.Stream(ctx, j.root, nil, diff, "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--stat", "--patch", base, "HEAD",
		"--", ":(exclude)"+tickets.Dir, ":(exclude)"+tools.DecisionsDir)
	if len(diff.text) == 0 {
		return ""
	}
	messages, _ := git.Text(ctx, j.root, "log", "--max-count=20", "--reverse", "--format=%h %B", base+"..HEAD", "--")
	return fmt.Sprintf("Committed since %.12s:\n%s\n\n%s", base, excerpt(messages, j.share(32, 4<<10), "git_log gives the rest"),
		excerpt(strings.ToValidUTF8(string(diff.text), "?"), diff.room, "git_diff with that base_ref gives the rest"))
}

// head keeps one byte more than room of what is written to it.
type head struct {
	room int
	text []byte
}

func (h *head) Write(p []byte) (int, error) {
	h.text = append(h.text, p[:min(len(p), h.room+1-len(h.text))]...)
	return len(p), nil
}
