package framework

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"mars/indexer/graph"
	"mars/indexer/project"
)

// Graph is a snapshot with the edges that frameworks make, and with each route under its whole path.
// Like the snapshot, it serves one goroutine. It reads notes only as questions need them.
type Graph struct {
	graph.Reader
	// Projects finds the project of a file.
	Projects *project.Finder

	notes        map[graph.FileID]*fileNotes
	renamed      map[graph.FileID][]graph.Symbol
	renderings   map[graph.FileID][]graph.Edge
	invokers     map[string][]published[site]
	groups       map[string]*Group
	unimported   map[graph.FileID]bool
	plugins      map[string][]string // by project
	phpSettings  map[string]string   // by folder
	reaches      func() []*reachGroup
	routes       func() *routeTable
	requests     func() *requestTable
	templates    func() []graph.Export
	members      func() map[string][]string // by a name that templates invoke: their paths
	patterns     func() []published[rendering]
	hasContainer func() bool
}

// Wire returns a snapshot with its frameworks' edges. Given a Graph, it returns that.
func Wire(r graph.Reader) *Graph {
	if g, ok := r.(*Graph); ok {
		return g
	}
	g := &Graph{
		Reader: r, Projects: project.NewFinder(r.Root()),
		notes: map[graph.FileID]*fileNotes{}, renamed: map[graph.FileID][]graph.Symbol{}, invokers: map[string][]published[site]{},
		groups: map[string]*Group{}, unimported: map[graph.FileID]bool{}, plugins: map[string][]string{},
		renderings: map[graph.FileID][]graph.Edge{}, phpSettings: map[string]string{},
	}
	g.reaches = sync.OnceValue(g.loadReaches)
	g.routes, g.requests = sync.OnceValue(g.loadRoutes), sync.OnceValue(g.loadRequests)
	g.templates = sync.OnceValue(func() []graph.Export { return r.Exports(templateKey) })
	g.members = sync.OnceValue(func() map[string][]string {
		members := map[string][]string{}
		for _, export := range r.Exports(membersKey) {
			members[string(export.Value)] = append(members[string(export.Value)], export.Path)
		}
		return members
	})
	g.patterns = sync.OnceValue(func() []published[rendering] { return load[rendering](r, rendersKey) })
	g.hasContainer = sync.OnceValue(func() bool { return len(r.Exports(containerKey)) > 0 })
	return g
}

var noNotes fileNotes

func (g *Graph) notesOf(file graph.File) *fileNotes {
	if file.Flags&graph.Wired == 0 {
		return &noNotes
	}
	if g.notes[file.ID] == nil {
		g.notes[file.ID] = &noNotes
		for _, p := range load[fileNotes](g.Reader, fileKey+file.Path) {
			g.notes[file.ID] = &p.note
		}
	}
	return g.notes[file.ID]
}

// Symbols implements graph.Reader. A file knows only the end of its routes' paths; the mounts in other files give the rest.
func (g *Graph) Symbols(id graph.FileID) []graph.Symbol {
	symbols := g.Reader.Symbols(id)
	if symbols[len(symbols)-1].Kind != graph.KindRoute {
		return symbols
	}
	if g.renamed[id] == nil {
		symbols = slices.Clone(symbols)
		for i := range symbols {
			if r := g.routes().byID[symbols[i].ID]; r != nil {
				symbols[i].Name, symbols[i].QualifiedName = r.name(), r.name()
			}
		}
		g.renamed[id] = symbols
	}
	return g.renamed[id]
}

// Symbol implements graph.Reader.
func (g *Graph) Symbol(id graph.ID) graph.Symbol { return g.Symbols(id.File)[id.Index] }

// Outline implements graph.Reader. A route that the indexed version has too gets the same name.
func (g *Graph) Outline(ctx context.Context, path string, src []byte) ([]graph.Symbol, error) {
	symbols, err := g.Reader.Outline(ctx, path, src)
	file, indexed := g.FileByPath(path)
	if !indexed || len(g.notesOf(file).Routes) == 0 {
		return symbols, err
	}
	names := map[string][]string{} // in order, since routers of one file may repeat a path
	for i, s := range g.Reader.Symbols(file.ID) {
		if s.Kind == graph.KindRoute {
			names[s.Name] = append(names[s.Name], g.Symbols(file.ID)[i].Name)
		}
	}
	for i, s := range symbols {
		if whole := names[s.Name]; s.Kind == graph.KindRoute && len(whole) > 0 {
			symbols[i].Name, symbols[i].QualifiedName, names[s.Name] = whole[0], whole[0], whole[1:]
		}
	}
	return symbols, err
}

