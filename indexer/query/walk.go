package query

import (
	"container/heap"
	"fmt"
	"math"
	"slices"
	"strings"

	"mars/indexer/graph"
)

// These rank what merely lies near a change, or names it, after what calls it.
const (
	bystanderCost = 3
	namerCost     = 1.5
)

// A walk holds the cheapest route from the change to each node that it reached.
type walk struct {
	g     *region
	stops map[int32]stop
	order []int32 // the nodes reached, cheapest first
	work  int     // steps looked at
}

type stop struct {
	cost float32
	// next is the node one step nearer to the change, or none at a seed; index is that step's
	// position among its steps, or the seed's.
	next, index int32
}

// walk runs Dijkstra's algorithm from the seeds, over the steps that admit allows.
func (g *region) walk(admit func(step) bool) *walk {
	w := &walk{g: g, stops: map[int32]stop{}}
	var queue frontier
	offer := func(n int32, s stop) {
		if known, ok := w.stops[n]; !ok || s.cost < known.cost {
			w.stops[n] = s
			heap.Push(&queue, queued{n, s.cost})
		}
	}
	for i, s := range g.seeds {
		start := stop{next: none, index: int32(i)}
		if s.bystander != nil {
			start.cost = bystanderCost
		}
		offer(s.node, start)
	}
	for w.work = len(g.seeds); queue.Len() > 0; {
		at, _ := heap.Pop(&queue).(queued)
		if at.cost > w.stops[at.node].cost {
			continue
		}
		w.order = append(w.order, at.node)
		w.work += len(g.nodes[at.node].steps)
		for i, s := range g.nodes[at.node].steps {
			if admit(s) {
				offer(s.user, stop{at.cost + vias[s.via].cost, at.node, int32(i)})
			}
		}
	}
	return w
}

// route lists the stops from a node to the change.
func (w *walk) route(n int32) []Hop {
	var hops []Hop
	for {
		s := w.stops[n]
		hop, shown := w.g.hop(n)
		if s.next == none {
			if b := w.g.seeds[s.index].bystander; b != nil {
				hop.Via = b.via
				return append(hops, hop, b.cause)
			}
			return append(hops, hop)
		}
		if taken := w.g.nodes[s.next].steps[s.index]; shown {
			if hop.Via = vias[taken.via].words; taken.line > 0 {
				hop.Line = int(taken.line)
			}
			hops = append(hops, hop)
		}
		n = s.next
	}
}

func (g *region) hop(n int32) (hop Hop, shown bool) {
	switch at := g.nodes[n]; {
	case at.folder != nil:
		return Hop{}, false
	case at.absent != nil:
		return hopAt(*at.absent), true
	default:
		return hopAt(*g.symbol(at.id)), true
	}
}

// narrate tells a route in one line, leaving out the middle of a long one.
func narrate(route []Hop) string {
	const most = 5
	if len(route) == 1 {
		return "changed"
	}
	var text strings.Builder
	for i, hop := range route {
		if len(route) > most && i >= 2 && i < len(route)-2 {
			if i == 2 {
				fmt.Fprintf(&text, "(%d steps) → ", len(route)-4)
			}
			continue
		}
		switch {
		case i == 0 && hop.Kind == graph.KindFile:
			fmt.Fprintf(&text, "line %d", hop.Line)
		case i == 0:
			fmt.Fprintf(&text, "%s (line %d)", hop.Name, hop.Line)
		default:
			text.WriteString(hop.Name)
		}
		if hop.Via != "" && i > 0 {
			text.WriteString(", which")
		}
		if hop.Via != "" {
			text.WriteString(" " + hop.Via + " ")
		}
	}
	return text.String()
}

// dependents ranks the source files that changed or that use the change through edges in the source.
func dependents(g *region, s *seeds) []hit {
	w := g.walk(func(s step) bool { return s.via <= viaDispatch || s.via == viaDefine || s.via == viaCreate })
	weight := map[graph.FileID]float64{}
	nearest := map[graph.FileID]int32{}
	for _, n := range w.order {
		if at := &g.nodes[n]; at.isSymbol() {
			if _, ok := nearest[at.id.File]; !ok {
				nearest[at.id.File] = n
			}
			weight[at.id.File]++
		}
	}
	var hits []hit
	for _, changed := range s.paths {
		if f, ok := g.r.FileByPath(changed); ok && isCode(f) && !isTest(f) {
			hits = append(hits, hit{changed, math.Inf(1), func() []Hop { return []Hop{fileHop(changed, 1, "")} }})
			delete(nearest, f.ID)
		}
	}
	for _, e := range g.namers {
		f := g.r.File(e.From.File)
		if _, changed := slices.BinarySearch(s.paths, f.Path); weight[f.ID] == 0 && !changed && !isTest(f) {
			weight[f.ID]++
			user := hopAt(*g.symbol(e.From))
			user.Line, user.Via = e.Line, vias[viaOf(e)].words
			route := []Hop{user, hopAt(*g.symbol(e.To))}
			hits = append(hits, hit{f.Path, math.Log(fileWeight(f)) - namerCost, func() []Hop { return route }})
		}
	}
	for id, n := range nearest {
		if f := g.r.File(id); !isTest(f) {
			score := math.Log(fileWeight(f)) - float64(w.stops[n].cost) + math.Log(weight[id])/10
			hits = append(hits, hit{f.Path, score, func() []Hop { return w.route(n) }})
		}
	}
	return sortHits(hits)
}

type queued struct {
	node int32
	cost float32
}

// frontier is a heap of nodes by cost.
type frontier []queued

func (f frontier) Len() int           { return len(f) }
func (f frontier) Less(i, j int) bool { return f[i].cost < f[j].cost }
func (f frontier) Swap(i, j int)      { f[i], f[j] = f[j], f[i] }

func (f *frontier) Push(x any) {
	q, _ := x.(queued)
	*f = append(*f, q)
}

func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
