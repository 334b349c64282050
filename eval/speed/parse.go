package main

import (
	"context"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"runtime"

	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
	"golang.org/x/sync/errgroup"

	"mars/indexer"
	"mars/indexer/lang/syntax"
	"mars/indexer/scan"
)

const parseOnlyFlag = "parse-only"

var (
	tsx      = syntax.NewGrammar(typescript.LanguageTSX)
	grammars = map[string]*syntax.Grammar{
		".py": syntax.NewGrammar(python.Language), ".ts": syntax.NewGrammar(typescript.LanguageTypescript),
		".tsx": tsx, ".js": tsx, ".jsx": tsx, ".mjs": tsx,
	}
)

// sourceFiles lists a tree's Go, Python, TypeScript and JavaScript.
func sourceFiles(ctx context.Context, root string) ([]scan.File, error) {
	scanner := &scan.Scanner{
		Root: root, MaxFiles: indexer.DefaultLimits.MaxFiles, MaxFileBytes: indexer.DefaultLimits.MaxFileBytes,
		Wanted: func(path string) bool { return filepath.Ext(path) == ".go" || grammars[filepath.Ext(path)] != nil },
	}
	listing, err := scanner.Scan(ctx, nil)
	if err != nil {
		return nil, err
	}
	return listing.Files, nil
}

// parseOnly reads and parses those files on every core, and keeps nothing.
func parseOnly(ctx context.Context, root string) error {
	files, err := sourceFiles(ctx, root)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, file := range files {
		group.Go(func() error {
			src, err := os.ReadFile(filepath.Join(root, file.Path))
			// Files with syntax errors take their time like any other.
			if grammar := grammars[filepath.Ext(file.Path)]; grammar != nil {
				_, _ = grammar.Parse(src)
			} else {
				_, _ = parser.ParseFile(token.NewFileSet(), file.Path, src, parser.ParseComments|parser.SkipObjectResolution)
			}
			return err
		})
	}
	return group.Wait()
}
