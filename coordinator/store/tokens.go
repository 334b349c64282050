package store

import (
	"context"
	"database/sql"
	"time"

	"mars/internal/sqlite"
	"mars/protocol"
)

// The ledger holds only hashes of tokens and passes, so a copy of it opens nothing.

type storedToken struct {
	protocol.Token
	hash    string
	revoked bool
}

// AddToken stores a token under the hash of its secret. It returns false if the name is in use.
func (l *Ledger) AddToken(ctx context.Context, hash string, token protocol.Token) (added bool, err error) {
	return l.insertToken(ctx, "IGNORE", storedToken{Token: token, hash: hash})
}

func (l *Ledger) insertToken(ctx context.Context, onConflict string, t storedToken) (bool, error) {
	return changedRows(l.db.ExecContext(ctx, `INSERT OR `+onConflict+` INTO tokens (hash, name, revoked, info) VALUES (?, ?, ?, ?)`,
		t.hash, t.Name, t.revoked, sqlite.JSON(&t.Token)))
}

// allTokens returns the revoked tokens too.
func (l *Ledger) allTokens(ctx context.Context) ([]storedToken, error) {
	return sqlite.Rows(ctx, l.db, func(row *sql.Rows, t *storedToken) error {
		return row.Scan(&t.hash, &t.revoked, sqlite.JSON(&t.Token))
	}, `SELECT hash, revoked, info FROM tokens`)
}

func scanToken(row *sql.Rows, token *protocol.Token) error { return row.Scan(sqlite.JSON(token)) }

// Token returns the token with this hash, or nil if there is none or it is revoked.
func (l *Ledger) Token(ctx context.Context, hash string) (*protocol.Token, error) {
	return first(sqlite.Rows(ctx, l.db, scanToken, `SELECT info FROM tokens WHERE hash = ? AND NOT revoked`, hash))
}

// Tokens returns the tokens that are not revoked, by name.
func (l *Ledger) Tokens(ctx context.Context) ([]protocol.Token, error) {
	return sqlite.Rows(ctx, l.db, scanToken, `SELECT info FROM tokens WHERE NOT revoked ORDER BY name`)
}

// RevokeToken revokes the token with this name and returns it, or nil if there is none.
func (l *Ledger) RevokeToken(ctx context.Context, name string) (*protocol.Token, error) {
	return first(sqlite.Rows(ctx, l.db, scanToken, `UPDATE tokens SET revoked = 1 WHERE name = ? AND NOT revoked RETURNING info`, name))
}

// Pass is a sign-in link or a dashboard session.
type Pass struct {
	Hash, Purpose string
	// TokenHash names the token that the pass stands for.
	TokenHash string
	ExpiresAt time.Time
}

// AddPass stores a pass, and deletes those that have expired.
func (l *Ledger) AddPass(ctx context.Context, p Pass) error {
	return sqlite.Write(ctx, l.db, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM passes WHERE expires_at < ?`, time.Now().UnixMilli()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO passes (hash, purpose, token_hash, expires_at) VALUES (?, ?, ?, ?)`,
			p.Hash, p.Purpose, p.TokenHash, sqlite.Time(&p.ExpiresAt))
		return err
	})
}

// Pass returns the pass with this hash, or nil.
func (l *Ledger) Pass(ctx context.Context, hash string) (*Pass, error) {
	return first(sqlite.Rows(ctx, l.db, func(row *sql.Rows, p *Pass) error {
		return row.Scan(&p.Hash, &p.Purpose, &p.TokenHash, sqlite.Time(&p.ExpiresAt))
	}, `SELECT hash, purpose, token_hash, expires_at FROM passes WHERE hash = ?`, hash))
}

// DeletePass deletes a pass. Of several callers that race, exactly one is told that it did.
func (l *Ledger) DeletePass(ctx context.Context, hash string) (deleted bool, err error) {
	return changedRows(l.db.ExecContext(ctx, `DELETE FROM passes WHERE hash = ?`, hash))
}
