package framework

import (
	"encoding/json"

	"mars/indexer/graph"
)

// The keys under which files publish their notes. No linker reads another file's, so they may hold line numbers.
const (
	fileKey      = "framework:file:"      // and a path: its fileNotes
	routesKey    = "framework:routes"     // the files with routes or mounts
	requestsKey  = "framework:requests"   // each file's requests
	callsKey     = "framework:calls"      // a request with a path, which may go to another repo
	attributeKey = "framework:attribute:" // and a name: a path that a helper of tests keeps under that name
	doorsKey     = "framework:doors"      // a door to the whole repo
	containerKey = "framework:containers" // a site that starts a dependency container
	reachesKey   = "framework:reaches"    // a reachNote
	settingsKey  = "framework:settings"   // the files that configure Django
	invokesKey   = "framework:invokes:"   // and a name: a site that runs what is registered under that name
	rendersKey   = "framework:renders:"   // and a template's file name, or nothing for a pattern: a rendering
	templateKey  = "framework:templates"  // the templates
	membersKey   = "framework:members"    // the name of each member that a template invokes, as plain text
)

// fileNotes is what frameworks say about the symbols of one file. Symbols are given by their index.
type fileNotes struct {
	Routes     []route        `json:",omitempty"`
	Mounts     []mount        `json:",omitempty"`
	Registered []registration `json:",omitempty"`
	// Startup lists what a framework loads or builds before any test of the project runs.
	Startup []int32 `json:",omitempty"`
}

// A site is a line, and the symbol that holds it.
type site struct {
	Symbol int32 `json:",omitempty"`
	Line   int
}

// A route is the note behind a symbol of kind route. That symbol's parent is the code that registers it.
type route struct {
	Symbol       int32
	Method, Path string
	Router       string `json:",omitempty"` // the variable that it is added to
	Name         string `json:",omitempty"` // by which code asks for its path
	// Rooted says that its mounts give its whole path. Any other route may have a prefix that was not found.
	Rooted bool `json:",omitempty"`
	// OnlyRequested says that every test loads it, so that only a request shows that a test may run it.
	OnlyRequested bool `json:",omitempty"`

	Decorated int32    `json:",omitempty"` // its handler, if a decorator declares it
	Handlers  []string `json:",omitempty"` // the names that the registering call passes
	Shared    []string `json:",omitempty"` // the names that the registering code may also run by itself
	Bodies    [][2]int `json:",omitempty"` // the lines that hold nothing but handlers written in place
}

// A mount puts the routes of another router below a prefix.
type mount struct {
	site
	EndLine        int
	Router, Prefix string
	Target         string `json:",omitempty"` // a variable or a function, in this file or another
	Module         string `json:",omitempty"` // or a Python module, by its dotted name
	Required       int    `json:",omitempty"` // or the module that a line of this file requires
}

// A registration says that a framework runs a symbol when it is asked for a name, and not because its parent is in use.
type registration struct {
	Symbol int32
	Name   string
	// Required says that something must ask for it. If nothing that mars reads does, its parent counts as its user.
	Required bool `json:",omitempty"`
}

type requestKind uint8

const (
	sent       requestKind = iota // a client sends it
	mentioned                     // a test holds the path, and may send it in a way that is not recognised
	redirected                    // a handler sends its client there
	handedOn                      // a test gives its client to code that may send anything
	relayed                       // code that is no test sends it, perhaps for a test
	local                         // the test declares routes of its own, and may request any
)

// A request is a path that code may ask an application for. A path that is one hole stands for any.
type request struct {
	site
	Kind   requestKind `json:",omitempty"`
	Method string      `json:",omitempty"`
	Path   string
}

// A door is a site at which a test may run any code of the repo.
type door struct {
	site
	How string
}

// A rendering names templates by the end of their paths, in which a hole stands for any text.
type rendering struct {
	site
	Pattern string
}

func (f *File) site(line int) site { return site{f.owner(line), line} }

func (f *File) export(key string, note any) {
	value, _ := json.Marshal(note) // notes hold only strings and numbers
	f.exportOnce(key, value)
}

func (f *File) exportOnce(key string, value []byte) {
	if f.exported == nil {
		f.exported = map[[2]string]bool{}
	}
	if id := [2]string{key, string(value)}; !f.exported[id] {
		f.exported[id] = true
		f.Export(key, value)
	}
}

func (f *File) register(symbol int32, name string, required bool) {
	f.notes.Registered = append(f.notes.Registered, registration{symbol, name, required})
}

func (f *File) invoke(name string, line int) { f.export(invokesKey+name, f.site(line)) }

// wholeFile returns the sites that stand for all of a file. Nothing loads a Java file but through its classes.
func (f *File) wholeFile() []site {
	sites := []site{{Line: 1}}
	for i := range f.Symbols {
		if s := &f.Symbols[i]; f.family == "java" && i > 0 && s.Parent == 0 {
			sites = append(sites, site{int32(i), s.StartLine})
		}
	}
	return sites
}

func (f *File) publish() {
	f.Symbols = append(f.Symbols, f.routes...)
	n := &f.notes
	if len(n.Routes)+len(n.Mounts) > 0 {
		f.Export(routesKey, nil)
	}
	if len(n.Routes)+len(n.Mounts)+len(n.Registered)+len(n.Startup) > 0 {
		f.Flags |= graph.Wired
		f.export(fileKey+f.path, n)
	}
	if len(f.requests) > 0 {
		f.export(requestsKey, f.requests)
	}
}

// published is a note, and the file that it is about.
type published[T any] struct {
	file graph.File
	note T
}

func load[T any](r graph.Reader, key string) []published[T] {
	var all []published[T]
	for _, export := range r.Exports(key) {
		var p published[T]
		var indexed bool
		if p.file, indexed = r.FileByPath(export.Path); indexed && json.Unmarshal(export.Value, &p.note) == nil {
			all = append(all, p)
		}
	}
	return all
}

func (s site) in(file graph.File) graph.ID { return graph.ID{File: file.ID, Index: s.Symbol} }
