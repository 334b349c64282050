package cross

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mars/indexer"
	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/query"
	"mars/indexer/trace"
)

// Trace lists the edges of a symbol within its repo and across repos.
type Trace struct {
	trace.Result
	// Users counts the direct inbound edges in each repo, listed or not, the most first.
	Users         []RepoEdges    `json:"users"`
	OtherVersions []OtherVersion `json:"other_versions"`
	Fleet         Coverage       `json:"fleet"`
}

// RepoEdges counts the edges in one repo.
type RepoEdges struct {
	Repo  string `json:"repo"`
	Edges int    `json:"edges"`
}

// Text is the result as a model reads it.
func (res Trace) Text() string {
	const most = 20
	p := &query.Page{}
	p.WriteString(res.Result.Text())
	var users []string
	for _, u := range res.Users {
		users = append(users, fmt.Sprintf("%s %d", u.Repo, u.Edges))
	}
	p.Names("inbound edges by repo", users, most, res.Omitted["users"])
	return p.String()
}

// node is a symbol of some repo.
type node struct {
	*member
	site
}

// hop is an edge, and the symbol at its far end.
type hop struct {
	trace.Edge
	far  node
	rank int
	turn int // how many edges of its repo come before it
}

// tracing is one walk in one direction.
type tracing struct {
	*question
	trace.Request
	direction string
	imports   bool // the symbol is a file, so its edges are imports
	joined    joined

	depth   int
	level   []hop // of this depth
	keep    int   // the most of them to keep
	full    bool  // the first keep of them are in order
	omitted int
	users   map[string]int
	// The direct uses that are too uncertain to list, and the place of one.
	uncertain int
	example   string
}

// Trace follows the edges of a symbol breadth first, from repo to repo.
func (f Fleet) Trace(ctx context.Context, req trace.Request) (res Trace, err error) {
	res.Edges, res.Users, res.OtherVersions = []trace.Edge{}, []RepoEdges{}, []OtherVersion{}
	if req, res.Directions, err = req.Checked(); err != nil {
		return res, err
	}
	q, err := f.begin(ctx)
	if err != nil {
		return res, err
	}
	var home *member
	if home, res.Found, err = q.find(ctx, req.Symbol); err == nil && res.Symbol != nil {
		err = res.follow(ctx, q, req, node{home, site{File: res.Symbol.Path, Index: res.Symbol.ID.Index, Name: res.Symbol.QualifiedName}})
	}
	res.Fleet = q.cover(&res.Answer)
	return res, err
}

func (res *Trace) follow(ctx context.Context, q *question, req trace.Request, start node) (err error) {
	hops, drawnOn := map[string][]hop{}, joined{}
	for _, direction := range res.Directions {
		t := &tracing{question: q, Request: req, direction: direction, imports: start.Index == 0, joined: drawnOn, users: map[string]int{}}
		if hops[direction], err = t.walk(ctx, start); err != nil {
			return err
		}
		if res.Omit("edges", t.omitted); direction == trace.Inbound {
			res.describeUsers(t)
		}
	}
	in, out := trace.Share(&res.Answer, hops[trace.Inbound], hops[trace.Outbound], req.Limit)
	for _, list := range [][]hop{in, out} {
		slices.SortStableFunc(list, func(a, b hop) int { return cmp.Or(a.Depth-b.Depth, a.rank-b.rank, strings.Compare(a.Repo, b.Repo)) })
		for _, h := range list {
			res.Edges = append(res.Edges, h.Edge)
		}
	}
	res.OtherVersions = drawnOn.otherVersions(ctx, &res.Answer)
	return nil
}

func (res *Trace) describeUsers(t *tracing) {
	for _, name := range slices.Sorted(maps.Keys(t.users)) {
		res.Users = append(res.Users, RepoEdges{name, t.users[name]})
	}
	slices.SortStableFunc(res.Users, func(a, b RepoEdges) int { return b.Edges - a.Edges })
	if res.Users = query.Cut(&res.Answer, "users", res.Users, query.MaxLimit); len(res.Users) == 0 {
		res.Note("Inbound: none known. Reflection, a framework or code outside these repos may still use it.")
	}
	if t.uncertain > 0 {
		res.NoteUncertain(t.uncertain, t.example)
	}
}

