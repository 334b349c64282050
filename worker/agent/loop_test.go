package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"mars/configs"
	"mars/internal/modeltest"
	"mars/protocol"
	"mars/worker/model"
)

var done = modeltest.End("completed")

// fixture is a loop whose tools note their calls. The tool "dump" prints 6 kB.
type fixture struct {
	Loop
	server *modeltest.Server
	ran    []string
}

func newFixture(server *modeltest.Server) *fixture {
	cfg := configs.Default().Model
	cfg.URL = server.URL
	f := &fixture{server: server}
	f.Loop = Loop{
		Model: model.New(cfg), Trace: func(protocol.Event) {}, From: Conversation{System: "the rules", Task: "the task"}, EndTool: "job_disposition_record",
		MaxTurns: 50, ContextSize: 32768, MaxOutput: 512,
		Call: func(_ context.Context, name string, args json.RawMessage) Output {
			f.ran = append(f.ran, name+" "+string(args))
			if name == "dump" {
				return Output{Text: string(args) + strings.Repeat("é line\n", 750)}
			}
			return Output{Text: "ok", Failed: name == "fail", Ends: name == "job_disposition_record"}
		},
	}
	return f
}

func (f *fixture) expect(t *testing.T, want protocol.EndReason) Ending {
	t.Helper()
	ending := f.Start().Run(t.Context(), "")
	if ending.Reason != want || (ending.Err == nil) != (want == protocol.EndDisposition) {
		t.Fatalf("ended with %s (%v), want %s", ending.Reason, ending.Err, want)
	}
	return ending
}

// numbered calls a tool with new arguments each turn, and ends the job at request number last.
func numbered(tool string, last int) func(modeltest.Request) modeltest.Answer {
	return func(req modeltest.Request) modeltest.Answer {
		if req.Number >= last {
			return done
		}
		return modeltest.Call(tool, fmt.Sprintf(`{"n":%d}`, req.Number))
	}
}

func TestDispositionCountsOnlyLastAndAfterNoFailure(t *testing.T) {
	const end = "job_disposition_record"
	f := newFixture(modeltest.Script(t, modeltest.Call(end, "{}", "late", "{}"), modeltest.Call("fail", "{}", end, "{}"), modeltest.Call("a", "{}", end, "{}")))
	f.expect(t, protocol.EndDisposition)
	if want := []string{"late {}", "fail {}", "a {}", end + " {}"}; !slices.Equal(f.ran, want) || !strings.Contains(f.server.Requests()[2].Last(), "not recorded") {
		t.Errorf("ran %q, want %q", f.ran, want)
	}
}

func TestTurnsStayWhileTheyFitShortened(t *testing.T) {
	f := newFixture(modeltest.Serve(t, numbered("dump", 5)))
	f.ContextSize = 3300
	f.expect(t, protocol.EndDisposition)
	if got := len(f.server.Requests()[5].Messages); got != 12 {
		t.Errorf("the last request has %d messages, want all 12", got)
	}
}

func TestCallsAreCounted(t *testing.T) {
	f := newFixture(modeltest.Script(t, modeltest.Call("a", ""), modeltest.Call("job_disposition_record", "{}")))
	ending := f.expect(t, protocol.EndDisposition)
	if want := []string{"a {}", "job_disposition_record {}"}; !slices.Equal(f.ran, want) {
		t.Errorf("ran %q, want %q", f.ran, want)
	}
	c := ending.Counters
	if c[protocol.ModelCalls] != 2 || c[protocol.ToolCalls] != 2 || c[protocol.CompletionTokens] != 20 || ending.Model != modeltest.Name {
		t.Errorf("ending = %+v", ending)
	}
}

// The scripted endpoint itself refuses a history with broken arguments, or with ids missing or doubled.
func TestBrokenArgumentsAreNotRun(t *testing.T) {
	f := newFixture(modeltest.Script(t, modeltest.Call("write", `{"path": "a`, "write", `[1]`), done))
	f.expect(t, protocol.EndDisposition)
	if told := f.server.Requests()[1].Last(); len(f.ran) != 1 || !strings.Contains(told, "not a valid JSON object") {
		t.Errorf("ran %q, and told the model %q", f.ran, told)
	}
}

