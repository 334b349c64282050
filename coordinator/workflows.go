package coordinator

import (
	"context"
	"maps"
	"slices"
	"strings"

	"mars/coordinator/workflow"
	"mars/internal/failure"
	"mars/protocol"
)

// Workflows implements protocol.WorkflowService.
func (s *Service) Workflows(ctx context.Context, filter protocol.WorkflowFilter) (_ []protocol.Workflow, err error) {
	if filter.State != "" {
		if _, err := protocol.ParseWorkflowState(string(filter.State)); err != nil {
			return nil, failure.New(failure.Usage, "%w", err)
		}
	}
	if kinds := s.c.workflows.Kinds; filter.Kind != "" && kinds[filter.Kind] == nil {
		known := strings.Join(slices.Sorted(maps.Keys(kinds)), ", ")
		return nil, failure.New(failure.Usage, "unknown workflow kind %q: use one of %s", filter.Kind, known)
	}
	if filter.RepoID, err = s.optionalRepoID(ctx, filter.RepoID); err != nil {
		return nil, err
	}
	filter.Within = s.by.Repos
	s.closeAbandoned(ctx)
	return s.c.databases.Ledger.Workflows(ctx, filter)
}

// Workflow implements protocol.WorkflowService.
func (s *Service) Workflow(ctx context.Context, id string) (protocol.Workflow, error) {
	s.closeAbandoned(ctx)
	w, err := s.c.workflows.Get(ctx, id)
	if err == nil && !s.by.Repos.Has(w.Repos...) {
		return protocol.Workflow{}, workflow.NotFound(id)
	}
	return w, err
}

// CancelWorkflow implements protocol.WorkflowService. With no server up, the next one cancels the workflow's jobs as it starts.
func (s *Service) CancelWorkflow(ctx context.Context, id string) (protocol.Workflow, error) {
	if w, err := s.Workflow(ctx, id); err != nil {
		return w, err
	}
	return s.c.workflows.Cancel(ctx, id, s.by.Name)
}
