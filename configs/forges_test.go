package configs

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestForgeSecretsComeFromTheNamedVariables(t *testing.T) {
	cfg, err := loadText(t, `
forges:
  - {kind: gitea, url: "http://127.0.0.1:3000/", token_env: FORGE_TOKEN, webhook_secret_env: HOOK_KEY, poll: 5s}
  - {kind: github, url: "https://github.example", app_id: 1234, private_key_file: /etc/mars/app.pem}
notify: {url: "https://chat.example/hook", secret_env: NOTIFY_KEY}
`, map[string]string{"FORGE_TOKEN": "abc\r\n", "HOOK_KEY": "def", "NOTIFY_KEY": "ghi"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	gitea, github := cfg.Forges[0], cfg.Forges[1]
	if gitea.Token != "abc" || gitea.WebhookSecret != "def" || gitea.Interval() != 5*time.Second || cfg.Notify.Secret != "ghi" {
		t.Errorf("got %+v and %+v", gitea, cfg.Notify)
	}
	if github.AppID != "1234" || github.Interval() != 30*time.Second {
		t.Errorf("got %+v", github)
	}
	if got := cfg.SecretVariables(); !slices.Equal(got, []string{"NOTIFY_KEY", "FORGE_TOKEN", "HOOK_KEY"}) {
		t.Errorf("the secret variables are %v", got)
	}
}

func TestABadForgeIsNamedWithoutItsSecret(t *testing.T) {
	const good = `kind: gitea, url: "https://git.example"`
	for entry, want := range map[string]string{
		`kind: svn, url: "https://git.example", token_env: T`: "kind",
		`kind: gitea, url: git.example, token_env: T`:         "url",
		`kind: gitea, url: "https://u:hunter2@git.example"`:   "url",
		good:                              "token_env",
		good + `, token_env: ghp_hunter2`: "name of an environment variable",
		good + `, token: hunter2`:         "token",
		good + `, token_env: T, poll: 30`: "not a duration",
		good + `, app_id: 1`:              "GitHub only",
		good + `, token_env: T}, {` + good + `, token_env: U`: "same url",
	} {
		_, err := loadText(t, "forges: [{"+entry+"}]", nil, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error with %q", entry, err, want)
		}
	}
}
