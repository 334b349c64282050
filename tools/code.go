package tools

import (
	"context"
	"time"

	"mars/indexer"
	"mars/indexer/graph"
)

// queryTimeout leaves room for the refresh that precedes a query.
const queryTimeout = 5 * time.Minute

// askGraph answers one question from a refreshed snapshot of the session's graph.
func askGraph[R any](ctx context.Context, s *Session, ask func(graph.Reader) (R, error)) (R, error) {
	return askThrough(ctx, s, (*indexer.Index).Read, ask)
}

// askThrough is askGraph with a choice of how the graph is read.
func askThrough[R any](ctx context.Context, s *Session, read graphRead, ask func(graph.Reader) (R, error)) (R, error) {
	var answer R
	err := s.readGraph(ctx, read, func(r graph.Reader) (err error) {
		answer, err = ask(r)
		return err
	})
	if named, ok := any(&answer).(interface{ SetRepo(string) }); ok && s.served.Name != "" {
		named.SetRepo(s.served.Name)
	}
	return answer, err
}
