package store

import "context"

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
