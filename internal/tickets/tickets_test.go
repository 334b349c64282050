package tickets

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mars/internal/testenv"
	"mars/internal/tree"
)

func TestNextGoesByPriorityThenNumber(t *testing.T) {
	root := testenv.Repo(t, map[string]string{
		"docs/tickets/backlog/README.md":     "no ticket",
		"docs/tickets/backlog/T-001-low.md":  "---\npriority: low\n---\n",
		"docs/tickets/backlog/T-002-body.md": "priority: high\n",
		"docs/tickets/backlog/T-1000-new.md": "---\npriority: high\n---\n",
		"docs/tickets/backlog/T-999-é.md":    "\uFEFF---\r\ntitle: a: b\r\npriority: \"High\" # soon\r\n---\r\n",
	})
	for _, commit := range []string{"", "HEAD"} {
		files := tree.Tree{Root: root, Commit: commit}
		if next, err := Next(t.Context(), files, Backlog); err != nil || next.ID != "T-999" {
			t.Errorf("at %q: %+v, %v", commit, next, err)
		}
		if next, err := Next(t.Context(), files, InReview); err != nil || next != nil {
			t.Errorf("at %q, with no such folder: %+v, %v", commit, next, err)
		}
	}
}

func TestSymlinkedTicketIsNotRead(t *testing.T) {
	root := testenv.Repo(t, map[string]string{".env": "KEY=1", "docs/tickets/backlog/.keep": ""})
	testenv.Must(t, os.Symlink("../../../.env", filepath.Join(root, "docs/tickets/backlog/T-001-a.md")))
	for _, commit := range []string{"", testenv.Commit(t, root, "Link", nil)} {
		if _, err := Next(t.Context(), tree.Tree{Root: root, Commit: commit}, Backlog); err == nil || !strings.Contains(err.Error(), "T-001-a.md: not a plain file") {
			t.Errorf("at %q: %v", commit, err)
		}
	}
}

func TestTicketsAsPeopleNameAndTypeThem(t *testing.T) {
	const urgent = "---\npriority: high\n---\n"
	for name, text := range map[string]string{
		"docs/tickets/backlog/t-002-b.md":  urgent,
		"docs/tickets/backlog/T-002-b.MD":  urgent,
		"docs/tickets/backlog/T-002 b.md":  urgent,
		"docs/tickets/backlog/T-002_b.md":  urgent,
		"docs/tickets/backlog/T002.md":     urgent,
		"docs/tickets/Backlog/T-002-b.md":  urgent,
		"Docs/Tickets/BACKLOG/T-002-b.md":  urgent,
		"docs/tickets/backlog/T-002-b.md":  "---\npriority:\thigh\n---\n",
		"docs/tickets/backlog/T-002-cr.md": "---\rtitle: b\rPriority :\u00a0high\r---\r",
	} {
		root := testenv.Repo(t, map[string]string{name: text, "docs/tickets/backlog/T-001-a.md": "", "docs/tickets/backlog/t2do.md": urgent})
		for _, commit := range []string{"", "HEAD"} {
			next, err := Next(t.Context(), tree.Tree{Root: root, Commit: commit}, Backlog)
			if err != nil || next.ID != "T-002" || next.Path != name {
				t.Errorf("%s at %q: %+v, %v", name, commit, next, err)
			}
		}
	}
}
