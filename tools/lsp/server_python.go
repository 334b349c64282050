package lsp

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
)

func pyright() *server {
	return &server{
		name: "pyright", language: "python", command: []string{"pyright-langserver", "--stdio"},
		languages: speaking("python", ".py", ".pyi"),
		install:   "run `npm install --global pyright`",
		inert:     true, prepare: preparePyright,
		markers:           []string{"pyrightconfig.json", "pyproject.toml", "setup.py", "setup.cfg"},
		settings:          []string{"requirements*.txt", "uv.lock", "poetry.lock"},
		selfSufficient:    true,
		ready:             func(_ project, s *signals) bool { return s.loggedReady },
		readyLog:          regexp.MustCompile(`^(Found \d+ source files?|No source files found)`),
		faultLog:          regexp.MustCompile(`^Config file .* could not be parsed`),
		doubt:             loggedDoubt,
		searchesOpenFiles: true,
		diagnose:          pulledDiagnostics, // it announces them only after initialize
	}
}

// preparePyright lets pyright read the packages of the project's virtual environment
// without running its interpreter, which is the repo's to choose.
func preparePyright(ctx context.Context, l *launch) error {
	packages := []string{}
	for _, dir := range upwards(l.dir) {
		if found := firstMatch(l.options.Root, dir, []string{".venv/lib/*/site-packages", "venv/lib/*/site-packages"}); found != "" {
			packages = append(packages, filepath.Join(l.options.Root, found))
			break
		}
	}
	python := ""
	if l.options.bare() {
		// Pyright runs python in the project, where a version manager's shim would obey the repo.
		python = l.options.output(ctx, l.options.find(ctx, "python3"), "-I", "-c", "import sys; print(sys.executable)")
	}
	l.sections = fmt.Sprintf(`{"python": {"pythonPath": %s, "analysis": {"autoSearchPaths": true, "extraPaths": %s}}}`,
		asJSON(python), asJSON(packages))
	return nil
}
