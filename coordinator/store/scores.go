package store

import (
	"context"
	"database/sql"
	"time"

	"mars/internal/sqlite"
)

// ScoreWindow is how far back a score looks.
const ScoreWindow = 30 * 24 * time.Hour

// Score is a role's good outcomes over all its outcomes, from its jobs and its checks.
type Score struct {
	Role  string  `json:"role"`
	Good  int     `json:"good"`
	Bad   int     `json:"bad"`
	Score float64 `json:"score"`
}

// Scores returns the score of each role that had an outcome in the window that ends at now.
func (s *Store) Scores(ctx context.Context, now time.Time) ([]Score, error) {
	since := now.Add(-ScoreWindow)
	return sqlite.Rows(ctx, s.db, func(row *sql.Rows, score *Score) error {
		return row.Scan(&score.Role, &score.Good, &score.Bad, &score.Score)
	}, `SELECT role, sum(good), sum(NOT good), avg(good) FROM (
	        SELECT role, verdict = 'good' AS good FROM jobs WHERE kind = 'role' AND verdict != '' AND finished_at >= ?1
	        UNION ALL
	        SELECT role, passed FROM checks WHERE time >= ?1
	    ) GROUP BY role ORDER BY role`, sqlite.Time(&since))
}
