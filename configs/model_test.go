package configs

import (
	"path/filepath"
	"strings"
	"testing"

	"mars/internal/repo"
	"mars/internal/testenv"
)

func TestTiersNeverLendAKeyToAnotherServer(t *testing.T) {
	const text = `
model:
  endpoint: https://hosted.example/v1
  name: big
  api_key: hosted-secret
  tiers:
    fast: {endpoint: "http://127.0.0.1:1", name: small, context_size: 4096}
    coding: {name: coder}
    reasoning: {endpoint: "https://other.example", api_key: other-secret}
`
	for _, test := range []struct {
		tier, flag string
		want       Endpoint
	}{
		{"", "", Endpoint{"https://hosted.example/v1", "big", "hosted-secret", 32768}},
		{"coding", "", Endpoint{"https://hosted.example/v1", "coder", "hosted-secret", 32768}},
		{"fast", "", Endpoint{"http://127.0.0.1:1", "small", "", 4096}},
		{"reasoning", "", Endpoint{"https://other.example", "big", "other-secret", 32768}},
		{"reasoning", "http://127.0.0.1:2", Endpoint{"http://127.0.0.1:2", "big", "hosted-secret", 32768}},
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
	got := cfg.Repos.For(repo.ID(filepath.Join(home, "API")))
	if got.Setup != "Make deps, please" || got.Mounts[0] != filepath.Join(home, ".m2") || got.Env[0] != "NODE_ENV=test" || cfg.Repos.For("other").Setup != "" {
		t.Errorf("got %+v", got)
	}
	for text, want := range map[string]string{
		"repos: [{path: /a, set_up: x}]":             "set_up",
		"repos: [{setup: x}]":                        "repos[0]: name the repo",
		"repos: [{path: api}]":                       "must start with /",
		"repos: [{path: /a}, {path: /a/}]":           "repos[1]: an earlier entry",
		"model: {endpoint: 'localhost:8080'}":        "model.endpoint: not a URL",
		"model: {endpoint: 'http://me:hunter2@a.b'}": "belongs in api_key",
	} {
		if _, err := loadText(t, text, nil, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
