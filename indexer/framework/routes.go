package framework

import (
	"slices"
	"strings"

	"mars/indexer/graph"
)

// maxPaths bounds the whole paths of one route, and so ends a cycle of mounts.
const maxPaths = 16

// A mountedRoute is a route with the prefixes that all files give it.
type mountedRoute struct {
	*route
	id       graph.ID
	paths    []string
	patterns []pattern // of paths
	own      pattern   // of its path with no prefix
}

func (r *mountedRoute) name() string { return r.Method + " " + r.paths[0] }

type routeTable struct {
	all  []*mountedRoute
	byID map[graph.ID]*mountedRoute
}

// A routerID names what routes are added to: a variable of a file, within the function that uses it.
type routerID struct {
	file     graph.FileID
	function int32
	name     string
}

// A mounting is a mount, seen from the router that it mounts.
type mounting struct {
	parent routerID
	prefix string
}

func (g *Graph) routerAt(file graph.FileID, symbol int32, name string) routerID {
	if !isCallable(&g.Reader.Symbols(file)[symbol]) {
		symbol = 0
	}
	return routerID{file, symbol, name}
}

func (g *Graph) loadRoutes() *routeTable {
	table := &routeTable{byID: map[graph.ID]*mountedRoute{}}
	var files []graph.File
	routers := map[graph.FileID][]routerID{}
	routerOf := func(file graph.FileID, r *route) routerID {
		return g.routerAt(file, g.Reader.Symbols(file)[r.Symbol].Parent, r.Router)
	}
	for _, export := range g.Exports(routesKey) {
		file, _ := g.FileByPath(export.Path)
		files = append(files, file)
		add := func(id routerID) {
			if !slices.Contains(routers[file.ID], id) {
				routers[file.ID] = append(routers[file.ID], id)
			}
		}
		for i := range g.notesOf(file).Routes {
			add(routerOf(file.ID, &g.notesOf(file).Routes[i]))
		}
		for _, m := range g.notesOf(file).Mounts {
			add(g.routerAt(file.ID, m.Symbol, m.Router))
		}
	}
	mountings := map[routerID][]mounting{}
	for _, file := range files {
		for _, m := range g.notesOf(file).Mounts {
			parent := g.routerAt(file.ID, m.Symbol, m.Router)
			for _, target := range g.mounted(file, m, files, routers) {
				if target != parent {
					mountings[target] = append(mountings[target], mounting{parent, m.Prefix})
				}
			}
		}
	}
	prefixes := map[routerID][]string{}
	for _, file := range files {
		for i := range g.notesOf(file).Routes {
			r := &mountedRoute{route: &g.notesOf(file).Routes[i]}
			r.id, r.own = graph.ID{File: file.ID, Index: r.Symbol}, routePattern(r.Path)
			for _, prefix := range prefixesOf(routerOf(file.ID, r.route), mountings, prefixes) {
				path := joinPath(prefix, r.Path)
				if r.Rooted && r.Path == "/" && prefix != "" { // Django joins the text as it is
					path = prefix
				}
				r.paths, r.patterns = append(r.paths, path), append(r.patterns, routePattern(path))
			}
			table.all, table.byID[r.id] = append(table.all, r), r
		}
	}
	return table
}

// prefixesOf returns the prefixes that a router is mounted at, or "" for one that is not.
func prefixesOf(id routerID, mountings map[routerID][]mounting, known map[routerID][]string) []string {
	if known[id] != nil {
		return known[id]
	}
	known[id] = []string{""}
	var prefixes []string
	for _, m := range mountings[id] {
		for _, outer := range prefixesOf(m.parent, mountings, known) {
			if prefix := strings.TrimSuffix(outer, "/") + m.prefix; len(prefixes) < maxPaths && !slices.Contains(prefixes, prefix) {
				prefixes = append(prefixes, prefix)
			}
		}
	}
	if prefixes != nil {
		known[id] = prefixes
	}
	return known[id]
}

// mounted returns the routers that a mount means. The edges out of its lines say what its target is.
func (g *Graph) mounted(file graph.File, m mount, files []graph.File, routers map[graph.FileID][]routerID) []routerID {
	var found []routerID
	pick := func(file graph.FileID, fits func(routerID) bool) bool {
		before := len(found)
		for _, id := range routers[file] {
			if fits(id) {
				found = append(found, id)
			}
		}
		return len(found) > before
	}
	if m.Module != "" {
		for _, other := range files {
			if strings.HasSuffix("/"+modulePath(other.Path), "/"+strings.ReplaceAll(m.Module, ".", "/")) {
				pick(other.ID, func(id routerID) bool { return id.name == "urlpatterns" })
			}
		}
		return found
	}
	edges := g.Written(m.in(file))
	if m.Required != 0 {
		m.Line, m.EndLine = m.Required, m.Required
		edges = slices.Concat(edges, g.Written(graph.ID{File: file.ID}))
	}
	for _, e := range edges {
		if e.Line < m.Line || e.Line > m.EndLine || e.Confidence == graph.Weak {
			continue
		}
		switch target := g.Reader.Symbol(e.To); {
		case isCallable(&target):
			pick(e.To.File, func(id routerID) bool { return id.function == e.To.Index })
		case e.To.File == file.ID && target.Name != m.Target:
		case pick(e.To.File, func(id routerID) bool { return id.function == 0 && id.name == target.Name }):
		case e.To.Index == 0 || target.Name == "default":
			pick(e.To.File, func(id routerID) bool { return id.function == 0 })
		}
	}
	if found == nil { // a local variable
		pick(file.ID, func(id routerID) bool { return id == g.routerAt(file.ID, m.Symbol, m.Target) })
	}
	return found
}

