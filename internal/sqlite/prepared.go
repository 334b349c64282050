package sqlite

import (
	"context"
	"database/sql"
	"sync"
)

// Prepared keeps the statements that run for every job, since compiling one costs more than running it. They end with the database.
type Prepared struct {
	DB         *sql.DB
	statements sync.Map // by their text
}

// Statement returns a query's statement. The first call takes a connection, so it must not be made inside a transaction.
func (p *Prepared) Statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if kept, ok := p.statements.Load(query); ok {
		return kept.(*sql.Stmt), nil
	}
	statement, err := p.DB.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if kept, lostRace := p.statements.LoadOrStore(query, statement); lostRace {
		return kept.(*sql.Stmt), statement.Close()
	}
	return statement, nil
}

// QueryContext implements Querier.
func (p *Prepared) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := p.Statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}
