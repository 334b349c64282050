// Package trace lists what uses a symbol and what it uses, by following its edges breadth first.
//
// For a file it follows imports. Within each step, exact edges come before candidates, calls before other uses, and code before
// tests, so that a limit cuts the least useful. Weak edges are only counted unless they are asked for, and an answer with no users
// says that there may be some which the graph cannot see.
package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/query"
	"mars/indexer/search"
)

// The directions of a trace.
const (
	Inbound  = "inbound"
	Outbound = "outbound"
	Both     = "both"
)

// MaxDepth is the most steps that a trace takes.
const MaxDepth = 10

const (
	defaultEdges = 100
	// MaxTraced bounds a deep trace's work; past it, the omitted count is a lower bound.
	MaxTraced = 50_000
)

// Request asks what uses a symbol and what it uses.
type Request struct {
	Symbol    string
	Direction string
	Depth     int
	Limit     int
	// Uncertain also lists the weak edges, which are otherwise only counted.
	Uncertain bool
}

// Edge is one occurrence of From using To, at Path and Line.
type Edge struct {
	From       string           `json:"from"`
	To         string           `json:"to"`
	Type       graph.EdgeType   `json:"type"`
	Path       string           `json:"path"`
	Line       int              `json:"line"`
	Confidence graph.Confidence `json:"confidence"`
	Direction  string           `json:"direction"`
	Depth      int              `json:"depth"`
	// Repo holds Path and From, and ToRepo holds To. They are set only in an answer about several repos.
	Repo   string `json:"repo,omitempty"`
	ToRepo string `json:"to_repo,omitempty"`

	// Target is where To is declared: what a language server must answer to confirm the edge.
	Target graph.Symbol `json:"-"`
}

// Result lists edges: inbound before outbound, then the nearest and surest first.
type Result struct {
	search.Found
	Edges []Edge `json:"edges"`

	// Directions are those that were followed.
	Directions []string `json:"-"`
}

// SetRepo says which repo the answer is about.
func (res *Result) SetRepo(name string) {
	res.Found.SetRepo(name)
	for i := range res.Edges {
		res.Edges[i].SetRepo(name)
	}
}

// SetRepo says which repo holds both ends of the edge.
func (e *Edge) SetRepo(name string) { e.Repo, e.ToRepo, e.Target.Repo = name, name, name }

// Checked returns the request with its defaults, and the directions to follow, or says what is wrong with it.
func (req Request) Checked() (_ Request, directions []string, err error) {
	if req.Limit, err = query.Bounded("limit", req.Limit, defaultEdges, query.MaxLimit); err != nil {
		return req, nil, err
	}
	if req.Depth, err = query.Bounded("depth", req.Depth, 1, MaxDepth); err != nil {
		return req, nil, err
	}
	switch req.Direction {
	case Inbound, Outbound:
		return req, []string{req.Direction}, nil
	case Both, "":
		return req, []string{Inbound, Outbound}, nil
	}
	return req, nil, fmt.Errorf("direction must be inbound, outbound or both, not %q", req.Direction)
}

// Follow follows the edges of a symbol, or the imports of a file.
func Follow(r graph.Reader, req Request) (res Result, err error) {
	res.Edges = []Edge{}
	if req, res.Directions, err = req.Checked(); err != nil {
		return res, err
	}
	if res.Found, err = search.Find(r, req.Symbol); err != nil || res.Symbol == nil {
		return res, err
	}
	var in, out []hop
	if slices.Contains(res.Directions, Inbound) {
		in = follow(r, res.Symbol.ID, Inbound, req.Depth, req.Uncertain)
		res.noteUnseenUses(r, len(in), req.Uncertain)
	}
	if slices.Contains(res.Directions, Outbound) {
		out = follow(r, res.Symbol.ID, Outbound, req.Depth, req.Uncertain)
	}
	in, out = Share(&res.Answer, in, out, req.Limit)
	res.add(r, Inbound, in)
	res.add(r, Outbound, out)
	return res, nil
}

// Share cuts the edges of both directions to a limit, so that neither crowds out the other.
func Share[E any](a *query.Answer, in, out []E, limit int) (_, _ []E) {
	in = query.Cut(a, "edges", in, max(limit-len(out), (limit+1)/2))
	return in, query.Cut(a, "edges", out, limit-len(in))
}

