package impact

import "container/heap"

// bystanderCost ranks what merely lies near a change after what uses it.
const bystanderCost = 3

// A walk holds the cheapest route from the change to each node that it reached.
type walk struct {
	g     *region
	stops []stop  // by node
	order []int32 // the nodes reached, cheapest first
	work  int     // steps looked at
}

type stop struct {
	reached bool
	cost    float32
	// next is the node one step nearer to the change, or none at a seed; index is that step's
	// position among its steps, or the seed's.
	next, index int32
}

// walk runs Dijkstra's algorithm from the seeds, over the steps that admit allows.
func (g *region) walk(admit func(step) bool) *walk {
	w := &walk{g: g, stops: make([]stop, len(g.nodes))}
	var queue frontier
	offer := func(n int32, s stop) {
		if known := w.stops[n]; !known.reached || s.cost < known.cost {
			w.stops[n] = s
			heap.Push(&queue, queued{n, s.cost})
		}
	}
	for i, s := range g.seeds {
		start := stop{reached: true, next: none, index: int32(i)}
		if s.bystander != nil {
			start.cost = bystanderCost
		}
		offer(s.node, start)
	}
	for w.work = len(g.seeds) + len(g.nodes)/8; queue.Len() > 0; {
		at, _ := heap.Pop(&queue).(queued)
		if at.cost > w.stops[at.node].cost {
			continue
		}
		w.order = append(w.order, at.node)
		w.work += len(g.nodes[at.node].steps)
		for i, s := range g.nodes[at.node].steps {
			if admit(s) {
				offer(s.user, stop{true, at.cost + vias[s.via].cost, at.node, int32(i)})
			}
		}
	}
	return w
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
