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
