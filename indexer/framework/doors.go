package framework

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/project"
	"mars/internal/lazy"
)

// A Group stands between many users and much code, so that they need no edge for each pair: "the tests that
// start a container", say. It runs if any of its users does.
type Group struct {
	Name  string
	Users func() []Use
	// Includes, if set, picks test files for which the group counts as run, with no user in sight. Such a group
	// serves only as the If of a Use.
	Includes func(test graph.File) bool
}

// A Place is a symbol or, if Group is set, a group.
type Place struct {
	ID    graph.ID
	Group *Group
}

// A Use says that something may run when By does, with no edge to show for it.
type Use struct {
	By   Place
	Line int
	// If, when set, must run in the same test too.
	If *Place
}

// A Door is a site at which a test may run any code of the repo.
type Door struct {
	ID   graph.ID
	Line int
	How  string // such as "starts a process"
}

// Doors lists the sites that start a process, drive a browser or call a running server.
func (g *Graph) Doors() []Door {
	var doors []Door
	for _, p := range load[door](g.Reader, doorsKey) {
		doors = append(doors, Door{p.note.in(p.file), p.note.Line, p.note.How})
	}
	return doors
}

// HiddenUses lists the ways in which a framework may run a symbol that are too wide to be edges. changed says
// that the symbol's own text changed, which matters as soon as a framework inspects it.
func (g *Graph) HiddenUses(s *graph.Symbol, changed bool) []Use {
	file := g.File(s.ID.File)
	switch {
	case s.Kind == graph.KindRoute:
		return g.routeUses(s)
	case file.Flags&graph.Template != 0:
		if s.ID.Index == 0 && !g.IsRendered(file) {
			return by(g.projectTests(file, "a template that is found by convention"))
		}
		return nil
	case file.Flags&graph.TestFile != 0:
		return g.reachUses(s, file)
	}
	uses := g.reachUses(s, file)
	notes := g.notesOf(file)
	for _, r := range notes.Registered {
		inspected := changed && !isCallable(s) && (s.ID.Index == r.Symbol || s.Parent == r.Symbol)
		if r.Required && (inspected || r.Symbol == s.ID.Index && len(g.invocations(r.Name, s)) == 0) {
			uses = append(uses, Use{By: Place{ID: graph.ID{File: file.ID}}})
		}
	}
	switch family := graph.Family(file.Language); {
	case slices.Contains(notes.Startup, s.ID.Index):
		uses = append(uses, by(g.djangoTests(file))...)
	case s.Parent == 0 && IsMigration(file.Path):
		uses = append(uses, by(g.projectTests(file, "the database's migrations"))...)
	case family == "java" && g.hasContainer() && g.containerMayRun(s):
		uses = append(uses, by(g.group("a dependency container", g.containerUsers))...)
	case s.Parent != 0:
	case family == "python" && g.isPlugin(file):
		uses = append(uses, by(g.projectTests(file, "the project's entry points"))...)
	case (family == "python" || family == "javascript") && !servesTests(file) && !g.IsLoadedByFramework(file) && g.isUnimported(file):
		dir := g.Projects.Of(file.Path)
		uses = append(uses, by(g.groupIn(dir, family, "an application whose routes are not known", func() []Use {
			return g.strayRequests(dir, family)
		}))...)
	}
	return uses
}

func by(group *Group) []Use { return []Use{{By: Place{Group: group}}} }

func (g *Graph) group(name string, users func() []Use) *Group { return g.groupIn("", "", name, users) }

func (g *Graph) groupIn(dir, family, name string, users func() []Use) *Group {
	key := dir + "\x00" + family + "\x00" + name
	if g.groups[key] == nil {
		g.groups[key] = &Group{Name: name, Users: users}
	}
	return g.groups[key]
}