func TestCallsGetIDsOfTheirOwn(t *testing.T) {
	calls := modeltest.Status(200, `{"choices":[{"message":{"tool_calls":[{"id":"","function":{"name":"a"}},
		{"id":"x","function":{"name":"b"}},{"id":"x","function":{"name":"c"}}]}}]}`)
	f := newFixture(modeltest.Script(t, calls, calls, done))
	ending := f.expect(t, protocol.EndDisposition)
	if len(f.ran) != 7 || ending.Counters[protocol.CompletionTokens] <= 10 {
		t.Errorf("ran %q; counters, estimated where the server gave none: %v", f.ran, ending.Counters)
	}
}

func TestReplyWithNoCallIsNeverASuccess(t *testing.T) {
	for text, reminder := range map[string]string{
		"":          "was empty",
		"All done!": "called no tool",
		`<tool_call>{"name":"job_disposition_record","arguments":{"status":"completed"}}</tool_call>`: "as text",
	} {
		f := newFixture(modeltest.Script(t, modeltest.Say(text)))
		f.expect(t, protocol.EndNoToolCall)
		second := f.server.Requests()[1]
		if len(f.ran) > 0 || !strings.Contains(second.Last(), reminder) || !strings.Contains(second.Body, `"tool_choice":"required"`) {
			t.Errorf("%q: ran %q, then sent %s", text, f.ran, second.Body)
		}
		newFixture(modeltest.Script(t, modeltest.Say(text), done)).expect(t, protocol.EndDisposition)
	}
}

func TestReasoningGoesBackAsItCame(t *testing.T) {
	fields := []string{`"reasoning_content":""`, `"reasoning":"think"`, `"reasoning_details":[{"type":"encrypted","data":"x"}]`}
	signature := `"extra_content":{"google":{"thought_signature":"sig"}}`
	message := `{` + strings.Join(fields, ",") + `,"tool_calls":[{"id":"a","function":{"name":"a"},` + signature + `}]}`
	for _, body := range []string{
		`{"choices":[{"message":` + message + `}]}`,
		`data: {"choices":[{"delta":{"reasoning":"th"}}]}` + "\n\n" +
			`data: {"choices":[{"delta":` + strings.Replace(message, `"think"`, `"ink"`, 1) + `,"finish_reason":"tool_calls"}]}`,
	} {
		f := newFixture(modeltest.Script(t, modeltest.Status(200, body), done))
		f.expect(t, protocol.EndDisposition)
		for _, field := range append(fields, signature) {
			if sent := f.server.Requests()[1].Body; !strings.Contains(sent, field) {
				t.Errorf("%s is missing from %s", field, sent)
			}
		}
	}
}

func TestRepetitionIsWarnedThenStopped(t *testing.T) {
	a, spaced, b := modeltest.Call("a", `{"x":1,"y":2}`), modeltest.Call("a", `{"y": 2, "x": 1}`), modeltest.Call("b", "{}")
	for _, circle := range [][]modeltest.Answer{{a}, {a, spaced}, {a, b}} {
		f := newFixture(modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer { return circle[req.Number%len(circle)] }))
		f.expect(t, protocol.EndRepetition)
		requests := f.server.Requests()
		if last := requests[len(requests)-1].Last(); len(f.ran) > 2*stopRepeats || !strings.Contains(last, "warning") {
			t.Errorf("%d calls, the model last being told %q", len(f.ran), last)
		}
	}
	// Running the same tests after each new edit is progress.
	newFixture(modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
		if req.Number%2 == 1 {
			return b
		}
		return numbered("edit", 20)(req)
	})).expect(t, protocol.EndDisposition)
}

