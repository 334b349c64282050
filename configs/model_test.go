package configs

import (
	"path/filepath"
	"strings"
	"testing"

	"mars/internal/repo"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestTiersNeverLendAKeyOrAPrice(t *testing.T) {
	const text = `
model:
  endpoint: https://hosted.example/v1
  name: big
  api_key: hosted-secret
  effort: high
  price: {input: 0.25, output: $2}
  tiers:
    fast: {endpoint: "http://127.0.0.1:1", name: small, context_size: 4096}
    coding: {name: coder}
    reasoning: {endpoint: "https://other.example", api_key: other-secret, api: anthropic}
`
	price := Price{Input: "0.25", Output: "$2"}
	for _, test := range []struct {
		tier, flag string
		want       Endpoint
	}{
		{"", "", Endpoint{URL: "https://hosted.example/v1", Name: "big", APIKey: "hosted-secret", Effort: "high", Price: price}},
		{"coding", "", Endpoint{URL: "https://hosted.example/v1", Name: "coder", APIKey: "hosted-secret", Effort: "high"}},
		{"fast", "", Endpoint{URL: "http://127.0.0.1:1", Name: "small", ContextSize: 4096}},
		{"reasoning", "", Endpoint{URL: "https://other.example", Name: "big", APIKey: "other-secret", API: APIAnthropic}},
		{"reasoning", "http://127.0.0.1:2", Endpoint{URL: "http://127.0.0.1:2", Name: "big", APIKey: "hosted-secret", Effort: "high", Price: price}},
	} {
		flags := map[string]string{}
		if test.flag != "" {
			flags["model.endpoint"] = test.flag
		}
		cfg, err := loadText(t, text, nil, flags)
		testenv.Must(t, err)
		if got, err := cfg.ModelFor(test.tier); err != nil || got.Endpoint != test.want || cfg.Model.Redact("hosted-secret other-secret") != "[redacted] [redacted]" {
			t.Errorf("tier %q: %+v, %v", test.tier, got.Endpoint, err)
		}
	}
}

func TestRepoSettings(t *testing.T) {
	home := testenv.Dir(t)
	t.Setenv("HOME", home)
	cfg, err := loadText(t, "repos:\r\n  - path: ~/API/\r\n    setup: Make deps, please\r\n    mounts: ~/.m2\r\n    env: [NODE_ENV=test]\r\n", nil, nil)
	testenv.Must(t, err)
	got := cfg.Repos.For(protocol.Repo{ID: "from-before-a-move", Root: filepath.Join(home, "API")})
	movedAway := cfg.Repos.For(protocol.Repo{ID: repo.ID(filepath.Join(home, "API")), Root: "/elsewhere"})
	if got.Setup != "Make deps, please" || got.Mounts[0] != filepath.Join(home, ".m2") || got.Env[0] != "NODE_ENV=test" || movedAway.Setup != "" {
		t.Errorf("got %+v", got)
	}
	for text, want := range map[string]string{
		"repos: [{path: /a, set_up: x}]":              "set_up",
		"model: {api: claude}":                        "model.api: \"claude\" is none of",
		"model: {price: {input: 3}}":                  "needs both",
		"model: {price: {input: '1,5', output: 1}}":   "model.price.input: \"1,5\" is not an amount",
		"agent: {max_cost: .nan}":                     "agent.max_cost",
		"agents: {a: {command: opencode acp}}":        "agents.a.command: write a list",
		"agents: {a: {command: [./agent]}}":           "absolute path",
		"agents: {a: {comand: [x]}}":                  "comand",
		"agents: {a: {command: [x], env: [API_KEY]}}": "NAME=value",
		"repos: [{setup: x}]":                         "repos[0]: name the repo",
		"repos: [{path: api}]":                        "must start with /",
		"repos: [{path: /a}, {path: /a/}]":            "repos[1]: an earlier entry",
		"model: {endpoint: 'localhost:8080'}":         "model.endpoint: not a URL",
		"model: {endpoint: 'http://me:hunter2@a.b'}":  "belongs in api_key",
	} {
		if _, err := loadText(t, text, nil, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestTheHostChoosesTheAPI(t *testing.T) {
	for url, want := range map[string]API{
		"https://api.anthropic.com": APIAnthropic, "https://EU.api.openai.com:443/v1": APIResponses,
		"https://api.openai.com.example/v1": APIChat, "http://127.0.0.1:8080": APIChat,
	} {
		if got := (Endpoint{URL: url}).ChosenAPI(); got != want {
			t.Errorf("%s: %s, want %s", url, got, want)
		}
	}
}

func TestAgentsAndRetries(t *testing.T) {
	cfg, err := loadText(t, "model: {endpoint: 'http://127.0.0.1:1', retries: 1}\nagents:\n  Claude: {command: claude-agent-acp}\n", nil, nil)
	testenv.Must(t, err)
	if program, err := cfg.Agents.Named("Claude"); err != nil || program.Command[0] != "claude-agent-acp" {
		t.Errorf("got %+v, %v", program, err)
	}
	if m, _ := cfg.ModelFor(""); m.MaxWait != 0 {
		t.Errorf("with model.retries set, an outage is waited out for %s", m.MaxWait)
	}
}
