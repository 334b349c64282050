package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"mars/internal/plain"
	"mars/protocol"
)

const redrawEvery = 100 * time.Millisecond

// print writes value under --json, and otherwise what text writes, made safe for a terminal.
func (a *app) print(value any, text func(w io.Writer)) error {
	if a.json {
		return a.printJSON(value)
	}
	var out strings.Builder
	text(&out)
	_, err := io.WriteString(a.stdout, plain.Text(out.String()))
	return err
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// notef writes a line on stderr.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, plain.Text(fmt.Sprintf(format, args...)))
}

// table writes items in aligned columns, or the sentence empty if there are none.
func table[T any](w io.Writer, items []T, empty, header string, row func(T) []any) {
	if len(items) == 0 {
		fmt.Fprintln(w, empty)
		return
	}
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, header)
	for _, item := range items {
		var cells []string
		for _, cell := range row(item) {
			cells = append(cells, plain.Line(fmt.Sprint(cell)))
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush() // w is in memory
}

// progress returns a function that draws progress on stderr if that is a terminal, and one that clears it.
func (a *app) progress() (show func(protocol.Progress), finish func()) {
	if file, ok := a.stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func(protocol.Progress) {}, func() {}
	}
	bar := progressbar.NewOptions(1, progressbar.OptionSetWriter(a.stderr), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(redrawEvery), progressbar.OptionSetWidth(24), progressbar.OptionSetPredictTime(false))
	return func(p protocol.Progress) {
			// The bar stops drawing for good once it is full, and a later stage may follow.
			bar.ChangeMax(max(p.Total, p.Done+1))
			bar.Describe(plain.Line(p.Stage))
			_ = bar.Set(p.Done) // drawing is best effort
		}, func() {
			_ = bar.Clear()
		}
}