// noteUnseenUses keeps an empty or short list of users from being read as "unused".
func (res *Result) noteUnseenUses(r graph.Reader, known int, listed bool) {
	if known == 0 {
		res.Note("Inbound: none known. Reflection, a framework or code outside the repo may still use it.")
	}
	var places []string
	for _, e := range r.Inbound(res.Symbol.ID) {
		if e.Confidence == graph.Weak {
			places = append(places, fmt.Sprintf("%s:%d", r.File(e.File).Path, e.Line))
		}
	}
	if len(places) > 0 && !listed {
		res.NoteUncertain(len(places), slices.Min(places))
	}
}

// NoteUncertain counts the uses that are not listed, and gives the place of one.
func (res *Result) NoteUncertain(count int, example string) {
	res.Note("%s too uncertain to list may also reach it, such as %s. Ask for `uncertain` to see them.",
		query.Plural(count, "place"), example)
}

// hop is an edge at its distance from the traced symbol.
type hop struct {
	graph.Edge
	depth int
}

func follow(r graph.Reader, start graph.ID, direction string, depth int, uncertain bool) []hop {
	var hops []hop
	seen := map[graph.ID]bool{start: true}
	frontier := []graph.ID{start}
	for d := 1; d <= depth && len(hops) < MaxTraced; d++ {
		var level []graph.Edge
		for _, id := range frontier {
			if len(hops)+len(level) < MaxTraced {
				level = append(level, EdgesOf(r, id, direction, start.Index == 0, uncertain)...)
			}
		}
		frontier = nil
		for _, e := range sortEdges(r, level) {
			hops = append(hops, hop{e, d})
			next := e.From
			if direction == Outbound {
				next = e.To
			}
			if start.Index == 0 {
				next.Index = 0
			}
			// What a script's top level calls is not used by those who import the script.
			if !seen[next] && (next.Index != 0 || start.Index == 0) {
				seen[next] = true
				frontier = append(frontier, next)
			}
		}
	}
	return hops
}

// EdgesOf returns the edges that a trace shows. A file's are its imports, wherever in it they stand,
// and the edges of templates.
func EdgesOf(r graph.Reader, id graph.ID, direction string, imports, uncertain bool) []graph.Edge {
	var edges []graph.Edge
	switch {
	case direction == Inbound:
		edges = slices.Clone(r.Inbound(id))
	case imports:
		for _, s := range r.Symbols(id.File) {
			edges = append(edges, r.Outbound(s.ID)...)
		}
	default:
		edges = slices.Clone(r.Outbound(id))
	}
	return slices.DeleteFunc(edges, func(e graph.Edge) bool {
		isTemplate := r.File(e.From.File).Flags&graph.Template != 0 || r.File(e.To.File).Flags&graph.Template != 0
		return e.Confidence == graph.Weak && !uncertain || imports && e.Type != graph.Imports && !isTemplate
	})
}

// Rank puts exact before candidate, calls before other uses, and code before tests. Lower comes first.
func Rank(confidence graph.Confidence, edgeType graph.EdgeType, inTest bool) (rank int) {
	for _, later := range []bool{confidence == graph.Weak, confidence != graph.Exact, edgeType == graph.References, inTest} {
		if rank *= 2; later {
			rank++
		}
	}
	return rank
}

func sortEdges(r graph.Reader, edges []graph.Edge) []graph.Edge {
	type keyed struct {
		rank     int
		path, to string
		edge     graph.Edge
	}
	list := make([]keyed, len(edges))
	for i, e := range edges {
		file := r.File(e.File)
		list[i] = keyed{Rank(e.Confidence, e.Type, query.ServesTests(file)), file.Path, r.File(e.To.File).Path, e}
	}
	slices.SortFunc(list, func(a, b keyed) int {
		if a.rank != b.rank {
			return a.rank - b.rank
		}
		return cmp.Or(strings.Compare(a.path, b.path), a.edge.Line-b.edge.Line, strings.Compare(a.to, b.to),
			int(a.edge.To.Index-b.edge.To.Index), int(a.edge.From.Index-b.edge.From.Index), cmp.Compare(a.edge.Type, b.edge.Type))
	})
	for i, k := range list {
		edges[i] = k.edge
	}
	return edges
}

func (res *Result) add(r graph.Reader, direction string, hops []hop) {
	for _, h := range hops {
		res.Edges = append(res.Edges, Describe(r, h.Edge, direction, h.depth))
	}
}

// Describe spells out an edge of the graph.
func Describe(r graph.Reader, e graph.Edge, direction string, depth int) Edge {
	target := r.Symbol(e.To)
	return Edge{
		From: r.Symbol(e.From).QualifiedName, To: target.QualifiedName, Type: e.Type, Path: r.File(e.File).Path, Line: e.Line,
		Confidence: e.Confidence, Direction: direction, Depth: depth, Target: target,
	}
}
