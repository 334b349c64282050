package tools

import (
	"context"
	"fmt"
	"io"
	"strings"

	"mars/indexer/lang/docs/docsync"
)

func init() {
	register(Tool{
		Name:        "docsync_audit",
		Description: "Find the MarsDocSync headers in source files that name a document which does not exist.",
		Access:      ReadOnly,
	}, docsyncAudit)
}

type missingDoc struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Doc  string `json:"doc"`
}

type docsyncAuditResult struct {
	Headers int          `json:"headers"`
	Missing []missingDoc `json:"missing"`
}

func (r docsyncAuditResult) Text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s, %s", count(r.Headers, "header", "headers"), count(len(r.Missing), "missing document", "missing documents"))
	for _, m := range r.Missing {
		fmt.Fprintf(&text, "\n%s:%d: %s does not exist", m.Path, m.Line, m.Doc)
	}
	return text.String()
}

func docsyncAudit(ctx context.Context, s *Session, _ struct{}) (docsyncAuditResult, error) {
	r := docsyncAuditResult{Missing: []missingDoc{}}
	paths, err := s.filesMatching(ctx, "", "")
	if err != nil {
		return r, err
	}
	for _, path := range paths {
		if ctx.Err() != nil {
			return r, ctx.Err()
		}
		docs := s.namedDocs(ctx, path)
		if len(docs) > 0 {
			r.Headers++
		}
		for _, doc := range docs {
			if _, err := s.files.Stat(doc.Path); err != nil {
				r.Missing = append(r.Missing, missingDoc{path, doc.Line, doc.Path})
			}
		}
	}
	return r, nil
}

// namedDocs reads a file's header. What the caller may not read as text has none.
func (s *Session) namedDocs(ctx context.Context, path string) []docsync.Doc {
	file, name, err := s.openText(ctx, path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, docsync.HeadBytes))
	if name != path {
		return nil // a symlink: its target is audited under its own name
	}
	return docsync.Parse(head)
}
