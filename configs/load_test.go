package configs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mars/protocol"
)

func loadText(t *testing.T, text string, env, flags map[string]string) (*Config, error) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(Inputs{File: path, Flags: flags, Getenv: func(name string) string { return env[name] }})
}

func TestFlagThenEnvironmentThenFileThenDefault(t *testing.T) {
	cfg, err := loadText(t, "queue:\n  max_depth: 1\n  max_attempts: 1\n  min_free_mb: 1\n",
		map[string]string{"MARS_QUEUE_MAX_DEPTH": "2", "MARS_QUEUE_MAX_ATTEMPTS": "2", "MARS_WORKER_KINDS": "role, trial"},
		map[string]string{"queue.max_depth": "3"})
	if err != nil {
		t.Fatal(err)
	}
	if want := (Queue{MaxDepth: 3, MaxAttempts: 2, MinFreeMB: 1, Backoff: time.Second, Lease: 15 * time.Second}); cfg.Queue != want {
		t.Errorf("queue = %+v, want %+v", cfg.Queue, want)
	}
	if !slices.Equal(cfg.Worker.Kinds, []protocol.Kind{protocol.KindRole, protocol.KindTrial}) {
		t.Errorf("kinds = %v", cfg.Worker.Kinds)
	}
	for key, want := range map[string]Source{"queue.max_depth": SourceFlag, "queue.max_attempts": SourceEnv, "queue.min_free_mb": SourceFile, "queue.lease": SourceDefault} {
		if got := cfg.Source(key); got != want {
			t.Errorf("the source of %s is %s, want %s", key, got, want)
		}
	}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	const clean = "code_intel:\n  enabled: false\nworker:\n  concurrency: 3\n"
	for name, text := range map[string]string{
		"clean":                clean,
		"CRLF and a BOM":       "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"no":                   strings.Replace(clean, "false", "No", 1),
		"quoted":               "code_intel: {enabled: 'off'}\nworker: {concurrency: \"3\"}",
		"dotted keys":          "code_intel.enabled: false\nworker.concurrency: 3",
		"emptied sections":     clean + "redis:\n  # url: x\nlog:\n  level:\n",
		"a leading marker":     "---\n" + clean + "---\n",
		"the defaults, edited": strings.NewReplacer("enabled: true", "enabled: false", "concurrency: auto", "concurrency: 3").Replace(string(DefaultFile())),
	} {
		cfg, err := loadText(t, text, nil, nil)
		if err != nil || cfg.CodeIntel.Enabled || cfg.Worker.Slots() != 3 || cfg.Log.Level != "info" {
			t.Errorf("%s: %+v, %v", name, cfg, err)
		}
	}
}

func TestAnErrorNamesTheFileAndTheKey(t *testing.T) {
	for text, want := range map[string]string{
		"code_intel: {enabeld: true}":                "unknown key code_intel.enabeld",
		"code_intel: false":                          "code_intel is a section",
		"code_intel: {enabled: maybe}":               `code_intel.enabled: "maybe" is neither true nor false`,
		"queue: {lease: 15}":                         `queue.lease: "15" is not a duration`,
		"queue: {max_depth: 1.5}":                    "queue.max_depth",
		"queue: {max_attempts: 0}":                   "queue.max_attempts: must be at least 1",
		"worker: {concurrency: -1}":                  "worker.concurrency",
		"worker: {kinds: [deploy]}":                  `worker.kinds: unknown job kind "deploy"`,
		"server: {addr: '9090'}":                     "server.addr",
		"execution: {profile: root}":                 "execution.profile",
		"redis: {url: 'http://u:hunter2@localhost'}": "redis.url",
		"log: {}\n---\nqueue: {lease: 1h}":           "more than one YAML document",
		"log:\n\tlevel: info":                        "line 2",
	} {
		_, err := loadText(t, text, nil, nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.yaml") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error with the file and %q", text, err, want)
		}
	}
}

func TestByDefaultADeadWorkersJobRunsAgainWithinThirtySeconds(t *testing.T) {
	queue := Default().Queue
	const sweep = time.Second
	if worst := queue.Lease + sweep + queue.Backoff<<(queue.MaxAttempts-2); worst > 30*time.Second {
		t.Errorf("the last attempt would start after %s", worst)
	}
}

func TestAMisnamedFileIsNotIgnored(t *testing.T) {
	for name, refused := range map[string]bool{"config.yml": true, "Config.yaml": true, "config.yaml.txt": true, "config.yaml.old": false} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(Inputs{File: filepath.Join(dir, "config.yaml"), Optional: true, Getenv: func(string) string { return "" }})
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), name+" must be named config.yaml") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
