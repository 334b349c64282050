package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"mars/internal/failure"
	"mars/protocol"
)

// Call is the outcome of one call.
type Call struct {
	Tool   string `json:"tool"`
	Result Result `json:"result"`
	// Output is the text that a model gets, within the session's limit.
	Output    string `json:"output"`
	ExitCode  int    `json:"exit_code"`
	Truncated bool   `json:"truncated"`
	// Duration is in nanoseconds in JSON.
	Duration time.Duration `json:"duration"`
	// Untouched means that a tool which may change the tree is known not to have.
	Untouched bool `json:"-"`
}

// Call runs a tool for the session's caller, if the gates admit it. With an error
// too, the Call is filled in, and its Output tells a model what went wrong.
func (s *Session) Call(ctx context.Context, name string, args json.RawMessage) (Call, error) {
	start := time.Now()
	t, err := Lookup(name)
	if err == nil {
		err = s.Check(t)
	}
	if err != nil {
		return finishCall(name, nil, err, s.MaxOutputBytes, start), err
	}
	result, err := t.guarded(ctx, func(ctx context.Context) (Result, error) { return t.run(ctx, s, args) })
	call := finishCall(name, result, err, s.MaxOutputBytes, start)
	s.count(call)
	if t.Access != ReadOnly && s.Audit != nil {
		s.Audit(context.WithoutCancel(ctx), call)
	}
	return call, err
}

// finishCall describes a call that gave a result or an error.
func finishCall(name string, result Result, err error, maxOutputBytes int, start time.Time) Call {
	call := Call{Tool: name}
	if err != nil {
		call.ExitCode = 1
		call.Output, call.Truncated = cut("error: "+failure.Line(err), maxOutputBytes)
	} else {
		call.Result = result
		call.Output, call.Truncated = cut(result.Text(), maxOutputBytes)
	}
	if r, ok := call.Result.(interface{ ExitCode() int }); ok {
		call.ExitCode = r.ExitCode()
	}
	if r, ok := call.Result.(interface{ truncated() bool }); ok && r.truncated() {
		call.Truncated = true
	}
	if r, ok := call.Result.(interface{ untouched() bool }); ok {
		call.Untouched = r.untouched()
	}
	call.Duration = time.Since(start)
	return call
}

// guarded runs one of the tool's handlers within the tool's time limit.
func (t *Tool) guarded(parent context.Context, run func(context.Context) (Result, error)) (result Result, err error) {
	ctx, cancel := context.WithTimeout(parent, t.Timeout)
	defer cancel()
	defer func() {
		// One bad call must not end a server, or a job and its work.
		if r := recover(); r != nil {
			err = fmt.Errorf("%s crashed: %v", t.Name, r)
		}
	}()
	result, err = run(ctx)
	if err != nil && parent.Err() == nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("%s timed out after %s: %w", t.Name, t.Timeout, err)
	}
	return result, err
}

// exploration is how widely a call looked through the repo without the graph.
type exploration int

const (
	narrow exploration = iota
	broadSearch
	bulkRead
	shellSearch
)

func (s *Session) count(call Call) {
	size := int64(len(call.Output))
	add := protocol.Counters{}
	if strings.HasPrefix(call.Tool, "code_") {
		add[protocol.GraphToolCalls], add[protocol.GraphOutputBytes] = 1, size
		if call.ExitCode == 0 {
			add[protocol.GraphToolSuccess] = 1
		}
	}
	if r, ok := call.Result.(interface{ exploration() exploration }); ok && r.exploration() != narrow {
		add[protocol.BroadToolCalls], add[protocol.BroadOutputBytes] = 1, size
		switch r.exploration() {
		case bulkRead:
			add[protocol.BulkFileReadCalls], add[protocol.BulkFileReadBytes] = 1, size
		case shellSearch:
			add[protocol.BroadShellSearchCalls] = 1
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counters.Add(add)
}