// routeUses covers the requests that Inbound does not list, because it is not known where they go.
func (g *Graph) routeUses(s *graph.Symbol) []Use {
	r := g.routes().byID[s.ID]
	if r == nil {
		return nil
	}
	registrar := Place{ID: graph.ID{File: s.ID.File, Index: s.Parent}}
	unplaced := g.group("a request whose route is not known", func() []Use { return senders(g.requests().unplaced) })
	if r.OnlyRequested {
		return []Use{{By: Place{Group: unplaced}, If: &registrar}}
	}
	// A test that builds the application, and sends no request that mars can see, may send any.
	unseen := g.group("a request that is out of sight", func() []Use { return append(senders(g.requests().relayed), by(unplaced)...) })
	unseen.Includes = func(test graph.File) bool { return !g.requests().sending[test.ID] }
	return []Use{{By: registrar, Line: s.StartLine, If: &Place{Group: unseen}}}
}

func senders(requests []placedRequest) []Use {
	var uses []Use
	for _, r := range requests {
		uses = append(uses, Use{By: Place{ID: r.in(r.file)}, Line: r.Line})
	}
	return uses
}

func (g *Graph) tests(chosen func(graph.File) bool) []Use {
	var uses []Use
	for _, f := range g.Files() {
		if f.Flags&(graph.TestFile|graph.InlineTests) != 0 && chosen(f) {
			uses = append(uses, Use{By: Place{ID: graph.ID{File: f.ID}}})
		}
	}
	return uses
}

// projectTests is the group of the tests in a file's project and in the projects around it. If the file is
// code, they are those of its language.
func (g *Graph) projectTests(file graph.File, name string) *Group {
	dir, family := g.Projects.Of(file.Path), graph.Family(file.Language)
	if file.Flags&graph.Template != 0 {
		family = ""
	}
	return g.groupIn(dir, family, name, func() []Use {
		return g.tests(func(f graph.File) bool {
			return (family == "" || graph.Family(f.Language) == family) && g.related(dir, f.Path)
		})
	})
}

// related reports whether a file is in a project, or directly in one around it.
func (g *Graph) related(dir, file string) bool {
	return project.Holds(dir, file) || project.Holds(g.Projects.Of(file), dir)
}

// djangoTests is the group of the tests that start Django with a file's app. An app in a project with
// no settings may be installed in any other.
func (g *Graph) djangoTests(file graph.File) *Group {
	const name = "Django's start-up"
	dir := g.Projects.Of(file.Path)
	return g.groupIn(dir, "python", name, func() []Use {
		configured := slices.ContainsFunc(g.Exports(settingsKey), func(e graph.Export) bool { return project.Holds(dir, e.Path) })
		return g.tests(func(f graph.File) bool { return f.Language == "python" && (!configured || g.related(dir, f.Path)) })
	})
}

// UnplacedSenders lists the symbols of a file that send a request whose route is not known.
func (g *Graph) UnplacedSenders(file graph.FileID) []graph.ID {
	var ids []graph.ID
	for _, r := range g.requests().unplaced {
		if r.file.ID == file && r.Kind == sent {
			ids = append(ids, r.in(r.file))
		}
	}
	return slices.Compact(ids)
}

// IsRegistered reports whether a symbol runs when a framework is asked for it, and not because its parent defines it.
func (g *Graph) IsRegistered(s *graph.Symbol) bool {
	return slices.ContainsFunc(g.notesOf(g.File(s.ID.File)).Registered, func(r registration) bool { return r.Symbol == s.ID.Index })
}

// IsLoadedByFramework reports whether a framework that mars knows finds a file by its place.
func (g *Graph) IsLoadedByFramework(file graph.File) bool {
	return len(g.notesOf(file).Startup) > 0 || IsMigration(file.Path)
}

// IsRendered reports whether a template is named by another, or by code that is no test.
func (g *Graph) IsRendered(template graph.File) bool {
	return slices.ContainsFunc(g.renderingsOf(template), func(e graph.Edge) bool { return !servesTests(g.File(e.File)) })
}

