package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"mars/configs"
	"mars/internal/modeltest"
	"mars/internal/testenv"
)

var (
	allAPIs = []configs.API{configs.APIChat, configs.APIResponses, configs.APIAnthropic}
	oneTool = []ToolDefinition{{Name: "read", Parameters: json.RawMessage(`{"type":"object"}`)}}
)

func speaking(api configs.API) func(*configs.Model) { return func(m *configs.Model) { m.API = api } }

func TestEachAPIHoldsAConversation(t *testing.T) {
	wanted := map[configs.API][]string{
		configs.APIChat: {`"reasoning_effort":"high"`, `"reasoning_content":"Let me think."`},
		configs.APIResponses: {`"reasoning":{"effort":"high"}`, `"encrypted_content"`, `"store":false`, `"strict":false`,
			`"prompt_cache_key"`},
		configs.APIAnthropic: {
			`"output_config":{"effort":"high"}`, `"thinking":{"type":"adaptive"}`, `"signature"`,
			`"the rules","cache_control"`, `"hello","cache_control"`, `"two","is_error":true,"cache_control"`,
		},
	}
	for _, api := range allAPIs {
		for _, stream := range []bool{true, false} {
			t.Run(fmt.Sprint(api, " stream ", stream), func(t *testing.T) {
				calls := modeltest.Using(100, 60, 7, modeltest.Thinking(modeltest.Call("read", `{"n":1}`, "read", `{"n":2}`)))
				server := modeltest.Script(t, calls, modeltest.Say("fine"))
				c, _ := client(server.URL, func(m *configs.Model) { m.API, m.Stream, m.Effort = api, stream, "high" })
				c.Limits(t.Context())
				req := Request{System: "the rules", Messages: hello.Messages, Tools: oneTool, MaxTokens: 4000, MustCall: true}
				reply, err := c.Complete(t.Context(), req)
				testenv.Must(t, err)
				want := []Call{{"call_0_0", "read", `{"n":1}`}, {"call_0_1", "read", `{"n":2}`}}
				if !reflect.DeepEqual(reply.Message.Calls, want) ||
					reply.Usage != (Usage{PromptTokens: 100, CachedTokens: 60, CompletionTokens: 7}) {
					t.Fatalf("got %+v", reply)
				}
				req.Messages = append(req.Messages, reply.Message,
					Message{Role: Tool, CallID: "call_0_0", Text: "one"},
					Message{Role: Tool, CallID: "call_0_1", Text: "two", Failed: true})
				if reply, err = c.Complete(t.Context(), req); err != nil || reply.Message.Text != "fine" || reply.Model != modeltest.Name {
					t.Fatalf("got %+v, %v", reply, err)
				}
				first, second := server.Requests()[0], server.Requests()[1]
				for _, field := range wanted[api] {
					if !strings.Contains(second.Body, field) {
						t.Errorf("%s is missing from %s", field, second.Body)
					}
				}
				if !reflect.DeepEqual(second.Messages[:2], first.Messages) || second.API != string(api) {
					t.Errorf("the prefix changed from %v to %v", first.Messages, second.Messages)
				}
				key, bearer := second.Header.Get("X-Api-Key"), second.Header.Get("Authorization")
				if api == configs.APIAnthropic && (key != secret || bearer != "") || api != configs.APIAnthropic &&
					(key != "" || bearer == "") {
					t.Errorf("sent the headers %v", second.Header)
				}
			})
		}
	}
}

func TestOlderClaudeModelsGetAThinkingBudget(t *testing.T) {
	server := modeltest.Script(t, modeltest.Say("fine"))
	c, _ := client(server.URL, func(m *configs.Model) { m.API, m.Effort = configs.APIAnthropic, "high" })
	c.info = Info{budgetThinking: true, refusesEffort: true}
	for i, limit := range []int{5000, 100} {
		_, err := c.Complete(t.Context(), Request{Messages: hello.Messages, MaxTokens: limit})
		body := server.Requests()[i].Body
		if err != nil || strings.Contains(body, "effort") || strings.Contains(body, `"budget_tokens":2500`) != (limit == 5000) {
			t.Errorf("%v: %s", err, body)
		}
	}
}

func TestModelsThatRefuseToolsOnChatGetTheResponsesAPI(t *testing.T) {
	server := modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
		if req.API == "responses" {
			return modeltest.Say("fine")
		}
		return modeltest.Status(400, `{"error":{"message":"Function tools with reasoning_effort are not supported for gpt-5.6 in `+
			`/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'."}}`)
	})
	c, _ := client(server.URL)
	if reply, err := c.Complete(t.Context(), hello); err != nil || reply.Message.Text != "fine" {
		t.Errorf("got %+v, %v", reply, err)
	}
	c, _ = client(server.URL, speaking(configs.APIChat))
	_, err := c.Complete(t.Context(), hello)
	if fault, ok := errors.AsType[*Error](err); !ok || fault.Remedy() != "set model.api to responses" {
		t.Errorf("with model.api set to chat: %v", err)
	}
}

