package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"mars/internal/modeltest"
)

func init() {
	scriptCommands["model"] = startModel
	// appears FILE waits for a file that another process makes.
	scriptCommands["appears"] = func(ts *testscript.TestScript, _ bool, args []string) {
		for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if info, err := os.Stat(ts.MkAbs(args[0])); err == nil && info.Size() > 0 {
				return
			}
		}
		ts.Fatalf("%s never appeared", args[0])
	}
	// capture NAME sets a variable to the last command's output.
	scriptCommands["capture"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
	}
}

type scriptTest struct{ *testscript.TestScript }

func (s scriptTest) Cleanup(stop func()) { s.Defer(stop) }

// startModel is the command `model FILE`, which points MARS_MODEL_ENDPOINT at a scripted endpoint.
// Each line of the file is one turn: a role, then a tool and its arguments, or "end STATUS", "hang"
// or "status CODE". ROLE.2 is the role's second job. What a job was offered and told is written to
// $WORK/seen/ROLE.N, and a hanging request makes $WORK/seen/hung.
func startModel(ts *testscript.TestScript, _ bool, args []string) {
	seen := ts.MkAbs(ts.Getenv("WORK") + "/seen")
	ts.Check(os.RemoveAll(seen))
	ts.Check(os.Mkdir(seen, 0o700))
	turns := map[string][]modeltest.Answer{}
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		words := append(strings.SplitN(strings.TrimSpace(line), " ", 3), "")
		turns[words[0]] = append(turns[words[0]], scriptedAnswer(words[1], words[2], seen))
	}
	var mu sync.Mutex
	jobs := map[string]int{}
	server := modeltest.Serve(scriptTest{ts}, func(req modeltest.Request) modeltest.Answer {
		mu.Lock()
		defer mu.Unlock()
		if len(req.Messages) == 2 {
			jobs[req.Role()]++
		}
		job := fmt.Sprintf("%s.%d", req.Role(), jobs[req.Role()])
		text := fmt.Sprintf("key: %s\noffered: %s\n", req.Header.Get("Authorization"), strings.Join(req.Offered(), " "))
		for _, m := range req.Messages {
			text += m.Role + ": " + m.Content + "\n"
		}
		_ = os.WriteFile(seen+"/"+job, []byte(text), 0o600) // the script fails if it is missing
		if turns[job] == nil {
			job = req.Role()
		}
		if turns[job] == nil {
			return modeltest.Status(400, "nothing is scripted for "+job)
		}
		return req.Pick(turns[job])
	})
	ts.Setenv("MARS_MODEL_ENDPOINT", server.URL)
}

func scriptedAnswer(verb, rest, seen string) modeltest.Answer {
	switch verb {
	case "end":
		return modeltest.End(rest)
	case "status":
		code, _ := strconv.Atoi(rest)
		return modeltest.Status(code, `{"error":"scripted fault"}`)
	case "hang":
		return modeltest.Hang(func() { _ = os.WriteFile(seen+"/hung", []byte("hung"), 0o600) })
	}
	return modeltest.Call(verb, rest)
}