// IsMigration reports whether a file is a script that a tool runs on the database, with no import in sight.
// Go's migrations are imported like any package.
func IsMigration(file string) bool {
	switch path.Ext(file) {
	case ".py":
		return inFolder(file, "migrations", "alembic") || path.Base(path.Dir(file)) == "versions"
	case ".js", ".cjs", ".mjs", ".ts", ".java", ".kt":
		return inFolder(file, "migrations", "seeds", "seeders") || strings.Contains(file, "db/migration/")
	}
	return false
}

// containerMayRun reports whether a container may build or call a symbol: any class, an accessor, and any
// method that the application itself never calls. Annotated methods already run wherever their class is in use.
func (g *Graph) containerMayRun(s *graph.Symbol) bool {
	if isType(s) || s.Kind == graph.KindMethod && accessed(s) != "" && !g.handlesRoute(s) {
		return true
	}
	return isCallable(s) && !slices.ContainsFunc(g.Reader.Inbound(s.ID), func(e graph.Edge) bool {
		return e.Type != graph.Implements && e.Confidence != graph.Weak && !servesTests(g.File(e.File))
	})
}

func (g *Graph) handlesRoute(s *graph.Symbol) bool {
	return slices.ContainsFunc(g.notesOf(g.File(s.ID.File)).Routes, func(r route) bool { return r.Decorated == s.ID.Index })
}

func (g *Graph) containerUsers() []Use {
	var uses []Use
	for _, p := range load[site](g.Reader, containerKey) {
		uses = append(uses, Use{By: Place{ID: p.note.in(p.file)}, Line: p.note.Line})
	}
	return uses
}

// isUnimported reports whether no code but tests imports a file. If it runs in an application, a framework found it by its place.
func (g *Graph) isUnimported(file graph.File) bool {
	unimported, known := g.unimported[file.ID]
	if !known {
		unimported = !slices.ContainsFunc(g.Reader.Inbound(graph.ID{File: file.ID}), func(e graph.Edge) bool {
			return !e.TypeOnly && !servesTests(g.File(e.File))
		})
		g.unimported[file.ID] = unimported
	}
	return unimported
}

// strayRequests lists the requests of the files that request nothing which mars knows a route for.
func (g *Graph) strayRequests(dir, family string) []Use {
	return senders(slices.DeleteFunc(slices.Clone(g.requests().unplaced), func(r placedRequest) bool {
		return r.Kind != sent || g.requests().placed[r.file.ID] || graph.Family(r.file.Language) != family || !g.related(dir, r.file.Path)
	}))
}

var (
	pluginSection = lazy.Regexp(`(?m)^\[.*(?:entry.points|poetry\.plugins).*\n(?:[^\[\n].*\n?|\n)*|entry_points\s*=\s*\{[^}]*`)
	pluginModule  = lazy.Regexp(`=\s*["']?([A-Za-z_][\w.]*)`)
)

// isPlugin reports whether a project's manifest lists a Python module as an entry point, which any library may then load.
// Scripts that stand in a section of their own are left out: they run only in another process.
func (g *Graph) isPlugin(file graph.File) bool {
	dir := g.Projects.Of(file.Path)
	modules, known := g.plugins[dir]
	if !known {
		for _, name := range []string{"pyproject.toml", "setup.cfg", "setup.py"} {
			for _, section := range pluginSection().FindAll(g.readManifest(path.Join(dir, name)), -1) {
				for _, m := range pluginModule().FindAllSubmatch(section, -1) {
					modules = append(modules, "/"+strings.ReplaceAll(string(m[1]), ".", "/"))
				}
			}
		}
		g.plugins[dir] = modules
	}
	return slices.ContainsFunc(modules, func(module string) bool { return strings.HasSuffix("/"+modulePath(file.Path), module) })
}

// readManifest returns nothing for a file that is absent, too large to be a manifest, or not a regular file.
func (g *Graph) readManifest(file string) []byte {
	const most = 1 << 20
	name := filepath.Join(g.Root(), file)
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > most {
		return nil
	}
	text, _ := os.ReadFile(name) //nolint:gosec // a manifest of the tree that is indexed
	return text
}