func TestAServersLimitOnRepliesIsLearned(t *testing.T) {
	for _, complaint := range []string{
		"max_tokens is too large: 50000. This model supports at most 16384 completion tokens, whereas you provided 50000.",
		"max_tokens: 50000 > 16384, which is the maximum allowed number of output tokens",
		"`max_tokens` must be less than or equal to `16384`",
		"Invalid max_tokens value, the valid range of max_tokens is [1, 16384]",
	} {
		server := modeltest.Script(t, modeltest.Status(400, fmt.Sprintf(`{"error":{"message":%q}}`, complaint)), modeltest.Say("fine"))
		c, _ := client(server.URL)
		if _, err := c.Complete(t.Context(), Request{Messages: hello.Messages, MaxTokens: 50000}); err != nil ||
			server.Requests()[1].MaxTokens != 16384 {
			t.Errorf("%s: %v", complaint, err)
		}
	}
}

func TestPingsAreIgnoredAndEveryTokenIsCounted(t *testing.T) {
	const reply = "data: {\"type\":\"ping\"}\n\ndata: {\"choices\":[{\"delta\":{\"content\":\"a\"},\"finish_reason\":\"stop\"}],%s}\n\n"
	for usage, want := range map[string]Usage{
		`"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":915}`: {PromptTokens: 10, CompletionTokens: 905},
		`"x_groq":{"usage":{"prompt_tokens":10,"completion_tokens":5}}`:         {PromptTokens: 10, CompletionTokens: 5},
		`"usage":{"prompt_tokens":10,"completion_tokens":5,"prompt_cache_hit_tokens":8}`: {PromptTokens: 10, CachedTokens: 8,
			CompletionTokens: 5},
	} {
		if got, err := readReply(strings.NewReader(fmt.Sprintf(reply, usage)), &chatDecoder{}); err != nil || got.Usage != want {
			t.Errorf("%s: %+v, %v", usage, got.Usage, err)
		}
	}
}

func TestWritesToTheCacheCostMore(t *testing.T) {
	reply, err := readReply(strings.NewReader(`{"content":[],"usage":{"input_tokens":10,"cache_read_input_tokens":1000,
		"cache_creation_input_tokens":300,"cache_creation":{"ephemeral_1h_input_tokens":100},"output_tokens":5}}`), &anthropicDecoder{})
	testenv.Must(t, err)
	if got := reply.Usage.MicroUSD(configs.Price{Input: "4", CachedInput: "0.4", Output: "20"}); got != 10*4+400+200*5+100*8+5*20 {
		t.Errorf("%+v costs %d", reply.Usage, got)
	}
}

func TestLimitsComeFromTheEndpoint(t *testing.T) {
	for entry, want := range map[string][2]int{
		`"id":"scripted","max_model_len":8192`:                                              {8192, 0},
		`"id":"scripted","context_length":9000,"top_provider":{"max_completion_tokens":70}`: {9000, 70},
		`"id":"scripted","meta":{"n_ctx_train":131072},"capabilities":["completion"]`:       {32768, 0},
		`"id":"models/scripted","context_window":5000,"max_completion_tokens":70`:           {5000, 70},
		`"id":"another","max_model_len":8192`:                                               {32768, 0},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter,
			_ *http.Request) {
			fmt.Fprintf(w, `{"data":[{%s}]}`, entry)
		}))
		c, _ := client(server.URL)
		if got := c.Limits(t.Context()); [2]int{got.ContextSize, got.MaxOutput} != want {
			t.Errorf("%s: %+v", entry, got)
		}
		server.Close()
	}
}

// FuzzStreams reads any bytes as each API's answer. Nothing may panic, the way in which the bytes
// arrive may not matter, and a reply that is taken must be fit to store, to price and to send back.
func FuzzStreams(f *testing.F) {
	for _, api := range allAPIs {
		for _, answer := range []modeltest.Answer{modeltest.Thinking(modeltest.Call("read", `{"n":1}`)),
			modeltest.Cut(modeltest.Say("é"))} {
			for _, stream := range []bool{true, false} {
				c, _ := client(modeltest.Script(f, answer).URL, func(m *configs.Model) { m.API, m.Stream = api, stream })
				body, _ := c.api.encode(hello, Info{})
				_ = c.exchange(f.Context(), call{path: c.api.path(), body: body}, func(_ http.Header, from io.Reader) error {
					seed, err := io.ReadAll(from)
					f.Add(seed)
					f.Add(seed[:len(seed)/2])
					return err
				})
			}
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range allAPIs {
			api := newAPI(name, configs.Model{})
			reply, err := readReply(bytes.NewReader(data), api.newDecoder())
			slowly, slowErr := readReply(iotest.OneByteReader(bytes.NewReader(data)), api.newDecoder())
			if (err == nil) != (slowErr == nil) || !reflect.DeepEqual(reply, slowly) {
				t.Fatalf("%s: %+v, %v; byte by byte: %+v, %v", name, reply, err, slowly, slowErr)
			}
			if cost := reply.Usage.MicroUSD(configs.Price{Input: "3", CachedInput: "0", Output: "15"}); cost < 0 {
				t.Fatalf("%s: %+v costs %d", name, reply.Usage, cost)
			}
			for i := range reply.Message.Calls {
				reply.Message.Calls[i].Arguments = "{}" // as the agent repairs them
			}
			_, storeErr := json.Marshal(reply.Message)
			if _, sendErr := api.encode(Request{Messages: []Message{reply.Message}}, Info{}); storeErr != nil || sendErr != nil {
				t.Fatalf("%s: %+v: %v, %v", name, reply.Message, storeErr, sendErr)
			}
		}
	})
}
