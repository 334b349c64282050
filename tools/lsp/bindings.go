package lsp

import (
	"context"
)

// Mention is a name on a line of a file.
type Mention struct {
	Line int
	Name string
}

// Binding says what one occurrence of a Mention refers to.
type Binding struct {
	Mention
	Definitions []Location
	// Implementations are where a call may go instead. Closed says that there are no others.
	Implementations []Location
	Closed          bool
}

// Bindings resolves every occurrence of each mention in one file.
func (p *Pool) Bindings(ctx context.Context, file string, mentions []Mention) (Answer[Binding], error) {
	return ask(ctx, p, file, func(ctx context.Context, q *inquiry) ([]Binding, error) {
		var bindings []Binding
		for _, m := range mentions {
			for _, column := range Columns(q.document.line(m.Line-1), m.Name) {
				b, err := q.bind(ctx, m, column)
				if err != nil {
					return nil, err
				}
				bindings = append(bindings, b)
			}
		}
		return bindings, nil
	})
}

// bind takes a refusal to mean that the server does not know, which leaves the Binding open.
func (q *inquiry) bind(ctx context.Context, m Mention, column int) (Binding, error) {
	b := Binding{Mention: m}
	at, err := q.document.position(m.Line, column)
	if err != nil {
		return b, err
	}
	b.Definitions, err = q.locations(ctx, "textDocument/definition", q.document.at(at))
	if len(b.Definitions) > 0 && q.server.nominal {
		b.Implementations, err = q.locations(ctx, "textDocument/implementation", q.document.at(at))
		b.Closed = err == nil
	}
	if refused(err) && !superseded(err) {
		err = nil
	}
	return b, err
}
