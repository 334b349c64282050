package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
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
		searchesOpenFiles: true, skipsBOM: true,
		diagnose: typeScriptDiagnostics, doubt: typeScriptDoubt,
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
				l.initial = fmt.Sprintf(`{"disableAutomaticTypingAcquisition": true, "tsserver": {"path": %s, "useSyntaxServer": "never"}}`,
					asJSON(tsserver))
				return nil
			}
		}
	}
	return failure.New(failure.NotFound, "typescript-language-server needs a TypeScript with tsserver from outside the repo").
		Try(installTypeScript)
}

func hasVersion(manifest string) bool {
	var fields struct{ Version string }
	data, err := os.ReadFile(manifest)
	return err == nil && json.Unmarshal(data, &fields) == nil && fields.Version != ""
}

// tsArguments say what a request to tsserver is about.
type tsArguments struct {
	File          string   `json:"file,omitempty"`
	Project       string   `json:"projectFileName,omitempty"`
	KnownProjects []string `json:"knownProjects,omitzero"`
}

// askTSServer passes a request on to tsserver.
func askTSServer[T any](ctx context.Context, q *inquiry, command string, arguments tsArguments) (T, error) {
	var response struct{ Body T }
	err := q.call(ctx, "workspace/executeCommand", struct {
		Command   string `json:"command"`
		Arguments []any  `json:"arguments"`
	}{"typescript.tsserverRequest", []any{command, arguments}}, &response)
	return response.Body, err
}

type tsFinding struct {
	Start          struct{ Line, Offset int } // both from 1
	Text, Category string
	Code           int
}

// unresolved reports whether a finding is one that a package which is not installed gives rise to:
// its module cannot be found, or the globals of Node or of a test runner are unknown.
func (f tsFinding) unresolved() bool {
	isPackage := !strings.Contains(f.Text, "'.")
	return f.Code == 2307 && isPackage || slices.Contains([]int{2580, 2582, 2591, 2593}, f.Code)
}

// typeScriptDiagnostics asks tsserver, since the pushed ones come in stages with no sign of the last.
func typeScriptDiagnostics(ctx context.Context, q *inquiry) ([]wireDiagnostic, error) {
	var list []wireDiagnostic
	for _, command := range []string{"syntacticDiagnosticsSync", "semanticDiagnosticsSync"} {
		findings, err := askTSServer[[]tsFinding](ctx, q, command, tsArguments{File: q.document.path})
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(findings, tsFinding.unresolved) && lacksPackages(q) {
			q.trust.doubt("the project's packages are not installed; run `npm install`, then code_server_reset")
		}
		for _, f := range findings {
			list = append(list, wireDiagnostic{
				Range:    span{Start: position{f.Start.Line - 1, f.Start.Offset - 1}},
				Severity: slices.Index([]string{"", "error", "warning", "message", "suggestion"}, f.Category),
				Code:     json.RawMessage(strconv.Itoa(f.Code)), Source: "typescript", Message: f.Text,
			})
		}
	}
	return list, nil
}

// lacksPackages reports whether the document has a package.json above it, and no node_modules.
func lacksPackages(q *inquiry) bool {
	above := func(name string) bool {
		return slices.ContainsFunc(upwards(path.Dir(q.document.name)), func(dir string) bool {
			return firstMatch(q.options.Root, dir, []string{name}) != ""
		})
	}
	return above("package.json") && !above("node_modules")
}

func typeScriptDoubt(ctx context.Context, q *inquiry) (string, error) {
	info, err := askTSServer[struct{ ConfigFileName string }](ctx, q, "projectInfo", tsArguments{File: q.document.path})
	if err != nil {
		return "", err
	}
	if strings.Contains(info.ConfigFileName, "inferredProject") {
		return q.marker + " leaves out " + q.document.name, nil
	}
	if name, inside := q.options.relative(info.ConfigFileName); inside {
		q.trust.BuildSettingsSource = name // the nearest one may only refer to it
	}
	if q.empty {
		_, _ = typeScriptDiagnostics(ctx, q) // for the doubt that it raises: a missing package may be the reason
	}
	if _, known := q.settingsFaults[info.ConfigFileName]; !known {
		fault, err := configFault(ctx, q, info.ConfigFileName)
		if err != nil {
			return "", err
		}
		q.settingsFaults[info.ConfigFileName] = fault
	}
	return q.settingsFaults[info.ConfigFileName], nil
}

// configFault says why settings could not be loaded: tsserver goes on with what it could read of them.
// An option that it merely does not know, or has deprecated, is no such fault.
func configFault(ctx context.Context, q *inquiry, config string) (string, error) {
	const lastSyntaxError, cannotRead, notFound = 1999, 5083, 6053
	faults, err := askTSServer[[]tsFinding](ctx, q, "semanticDiagnosticsSync", tsArguments{File: config, Project: config})
	if err != nil {
		return "", err
	}
	// Only this list has the faults that have no place in the file, such as a base file that is missing.
	projects, err := askTSServer[[]struct {
		Info          struct{ ProjectName string }
		ProjectErrors []struct {
			Message string
			Code    int
		}
	}](ctx, q, "synchronizeProjectList", tsArguments{KnownProjects: []string{}})
	for _, project := range projects {
		for _, fault := range project.ProjectErrors {
			if project.Info.ProjectName == config {
				faults = append(faults, tsFinding{Text: fault.Message, Code: fault.Code})
			}
		}
	}
	for _, fault := range faults {
		if fault.Code <= lastSyntaxError || fault.Code == cannotRead || fault.Code == notFound {
			return q.trust.BuildSettingsSource + " cannot be loaded: " + fault.Text, nil
		}
	}
	return "", err
}
