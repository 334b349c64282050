package tools

import (
	"context"
	"fmt"
	"strings"
)

func init() {
	register(Tool{
		Name:        "file_search",
		Description: "List the repo's files whose path matches a glob. Git-ignored files are left out, unless it starts with their folder.",
		Access:      ReadOnly,
	}, fileSearch)
}

const mostFilesListed = 2000

type fileSearchArgs struct {
	Pattern string `json:"pattern" required:"true" help:"A glob such as src/**/*.{ts,tsx}. One without a slash matches names in any folder."`
}

type fileSearchResult struct {
	Paths   []string `json:"paths"`
	Omitted int      `json:"omitted"`
}

func (r fileSearchResult) Text() string {
	if len(r.Paths) == 0 {
		return "no file matches"
	}
	text := strings.Join(r.Paths, "\n")
	if r.Omitted > 0 {
		text += fmt.Sprintf("\n[%d more: narrow the pattern]", r.Omitted)
	}
	return text
}

func (fileSearchResult) exploration() exploration { return broadSearch }

func fileSearch(ctx context.Context, s *Session, a fileSearchArgs) (fileSearchResult, error) {
	paths, err := s.filesMatching(ctx, "pattern", a.Pattern)
	shown := min(len(paths), mostFilesListed)
	return fileSearchResult{paths[:shown], len(paths) - shown}, err
}
