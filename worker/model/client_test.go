package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"mars/configs"
	"mars/internal/modeltest"
	"mars/internal/testenv"
)

const secret = "sk-test-0123456789"

var hello = Request{Messages: []Message{{Role: User, Text: "hello"}}, MaxTokens: 100}

// client returns a client that notes its pauses and does not take them.
func client(url string, changes ...func(*configs.Model)) (*Client, *[]time.Duration) {
	cfg := configs.Default().Model
	cfg.URL, cfg.Name, cfg.APIKey, cfg.Retries, cfg.MaxWait = url, modeltest.Name, secret, 3, 0
	for _, change := range changes {
		change(&cfg)
	}
	c, pauses, now := New(cfg), new([]time.Duration), time.Now()
	c.throttle = &Throttle{now: func() time.Time { return now }, sleep: func(_ context.Context, pause time.Duration) error {
		*pauses, now = append(*pauses, pause), now.Add(pause)
		return nil
	}}
	return c, pauses
}

// stream answers with one event for each piece of a tool call.
func stream(pieces ...string) modeltest.Answer {
	var body strings.Builder
	for _, piece := range pieces {
		fmt.Fprintf(&body, ": keep-alive\r\ndata: {\"choices\":[{\"delta\":{\"tool_calls\":[%s]}}]}\r\n\r\n", piece)
	}
	return modeltest.Status(http.StatusOK, body.String()+"data: [DONE]\r\n\r\n")
}

func TestEveryFormOfCallIsReadApart(t *testing.T) {
	want := []string{`read {"n":1}`, `read {"n":2}`}
	for name, answer := range map[string]modeltest.Answer{
		"as the API defines": modeltest.Call("read", `{"n":1}`, "read", `{"n":2}`),
		"objects, empty ids": modeltest.Status(200, `{"choices":[{"message":{"content":null,"tool_calls":[
			{"id":"","function":{"name":"read","arguments":{"n":1}}},{"function":{"name":"read","arguments":{"n":2}}}]}}]}`),
		"all index 0": stream(`{"index":0,"id":"a","function":{"name":"read","arguments":"{\"n\":1}"}}`,
			`{"index":0,"id":"b","function":{"name":"read","arguments":"{\"n\""}}`, `{"index":0,"function":{"arguments":":2}"}}`),
		"all index 0, no ids": stream(`{"index":0,"function":{"name":"read","arguments":{"n":1}}}`,
			`{"index":0,"function":{"name":"read","arguments":"{\"n\":2}"}}`),
		"interleaved": stream(`{"index":0,"id":"a","function":{"name":"read"}}`, `{"index":1,"id":"b","function":{"name":"read"}}`,
			`{"index":1,"function":{"arguments":"{\"n\":2}"}}`, `{"index":0,"function":{"arguments":"{\"n\":1}"}}`),
		"name in every piece": stream(`{"id":"a","function":{"name":"read","arguments":"{\"n\""}}`,
			`{"id":"a","function":{"name":"read","arguments":":1}"}}`,
			`{"id":"a","function":{"name":"read","arguments":""}}`,
			`{"index":1,"id":"b","function":{"name":"read","arguments":"{\"n\":2}"}}`),
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := client(modeltest.Script(t, answer).URL)
			reply, err := c.Complete(t.Context(), hello)
			testenv.Must(t, err)
			var got []string
			for _, call := range reply.Message.Calls {
				got = append(got, call.Name+" "+call.Arguments)
			}
			if !slices.Equal(got, want) {
				t.Errorf("calls = %q, want %q", got, want)
			}
		})
	}
}

