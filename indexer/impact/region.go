package impact

import (
	"math"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/query"
)

// A large region is cut short in three ways, each wider than the full answer and so still safe.
const (
	// maxDispatch bounds the dynamic calls that are followed into one method. Past it (String, Error,
	// get), the method counts as called wherever its type is used.
	maxDispatch = 200
	// maxFineEdges is the size past which that goes for every method.
	maxFineEdges = 25_000
	// maxRegionEdges is the size past which a symbol counts as used by whoever imports its file.
	maxRegionEdges = 50_000
)

// A region is the part of the graph from which a change can be reached, with every edge turned into
// a step that means "if the user runs, this may run".
type region struct {
	r               *framework.Graph
	nodes           []node
	files           []fileNodes // by graph.FileID
	folders         map[folder]int32
	groups          map[*framework.Group]int32
	callers         map[graph.ID]bool // whether a symbol makes calls, for those asked about
	plainlyImported map[graph.ID]bool // see isImportedPlainly
	seeds           []seed
	entryLines      map[graph.ID]int
	edges           int // read so far
	dispatches      int // the most dynamic calls to follow into one method
	// namers are edges into the change that run nothing, such as imports and annotations.
	namers []graph.Edge
	// pending nodes lead to the change; guards only decide whether a step is taken, so they wait.
	pending, guards []int32
}

// fileNodes finds the nodes of one file. Each entry is a node plus one, or zero before it is made.
type fileNodes struct {
	symbols []int32
	folder  int32
}

type node struct {
	id       graph.ID
	steps    []step
	changed  bool
	expanded bool
	// A node is a symbol unless one of these is set.
	folder *folder
	absent *graph.Symbol
	group  *framework.Group
}

// folder is a package as a whole, or its test program.
type folder struct {
	path  string
	tests bool
}

// A step leads from a node to one of its users.
type step struct {
	user int32
	// guard, unless it is none, must be used too: the type whose method a dynamic call would reach.
	guard int32
	line  int32
	count int32 // of occurrences
	via   via
}

const none = -1

// seed is a node where walks start. A bystander starts at a cost, and has a cause.
type seed struct {
	node int32
	*bystander
}

func growRegion(s *seeds) *region {
	if g := newRegion(s, maxDispatch); g.grow(maxFineEdges) {
		return g
	}
	g := newRegion(s, 0)
	g.grow(math.MaxInt)
	return g
}

func newRegion(s *seeds, dispatches int) *region {
	g := &region{
		r: s.r, entryLines: s.entryLines, dispatches: dispatches, files: make([]fileNodes, len(s.r.Files())),
		folders: map[folder]int32{}, groups: map[*framework.Group]int32{},
		callers: map[graph.ID]bool{}, plainlyImported: map[graph.ID]bool{},
	}
	for i, symbol := range s.touched {
		var n int32
		if symbol.Absent {
			n = g.add(node{absent: &s.touched[i].Symbol})
		} else {
			n = g.symbolNode(symbol.ID)
		}
		g.nodes[n].changed = true
		g.seeds = append(g.seeds, seed{node: n})
	}
	for i, b := range s.bystanders {
		g.seeds = append(g.seeds, seed{g.symbolNode(b.id), &s.bystanders[i]})
	}
	for _, s := range g.seeds {
		g.pending = append(g.pending, s.node)
	}
	return g
}

// grow expands nodes until none is left, or gives up once it has read more than most edges.
func (g *region) grow(most int) (complete bool) {
	for len(g.pending)+len(g.guards) > 0 {
		if g.edges > most {
			return false
		}
		if len(g.pending) == 0 {
			g.pending, g.guards = g.guards, nil
		}
		n := g.pending[0]
		g.pending = g.pending[1:]
		g.expand(n)
	}
	return true
}

func (g *region) add(n node) int32 {
	g.nodes = append(g.nodes, n)
	return int32(len(g.nodes) - 1)
}

func (g *region) symbolNode(id graph.ID) int32 {
	nodes := g.files[id.File].symbols
	if nodes == nil {
		nodes = make([]int32, g.r.File(id.File).Symbols)
		g.files[id.File].symbols = nodes
	}
	if nodes[id.Index] == 0 {
		nodes[id.Index] = g.add(node{id: id}) + 1
	}
	return nodes[id.Index] - 1
}

func (g *region) fileNode(file graph.FileID) int32 { return g.symbolNode(graph.ID{File: file}) }

// packageOf returns the node of the package or test program that a file is built into.
func (g *region) packageOf(id graph.FileID) int32 {
	if g.files[id].folder == 0 {
		f := g.r.File(id)
		g.files[id].folder = g.folderNode(folder{query.DirOf(f.Path), query.ServesTests(f)}) + 1
	}
	return g.files[id].folder - 1
}

func (g *region) folderNode(f folder) int32 {
	n, ok := g.folders[f]
	if !ok {
		kept := f // so that only a new folder is allocated
		n = g.add(node{folder: &kept})
		g.folders[f] = n
	}
	return n
}

// link adds a step from n, folding it into the last one when only the line differs.
func (g *region) link(n int32, s step) {
	if s.user == n {
		return
	}
	steps := g.nodes[n].steps
	if last := len(steps) - 1; last >= 0 && steps[last].user == s.user && steps[last].guard == s.guard && steps[last].via == s.via {
		steps[last].count++
		return
	}
	s.count = 1
	g.nodes[n].steps = append(steps, s)
	if !g.nodes[s.user].expanded {
		g.pending = append(g.pending, s.user)
	}
	if s.guard != none && !g.nodes[s.guard].expanded {
		g.guards = append(g.guards, s.guard)
	}
}

// always adds a step that no line of source shows.
func (g *region) always(n, user int32, how via) { g.link(n, step{user: user, guard: none, via: how}) }

func (g *region) expand(n int32) {
	at := g.nodes[n]
	if at.expanded {
		return
	}
	g.nodes[n].expanded = true
	switch {
	case at.folder != nil:
		g.expandFolder(n, *at.folder)
	case at.absent != nil:
		g.expandAbsent(n, *at.absent)
	case at.group != nil:
		g.followUses(n, at.group.Users(), viaEnter)
	case at.id.Index == 0:
		g.expandFile(n, g.r.File(at.id.File))
	default:
		g.expandSymbol(n, &g.r.Symbols(at.id.File)[at.id.Index])
	}
	if at.isSymbol() {
		g.followUses(n, g.r.HiddenUses(g.symbol(at.id), at.changed), viaImplicit)
	}
}

func (n *node) isSymbol() bool { return n.folder == nil && n.absent == nil && n.group == nil }
