package store

import (
	"cmp"
	"context"
	"database/sql"
	"net/url"
	"strings"

	"mars/internal/sqlite"
	"mars/protocol"
)

// NoteSpending stores what the attempt with this lease has cost in all, in millionths of a dollar.
// The part that earlier days do not hold counts on day.
func (l *Ledger) NoteSpending(ctx context.Context, lease, day string, cost int64) error {
	_, err := l.db.ExecContext(ctx,
		`INSERT INTO spending VALUES (?1, ?2, ?3 - (SELECT coalesce(sum(micro_usd), 0) FROM spending WHERE lease = ?2 AND day < ?1))
		 ON CONFLICT DO UPDATE SET micro_usd = max(micro_usd, excluded.micro_usd)`, day, lease, cost)
	return err
}

// Spending returns what all jobs, finished or not, have cost on a day, in millionths of a dollar.
func (l *Ledger) Spending(ctx context.Context, day string) (cost int64, err error) {
	err = l.db.QueryRowContext(ctx, `SELECT coalesce(sum(micro_usd), 0) FROM spending WHERE day = ?`, day).Scan(&cost)
	return cost, err
}

// leaseSpending is what one attempt has cost on one day.
type leaseSpending struct {
	day, lease string
	microUSD   int64
}

func (l *Ledger) allSpending(ctx context.Context) ([]leaseSpending, error) {
	return sqlite.Rows(ctx, l.db, func(row *sql.Rows, s *leaseSpending) error { return row.Scan(&s.day, &s.lease, &s.microUSD) },
		`SELECT day, lease, micro_usd FROM spending`)
}

func (l *Ledger) replaceSpending(ctx context.Context, rows []leaseSpending) error {
	return sqlite.Write(ctx, l.db, func(tx *sql.Tx) error {
		for _, s := range rows {
			if _, err := tx.ExecContext(ctx, `REPLACE INTO spending VALUES (?, ?, ?)`, s.day, s.lease, s.microUSD); err != nil {
				return err
			}
		}
		return nil
	})
}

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