func TestStreamedReasoningIsJoinedUnderItsSignature(t *testing.T) {
	var body strings.Builder
	for _, rest := range []string{`"text":"th"`, `"text":"ink"`, `"signature":"s"`, `"text":"more"`} {
		fmt.Fprintf(&body, `data: {"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text",%s}]}}]}`+"\n\n", rest)
	}
	reply, err := readReply(strings.NewReader(body.String()+"data: [DONE]\n"), &chatDecoder{})
	reasoning, _ := reasoningAs[chatReasoning](reply.Message)
	const want = `[{"signature":"s","text":"think","type":"reasoning.text"} {"type":"reasoning.text","text":"more"}]`
	if got := fmt.Sprintf("%s", reasoning.ReasoningDetails); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestPassingFaultsAreWaitedOut(t *testing.T) {
	for name, fault := range map[string]modeltest.Answer{
		"error with HTTP 200": modeltest.Status(200, `{"error":{"message":"overloaded","code":502}}`),
		"error as a string":   modeltest.Status(200, `{"error":"overloaded"}`),
		"error in mid-stream": modeltest.Status(200,
			"data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\ndata: {\"error\":{\"message\":\"x\"}}\n\n"),
		"stream that breaks":   modeltest.Status(200, "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n"),
		"empty body":           modeltest.Status(200, ""),
		"gateway's error page": modeltest.Status(502, "<html>Bad Gateway</html>"),
	} {
		t.Run(name, func(t *testing.T) {
			c, pauses := client(modeltest.Script(t, fault, fault, modeltest.Say("fine")).URL)
			reply, err := c.Complete(t.Context(), hello)
			if err != nil || reply.Message.Text != "fine" || len(*pauses) != 2 || (*pauses)[1] <= (*pauses)[0] {
				t.Errorf("got %q, %v after pauses of %v", reply.Message.Text, err, *pauses)
			}
		})
	}
}

func TestRetriesAreBounded(t *testing.T) {
	const s = time.Second
	for name, test := range map[string]struct {
		answer modeltest.Answer
		kind   Kind
		pauses []time.Duration
	}{
		"Retry-After":          {modeltest.Status(429, "{}", "Retry-After", "7"), Unavailable, []time.Duration{7 * s, 7 * s, 7 * s}},
		"Retry-After of a day": {modeltest.Status(429, "{}", "Retry-After", "86400"), Unavailable, nil},
		"Gemini's RetryInfo": {modeltest.Status(429, `[{"error":{"code":429,"message":"You exceeded your current quota","details":[
			{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"38s"}]}}]`),
			Unavailable, []time.Duration{38 * s, 38 * s, 38 * s}},
		"wrong key":        {modeltest.Status(401, `{"error":{"message":"bad key `+secret+`"}}`), Rejected, nil},
		"refusal with 200": {modeltest.Status(200, `{"error":{"message":"no credit","code":402}}`), Rejected, nil},
		"redirect":         {modeltest.Status(307, "", "Location", "/v1/chat/completions"), Rejected, nil},
		"web page":         {modeltest.Status(200, "<!doctype html>"), Rejected, nil},
		"too long": {modeltest.Status(400,
			`{"error":{"message":"max_tokens is too large: the maximum context length is 4096 tokens"}}`), Overflow, nil},
	} {
		t.Run(name, func(t *testing.T) {
			server := modeltest.Script(t, test.answer)
			c, pauses := client(server.URL)
			_, err := c.Complete(t.Context(), hello)
			fault, ok := errors.AsType[*Error](err)
			if !ok || fault.Kind != test.kind || !slices.EqualFunc(*pauses, test.pauses, about) ||
				len(server.Requests()) != len(test.pauses)+1 {
				t.Fatalf("got %#v after pauses of %v", err, *pauses)
			}
			if strings.Contains(err.Error(), secret) || test.kind == Overflow && fault.Window != 4096 {
				t.Errorf("got %#v", fault)
			}
		})
	}
}

func TestServersThatRefuseAField(t *testing.T) {
	for refused, kept := range map[string]string{
		"max_tokens": `"max_completion_tokens":100`, "max_completion_tokens": `"max_tokens":100`,
		"tool_choice": `"stream":true`, "stream_options": `"stream":true`, "stream": `"tool_choice":"required"`,
	} {
		t.Run(refused, func(t *testing.T) {
			server := modeltest.Serve(t, func(req modeltest.Request) modeltest.Answer {
				if strings.Contains(req.Body, `"`+refused+`"`) {
					return modeltest.Status(400, `{"error":{"message":"Unsupported parameter: '`+refused+`'"}}`)
				}
				return modeltest.Say("fine")
			})
			c, _ := client(server.URL)
			req := hello
			req.MustCall, req.Tools = true, oneTool
			for range 3 {
				_, err := c.Complete(t.Context(), req)
				testenv.Must(t, err)
			}
			if got := server.Requests(); len(got) > 4 || !strings.Contains(got[len(got)-1].Body, kept) {
				t.Errorf("%d requests, the last being %s", len(got), got[len(got)-1].Body)
			}
		})
	}
}

func TestEndpointAsPeoplePasteIt(t *testing.T) {
	server := modeltest.Script(t, modeltest.Say("fine"))
	root := strings.TrimSuffix(server.URL, "/v1")
	for _, url := range []string{root, root + "/", server.URL + "/", server.URL + "/chat/completions"} {
		c, _ := client(url)
		if _, err := c.Complete(t.Context(), hello); err != nil {
			t.Errorf("%s: %v", url, err)
		}
	}
	if got := server.Requests()[0].Header.Get("Authorization"); got != "Bearer "+secret {
		t.Errorf("Authorization = %q", got)
	}
}

func TestSilentOrAbsentServer(t *testing.T) {
	c, _ := client(modeltest.Script(t, modeltest.Hang()).URL)
	c.cfg.Timeout = 10 * time.Millisecond
	if _, err := c.Complete(t.Context(), hello); err == nil || !strings.Contains(err.Error(), "model.timeout") {
		t.Errorf("silent: %v", err)
	}
	closed := httptest.NewServer(nil)
	closed.Close()
	c, pauses := client(closed.URL + "/v1?token=hidden")
	if _, err := c.Complete(t.Context(), hello); err == nil || len(*pauses) > 0 || strings.Contains(err.Error(), "hidden") {
		t.Errorf("absent: %v after pauses of %v", err, *pauses)
	}
}

// about allows for the random part of a pause.
func about(got, want time.Duration) bool { return got >= want && got <= want*5/4 }

func TestFaultsThatWaitingCannotMendNameTheirCause(t *testing.T) {
	for _, test := range []struct {
		status       int
		body, remedy string
	}{
		{429, `{"error":{"message":"Request too large for gpt-4o on tokens per min (TPM): Limit 30000","code":"rate_limit_exceeded"}}`,
			"tokens a minute"},
		{413, `{"error":{"message":"Request too large for model on tokens per minute (TPM): Limit 6000"}}`, "tokens a minute"},
		{429, `{"error":{"message":"You exceeded your current quota","type":"insufficient_quota"}}`, "billing"},
		{429, `[{"error":{"details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProject"}]},{"retryDelay":"9s"}]}}]`, "quota"},
		{402, `{"error":{"message":"Insufficient Balance"}}`, "billing"},
		{400, `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low"}}`, "billing"},
		{400, `{"error":{"message":"The response was filtered","code":"content_filter"}}`, "content filter"},
	} {
		server := modeltest.Script(t, modeltest.Status(test.status, test.body))
		c, _ := client(server.URL)
		_, err := c.Complete(t.Context(), hello)
		fault, ok := errors.AsType[*Error](err)
		if !ok || fault.Kind != Rejected || !strings.Contains(fault.Remedy(), test.remedy) || len(server.Requests()) != 1 {
			t.Errorf("%s: %#v, after %d requests", test.body, err, len(server.Requests()))
		}
		if pauses := c.throttle.OwnPauses(); len(pauses) > 0 {
			t.Errorf("%s holds back other jobs: %v", test.body, pauses)
		}
	}
}

func TestAnOutageOfMinutesIsWaitedOut(t *testing.T) {
	const overloaded = `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`
	const started = `data: {"type":"message_start","message":{"usage":{"input_tokens":7}}}` + "\n\n"
	for name, fault := range map[string]modeltest.Answer{
		"529": modeltest.Status(529, overloaded), "503": modeltest.Status(503, ""),
		"429 with no pause": modeltest.Status(429, "", "Retry-After", "0"),
		"in mid-stream":     modeltest.Status(200, started+"event: error\ndata: "+overloaded+"\n\n"),
	} {
		t.Run(name, func(t *testing.T) {
			patient := func(m *configs.Model) { m.API, m.MaxWait = configs.APIAnthropic, configs.Default().Model.MaxWait }
			c, pauses := client(modeltest.Script(t, append(slices.Repeat([]modeltest.Answer{fault}, 15), modeltest.Say("fine"))...).URL,
				patient)
			wasted := 0
			c.OnBrokenReply = func(partial Reply, _ int) error {
				wasted += partial.Usage.PromptTokens
				return nil
			}
			if _, err := c.Complete(t.Context(), hello); err != nil || total(*pauses) < 8*time.Minute {
				t.Errorf("got %v after %s", err, total(*pauses))
			}
			if name == "in mid-stream" && wasted != 15*7 {
				t.Errorf("%d tokens of broken answers were counted", wasted)
			}
			c, pauses = client(modeltest.Script(t, fault).URL, patient)
			if _, err := c.Complete(t.Context(), hello); err == nil || !about(total(*pauses), 30*time.Minute) {
				t.Errorf("an endless outage gave %v after %s", err, total(*pauses))
			}
		})
	}
}

func total(pauses []time.Duration) (sum time.Duration) {
	for _, pause := range pauses {
		sum += pause
	}
	return sum
}

func TestOne429SlowsEveryJobOnItsEndpoint(t *testing.T) {
	server := modeltest.Script(t, modeltest.Status(429, "{}", "Retry-After", "20"), modeltest.Say("fine"))
	first, pauses := client(server.URL, func(m *configs.Model) { m.Retries = 0 })
	if _, err := first.Complete(t.Context(), hello); err == nil ||
		first.throttle.OwnPauses()[ThrottleKey(first.cfg.Endpoint)] != 20*time.Second {
		t.Fatalf("got %v, and pauses of %v", err, first.throttle.OwnPauses())
	}
	for want, url := range []string{modeltest.Script(t, modeltest.Say("elsewhere")).URL, server.URL} {
		other, _ := client(url)
		other.throttle = first.throttle
		if _, err := other.Complete(t.Context(), hello); err != nil || len(*pauses) != want || want > 0 &&
			!about((*pauses)[0], 20*time.Second) {
			t.Errorf("job %d: %v after pauses of %v", want, err, *pauses)
		}
	}
}
