package lsp

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
)

// sourcekit is not inert: it runs Package.swift, and the program that buildServer.json names.
func sourcekit() *server {
	return &server{
		name: "sourcekit-lsp", language: "swift", command: []string{"sourcekit-lsp"}, languages: speaking("swift", ".swift"),
		install:  "install a Swift toolchain (6.2 or later) or Xcode",
		maturity: Untested,
		prepare: func(_ context.Context, l *launch) error {
			l.initial = fmt.Sprintf(`{"backgroundIndexing": true, "swiftPM": {"scratchPath": %s}}`, asJSON(filepath.Join(l.State, "build")))
			return nil
		},
		markers:     []string{"buildServer.json", "Package.swift"},
		weakMarkers: []string{"*.xcodeproj", "*.xcworkspace"}, sameFileOnly: true,
		settings: []string{"Package.resolved"},
		ready:    func(project, *signals) bool { return true },
		synchronize: func(ctx context.Context, c *client) error {
			if !c.semantic {
				return nil // there is no index
			}
			return c.call(ctx, "workspace/synchronize", json.RawMessage(`{"index": true}`), nil)
		},
		diagnose: pulledDiagnostics,
	}
}
