package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mars/internal/failure"
)

const installTypeScript = "run `npm install --global typescript-language-server typescript@5`"

func typescript() *server {
	return &server{
		name: "typescript-language-server", language: "typescript", command: []string{"typescript-language-server", "--stdio"},
		languages: map[string]string{
			".ts": "typescript", ".mts": "typescript", ".cts": "typescript", ".tsx": "typescriptreact",
			".js": "javascript", ".mjs": "javascript", ".cjs": "javascript", ".jsx": "javascriptreact",
		},
		install: installTypeScript,
		inert:   true, prepare: prepareTypeScript,
		markers:  []string{"tsconfig.json", "jsconfig.json"},
		settings: []string{"tsconfig*.json", "package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock"},
		// Its progress can begin late. But with the syntax-only server off, one process
		// answers in order, so a document is absorbed only once its project has loaded.
		ready:             drained,
		searchesOpenFiles: true,
		diagnose:          typeScriptDiagnostics, doubt: typeScriptDoubt,
	}
}

// prepareTypeScript names the operator's TypeScript. Left to itself, or given a path that
// it finds invalid, the server runs the one in the repo's node_modules. That of the
// operator loads plugins only from beside itself.
func prepareTypeScript(ctx context.Context, l *launch) error {
	for _, program := range []string{l.Argv[0], l.options.find(ctx, "tsserver")} {
		dir, _ := filepath.EvalSymlinks(program)
		for ; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
			tsserver := filepath.Join(dir, "node_modules", "typescript", "lib", "tsserver.js")
			if l.options.mayRun(tsserver) && hasVersion(filepath.Join(dir, "node_modules", "typescript", "package.json")) {
				l.initial = fmt.Sprintf(`{"disableAutomaticTypingAcquisition": true, "tsserver": {"path": %s, "useSyntaxServer": "never"}}`, asJSON(tsserver))
				return nil
			}
		}
	}
	return failure.New(failure.NotFound, "typescript-language-server needs a TypeScript with tsserver from outside the repo").Try(installTypeScript)
}

func hasVersion(manifest string) bool {
	var fields struct{ Version string }
	data, err := os.ReadFile(manifest)
	return err == nil && json.Unmarshal(data, &fields) == nil && fields.Version != ""
}

// askTSServer passes a request about the document on to tsserver.
func askTSServer[T any](ctx context.Context, q *inquiry, command string) (T, error) {
	var response struct{ Body T }
	params := fmt.Appendf(nil, `{"command": "typescript.tsserverRequest", "arguments": [%s, {"file": %s}]}`,
		asJSON(command), asJSON(q.document.path))
	err := q.call(ctx, "workspace/executeCommand", json.RawMessage(params), &response)
	return response.Body, err
}

// typeScriptDiagnostics asks tsserver, since the pushed ones come in stages with no sign of the last.
func typeScriptDiagnostics(ctx context.Context, q *inquiry) ([]wireDiagnostic, error) {
	type finding struct {
		Start          struct{ Line, Offset int } // both from 1
		Text, Category string
		Code           json.RawMessage
	}
	var list []wireDiagnostic
	for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		findings, err := askTSServer[[]finding](ctx, q, command)
		if err != nil {
			return nil, err
		}
		for _, f := range findings {
			list = append(list, wireDiagnostic{
				Range:    span{Start: position{f.Start.Line - 1, f.Start.Offset - 1}},
				Severity: slices.Index([]string{"", "error", "warning", "message", "suggestion"}, f.Category),
				Code:     f.Code, Source: "typescript", Message: f.Text,
			})
		}
	}
	return list, nil
}

func typeScriptDoubt(ctx context.Context, q *inquiry) (string, error) {
	info, err := askTSServer[struct{ ConfigFileName string }](ctx, q, "projectInfo")
	if strings.Contains(info.ConfigFileName, "inferredProject") {
		return q.marker + " leaves out " + q.document.name, nil
	}
	if name, inside := q.options.relative(info.ConfigFileName); inside {
		q.trust.BuildSettingsSource = name // the nearest one may only refer to it
	}
	return "", err
}
