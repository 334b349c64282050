package lsp

import (
	"context"
	"slices"
	"strings"
)

// Diagnostic is one finding of a server's.
type Diagnostic struct {
	Place
	Severity string `json:"severity"` // error, warning, information or hint
	Message  string `json:"message"`
	Code     string `json:"code,omitempty"`
	Source   string `json:"source,omitempty"`
}

// Diagnostics checks a file as it is on disk now, and lists the gravest findings first.
func (p *Pool) Diagnostics(ctx context.Context, file string) (Answer[Diagnostic], error) {
	return ask(ctx, p, file, func(ctx context.Context, q *inquiry) ([]Diagnostic, error) {
		diagnose := pushedDiagnostics
		if q.server.diagnose != nil {
			diagnose = q.server.diagnose
		} else if q.capabilities.Diagnostics {
			diagnose = pulledDiagnostics
		}
		found, err := diagnose(ctx, q)
		if q.document.hadBadBytes {
			q.trust.Note("The file is not valid UTF-8, which a compiler may refuse. The server got it with the bad bytes replaced.")
		}
		list := make([]Diagnostic, len(found))
		for i, d := range found {
			code := strings.Trim(strings.TrimPrefix(string(d.Code), "null"), `"`)
			list[i] = Diagnostic{q.place(q.document.path, d.Range.Start), named(severities, d.Severity), d.Message, code, d.Source}
		}
		slices.SortStableFunc(list, func(a, b Diagnostic) int {
			if a.Severity != b.Severity {
				return slices.Index(severities, a.Severity) - slices.Index(severities, b.Severity)
			}
			return comparePlaces(a.Place, b.Place)
		})
		return slices.Compact(list), err
	})
}

func pulledDiagnostics(ctx context.Context, q *inquiry) ([]wireDiagnostic, error) {
	var report struct {
		Items []wireDiagnostic `json:"items"`
	}
	err := q.call(ctx, "textDocument/diagnostic", q.document.params(), &report)
	return report.Items, err
}

// pushedDiagnostics sends the text again if any file was sent after it, since what
// the server pushed before may rest on that file's old text.
func pushedDiagnostics(ctx context.Context, q *inquiry) ([]wireDiagnostic, error) {
	if q.lastSent != q.document {
		if err := q.send(q.document); err != nil {
			return nil, err
		}
	}
	if err := awaitPublication(ctx, q.client, q.document); err != nil {
		return nil, err
	}
	return q.lastPublished(), nil
}

func (q *inquiry) lastPublished() []wireDiagnostic {
	return observe(q.client, func(s *signals) []wireDiagnostic { return s.published[q.document.path].Diagnostics })
}
