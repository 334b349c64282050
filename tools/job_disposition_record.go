package tools

import (
	"context"
	"slices"
	"strings"

	"mars/protocol"
)

func init() {
	register(Tool{
		Name:        "job_disposition_record",
		Description: "Say how the job ended. This ends a role job, so call it last, once.",
		Access:      ReadOnly,
	}, jobDispositionRecord)
}

type jobDispositionRecordArgs struct {
	Status        protocol.DispositionStatus `json:"status" required:"true" enum:"completed,approved,blocked,in_review,changes_requested,no_work,failed,ambiguous" help:"The outcome."`
	Reason        string                     `json:"reason" help:"What was done or what stands in the way, for the next role or a person."`
	SuggestedRole string                     `json:"suggested_role" help:"The role that should go next, if not the usual one."`
	TicketID      string                     `json:"ticket_id" help:"The ticket worked on, such as T-001."`
	EvidenceLinks []string                   `json:"evidence_links" help:"Paths, commits or checks that bear the outcome out."`
}

type jobDispositionRecordResult protocol.Disposition

func (r jobDispositionRecordResult) Text() string { return "recorded: " + string(r.Status) }

func jobDispositionRecord(_ context.Context, s *Session, a jobDispositionRecordArgs) (jobDispositionRecordResult, error) {
	if a.SuggestedRole != "" && s.Roles != nil && !slices.Contains(s.Roles, a.SuggestedRole) {
		return jobDispositionRecordResult{}, badArgument("suggested_role", "must be left out, or be one of %s", strings.Join(s.Roles, ", "))
	}
	disposition := protocol.Disposition(a)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disposition = &disposition
	return jobDispositionRecordResult(a), nil
}
