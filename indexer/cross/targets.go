package cross

import (
	"context"
	"slices"

	"mars/indexer"
	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/query"
)

// targets is some symbols of one repo whose users in other repos are sought.
type targets struct {
	library *member
	symbols []graph.Symbol
	// byRef holds the ways in which a use may mean each symbol.
	byRef  map[lang.Ref][]meaning
	routes []sought
	keys   map[graph.FileID][]string
}

// meaning says that a use of something is one of a target.
type meaning struct {
	target int // in symbols
	how    way
}

type way uint8

const (
	named      way = iota // the use names it
	dispatched            // the use names a method that it implements or overrides
	guessed               // the use names a member of an unknown value
	gone                  // it has been deleted, and the use is left with its name
)

type sought struct {
	framework.Route
	target int
}

func newTargets(library *member) *targets {
	return &targets{library: library, byRef: map[lang.Ref][]meaning{}, keys: map[graph.FileID][]string{}}
}

func (t *targets) push(s graph.Symbol) int {
	s.Repo = t.library.Name
	t.symbols = append(t.symbols, s)
	return len(t.symbols) - 1
}

func (t *targets) mean(ref lang.Ref, target int, how way) {
	t.byRef[ref] = append(t.byRef[ref], meaning{target, how})
}

func (t *targets) refOf(r graph.Reader, id graph.ID) lang.Ref {
	if t.keys[id.File] == nil {
		t.keys[id.File] = lang.Keys(indexer.StoredOf(r).Symbols(id.File))
	}
	return lang.Ref{Path: r.File(id.File).Path, Key: t.keys[id.File][id.Index]}
}

// add adds a symbol of the graph.
func (t *targets) add(r graph.Reader, s graph.Symbol) {
	target := t.push(s)
	if s.Kind == graph.KindRoute {
		for _, route := range t.library.summary.Routes {
			if route.At.File == s.Path && route.At.Index == s.ID.Index {
				t.routes = append(t.routes, sought{route.Route, target})
			}
		}
		return
	}
	if t.mean(t.refOf(r, s.ID), target, named); !query.IsMember(&s) {
		return
	}
	t.mean(lang.Ref{Key: s.Name}, target, guessed)
	bases := []graph.ID{s.ID}
	for i := 0; i < len(bases); i++ {
		for _, e := range indexer.StoredOf(r).Outbound(bases[i]) {
			if e.Type == graph.Implements && e.Confidence != graph.Weak && !slices.Contains(bases, e.To) {
				bases = append(bases, e.To)
				t.mean(t.refOf(r, e.To), target, dispatched)
			}
		}
	}
}

// addGone adds a symbol that a change deletes.
func (t *targets) addGone(s graph.Symbol) {
	switch target := t.push(s); s.Kind {
	case graph.KindRoute:
		t.routes = append(t.routes, sought{framework.RouteNamed(s.Name), target})
	case graph.KindFile:
		t.mean(lang.Ref{Key: query.ModuleName(s.Path)}, target, gone)
	default:
		t.mean(lang.Ref{Key: s.Name}, target, gone)
	}
}

// crossing is a use of a target in another repo.
type crossing struct {
	use
	target int
}

// eachCrossing calls each, one call at a time, with the uses of the targets in each other repo. A repo may come twice: for its
// code, and for its requests.
func (q *question) eachCrossing(ctx context.Context, t *targets, each func(user *member, found []crossing)) error {
	if err := q.eachRequester(ctx, t, each); err != nil || len(t.byRef) == 0 {
		return err
	}
	wanted := func(ref lang.Ref) bool { return t.byRef[ref] != nil }
	return q.eachUser(ctx, q.dependencies().usersOf(t.library), wanted, func(p pairing, uses []use) {
		var found []crossing
		for _, u := range uses {
			for _, m := range t.byRef[u.to] {
				if confidence := m.how.confidence(u, p.unsure); confidence != "" {
					found = append(found, crossing{u, m.target})
					found[len(found)-1].confidence = confidence
				}
			}
		}
		if len(found) > 0 {
			each(p.user, found)
		}
	})
}

// confidence says how surely a use means its target in this way, or is empty if it does not.
func (how way) confidence(u use, unsure bool) graph.Confidence {
	runs := u.edgeType == graph.Calls || u.edgeType == graph.References
	switch {
	case how == dispatched && (u.direct || !runs), how == guessed && !u.member:
		return ""
	case how == gone:
		return graph.Candidate
	case u.confidence == graph.Exact && (how != named || unsure):
		return graph.Candidate
	}
	return u.confidence
}

// eachRequester finds the requests of other repos that fit the routes among the targets.
func (q *question) eachRequester(ctx context.Context, t *targets, each func(*member, []crossing)) error {
	if len(t.routes) == 0 {
		return nil
	}
	requestsOf := func(m *member) (found []crossing) {
		if m == t.library || m.summary == nil {
			return nil
		}
		for _, request := range m.summary.Requests {
			for _, route := range t.routes {
				c := crossing{use{from: request.At, line: request.Line, edgeType: graph.Calls, confidence: graph.Candidate}, route.target}
				if route.Takes(request.Request) && !slices.Contains(found, c) {
					found = append(found, c)
				}
			}
		}
		return found
	}
	clients := slices.DeleteFunc(q.readable(), func(m *member) bool { return len(requestsOf(m)) == 0 })
	err := q.checkSome(ctx, clients)
	for _, m := range clients {
		if found := requestsOf(m); len(found) > 0 {
			each(m, found)
		}
	}
	return err
}