// Named implements graph.Reader. It finds a route by any of its whole paths, with or without its method.
func (g *Graph) Named(name string) []graph.ID {
	if !strings.HasPrefix(name, "/") && !strings.Contains(name, " /") {
		return g.Reader.Named(name)
	}
	ids := slices.DeleteFunc(slices.Clone(g.Reader.Named(name)), func(id graph.ID) bool { return g.Reader.Symbol(id).Kind == graph.KindRoute })
	name = strings.TrimSuffix(name, "/")
	for _, r := range g.routes().all {
		if slices.ContainsFunc(r.paths, func(p string) bool {
			p = strings.TrimSuffix(p, "/")
			return p == name || strings.EqualFold(r.Method+" "+p, name)
		}) {
			ids = append(ids, r.id)
		}
	}
	return ids
}

// Inbound implements graph.Reader. It adds the requests of a route, what renders a template, and what asks
// for a symbol by name.
func (g *Graph) Inbound(id graph.ID) []graph.Edge {
	edges := g.Reader.Inbound(id)
	if more := g.wiredInto(id); len(more) > 0 {
		return slices.Concat(edges, more)
	}
	return edges
}

func (g *Graph) wiredInto(id graph.ID) []graph.Edge {
	file, s := g.File(id.File), &g.Reader.Symbols(id.File)[id.Index]
	switch {
	case s.Kind == graph.KindRoute:
		return g.requestsOf(id)
	case id.Index == 0 && file.Flags&graph.Template != 0:
		return g.renderingsOf(file)
	}
	var edges []graph.Edge
	for _, r := range g.notesOf(file).Registered {
		if r.Symbol == id.Index && r.Name != "" {
			edges = append(edges, g.invocations(r.Name, s)...)
		}
	}
	if s.Kind == graph.KindMethod || s.Kind == graph.KindField {
		for _, name := range []string{s.Name, accessed(s)} {
			if g.members()[name] != nil {
				edges = append(edges, g.invocations(memberName+name, s)...)
			}
		}
	}
	return edges
}

// accessed returns the property that a Java method such as getTitle or isOpen gives access to, or "".
func accessed(s *graph.Symbol) string {
	for _, start := range []string{"get", "set", "is"} {
		if rest, ok := strings.CutPrefix(s.Name, start); ok && rest != "" && graph.Family(s.Language) == "java" {
			return strings.ToLower(rest[:1]) + rest[1:]
		}
	}
	return ""
}

func (g *Graph) invocations(name string, to *graph.Symbol) []graph.Edge {
	sites, known := g.invokers[name]
	if !known {
		sites = load[site](g.Reader, invokesKey+name)
		g.invokers[name] = sites
	}
	var edges []graph.Edge
	for _, p := range sites {
		e := edgeFrom(p.file, p.note, to.ID)
		if to.Kind == graph.KindField {
			e.Type = graph.References
		}
		if inTemplate := p.file.Flags&graph.Template != 0; !inTemplate && (to.Kind == graph.KindMethod || to.Kind == graph.KindField) {
			e.Type, e.Confidence = graph.References, graph.Weak // a name in a string
		}
		e.Dispatched = strings.HasPrefix(name, memberName)
		edges = append(edges, e)
	}
	return edges
}

func edgeFrom(file graph.File, at site, to graph.ID) graph.Edge {
	return graph.Edge{From: at.in(file), To: to, Type: graph.Calls, Confidence: graph.Candidate, File: file.ID, Line: at.Line}
}

func (g *Graph) renderingsOf(template graph.File) []graph.Edge {
	edges, known := g.renderings[template.ID]
	if known {
		return edges
	}
	for _, p := range slices.Concat(load[rendering](g.Reader, rendersKey+path.Base(template.Path)), g.patterns()) {
		if p.file.ID != template.ID && fitsTemplate(p.note.Pattern, template.Path) {
			e := edgeFrom(p.file, p.note.site, graph.ID{File: template.ID})
			e.Type = graph.References
			edges = append(edges, e)
		}
	}
	g.renderings[template.ID] = edges
	return edges
}

// Outbound implements graph.Reader. It mirrors Inbound for the routes that a symbol requests, the templates that
// it renders, and the members that a template names.
func (g *Graph) Outbound(id graph.ID) []graph.Edge {
	edges := g.Reader.Outbound(id)
	var targets []graph.ID
	if file := g.File(id.File); file.Flags&graph.Template != 0 {
		for _, name := range slices.Sorted(maps.Keys(g.members())) {
			if slices.Contains(g.members()[name], file.Path) {
				targets = append(targets, slices.DeleteFunc(slices.Clone(g.Reader.Named(name)), func(id graph.ID) bool {
					return g.Reader.Symbol(id).Name != name // Named ignores case
				})...)
			}
		}
	} else if servesTests(file) {
		for _, r := range g.routes().all {
			targets = append(targets, r.id)
		}
	}
	for _, template := range g.templates() {
		if file, ok := g.FileByPath(template.Path); ok {
			targets = append(targets, graph.ID{File: file.ID})
		}
	}
	edges = slices.Clip(edges)
	for _, target := range targets {
		for _, e := range g.wiredInto(target) {
			if e.From == id {
				edges = append(edges, e)
			}
		}
	}
	return edges
}

func servesTests(f graph.File) bool { return f.Flags&(graph.TestFile|graph.TestSupport) != 0 }
