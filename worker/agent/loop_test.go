package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mars/configs"
	"mars/internal/failure"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker/model"
)

var done = modeltest.End("completed")

// fixture is a job whose tools note their calls. The tool "dump" prints 6 kB.
type fixture struct {
	Job
	cfg    configs.Model
	server *modeltest.Server
	ran    []string
}

func newFixture(server *modeltest.Server) *fixture {
	f := &fixture{server: server, cfg: configs.Default().Model}
	f.cfg.URL, f.cfg.Name, f.cfg.ContextSize, f.cfg.MaxOutputTokens = server.URL, modeltest.Name, 32768, 512
	f.Job = Job{
		From: Conversation{System: "the rules", Task: "the task"}, EndTool: "job_disposition_record",
		Meter: &Meter{Trace: func(protocol.Event) {}, Limits: Limits{Turns: 50, Time: time.Hour}},
		Tools: []model.ToolDefinition{{Name: "dump", Parameters: json.RawMessage(`{"type":"object"}`)}},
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

func (f *fixture) start(t *testing.T) *Loop {
	client := model.New(f.cfg)
	f.Meter.Watch(client)
	return NewLoop(f.Job, client, client.Limits(t.Context()))
}

func (f *fixture) expect(t *testing.T, want protocol.EndReason) Ending {
	t.Helper()
	ending := f.start(t).Run(t.Context(), "")
	if ending.Reason != want || (ending.Err == nil) != (want == protocol.EndDisposition) {
		t.Fatalf("ended with %s (%v), want %s", ending.Reason, ending.Err, want)
	}
	return ending
}

// onEachAPI runs a test with a way to make fixtures that speak one API, and which no endpoint may refuse.
func onEachAPI(t *testing.T, test func(*testing.T, func(*modeltest.Server) *fixture)) {
	for _, api := range []configs.API{configs.APIChat, configs.APIResponses, configs.APIAnthropic} {
		t.Run(string(api), func(t *testing.T) {
			test(t, func(server *modeltest.Server) *fixture {
				t.Cleanup(func() {
					for _, req := range server.Requests() {
						if req.Refused != nil {
							t.Errorf("request %d was refused: %v", req.Number, req.Refused)
						}
					}
				})
				f := newFixture(server)
				f.cfg.API = api
				return f
			})
		})
	}
}

// numbered calls a tool with new arguments each turn, and ends the job at request number last. It
// answers a request for a summary with notes.
func numbered(tool string, last int) func(modeltest.Request) modeltest.Answer {
	return func(req modeltest.Request) modeltest.Answer {
		if len(req.Offered()) == 0 {
			return modeltest.Say("my notes")
		}
		if req.Number >= last {
			return done
		}
		return modeltest.Call(tool, fmt.Sprintf(`{"n":%d}`, req.Number))
	}
}

func TestDispositionCountsOnlyLastAndAfterNoFailure(t *testing.T) {
	const end = "job_disposition_record"
	f := newFixture(modeltest.Script(t, modeltest.Call(end, "{}", "late", "{}"), modeltest.Call("fail", "{}", end, "{}"),
		modeltest.Call("a", "{}", end, "{}")))
	f.expect(t, protocol.EndDisposition)
	if want := []string{"late {}", "fail {}", "a {}", end + " {}"}; !slices.Equal(f.ran, want) ||
		!strings.Contains(f.server.Requests()[2].Last(), "not recorded") {
		t.Errorf("ran %q, want %q", f.ran, want)
	}
}

func TestTurnsStayWhileTheyFitShortened(t *testing.T) {
	f := newFixture(modeltest.Serve(t, numbered("dump", 5)))
	f.cfg.ContextSize = 4096
	f.expect(t, protocol.EndDisposition)
	if got := f.server.Requests()[5].Messages; len(got) != 12 || !strings.Contains(got[3].Content, "dropped to save room") {
		t.Errorf("the last request has %d messages, want all 12, the old ones shortened", len(got))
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
	f.Meter.Turns = 4
	f.expect(t, protocol.EndMaxTurns)
	if requests := f.server.Requests(); len(requests) != 4 || !strings.Contains(requests[3].Last(), "turns left: 1") {
		t.Errorf("%d requests, ending %q", len(requests), requests[len(requests)-1].Last())
	}

	f = newFixture(modeltest.Serve(t, numbered("a", 99)))
	f.Meter.Tokens = 1000
	if spent := f.expect(t, protocol.EndBudget).Counters[protocol.PromptTokens]; spent < 500 || spent > 1000 {
		t.Errorf("spent %d of 1000", spent)
	}

	f = newFixture(modeltest.Script(t, modeltest.Hang()))
	f.Meter.Time = 20 * time.Millisecond
	f.expect(t, protocol.EndTimeout)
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
				if !strings.Contains(req.Prompt(), "the task") {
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
			f.cfg.ContextSize = test.configured
			ending := f.expect(t, protocol.EndDisposition)
			requests := f.server.Requests()
			last := requests[len(requests)-1]
			if ending.Counters[protocol.Compactions] == 0 || len(last.Last()) < 6000 || !strings.Contains(last.Prompt(), "my notes") {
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
		if req.Number >= turns {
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
	f.cfg.ContextSize = 1500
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
	onEachAPI(t, func(t *testing.T, newFixture func(*modeltest.Server) *fixture) {
		script := []modeltest.Answer{modeltest.Call("a", `{ "x": "<b>" }`, "b", "{}"), modeltest.Say("hm"), done,
			modeltest.Call("c", "{}"), done}
		server := modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer { return modeltest.Thinking(req.Pick(script)) })
		f := newFixture(server)
		var saved [][]byte
		f.Checkpoint = func(c Checkpoint) {
			data, _ := json.Marshal(c.Conversation)
			saved = append(saved, data)
		}
		first := f.start(t)
		first.Run(t.Context(), "")
		if ending := first.Run(t.Context(), "a test fails"); ending.Counters[protocol.ModelCalls] != 5 || len(saved) != 10 {
			t.Fatalf("%+v, after %d checkpoints", ending, len(saved))
		}
		for i, data := range saved {
			resumed := newFixture(server)
			testenv.Must(t, json.Unmarshal(data, &resumed.From))
			calls := resumed.expect(t, protocol.EndDisposition).Counters[protocol.ModelCalls]
			if want := []int64{3, 2, 2, 1, 0, 2, 2, 1, 1, 0}[i]; calls != want {
				t.Errorf("checkpoint %d went on with %d model calls, want %d", i, calls, want)
			}
		}
	})
}

func TestAStoppedConversationGoesOnWithAnyAPI(t *testing.T) {
	first := newFixture(modeltest.Script(t, modeltest.Thinking(modeltest.Call("a", "{}", "b", "{"))))
	first.cfg.API = configs.APIAnthropic
	ctx, cancel := context.WithCancel(t.Context())
	first.Call = func(context.Context, string, json.RawMessage) Output {
		cancel()
		return Output{}
	}
	saved := first.start(t).Run(ctx, "").Conversation
	onEachAPI(t, func(t *testing.T, newFixture func(*modeltest.Server) *fixture) {
		f := newFixture(modeltest.Script(t, done))
		f.From = saved.Continued("go on")
		f.expect(t, protocol.EndDisposition)
		if sent := f.server.Requests()[0]; len(sent.Messages) != 6 || sent.Last() != "go on" {
			t.Errorf("sent %s", sent.Body)
		}
	})
}

func TestReasoningThatNoLongerVerifiesIsLeftOut(t *testing.T) {
	for _, api := range []configs.API{configs.APIResponses, configs.APIAnthropic} {
		server := modeltest.Script(t, modeltest.Thinking(done))
		f, next := newFixture(server), newFixture(server)
		f.cfg.API, next.cfg.API = api, api
		next.From = f.expect(t, protocol.EndDisposition).Conversation.Continued("more")
		next.Tools[0].Name = "another"
		if next.expect(t, protocol.EndDisposition); server.Requests()[1].Refused == nil {
			t.Errorf("%s: the endpoint took reasoning that was signed for other tools", api)
		}
	}
}

func TestCompactionLeavesSignedThinkingValid(t *testing.T) {
	onEachAPI(t, func(t *testing.T, newFixture func(*modeltest.Server) *fixture) {
		f := newFixture(modeltest.Serve(t,
			func(req modeltest.Request) modeltest.Answer { return modeltest.Thinking(numbered("dump", 20)(req)) }))
		f.cfg.ContextSize, f.From = 8192, f.From.Continued("use tabs")
		ending := f.expect(t, protocol.EndDisposition)
		requests, summaries := f.server.Requests(), 0
		for i, req := range requests {
			if len(req.Offered()) > 0 {
				continue
			}
			summaries++
			next := requests[i+1].Last()
			if !strings.Contains(req.Last(), "Agent calls dump") || !strings.Contains(next, "my notes") ||
				!strings.Contains(next, "use tabs") ||
				!strings.Contains(next, fmt.Sprintf(`Output: {"n":%d}`, i-1)) {
				t.Errorf("after summary %d came %.600s", summaries, next)
			}
		}
		if c := ending.Counters; summaries < 2 || c[protocol.Compactions] != int64(summaries) ||
			c[protocol.ModelCalls] != int64(len(requests)) {
			t.Errorf("%d summaries in %d requests: %v", summaries, len(requests), c)
		}
	})
}

func TestRepliesMayBeAsLongAsTheModelAllows(t *testing.T) {
	onEachAPI(t, func(t *testing.T, newFixture func(*modeltest.Server) *fixture) {
		f := newFixture(modeltest.Script(t, modeltest.Cut(modeltest.Say("The plan is")), modeltest.Cut(modeltest.Call("write", `{"a":"b`)),
			done))
		f.cfg.ContextSize, f.cfg.MaxOutputTokens = 0, 0
		f.expect(t, protocol.EndDisposition)
		requests := f.server.Requests()
		want := []int{8192, 16384} // the endpoint states no limit
		if f.cfg.API == configs.APIAnthropic {
			want = []int{modeltest.MaxOutput, modeltest.MaxOutput}
		}
		if got := []int{requests[0].MaxTokens, requests[1].MaxTokens}; !slices.Equal(got, want) || len(f.ran) != 1 {
			t.Errorf("limits of %v, want %v; ran %q", got, want, f.ran)
		}
		if m := requests[2].Messages; m[2].Content != "The plan is" || !strings.Contains(m[3].Content, "Continue") ||
			!strings.Contains(m[5].Content, "cut off") {
			t.Errorf("sent %+v", m)
		}

		f = newFixture(modeltest.Script(t, done))
		f.cfg.MaxOutputTokens = 20000
		if f.expect(t, protocol.EndDisposition); f.server.Requests()[0].MaxTokens != 20000 {
			t.Errorf("model.max_output_tokens became %d", f.server.Requests()[0].MaxTokens)
		}
	})
}

func TestAnEmptyReplyIsNeverSentBack(t *testing.T) {
	onEachAPI(t, func(t *testing.T, newFixture func(*modeltest.Server) *fixture) {
		f := newFixture(modeltest.Script(t, modeltest.Say(""), modeltest.Thinking(modeltest.Say(" \n")), done))
		if f.expect(t, protocol.EndDisposition); len(f.server.Requests()[2].Messages) != 2 {
			t.Errorf("sent %s", f.server.Requests()[2].Body)
		}
	})
}

func TestARefusalIsCalledOne(t *testing.T) {
	check := func(t *testing.T, f *fixture, want string) {
		said := failure.Line(f.expect(t, protocol.EndModelError).Err)
		if !strings.Contains(said, want) || strings.Contains(said, "tool calling") || len(f.server.Requests()) != 1 {
			t.Errorf("got %q after %d requests", said, len(f.server.Requests()))
		}
	}
	onEachAPI(t, func(t *testing.T, newFixture func(*modeltest.Server) *fixture) {
		check(t, newFixture(modeltest.Script(t, modeltest.Refuse("not this"))), "declined to answer: not this")
	})
	check(t, newFixture(modeltest.Script(t, modeltest.Status(200, `{"choices":[{"finish_reason":"content_filter"}]}`))), "content filter")
}

func TestACallThatTheServerCouldNotReadIsAskedForAgain(t *testing.T) {
	const groq = `{"error":{"message":"Failed to call a function.","code":"tool_use_failed","failed_generation":"context length"}}`
	for _, fault := range []modeltest.Answer{modeltest.Status(400, groq), modeltest.Status(200, "data: "+groq+"\n\n")} {
		f := newFixture(modeltest.Script(t, fault, done))
		if f.expect(t, protocol.EndDisposition); !strings.Contains(f.server.Requests()[1].Last(), "could not read it") {
			t.Errorf("sent %s", f.server.Requests()[1].Body)
		}
		newFixture(modeltest.Script(t, fault)).expect(t, protocol.EndNoToolCall)
	}
}

func TestAJobStopsWithinOneCallOfItsCostLimit(t *testing.T) {
	onEachAPI(t, func(t *testing.T, newFixture func(*modeltest.Server) *fixture) {
		server := modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
			return modeltest.Using(1000, 800, 100, numbered("a", 99)(req))
		})
		const perCall = 200*3 + 800*0.5 + 100*15
		f := newFixture(server)
		f.Meter.Price, f.Meter.MicroUSD = configs.Price{Input: "3", CachedInput: "0.5", Output: "15"}, 4*perCall+1
		f.Meter.Spent = protocol.Counters{protocol.CostMicroUSD: perCall}
		c := f.expect(t, protocol.EndCost).Counters
		if c[protocol.CostMicroUSD] != 4*perCall || c[protocol.CachedTokens] != 4*800 || len(server.Requests()) != 4 {
			t.Errorf("%v after %d requests", c, len(server.Requests()))
		}
	})
}

func TestAnUnknownPriceIsNotZero(t *testing.T) {
	if cost := newFixture(modeltest.Script(t, done)).expect(t, protocol.EndDisposition).Counters.CostUSD(); cost != nil {
		t.Errorf("with no price, the cost is %v", *cost)
	}
	f := newFixture(modeltest.Script(t, done))
	f.Meter.Price = configs.Price{Input: "0", Output: "0"}
	if cost := f.expect(t, protocol.EndDisposition).Counters.CostUSD(); cost == nil || *cost != 0 {
		t.Errorf("a free model costs %v", cost)
	}
}

func TestWaitingForTheProviderUsesNoneOfTheJobsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		meter, client := &Meter{Trace: func(protocol.Event) {}, Limits: Limits{Time: time.Minute}}, model.New(configs.Model{})
		meter.Watch(client)
		started := time.Now()
		_, stop := meter.Timed(t.Context())
		time.Sleep(20 * time.Second)
		stop()
		ctx, stop := meter.Timed(t.Context())
		defer stop()
		client.OnWait(nil, time.Hour)
		if <-ctx.Done(); time.Since(started) != time.Hour+time.Minute || Interrupted(ctx).Reason != protocol.EndTimeout {
			t.Errorf("%v after %s", Interrupted(ctx), time.Since(started))
		}
	})
}

