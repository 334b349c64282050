package tools

import (
	"context"

	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/graphs"
)

// Graph returns the index of the session's tree. Using it directly feeds no counter.
func (s *Session) Graph() (*indexer.Index, error) {
	return shared(s, "graph", func() (*indexer.Index, error) {
		options := graphs.Options(s.Home, s.Config.CodeIntel, s.Root)
		options.Progress = s.IndexProgress
		index, err := indexer.Open(options)
		if err == nil && s.Watch {
			index.Watch()
		}
		return index, err
	})
}

// ReadGraph calls use with a snapshot of the graph, refreshed first unless code intelligence is off.
func (s *Session) ReadGraph(ctx context.Context, use func(graph.Reader) error) error {
	return s.readGraph(ctx, (*indexer.Index).Read, use)
}

// graphRead is one of the ways in which an index reads a refreshed graph.
type graphRead func(*indexer.Index, context.Context, func(graph.Reader) error) error

func (s *Session) readGraph(ctx context.Context, read graphRead, use func(graph.Reader) error) error {
	index, err := s.Graph()
	if err != nil {
		return err
	}
	if !s.Config.CodeIntel.Enabled {
		return index.ReadAsIs(ctx, use)
	}
	return read(index, ctx, use)
}
