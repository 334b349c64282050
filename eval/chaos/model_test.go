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

// commitStep can be repeated, wherever it was cut short.
const commitStep = `echo done > step.txt && git add step.txt && (git diff --cached --quiet || git commit -qm Step) &&
echo committed $(git rev-parse HEAD)`

// nextAnswer gives the first step that has not succeeded. A worker that is stopped tells its model that a call was not
// run, and a real model would then make it again.
func nextAnswer(req modeltest.Request, workerName string) modeltest.Answer {
	switch req.Role() {
	case "planner":
		return modeltest.End("completed")
	case "qa":
		return modeltest.End("approved")
	}
	steps := []modeltest.Answer{
		modeltest.Shell(commitStep), modeltest.Write(authorFile, workerName), modeltest.Shell("sleep 0.1"), modeltest.End("completed"),
	}
	done := 0
	for _, m := range req.Messages {
		if m.Role == "tool" && !strings.HasPrefix(m.Content, "error") && (done > 0 || commitID.MatchString(m.Content)) {
			done++
		}
	}
	return steps[min(done, len(steps)-1)]
}

func (w *world) model(worker *workerProcess, name string) *modeltest.Server {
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
		return modeltest.Using(promptTokens, 0, completionTokens, nextAnswer(req, name))
	})
}
