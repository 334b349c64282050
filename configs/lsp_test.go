package configs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLSPServers(t *testing.T) {
	for entry, want := range map[string]string{
		`{name: zls, command: [zls], language: zig, extensions: [.zig], root_markers: [build.zig]}`: "",
		`{name: sourcekit-lsp, command: [xcrun, sourcekit-lsp]}`:                                    "",
		`{name: zls, command: [zls]}`:                                                               "needs a language and extensions",
		`{name: gopls, command: [bin/gopls]}`:                                                       "an absolute path",
		`{name: gopls, command: gopls serve}`:                                                       "must be a list",
		`{name: gopls, command: [gopls], extensions: [.tmpl]}`:                                      "only its command",
		`{name: gopls, command: [gopls], comand: [x]}`:                                              "comand",
	} {
		file := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(file, []byte("lsp:\n  servers:\n    - "+entry+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := Load(Inputs{File: file, Getenv: func(string) string { return "" }})
		if want == "" && (err != nil || len(cfg.LSP.Servers) != 1) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}
