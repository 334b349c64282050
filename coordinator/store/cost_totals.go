package store

import (
	"cmp"
	"net/url"
	"strings"

	"mars/protocol"
)

// The groups by which a repo's totals also count what its jobs spent on models.
const (
	ByRole      = "role"
	ByModel     = "model"
	BySubmitter = "submitter"
)

// spendingTotals returns what a job spent, under the names "by:<group>:<member>:<counter>". As
// ordinary totals they are stored once with the job, and reach Redis as all others do.
func spendingTotals(job protocol.JobInfo, spent protocol.Counters) protocol.Counters {
	totals := protocol.Counters{}
	for group, member := range map[string]string{ByRole: job.Role, ByModel: job.Model, BySubmitter: job.SubmittedBy} {
		for _, counter := range protocol.SpendingCounters {
			if value, ok := spent[counter]; ok {
				totals["by:"+group+":"+url.QueryEscape(cmp.Or(member, protocol.Unknown))+":"+counter] = value
			}
		}
	}
	return totals
}

// Spending splits the name of a total that belongs to a role, a model or a submitter. For any other, group is empty.
func (t Total) Spending() (group, member, counter string) {
	parts := strings.SplitN(t.Name, ":", 4)
	if len(parts) < 4 || parts[0] != "by" {
		return "", "", ""
	}
	member, _ = url.QueryUnescape(parts[2]) // spendingTotals escaped it
	return parts[1], member, parts[3]
}
