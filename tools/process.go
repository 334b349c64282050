package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"mars/internal/plain"
	"mars/tools/sandbox"
)

// exitTimedOut is the code that timeout(1) gives.
const exitTimedOut = 124

// processResult is how a command ended, and both ends of what it printed.
type processResult struct {
	Output    string   `json:"output"`
	Code      int      `json:"exit_code"`
	TimedOut  bool     `json:"timed_out"`
	Truncated bool     `json:"truncated"`
	Notes     []string `json:"notes,omitempty"`

	leftAlone bool // see sandbox.Outcome.Untouched
}

func (r processResult) ExitCode() int   { return r.Code }
func (r processResult) truncated() bool { return r.Truncated }

func (r processResult) Text() string {
	footer := r.footer()
	switch {
	case r.Output == "" && footer == "":
		return "[exit code 0, no output]"
	case r.Output == "" || footer == "":
		return r.Output + footer
	}
	return strings.TrimSuffix(r.Output, "\n") + "\n" + footer
}

func (r processResult) footer() string {
	var lines []string
	for _, note := range r.Notes {
		lines = append(lines, "["+note+"]")
	}
	if r.Code != 0 {
		lines = append(lines, fmt.Sprintf("[exit code %d]", r.Code))
	}
	return strings.Join(lines, "\n")
}

// execute runs a command for at most timeout. Its failure is a result, which a model can act on.
func (s *Session) execute(
	parent context.Context, runner sandbox.Runner, timeout time.Duration, c sandbox.Command, notes ...string,
) (processResult, error) {
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	output := &capture{limit: s.MaxOutputBytes}
	tidied := plain.NewTidier(output)
	c.Output = tidied
	outcome, err := runner.Run(ctx, c)
	tidied.Flush()
	r := processResult{Code: outcome.ExitCode, Notes: append(notes, outcome.Notes...), leftAlone: outcome.Untouched}
	switch {
	case parent.Err() != nil:
		return r, parent.Err()
	case errors.Is(err, sandbox.ErrGitDiscarded):
		r.Code, r.Notes = max(r.Code, 1), append(r.Notes, err.Error())
	case err != nil:
		return r, err
	}
	if outcome.Stopped {
		r.Code, r.TimedOut = exitTimedOut, true
		r.Notes = append(r.Notes, fmt.Sprintf("timed out after %s, and was killed", timeout))
	}
	r.Output, r.Truncated = output.text(s.MaxOutputBytes - len(r.footer()) - 1)
	return r, nil
}
