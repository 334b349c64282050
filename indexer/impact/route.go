package impact

import (
	"cmp"
	"fmt"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
)

// The kinds of stop that are no symbol.
const (
	kindPackage graph.Kind = "package"   // a whole folder
	kindGroup   graph.Kind = "framework" // a part of a framework; it has no path
)

// Hop is one stop on the way from a hit to the change.
type Hop struct {
	Name string     `json:"name"`
	Kind graph.Kind `json:"kind"`
	Path string     `json:"path"`
	Line int        `json:"line"`          // where it leads on to the next stop, else where it is declared; 0 for a whole file
	Via  string     `json:"via,omitempty"` // how: "calls", "may call", "imports"; empty at the change
}

func fileHop(file string, line int, via string) Hop {
	return Hop{Name: file, Kind: graph.KindFile, Path: file, Line: line, Via: via}
}

// route lists the stops from a node to the change.
func (w *walk) route(n int32) []Hop {
	var hops []Hop
	for {
		s, hop := w.stops[n], w.g.hop(n)
		if s.next == none {
			if b := w.g.seeds[s.index].bystander; b != nil {
				hop.Via, hop.Line = b.via, cmp.Or(w.g.entryLines[b.id], hop.Line)
				return append(hops, hop, b.cause)
			}
			return append(hops, hop)
		}
		taken := w.g.nodes[s.next].steps[s.index]
		if hop.Via = vias[taken.via].words; taken.line > 0 {
			hop.Line = int(taken.line)
		}
		if at := w.g.nodes[n].folder; at == nil || !at.tests { // the test file stands for its program
			hops = append(hops, hop)
		}
		n = s.next
	}
}

func (g *region) hop(n int32) Hop {
	switch at := g.nodes[n]; {
	case at.group != nil:
		return Hop{Name: at.group.Name, Kind: kindGroup}
	case at.folder != nil:
		return Hop{Name: at.folder.path + "/", Kind: kindPackage, Path: at.folder.path}
	case at.absent != nil:
		return hopAt(*at.absent)
	default:
		return hopAt(*g.symbol(at.id))
	}
}

// narrate tells a route in one line, leaving out the middle of a long one.
func narrate(route []Hop) string {
	const most = 5
	if len(route) == 1 {
		return "changed"
	}
	var text strings.Builder
	if first := route[0]; first.Kind == graph.KindFile && first.Line == 0 {
		text.WriteString("it")
	} else if first.Kind == graph.KindFile {
		fmt.Fprintf(&text, "line %d", first.Line)
	} else {
		fmt.Fprintf(&text, "%s (line %d)", first.Name, first.Line)
	}
	for i := 1; i < len(route); i++ {
		if i > 1 {
			text.WriteString(", which")
		}
		if i == 2 && len(route) > most {
			i = len(route) - 2
			fmt.Fprintf(&text, " leads through %d more to %s", i-2, route[i].Name)
			continue
		}
		fmt.Fprintf(&text, " %s %s", route[i-1].Via, route[i].Name)
	}
	return text.String()
}

func hopAt(s graph.Symbol) Hop {
	return Hop{Name: query.ShortName(s), Kind: s.Kind, Path: s.Path, Line: max(s.NameLine, s.StartLine)}
}