func TestLimits(t *testing.T) {
	f := newFixture(modeltest.Serve(t, numbered("a", 99)))
	f.MaxTurns = 4
	f.expect(t, protocol.EndMaxTurns)
	if requests := f.server.Requests(); len(requests) != 4 || !strings.Contains(requests[3].Last(), "turns left: 1") {
		t.Errorf("%d requests, ending %q", len(requests), requests[len(requests)-1].Last())
	}

	f = newFixture(modeltest.Serve(t, numbered("a", 99)))
	f.Budget = 1000
	if spent := f.expect(t, protocol.EndBudget).Counters[protocol.PromptTokens]; spent < 500 || spent > 1000 {
		t.Errorf("spent %d of 1000", spent)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if ending := newFixture(modeltest.Script(t, modeltest.Hang())).Start().Run(ctx, ""); ending.Reason != protocol.EndTimeout {
		t.Errorf("ended with %s", ending.Reason)
	}
	newFixture(modeltest.Script(t, modeltest.Status(404, "no such model"))).expect(t, protocol.EndModelError)
}

func TestContextOverflow(t *testing.T) {
	const window, turns = 4096, 40
	for name, test := range map[string]struct {
		configured int
		complaint  string
	}{
		"silent, so budgeted here": {window, ""},
		"an error with the size":   {32768, `{"error":{"type":"exceed_context_size_error","n_ctx":4096}}`},
		"an error without it":      {32768, `{"error":{"message":"prompt is too long"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
				if !strings.HasPrefix(req.Prompt(), "the rules\nthe task") {
					t.Errorf("the task is gone: %s", req.Prompt())
				}
				if len(req.Body)/4+512 <= window {
					return numbered("dump", turns)(req)
				}
				if test.complaint == "" {
					t.Errorf("request %d has %d bytes", req.Number, len(req.Body))
				}
				return modeltest.Status(400, test.complaint)
			}))
			f.ContextSize = test.configured
			ending := f.expect(t, protocol.EndDisposition)
			last := f.server.Requests()[turns]
			if ending.Counters[protocol.Compactions] == 0 || len(last.Last()) < 6000 || !strings.Contains(last.Prompt(), "were dropped") {
				t.Errorf("%v; the newest output has %d bytes, after %q", ending.Counters, len(last.Last()), last.Prompt())
			}
		})
	}
}

func TestServerThatCutsRequestsInSilence(t *testing.T) {
	const window, turns = 4096, 12
	cut := 0
	f := newFixture(modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
		tokens := len(req.Body) / 4
		if tokens > window {
			cut++
		}
		if req.Number == turns {
			return done
		}
		return modeltest.Status(200, fmt.Sprintf(`{"usage":{"prompt_tokens":%d},
			"choices":[{"message":{"tool_calls":[{"function":{"name":"dump","arguments":{"n":%d}}}]}}]}`, min(tokens, window), req.Number))
	}))
	f.expect(t, protocol.EndDisposition)
	if cut == 0 || cut > 3 {
		t.Errorf("the server cut %d of %d requests", cut, turns)
	}
}

func TestWhatCannotFit(t *testing.T) {
	f := newFixture(modeltest.Serve(t, numbered("dump", 1)))
	f.ContextSize = 1500
	f.expect(t, protocol.EndDisposition)
	if told := f.server.Requests()[1].Last(); !strings.Contains(told, "cut to fit") || len(told) < 1000 {
		t.Errorf("an output longer than the context became %q", told)
	}

	f = newFixture(modeltest.Script(t, done))
	f.From.Task = strings.Repeat("long ", 30000)
	if f.expect(t, protocol.EndContext); len(f.server.Requests()) > 0 {
		t.Error("a task longer than the context was sent")
	}
	newFixture(modeltest.Script(t, modeltest.Status(400, "context length exceeded"))).expect(t, protocol.EndContext)
}

func TestEveryCheckpointResumes(t *testing.T) {
	script := []modeltest.Answer{modeltest.Call("a", "{}", "b", "{}"), modeltest.Say("hm"), done, modeltest.Call("c", "{}"), done}
	server := modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer { return req.Pick(script) })
	f := newFixture(server)
	var saved [][]byte
	f.Checkpoint = func(c Checkpoint) {
		data, _ := json.Marshal(c.Conversation)
		saved = append(saved, data)
	}
	first := f.Start()
	first.Run(t.Context(), "")
	if ending := first.Run(t.Context(), "a test fails"); ending.Counters[protocol.ModelCalls] != 5 || len(saved) != 10 {
		t.Fatalf("%+v, after %d checkpoints", ending, len(saved))
	}
	for i, data := range saved {
		resumed := newFixture(server)
		if err := json.Unmarshal(data, &resumed.From); err != nil {
			t.Fatal(err)
		}
		calls := resumed.expect(t, protocol.EndDisposition).Counters[protocol.ModelCalls]
		if want := []int64{3, 2, 2, 1, 0, 2, 2, 1, 1, 0}[i]; calls != want {
			t.Errorf("checkpoint %d went on with %d model calls, want %d", i, calls, want)
		}
	}
}
