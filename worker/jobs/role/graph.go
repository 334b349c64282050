package role

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"mars/indexer"
	"mars/indexer/briefing"
	"mars/indexer/graph"
	"mars/indexer/impact"
	"mars/protocol"
)

// blockTokens is the size of the context block, where the model's context has room for it.
const blockTokens = 1500

// usersBytes is what the users in other repos may add to it.
const usersBytes = 1500

// codeIntel returns the setting that applies to this job.
func (j *job) codeIntel() protocol.CodeIntelChoice {
	switch {
	case j.spec.WithoutGraph:
		return protocol.CodeIntelChoice{Source: "job"}
	case j.spec.CodeIntel != nil:
		return *j.spec.CodeIntel
	}
	return protocol.CodeIntelChoice{Enabled: j.Config.CodeIntel.Enabled, Source: string(j.Config.Source("code_intel.enabled"))}
}

// graphContext returns the block that the job starts from, if it gets one, and records the mode.
// A graph that cannot be had never fails the job.
func (j *job) graphContext(ctx context.Context, task, base string) (text string) {
	choice := j.codeIntel()
	use, detail := protocol.GraphUse{Mode: protocol.GraphDisabled, Source: choice.Source}, ""
	if choice.Enabled && !slices.ContainsFunc(j.offered(), isGraphTool) {
		use.Source = "allowlist"
	} else if choice.Enabled {
		block, err := j.readBlock(ctx, task, base)
		if err != nil {
			use.Mode, detail = protocol.GraphUnavailable, err.Error()
			j.counters[protocol.ContextUnavailable] = 1
		} else {
			block.Text += j.outsideUsers(ctx, block, j.share(32, usersBytes))
			use.Mode, text, detail = protocol.GraphEnabled, block.Text, block.Text
			j.countBlock(block)
		}
	}
	j.result.CodeIntel = use
	figures, _ := json.Marshal(use) // two strings
	j.trace(protocol.Event{Type: protocol.EventContext, Title: fmt.Sprintf("code intelligence: %s (%s)", use.Mode, use.Source),
		Text: detail, Data: figures})
	return text
}

func (j *job) readBlock(ctx context.Context, task, base string) (block briefing.Block, err error) {
	j.reporter.Progress(protocol.Progress{Stage: "refreshing the graph"})
	indexed, err := j.buildFirstGraph(ctx)
	if err != nil {
		return block, err
	}
	ctx, cancel := context.WithTimeout(ctx, j.Config.Agent.ContextTimeout)
	defer cancel()
	req := briefing.Request{Task: task, Change: impact.Request{BaseRef: base}, BudgetTokens: min(blockTokens, j.model.ContextSize/8)}
	err = j.session.ReadGraph(ctx, func(r graph.Reader) (err error) {
		block, err = briefing.Build(ctx, r, req)
		return err
	})
	if block.FilesIndexed += indexed; err == nil && block.Status == graph.Missing {
		err = errors.New(block.Message) // the job must not count as one that had the graph
	}
	return block, err
}

// buildFirstGraph indexes a tree that has no graph yet. In a large repo that takes longer than a block may, and happens once.
func (j *job) buildFirstGraph(ctx context.Context) (filesIndexed int, err error) {
	index, err := j.session.Graph()
	if err != nil || j.Config.CodeIntel.AutoRefreshFiles == 0 || index.Exists(ctx) {
		return 0, err
	}
	report, err := index.Refresh(ctx, indexer.RefreshOptions{})
	return report.FilesIndexed, err
}

func (j *job) countBlock(block briefing.Block) {
	j.counters.Add(protocol.Counters{
		protocol.ContextInjected: 1, protocol.ContextBytes: int64(len(block.Text)),
		protocol.ContextFilesIndexed: int64(block.FilesIndexed), protocol.ContextStaleFiles: int64(block.StaleFiles),
	})
	if block.FilesIndexed > 0 {
		j.counters[protocol.ContextRefreshed] = 1
	}
}
