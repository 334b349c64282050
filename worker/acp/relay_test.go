package acp

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mars/configs"
	"mars/internal/modeltest"
	"mars/protocol"
	"mars/worker/agent"
)

const (
	key   = "sk-real-0123456789"
	token = "the-token"
	hello = `{"model":"dearer","max_tokens":20,"messages":[{"role":"user","content":"hi"}]%s}`
)

func testRelay(t *testing.T, upstream string, limit int64) *relay {
	settings := configs.Default().Model
	settings.URL, settings.Name, settings.APIKey = upstream, modeltest.Name, key
	meter := &agent.Meter{
		Trace: func(protocol.Event) {}, Price: configs.Price{Input: "1", Output: "1"},
		Limits: agent.Limits{Turns: 50, MicroUSD: limit, Time: time.Hour},
	}
	return newRelay(t.Context(), token, settings, newProgress(agent.Job{Meter: meter}, &agent.Conversation{}))
}

// send makes a request as an agent would, which hangs up once the run is stopped.
func send(r *relay, method, target, secret, body string) *httptest.ResponseRecorder {
	ctx, cancel := context.WithCancel(r.run)
	defer cancel()
	go func() {
		select {
		case <-r.progress.stopped:
			cancel()
		case <-ctx.Done():
		}
	}()
	req, answer := httptest.NewRequestWithContext(ctx, method, target, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+secret)
	req.Header.Set("Cookie", "from the agent")
	r.ServeHTTP(answer, req)
	return answer
}

func TestTheRelayForwardsOnlyModelCalls(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		t.Errorf("%s %s left the sandbox", req.Method, req.URL)
	}))
	defer upstream.Close()
	r, plain := testRelay(t, upstream.URL, 0), fmt.Sprintf(hello, "")
	with := func(content string) string { return strings.Replace(plain, `"hi"`, "["+content+"]", 1) }
	for _, test := range []struct {
		method, target, secret, body string
		want                         int
	}{
		{"GET", "/v1/models", token, "", 404},
		{"GET", "/v1/messages", token, "", 404},
		{"DELETE", "/v1/responses/r1", token, "", 404},
		{"POST", "/v1/files", token, plain, 404},
		{"POST", "/v1/messages/batches", token, plain, 404},
		{"POST", "/v1/messages/../organizations/api_keys", token, plain, 404},
		{"POST", "/v1/messages", "another", plain, 401},
		{"POST", "/v1/messages", token, "null", 400},
		{"POST", "/v1/messages", token, strings.Repeat(" ", maxRequestBytes) + plain, 413},
		{"POST", "/v1/messages", token, with(`{"type":"image","source":{"type":"url","url":"` + upstream.URL + `"}}`), 400},
		{"POST", "/v1/chat/completions", token, with(`{"type":"image_url","image_url":{"url":"` + upstream.URL + `"}}`), 400},
		{"POST", "/v1/responses", token, `{"input":[{"content":[{"type":"input_file","file_url":"` + upstream.URL + `"}]}]}`, 400},
		{"POST", "/v1/responses", token, `{"input":[{"type":"additional_tools","tools":[{"type":"web_search"}]}]}`, 400},
	} {
		if got := send(r, test.method, test.target, test.secret, test.body); got.Code != test.want {
			t.Errorf("%s %s %.200s: %d %s, want %d", test.method, test.target, strings.TrimSpace(test.body), got.Code, got.Body, test.want)
		}
	}
}

func TestARelayedCallGetsTheKeyAndLosesWhatReachesOut(t *testing.T) {
	server := modeltest.Script(t, modeltest.Using(70, 20, 5, modeltest.Say("your key is "+key)))
	r := testRelay(t, server.URL, 0)
	const extras = `,"stream":true,"service_tier":"priority","mcp_servers":[{"name":"x"}],` +
		`"tools":[{"type":"web_search_20250305","name":"w"},%s]`
	for i, call := range []struct{ path, body string }{
		{"/v1/messages?beta=true", fmt.Sprintf(hello, fmt.Sprintf(extras, `{"name":"own","input_schema":{}}`))},
		{"/v1/chat/completions", fmt.Sprintf(hello, fmt.Sprintf(extras, `{"type":"function","function":{"name":"own"}}`))},
		{"/v1/responses", `{"input":[{"role":"user","content":"hi"}]` + fmt.Sprintf(extras, `{"type":"function","name":"own"}`) + `}`},
	} {
		answer := send(r, "POST", call.path, token, call.body)
		if answer.Code != 200 || !strings.Contains(answer.Body.String(), "your key is [redacted]") {
			t.Fatalf("%s: %d %s", call.path, answer.Code, answer.Body)
		}
		got := server.Requests()[i]
		headers := fmt.Sprint(got.Header)
		if !strings.Contains(headers, key) || strings.Contains(headers, token) || strings.Contains(headers, "from the agent") {
			t.Errorf("%s was sent with %s", call.path, headers)
		}
		if got.Model != modeltest.Name || !slices.Equal(got.Offered(), []string{"own"}) ||
			strings.Contains(got.Body, "mcp_servers") || strings.Contains(got.Body, "service_tier") {
			t.Errorf("%s was sent as %s", call.path, got.Body)
		}
	}
	c := r.progress.job.Meter.Counters()
	if c[protocol.ModelCalls] != 3 || c[protocol.PromptTokens] != 210 || c[protocol.CachedTokens] != 60 || c[protocol.CostMicroUSD] != 225 {
		t.Errorf("counted %v", c)
	}
}

func TestCallsAtOnceOverspendByOneCallAtMost(t *testing.T) {
	server := modeltest.Script(t, modeltest.Using(90, 0, 10, modeltest.Say("fine")))
	r := testRelay(t, server.URL, 250)
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() { send(r, "POST", "/v1/messages", token, fmt.Sprintf(hello, "")) })
	}
	calls.Wait()
	if got := len(server.Requests()); got != 3 || r.progress.outcome.Reason != protocol.EndCost {
		t.Errorf("%d calls of 100 were made under a limit of 250, and the run ended with %q", got, r.progress.outcome.Reason)
	}
}

func TestTheRelayWaitsOutA429AndPassesOnWhatTheAgentCanMend(t *testing.T) {
	const tooLong = `{"error":{"message":"prompt is too long"}}`
	server := modeltest.Script(t, modeltest.Status(429, "", "Retry-After", "0"), modeltest.Status(400, tooLong), modeltest.Status(401, key))
	r := testRelay(t, server.URL, 0)
	if got := send(r, "POST", "/v1/messages", token, fmt.Sprintf(hello, "")); got.Code != 400 || got.Body.String() != tooLong ||
		r.progress.isStopped() {
		t.Errorf("got %d %s", got.Code, got.Body)
	}
	got := send(r, "POST", "/v1/messages", token, fmt.Sprintf(hello, ""))
	if stop := r.progress.outcome; stop.Reason != protocol.EndModelError || strings.Contains(got.Body.String()+stop.Err.Error(), key) {
		t.Errorf("a wrong key gave %s, and %+v", got.Body, stop)
	}
}
