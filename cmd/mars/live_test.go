package main

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker/agent"
)

// TestLive holds a short conversation with the real endpoint in MARS_MODEL_ENDPOINT. A small model
// may fail the task. The exchange must be right all the same: the server takes every request,
// tool results included, and the calls that it returns are run and counted.
func TestLive(t *testing.T) {
	if os.Getenv("MARS_LIVE") == "" {
		t.Skip("`task test:live` runs this against a real model")
	}
	t.Setenv("MARS_HOME", testenv.Dir(t))
	root := testenv.Repo(t, map[string]string{
		"add.go":                 "package demo\n\n// Add returns the sum of a and b.\nfunc Add(a, b int) int { return a - b }\n",
		".harness/manifest.yaml": "roles: {reader: {tools: [file_read, code_snippet]}}\n",
		".harness/roles/reader.md": "Call file_read on the file that the task names. " +
			"Then record approved if its code is right, or changes_requested if it is wrong.\n",
	})
	mars := func(into any, args ...string) {
		var stdout, stderr bytes.Buffer
		execute(t.Context(), append(args, "--json"), nil, &stdout, &stderr)
		if err := json.Unmarshal(stdout.Bytes(), into); err != nil || bytes.HasPrefix(stdout.Bytes(), []byte("{\n  \"status\": \"error\"")) {
			t.Fatalf("mars %v: %s%s", args, &stdout, &stderr)
		}
	}
	var job protocol.JobInfo
	mars(&job, "run", "reader", "--repo", root, "--task", "Read add.go. Is Add right?", "--max-turns", "6")
	var events []protocol.Event
	mars(&events, "jobs", "logs", job.ID)
	var traced, worked int64
	for _, event := range events {
		if event.Type != protocol.EventPrompt {
			t.Logf("%s: %s\n%s", event.Type, event.Title, event.Text)
		}
		if event.Type == protocol.EventTool {
			var call agent.ToolFigures
			testenv.Must(t, json.Unmarshal(event.Data, &call))
			if traced++; !call.Failed {
				worked++
			}
		}
	}
	var result protocol.RoleResult
	testenv.Must(t, json.Unmarshal(job.Result, &result))
	t.Logf("model %s ended with %s: %+v", result.Model, result.EndReason, result.Disposition)
	if result.EndReason == protocol.EndModelError || result.EndReason == protocol.EndContext {
		t.Errorf("the exchange broke down: %s", job.Error)
	}
	if counted := job.Counters[protocol.ToolCalls]; worked == 0 || counted < worked || counted > traced || job.Counters[protocol.PromptTokens] == 0 {
		t.Errorf("of %d traced calls %d worked; counters: %v", traced, worked, job.Counters)
	}
}
