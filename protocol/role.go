package protocol

// RoleSpec holds the arguments of a role job. It names no endpoint and no credential: those are
// the worker's own.
type RoleSpec struct {
	Name string `json:"name"`
	Task string `json:"task,omitempty"`
}

// DispositionStatus is a role's own account of how its job ended.
type DispositionStatus string

// The dispositions.
const (
	DispositionCompleted        DispositionStatus = "completed"
	DispositionApproved         DispositionStatus = "approved"
	DispositionBlocked          DispositionStatus = "blocked"
	DispositionInReview         DispositionStatus = "in_review"
	DispositionChangesRequested DispositionStatus = "changes_requested"
	DispositionNoWork           DispositionStatus = "no_work"
	DispositionFailed           DispositionStatus = "failed"
	DispositionAmbiguous        DispositionStatus = "ambiguous"
)

// DispositionStatuses lists the dispositions.
var DispositionStatuses = []DispositionStatus{
	DispositionCompleted, DispositionApproved, DispositionBlocked, DispositionInReview,
	DispositionChangesRequested, DispositionNoWork, DispositionFailed, DispositionAmbiguous,
}

// Verdict is what the disposition counts as in the role's score.
func (s DispositionStatus) Verdict() Verdict {
	switch s {
	case DispositionCompleted, DispositionApproved, DispositionInReview, DispositionChangesRequested:
		return VerdictGood
	case DispositionNoWork, DispositionBlocked, DispositionAmbiguous:
		return VerdictNone
	default:
		return VerdictBad
	}
}

// Disposition is what job_disposition_record records.
type Disposition struct {
	Status        DispositionStatus `json:"status"`
	Reason        string            `json:"reason,omitempty"`
	SuggestedRole string            `json:"suggested_role,omitempty"`
	TicketID      string            `json:"ticket_id,omitempty"`
	EvidenceLinks []string          `json:"evidence_links,omitempty"`
}
