package tools

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"mars/internal/testenv"
	"mars/protocol"
)

func TestTicketsTakeTheNextFreeNumber(t *testing.T) {
	s := hostSession(t, map[string]string{"docs/tickets/done/T-009-old.md": ""})
	wantOutput(t, s, "ticket_create", `{"title": "Fix: ../é\npriority: x", "body": "Body"}`, "created T-010: docs/tickets/backlog/T-010-fix-é-priority-x.md")
	wantContent(t, s, "docs/tickets/backlog/T-010-fix-é-priority-x.md",
		"---\nid: T-010\ntitle: 'Fix: ../é priority: x'\npriority: medium\n---\n\n# T-010: Fix: ../é priority: x\n\nBody\n")

	ids := make([]string, 8)
	var calls sync.WaitGroup
	for i := range ids {
		calls.Go(func() {
			if call, err := s.Call(t.Context(), "ticket_create", json.RawMessage(fmt.Sprintf(`{"title": "t%d", "body": "b"}`, i))); err == nil {
				ids[i] = call.Result.(createdResult).ID
			}
		})
	}
	calls.Wait()
	if slices.Sort(ids); ids[0] != "T-011" || ids[7] != "T-018" {
		t.Errorf("got %v", ids)
	}
}

func TestRecordsFollowNoSymlink(t *testing.T) {
	s := hostSession(t, nil)
	testenv.Must(t, os.Symlink(".git", s.Root+"/docs"))
	testenv.Must(t, os.Symlink(testenv.Dir(t), s.Root+"/.harness"))
	wantError(t, s, "ticket_create", `{"title": "t", "body": "b"}`, "docs is a symlink")
	wantError(t, s, "record_decision", `{"title": "t", "decision": "d"}`, ".harness")
}

func TestRecordDecision(t *testing.T) {
	s := hostSession(t, nil)
	s.Role = "planner"
	wantOutput(t, s, "record_decision", `{"title": "Store?", "decision": "SQLite", "rationale": "No server"}`, "created D-001: .harness/decisions/D-001-store.md")
	got := mustCall(t, s, "file_read", `{"path": ".harness/decisions/D-001-store.md"}`).Result.(fileReadResult).Content
	if !strings.HasPrefix(got, "# D-001: Store?\n\nSQLite\n\nWhy: No server\n\nRecorded by planner on ") {
		t.Errorf("got %q", got)
	}
}

func TestDispositions(t *testing.T) {
	s := hostSession(t, nil)
	s.Roles = []string{"qa"}
	wantError(t, s, "job_disposition_record", `{"status": "done"}`, "must be one of completed")
	wantError(t, s, "job_disposition_record", `{"status": "completed", "suggested_role": "boss"}`, "one of qa")
	if s.Disposition() != nil {
		t.Fatal("a refused disposition was recorded")
	}
	for _, status := range protocol.DispositionStatuses {
		mustCall(t, s, "job_disposition_record", `{"status": "`+string(status)+`", "suggested_role": "qa", "evidence_links": ["a"]}`)
		if want := (&protocol.Disposition{Status: status, SuggestedRole: "qa", EvidenceLinks: []string{"a"}}); !reflect.DeepEqual(s.Disposition(), want) {
			t.Errorf("got %+v", s.Disposition())
		}
	}
}

func TestDocsyncAudit(t *testing.T) {
	s := hostSession(t, map[string]string{
		"docs/here.md": "",
		"a.go":         "// MarsDocSync:\r\n// docs:\r\n// - docs/here.md\r\n// - docs/gone.md\r\npackage a\r\n",
		"b.py":         "# MarsDocSync: [\"docs/here.md\"]\n",
	})
	wantOutput(t, s, "docsync_audit", `{}`, "2 headers, 1 missing document\na.go:4: docs/gone.md does not exist")
}

func TestANewTicketJoinsThoseThatPeopleNamed(t *testing.T) {
	s := hostSession(t, map[string]string{"docs/tickets/Backlog/t-007 old.MD": ""})
	wantOutput(t, s, "ticket_create", `{"title": "New", "body": "b"}`, "created T-008: docs/tickets/Backlog/T-008-new.md")
}