func TestAnswersThatBreakOffCountTowardsTheCostLimit(t *testing.T) {
	f := newFixture(modeltest.Script(t, modeltest.Status(200, `data: {"type":"message_start","message":{"usage":{"input_tokens":700}}}`)))
	f.cfg.API, f.Meter.Price, f.Meter.MicroUSD = configs.APIAnthropic, configs.Price{Input: "1", Output: "1"}, 500
	if c := f.expect(t, protocol.EndCost).Counters; c[protocol.CostMicroUSD] != 700 {
		t.Errorf("counted %v", c)
	}
}

func TestAReplyThatBreaksBeforeItsUsageIsPaidFor(t *testing.T) {
	text := strings.Repeat("word ", 600)
	for name, c := range map[string]struct {
		api        configs.API
		events     string
		paid       bool
		completion int64
	}{
		"chat":      {configs.APIChat, `data: {"choices":[{"delta":{"content":"` + text + `"}}]}`, true, 500},
		"responses": {configs.APIResponses, `data: {"type":"response.created","response":{}}`, true, 0},
		"anthropic": {configs.APIAnthropic, `data: {"type":"message_start","message":{"usage":{"input_tokens":7,"output_tokens":1}}}` +
			"\n\n" + `data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}` +
			"\n\n" + `data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"` + text + `"}}`, true, 500},
		"an error and no reply": {configs.APIChat, `data: {"error":{"message":"no credit","code":402}}`, false, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(modeltest.Script(t, modeltest.Status(200, c.events+"\n\n")))
			f.cfg.API, f.Meter.Price, f.Meter.MicroUSD = c.api, configs.Price{Input: "1", Output: "1"}, 1
			ending := f.start(t).Run(t.Context(), "")
			if spent := ending.Counters; spent[protocol.PromptTokens] > 0 != c.paid || spent[protocol.CompletionTokens] < c.completion ||
				ending.Reason == protocol.EndCost != c.paid {
				t.Errorf("ended with %s, having counted %v", ending.Reason, spent)
			}
		})
	}
}
