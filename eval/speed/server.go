package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mars/indexer/graph"
	"mars/indexer/lang/all"
	"mars/indexer/terms"
)

// serverQuestions is the number of symbols that the server is asked about, each once per tool.
const serverQuestions = 41

type arguments struct {
	Query  string   `json:"query,omitempty"`
	Symbol string   `json:"symbol,omitempty"`
	Paths  []string `json:"paths,omitempty"`
}

// server times calls to a running `mars mcp serve`, as its client sees them.
func (c *corpus) server(ctx context.Context) error {
	symbols, err := c.sampleSymbols(ctx)
	if err != nil {
		return err
	}
	transport := &mcp.CommandTransport{Command: c.marsCommand(ctx, c.home, "mcp", "serve", "--repo", c.root)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	place := func(s graph.Symbol) arguments { return arguments{Symbol: fmt.Sprintf("%s:%d", s.Path, s.StartLine)} }
	for _, question := range []struct {
		label, tool string
		about       func(graph.Symbol) arguments
	}{
		{"search for a name", "code_search", func(s graph.Symbol) arguments { return arguments{Query: s.Name} }},
		{"search for words", "code_search", func(s graph.Symbol) arguments {
			return arguments{Query: "fix " + strings.Join(terms.Split(s.Name), " ") + " in " + filepath.Base(filepath.Dir(s.Path))}
		}},
		{"snippet", "code_snippet", place},
		{"trace", "code_trace", place},
		{"impact of a whole file", "code_impact", func(s graph.Symbol) arguments { return arguments{Paths: []string{s.Path}} }},
	} {
		s, err := median(len(symbols), func(i int) (sample, error) { return call(ctx, session, question.tool, question.about(symbols[i])) })
		if err != nil {
			return err
		}
		c.table.add("`mcp serve`: "+question.label, s.String(), "")
	}
	return nil
}

func call(ctx context.Context, session *mcp.ClientSession, tool string, args arguments) (sample, error) {
	start := time.Now()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	wall := time.Since(start)
	if err == nil && result.IsError {
		text, _ := json.Marshal(result.Content)
		err = fmt.Errorf("%s %+v: %s", tool, args, text)
	}
	return sample{wall: wall}, err
}

// sampleSymbols takes the middle function of each of some files that are not tests, spread evenly over the tree.
func (c *corpus) sampleSymbols(ctx context.Context) ([]graph.Symbol, error) {
	var symbols []graph.Symbol
	for at, stride := 0, max(len(c.files)/serverQuestions, 1); at < len(c.files); at++ {
		path := c.files[at].Path
		if strings.Contains(path, "test") {
			continue
		}
		functions, err := functionsOf(ctx, c.root, path)
		if err != nil {
			return nil, err
		}
		if len(functions) > 0 {
			symbols = append(symbols, functions[len(functions)/2])
			at += stride - 1
		}
	}
	if len(symbols) == 0 {
		return nil, fmt.Errorf("found no function in %s", c.original)
	}
	return symbols, nil
}

// functionsOf lists a file's functions and methods, unless a program wrote it.
func functionsOf(ctx context.Context, root, path string) (functions []graph.Symbol, err error) {
	src, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		return nil, err
	}
	for _, language := range all.Languages() {
		if language.Match(path) == "" {
			continue
		}
		facts, err := language.Extract(ctx, path, src)
		if err != nil || facts.Flags&graph.Generated != 0 {
			return nil, err
		}
		for _, s := range facts.Symbols {
			if s.Path = path; s.Kind == graph.KindFunction || s.Kind == graph.KindMethod {
				functions = append(functions, s)
			}
		}
	}
	return functions, nil
}
