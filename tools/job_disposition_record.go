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
	SuggestedRole string                     `json:"suggested_role" help:"The role that should go next, before the usual ones."`
	TicketID      string                     `json:"ticket_id" help:"The ticket worked on, such as T-001."`
	EvidenceLinks []string                   `json:"evidence_links" help:"Paths, commits or checks that bear the outcome out."`
	Findings      []findingArgs              `json:"findings" help:"With changes_requested: each fault, at the place to fix it."`
}

type findingArgs struct {
	Path string `json:"path" required:"true" help:"The file, relative to the repo's root."`
	Line int    `json:"line" min:"0" help:"The line, from 1. Leave it out for a whole file."`
	Text string `json:"text" required:"true" help:"What is wrong, the input that shows it, and the fix."`
}

type jobDispositionRecordResult protocol.Disposition

func (r jobDispositionRecordResult) Text() string { return "recorded: " + string(r.Status) }

func jobDispositionRecord(_ context.Context, s *Session, a jobDispositionRecordArgs) (jobDispositionRecordResult, error) {
	if a.SuggestedRole != "" && s.Roles != nil && !slices.Contains(s.Roles, a.SuggestedRole) {
		return jobDispositionRecordResult{}, badArgument("suggested_role", "must be left out, or be one of %s", strings.Join(s.Roles, ", "))
	}
	disposition := protocol.Disposition{
		Status: a.Status, Reason: a.Reason, SuggestedRole: a.SuggestedRole, TicketID: a.TicketID, EvidenceLinks: a.EvidenceLinks,
	}
	for _, finding := range a.Findings {
		// The file need not exist: a finding may be about one that is missing.
		name, err := s.locate(finding.Path)
		if err != nil {
			return jobDispositionRecordResult{}, badArgument("findings", "names %s, which is no path in the repo", finding.Path)
		}
		disposition.Findings = append(disposition.Findings, protocol.Finding{Path: name, Line: finding.Line, Text: finding.Text})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disposition = &disposition
	return jobDispositionRecordResult(disposition), nil
}