// walk returns the edges, the nearest and surest first. Among equals the repos take turns, so that none crowds out the others.
func (t *tracing) walk(ctx context.Context, start node) (hops []hop, err error) {
	type identity struct {
		*member
		file  string
		index int32
	}
	seen := map[identity]bool{{start.member, start.File, start.Index}: true}
	frontier := map[*member][]site{start.member: {start.site}}
	for t.depth = 1; t.depth <= t.Depth && len(hops) < trace.MaxTraced; t.depth++ {
		if t.level, t.full, t.keep = nil, false, trace.MaxTraced-len(hops); t.depth == t.Depth {
			t.keep = t.Limit
		}
		for _, m := range t.members {
			if len(frontier[m]) > 0 {
				if err := t.expand(ctx, m, frontier[m]); err != nil {
					return nil, err
				}
			}
		}
		t.trim()
		hops, frontier = append(hops, t.level...), map[*member][]site{}
		for _, h := range t.level {
			if t.imports {
				h.far.Index, h.far.Name = 0, h.far.File
			}
			// What a script's top level calls is not used by those who import the script.
			if id := (identity{h.far.member, h.far.File, h.far.Index}); !seen[id] && (h.far.Index != 0 || t.imports) {
				seen[id], frontier[h.far.member] = true, append(frontier[h.far.member], h.far.site)
			}
		}
	}
	return hops, nil
}

// add takes in some edges of one repo.
func (t *tracing) add(hops []hop) {
	hops = slices.DeleteFunc(hops, func(h hop) bool {
		hidden := h.Confidence == graph.Weak && !t.Uncertain
		if hidden && t.depth == 1 {
			place := fmt.Sprintf("%s:%d", query.InRepo(h.Repo, h.Path), h.Line)
			t.uncertain, t.example = t.uncertain+1, min(cmp.Or(t.example, place), place)
		}
		return hidden
	})
	slices.SortStableFunc(hops, func(a, b hop) int { return cmp.Or(a.rank-b.rank, strings.Compare(a.Path, b.Path), a.Line-b.Line) })
	for i := range hops {
		if i > 0 && hops[i].rank == hops[i-1].rank {
			hops[i].turn = hops[i-1].turn + 1
		}
		if hops[i].Direction, hops[i].Depth = t.direction, t.depth; t.depth == 1 {
			t.users[hops[i].Repo]++
		}
	}
	// Once a level has been cut, most edges come after the last that was kept, and need no sorting.
	if t.full {
		last := &t.level[t.keep-1]
		later := slices.IndexFunc(hops, func(h hop) bool { return cmp.Or(h.rank-last.rank, h.turn-last.turn) > 0 })
		if later >= 0 {
			t.omitted, hops = t.omitted+len(hops)-later, hops[:later]
		}
	}
	if t.level = append(t.level, hops...); len(t.level) > 2*t.keep {
		t.trim()
	}
}

func (t *tracing) trim() {
	slices.SortFunc(t.level, func(a, b hop) int {
		if a.rank != b.rank || a.turn != b.turn {
			return cmp.Or(a.rank-b.rank, a.turn-b.turn)
		}
		return cmp.Or(strings.Compare(a.Repo, b.Repo), strings.Compare(a.Path, b.Path), a.Line-b.Line, strings.Compare(a.ToRepo, b.ToRepo))
	})
	t.omitted += max(0, len(t.level)-t.keep)
	t.level, t.full = t.level[:min(len(t.level), t.keep)], len(t.level) >= t.keep
}

// expand adds the edges of some symbols of one repo.
func (t *tracing) expand(ctx context.Context, m *member, sites []site) error {
	if err := t.check(ctx, m); err != nil || m.summary == nil {
		return err
	}
	var own []hop
	var sought *targets
	m.fail(t.read(ctx, m, func(r graph.Reader) error {
		own, sought = nil, newTargets(m)
		for _, s := range sites {
			id, ok := s.in(r)
			if !ok {
				return indexer.ErrMoving
			}
			for _, e := range trace.EdgesOf(r, id, t.direction, t.imports, true) {
				own = append(own, t.ownHop(r, m, e))
			}
			if t.direction == trace.Inbound {
				sought.add(r, r.Symbol(id))
			}
		}
		return nil
	}))
	if t.add(own); sought == nil {
		return ctx.Err()
	}
	if t.direction == trace.Outbound {
		t.addRequests(m, sites)
		return t.addUses(ctx, m, sites)
	}
	t.joined.consider(t.dependencies(), m)
	return t.eachCrossing(ctx, sought, func(user *member, found []crossing) {
		hops := make([]hop, 0, len(found))
		for _, c := range found {
			if h := newHop(user, c.use, sought.symbols[c.target]); !t.imports || c.edgeType == graph.Imports {
				h.far = node{user, c.from}
				if hops = append(hops, h); c.confidence != graph.Weak {
					t.joined.add(user, m)
				}
			}
		}
		t.add(hops)
	})
}

