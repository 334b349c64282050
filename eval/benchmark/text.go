package benchmark

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"mars/internal/plain"
	"mars/protocol"
)

// notesShown bounds the notes in the text; the JSON has them all.
const notesShown = 10

// Title names a report in one line.
func Title(b protocol.Benchmark) string {
	first := b.Cases[0]
	switch {
	case len(b.Cases) == 1:
		return plain.Line(filepath.Base(first.RepoPath) + ": " + first.Case)
	case len(b.Repos) == 0:
		return plain.Line(fmt.Sprintf("%s: %d cases", filepath.Base(first.RepoPath), len(b.Cases)))
	}
	return fmt.Sprintf("%d repos: %d cases", len(b.Repos), len(b.Cases))
}

// WriteText writes a report as Markdown that also reads well in a terminal.
func WriteText(w io.Writer, b protocol.Benchmark) {
	fmt.Fprintf(w, "Benchmark of %s. The control searches text; the treatment asks the graph.\n", literal(Title(b)))
	groups := slices.Concat(b.Repos, []protocol.RepoSummary{{RepoPath: "all", Summary: b.Summary}})
	found := [][]string{{"Repo", "Kind", "Arm", "Hit rate", "Discovered", "First is a hit", "Precision", "List size"}}
	cost := [][]string{{"Repo", "Arm", "Time, ms", "Bytes"}}
	for _, g := range groups {
		if g.Summary.Failed == g.Summary.Cases {
			continue
		}
		name, arms := literal(filepath.Base(g.RepoPath)), []protocol.ArmSummary{g.Summary.Control, g.Summary.Treatment}
		for kind, kindName := range protocol.PathKinds {
			for i, arm := range arms {
				// With nothing expected at all, the sizes of the lists are all there is to show.
				if r := arm.Each()[kind]; r.HitRate != nil || len(b.Cases) == 1 || len(b.Summary.Findings) == 0 {
					found = append(found, []string{
						name, kindName, armNames[i], percent(r.HitRate), percent(r.DiscoveredHitRate), percent(r.FirstHitRate), percent(r.Precision),
						fmt.Sprintf("%.1f", r.ListSize),
					})
				}
			}
		}
		for i, arm := range arms {
			cost = append(cost, []string{name, armNames[i], middle(arm.DurationMS), middle(arm.ContextBytes)})
		}
	}
	if len(cost) > 1 {
		writeTable(w, found, len(b.Repos) > 0)
		writeTable(w, cost, len(b.Repos) > 0)
		fmt.Fprintf(w, "\nTime and bytes are medians, with the middle half in brackets. Refreshing the graph beforehand took %s ms.\n",
			middle(b.Summary.IndexMS))
	}
	writeRemarks(w, b.Cases)
	fmt.Fprintf(w, "\nVerdict: %s.\n", b.Summary.Verdict)
	writeList(w, b.Summary.Findings)
}

var armNames = [2]string{"control", "treatment"}

func writeRemarks(w io.Writer, cases []protocol.BenchmarkCase) {
	var faults, notes []string
	for _, c := range cases {
		about := func(text string) string { return literal(filepath.Base(c.RepoPath) + ", " + c.Case + ": " + text) }
		if c.Error != "" {
			faults = append(faults, about("FAILED: "+c.Error))
		}
		if len(c.MissingExpected) > 0 {
			faults = append(faults, about("expected, but does not exist: "+strings.Join(c.MissingExpected, ", ")))
		}
		notes = append(notes, apply(c.Notes, about)...)
	}
	if more := len(notes) - notesShown; more > 0 {
		notes = append(notes[:notesShown], fmt.Sprintf("%d more notes are in the JSON.", more))
	}
	writeList(w, append(faults, notes...))
}

func writeList(w io.Writer, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(w, "\n- %s\n", strings.Join(items, "\n- "))
	}
}

func writeTable(w io.Writer, rows [][]string, withRepo bool) {
	if !withRepo {
		rows = apply(rows, func(row []string) []string { return row[1:] })
	}
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	fmt.Fprintln(w)
	for _, row := range slices.Insert(rows, 1, apply(widths, func(n int) string { return strings.Repeat("-", n) })) {
		for i, cell := range row {
			fmt.Fprintf(w, "| %-*s ", widths[i], cell)
		}
		fmt.Fprintln(w, "|")
	}
}

// literal keeps a repo's or a commit's words from becoming a table cell, a link or HTML.
func literal(text string) string {
	return strings.NewReplacer(`\`, `\\`, "|", `\|`, "<", `\<`, "[", `\[`).Replace(plain.Line(text))
}

func percent(rate *float64) string {
	if rate == nil {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", *rate*100)
}

func middle(s protocol.Spread) string {
	return fmt.Sprintf("%.0f (%.0f to %.0f)", s.Median, s.Q1, s.Q3)
}
