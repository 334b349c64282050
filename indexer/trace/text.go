package trace

import (
	"fmt"
	"strconv"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
)

// Text is the result as a model reads it. Occurrences of one use share a line.
func (res Result) Text() string {
	if res.Symbol == nil {
		return res.NoSymbolText()
	}
	p := res.Open("%s", query.Describe(*res.Symbol))
	for _, direction := range res.Directions {
		var order []Edge
		lines := map[Edge][]string{}
		count := 0
		for _, e := range res.Edges {
			if e.Direction != direction {
				continue
			}
			count++
			line := strconv.Itoa(e.Line)
			if e.Line = 0; lines[e] == nil {
				order = append(order, e)
			}
			lines[e] = append(lines[e], line)
		}
		if count == 0 && res.Omitted["edges"] == 0 {
			p.Line("%s: none known", direction)
			continue
		}
		p.Line("%s (%d):", direction, count)
		for _, e := range order {
			p.Line("%s%s:%s %s", strings.Repeat("  ", e.Depth), query.InRepo(e.Repo, e.Path), strings.Join(lines[e], ","), e.phrase())
		}
	}
	p.More(res.Omitted["edges"], "edges: raise limit")
	return p.String()
}

// phrase says what an edge does, leaving out the traced symbol, which the title names.
func (e Edge) phrase() string {
	var text string
	switch {
	case e.Direction == Inbound && e.Depth == 1 && e.From == e.Path:
		text = fmt.Sprintf("%s it", e.Type)
	case e.Direction == Inbound && e.Depth == 1:
		text = fmt.Sprintf("%s %s it", e.From, e.Type)
	case e.Depth == 1:
		text = fmt.Sprintf("%s %s", e.Type, e.To)
	default:
		text = fmt.Sprintf("%s %s %s", e.From, e.Type, e.To)
	}
	if e.Direction == Outbound && e.Target.Kind != graph.KindFile {
		text += " at " + query.Place(e.Target)
	}
	if e.Confidence == graph.Weak {
		text += " (uncertain)"
	} else if e.Confidence != graph.Exact {
		text += " (candidate)"
	}
	return text
}