func (t *tracing) ownHop(r graph.Reader, m *member, e graph.Edge) hop {
	h := hop{Edge: trace.Describe(r, e, "", 0), far: node{m, siteOf(r, e.From)}}
	if t.direction == trace.Outbound {
		h.far.site = siteOf(r, e.To)
	}
	h.SetRepo(m.Name)
	h.rank = trace.Rank(e.Confidence, e.Type, query.ServesTests(r.File(e.File)))
	return h
}

func newHop(user *member, u use, target graph.Symbol) hop {
	return hop{Edge: edgeOf(user, u, target), rank: u.rank()}
}

func edgeOf(user *member, u use, target graph.Symbol) trace.Edge {
	return trace.Edge{
		From: u.from.Name, To: target.QualifiedName, Type: u.edgeType, Path: u.from.File, Line: u.line, Confidence: u.confidence,
		Direction: trace.Inbound, Depth: 1, Repo: user.Name, ToRepo: target.Repo, Target: target,
	}
}

// madeBy returns a test of whether a site is one of some symbols or, for imports, in one of their files.
func (t *tracing) madeBy(sites []site) func(site) bool {
	made := map[site]bool{}
	key := func(s site) site {
		if t.imports {
			return site{File: s.File}
		}
		return site{File: s.File, Index: s.Index}
	}
	for _, s := range sites {
		made[key(s)] = true
	}
	return func(s site) bool { return made[key(s)] }
}

// addRequests adds the routes of other repos that some symbols request.
func (t *tracing) addRequests(client *member, sites []site) {
	var hops []hop
	isSought := t.madeBy(sites)
	for _, request := range client.summary.Requests {
		if t.imports || !isSought(request.At) {
			continue
		}
		for _, server := range t.readable() {
			for _, route := range server.summary.Routes {
				if server == client || !route.Takes(request.Request) {
					continue
				}
				target := graph.Symbol{
					Name: route.At.Name, QualifiedName: route.At.Name, Kind: graph.KindRoute,
					Path: route.At.File, StartLine: route.Line, Repo: server.Name,
				}
				h := newHop(client, use{from: request.At, line: request.Line, edgeType: graph.Calls, confidence: graph.Candidate}, target)
				if h.far = (node{server, route.At}); !slices.Contains(hops, h) {
					hops = append(hops, h)
				}
			}
		}
	}
	t.add(hops)
}

// addUses adds the symbols of other repos that some symbols use.
func (t *tracing) addUses(ctx context.Context, user *member, sites []site) error {
	isSought := t.madeBy(sites)
	for _, p := range t.dependencies().librariesOf(user) {
		var uses []use
		err := t.eachUser(ctx, []pairing{p}, func(to lang.Ref) bool { return to.Path != "" }, func(_ pairing, all []use) {
			uses = slices.DeleteFunc(all, func(u use) bool { return !isSought(u.from) || t.imports && u.edgeType != graph.Imports })
		})
		if err != nil {
			return err
		}
		if len(uses) == 0 {
			continue
		}
		var hops []hop
		p.library.fail(t.read(ctx, p.library, func(r graph.Reader) error {
			hops = nil
			for _, u := range uses {
				if id, ok := findRef(r, u.to); ok {
					target := r.Symbol(id)
					target.Repo, u.confidence = p.library.Name, named.confidence(u, p.unsure)
					hops = append(hops, newHop(user, u, target))
					hops[len(hops)-1].far = node{p.library, siteOf(r, id)}
				}
			}
			return nil
		}))
		t.joined.add(user, p.library)
		t.add(hops)
	}
	return nil
}

func findRef(r graph.Reader, ref lang.Ref) (graph.ID, bool) {
	file, ok := r.FileByPath(ref.Path)
	if !ok {
		return graph.ID{}, false
	}
	index := slices.Index(lang.Keys(indexer.StoredOf(r).Symbols(file.ID)), ref.Key)
	return graph.ID{File: file.ID, Index: int32(index)}, index >= 0
}