// modulePath returns the path of a Python module with no extension, or of its package for an __init__.
func modulePath(file string) string {
	return strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__")
}

// A placedRequest is a request in its file.
type placedRequest struct {
	request
	file graph.File
}

type requestTable struct {
	byRoute map[graph.ID][]placedRequest
	// unplaced are the requests that may go to any route: their paths are computed, or fit no known route.
	unplaced []placedRequest
	relayed  []placedRequest
	sending  map[graph.FileID]bool // the files that send requests
	placed   map[graph.FileID]bool // those with a request that fits a known route
}

func (g *Graph) loadRequests() *requestTable {
	table := &requestTable{byRoute: map[graph.ID][]placedRequest{}, sending: map[graph.FileID]bool{}, placed: map[graph.FileID]bool{}}
	type target struct{ method, path string }
	type match struct {
		routes []graph.ID
		placed bool
	}
	matches := map[target]match{}
	for _, p := range load[[]request](g.Reader, requestsKey) {
		for _, r := range p.note {
			if r.Kind == relayed {
				table.relayed = append(table.relayed, placedRequest{r, p.file})
				continue
			}
			placed := true
			for _, path := range g.withAttributes(r.Path) {
				m, known := matches[target{r.Method, path}]
				if !known {
					m.routes, m.placed = g.match(r.Method, path)
					matches[target{r.Method, path}] = m
				}
				for _, id := range m.routes {
					table.byRoute[id] = append(table.byRoute[id], placedRequest{r, p.file})
				}
				placed = placed && m.placed
			}
			if r.Kind == sent || r.Kind == local {
				table.sending[p.file.ID] = true
				table.placed[p.file.ID] = table.placed[p.file.ID] || placed || r.Kind == local
			}
			if !placed && r.Kind != mentioned {
				table.unplaced = append(table.unplaced, placedRequest{r, p.file})
			}
		}
	}
	return table
}

// withAttributes fills in the attribute that a path starts with, from the files that set one of that name.
func (g *Graph) withAttributes(path string) []string {
	paths := []string{path}
	if rest, ok := strings.CutPrefix(path, inherited); ok {
		name, rest, _ := strings.Cut(rest, inherited)
		if values := load[string](g.Reader, attributeKey+name); len(values) > 0 && len(values) <= maxPaths {
			paths = nil
			for _, value := range values {
				paths = append(paths, value.note+rest)
			}
		}
	}
	for i, path := range paths {
		if !strings.HasPrefix(path, reversed) {
			paths[i] = marked().ReplaceAllString(path, hole)
		}
	}
	return paths
}

// match returns the routes that a request may go to. placed says that it fits the whole path of one, so that the
// application's routes are understood well enough to rule out the others.
func (g *Graph) match(method, path string) (ids []graph.ID, placed bool) {
	if rest, ok := strings.CutPrefix(path, reversed); ok {
		name, _, _ := strings.Cut(rest, reversed)
		for _, r := range g.routes().all {
			if r.Name != "" && (name == r.Name || strings.HasSuffix(name, ":"+r.Name) || strings.HasSuffix(name, "."+r.Name)) {
				ids = append(ids, r.id)
			}
		}
		return ids, len(ids) > 0
	}
	asked := requestPattern(path)
	if !asked.specific() {
		return nil, false
	}
	fixed := asked.filled()
	for _, r := range g.routes().all {
		if method != r.Method && r.Method != anyMethod && method != "" && method != anyMethod && method != "HEAD" && method != "OPTIONS" {
			continue
		}
		fits := false
		for _, p := range r.patterns {
			if p.takes(asked) {
				fits, placed = true, placed || p.specific()
			}
		}
		// It may also be mounted in a way that was not found, or be served by itself.
		if fits || !r.Rooted && r.own.specific() && r.own.ends(fixed) {
			ids = append(ids, r.id)
		}
	}
	return ids, placed
}

func (g *Graph) requestsOf(route graph.ID) []graph.Edge {
	var edges []graph.Edge
	for _, r := range g.requests().byRoute[route] {
		e := edgeFrom(r.file, r.site, route)
		switch r.Kind {
		case mentioned:
			e.Confidence = graph.Weak
		case redirected:
			e.Type = graph.References
		}
		edges = append(edges, e)
	}
	return edges
}
