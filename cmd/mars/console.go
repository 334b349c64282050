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

// console is the terminal of a command. Answers go to stdout, and notes and progress to stderr.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
}

// print writes value under --json, and otherwise what text writes, made safe for a terminal.
func (c *console) print(value any, text func(w io.Writer)) error {
	if c.json {
		return c.printJSON(value)
	}
	var out strings.Builder
	text(&out)
	_, err := io.WriteString(c.stdout, plain.Text(out.String()))
	return err
}

func (c *console) printJSON(value any) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// notef writes a line on stderr.
func (c *console) notef(format string, args ...any) {
	fmt.Fprintln(c.stderr, plain.Text(fmt.Sprintf(format, args...)))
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
func (c *console) progress() (show func(protocol.Progress), finish func()) {
	if file, ok := c.stderr.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func(protocol.Progress) {}, func() {}
	}
	bar := progressbar.NewOptions(1, progressbar.OptionSetWriter(c.stderr), progressbar.OptionShowCount(),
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

// writeFields writes a name and its value on each line, and leaves out those with no value.
func writeFields(w io.Writer, fields [][2]string) {
	for _, field := range fields {
		if field[1] != "" {
			fmt.Fprintf(w, "%-9s %s\n", field[0], field[1])
		}
	}
}

// shorten fits text into a cell of a table.
func shorten(text string, bytes int) string {
	if short, cut := plain.Cut(text, bytes); cut {
		return short + "..."
	}
	return text
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }
