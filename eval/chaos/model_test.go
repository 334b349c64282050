//go:build chaos && linux

package chaos

import (
	"regexp"
	"strings"

	"mars/internal/modeltest"
)

// Each worker has a model of its own. Its engineer commits a first step, and then signs the job's work with that worker's name.
const (
	authorFile = "author.txt"
	heldTask   = "wait to be released"
	// Every answer uses the same number of tokens.
	promptTokens, completionTokens = 1000, 10
)

// heldTurn is the request that follows the engineer's commit.
type heldTurn struct {
	worker  *workerProcess
	commit  string
	release chan struct{}
}

var commitID = regexp.MustCompile(`committed ([0-9a-f]{40})`)

func (w *world) model(worker *workerProcess, name string) *modeltest.Server {
	scripts := map[string][]modeltest.Answer{
		"planner": {modeltest.End("completed")},
		"engineer": {
			modeltest.Shell("echo done > step.txt && git add step.txt && git commit -qm Step && echo committed $(git rev-parse HEAD)"),
			modeltest.Write(authorFile, name), modeltest.Shell("sleep 0.1"), modeltest.End("completed"),
		},
		"qa": {modeltest.End("approved")},
	}
	return modeltest.Serve(w.t, func(req modeltest.Request) modeltest.Answer {
		if commit := commitID.FindStringSubmatch(req.Last()); commit != nil && strings.Contains(req.Prompt(), heldTask) {
			turn := heldTurn{worker, commit[1], make(chan struct{})}
			w.held <- turn
			select {
			case <-turn.release:
			case <-req.Gone:
				return modeltest.Hang()
			}
		}
		w.served.Add(1)
		return modeltest.Using(promptTokens, 0, completionTokens, req.Pick(scripts[req.Role()]))
	})
}
