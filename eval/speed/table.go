package main

import (
	"fmt"
	"io"
	"time"
)

type row struct{ measure, mars, peer, comparison string }

type table []row

func (t *table) add(measure, value, comparison string) {
	*t = append(*t, row{measure: measure, mars: value, comparison: comparison})
}

func (t *table) faster(measure string, mars, peer sample) {
	r := row{measure: measure, mars: mars.String()}
	if peer.wall > 0 {
		r.peer, r.comparison = peer.String(), fmt.Sprintf("%.1f× as fast (%.1f×)", ratio(peer.wall, mars.wall), ratio(peer.cpu, mars.cpu))
	}
	*t = append(*t, r)
}

func (t *table) smaller(measure string, mars, peer int64) {
	r := row{measure: measure, mars: megabytes(mars)}
	if peer > 0 {
		r.peer, r.comparison = megabytes(peer), fmt.Sprintf("%.1f× less", ratio(peer, mars))
	}
	*t = append(*t, r)
}

// print writes the table as Markdown.
func (t table) print(out io.Writer, withPeer bool) {
	for _, r := range append(table{{"", "mars", "CodeGraph", ""}, {"---", "---", "---", "---"}}, t...) {
		if fmt.Fprintf(out, "| %s | %s |", r.measure, r.mars); withPeer {
			fmt.Fprintf(out, " %s |", r.peer)
		}
		fmt.Fprintf(out, " %s |\n", r.comparison)
	}
}

func ratio[T int64 | time.Duration](a, b T) float64 { return float64(a) / float64(b) }

func megabytes(n int64) string { return fmt.Sprintf("%.1f MB", float64(n)/1e6) }

func (s sample) String() string {
	if s.cpu == 0 {
		return duration(s.wall)
	}
	return fmt.Sprintf("%s (%s)", duration(s.wall), duration(s.cpu))
}

func duration(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", 1000*d.Seconds())
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
