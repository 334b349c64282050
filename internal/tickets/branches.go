package tickets

import (
	"context"
	"path"
	"strings"

	"mars/internal/git"
	"mars/internal/lazy"
	"mars/protocol"
)

// Task is the task of a job that takes the ticket.
func (t Ticket) Task() string { return "Ticket " + t.ID + " (" + t.Path + ")" }

var ticketTask = lazy.Regexp(`^Ticket (T-\d+) \(`)

// InTask returns the id of the ticket whose Task this is, or nothing.
func InTask(task string) string {
	if match := ticketTask().FindStringSubmatch(task); match != nil {
		return match[1]
	}
	return ""
}

// IDOf returns the id of the ticket at a path, or nothing.
func IDOf(name string) string {
	if match := fileName().FindStringSubmatch(path.Base(name)); match != nil {
		return "T-" + match[1]
	}
	return ""
}

// OnBranches returns the branches of mars's jobs that commit does not reach, and the ids of the tickets that they have moved.
func OnBranches(ctx context.Context, root, commit string) (branches, ids []string, err error) {
	repo := git.Offline(root)
	names, err := repo.Text(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "--no-merged="+commit, "refs/heads/"+protocol.BranchPrefix)
	branches = strings.Fields(names)
	for _, branch := range branches {
		// A branch that shares no history with the commit has moved none of its tickets.
		moved, _ := repo.Records(ctx, nil, "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--diff-filter=D",
			commit+"...refs/heads/"+branch, "--", Dir)
		for _, name := range moved {
			ids = append(ids, IDOf(name))
		}
	}
	return branches, ids, err
}
