package lsp

import (
	"context"
	"path/filepath"
)

func gopls() *server {
	return &server{
		name: "gopls", language: "go", command: []string{"gopls"}, languages: speaking("go", ".go"),
		install: "run `go install golang.org/x/tools/gopls@latest`",
		inert:   true, prepare: prepareGopls,
		markers: []string{"go.mod"}, settings: []string{"go.sum", "go.work", "modules.txt"},
		ready:       func(_ project, s *signals) bool { return s.done("Setting up workspace") },
		followsDisk: true, nominal: true,
		diagnose: pulledDiagnostics,
		doubt: func(_ context.Context, q *inquiry) (string, error) {
			return observe(q.client, func(s *signals) string {
				// This progress stays open for as long as the fault lasts.
				fault, _ := s.doing("Error loading workspace")
				return fault.Message
			}), nil
		},
	}
}

func prepareGopls(ctx context.Context, l *launch) error {
	l.initial = `{"pullDiagnostics": true, "symbolScope": "workspace", "linksInHover": false}`
	if !l.options.bare() {
		return nil
	}
	// Otherwise go.mod could name a toolchain, or have modules fetched, and cgo would run
	// the C compiler on the repo's flags.
	l.env = []string{"GOTOOLCHAIN=local", "GOPROXY=off", "GOSUMDB=off", "CGO_ENABLED=0"}
	// A version manager's shim would let the repo pick the go command.
	if goroot := l.options.output(ctx, l.options.find(ctx, "go"), "env", "GOROOT"); goroot != "" {
		l.env = append(l.env, l.options.pathVariable(filepath.Join(goroot, "bin")))
	}
	return nil
}
