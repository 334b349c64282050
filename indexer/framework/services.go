package framework

import (
	"slices"
	"strings"

	"mars/indexer/graph"
)

// serviceCalls finds the requests that code sends to a path that is written out. Another repo may serve them.
type serviceCalls struct{}

func (serviceCalls) Applies(f *File) bool {
	switch f.family {
	case "go":
		return f.mentions("NewRequest", "http.Get", "http.Post", "http.Head", "lient.Get", "lient.Post")
	case "python":
		return f.mentions("requests", "httpx", "aiohttp", "urlopen", "lient.")
	case "javascript":
		return f.mentions("fetch(", "axios", "HttpClient", "http.", "lient.", "api.", "superagent") || f.imports("ky") || f.imports("got")
	case "java":
		return f.mentions("estTemplate", "WebClient", "RestClient", "HttpRequest")
	}
	return false
}

func (serviceCalls) Read(f *File) {
	for _, call := range f.calls {
		isRoute := func(s graph.Symbol) bool { return s.StartLine == call.line }
		if !sendsToService(f, call) || slices.ContainsFunc(f.routes, isRoute) {
			continue
		}
		r := request{site: f.site(call.line), Method: methodOfCall(call)}
		arguments := append(slices.Clone(call.args[:min(len(call.args), 3)]), call.arg(-1, "url"), call.arg(0).arg(-1, "url"))
		if r.Method != "" {
			arguments = []*expr{call.arg(0, "url")}
		}
		if call.named("uri") && call.arg(0).named("create") { // Java's URI.create
			arguments = []*expr{call.arg(0).arg(0)}
		}
		at := slices.IndexFunc(arguments, func(e *expr) bool { return e != nil && slices.ContainsFunc(f.texts(e), isURL) })
		if at < 0 {
			continue
		}
		if named := call.arg(1).arg(-1, "method"); named != nil {
			r.Method = methodsIn(named)[0]
		} else if at > 0 && at < len(call.args) && r.Method == "" {
			r.Method = methodsIn(call.args[at-1])[0]
		} else if call.named("fetch") && len(call.args) == 1 {
			r.Method = "GET"
		}
		for _, r.Path = range f.texts(arguments[at]) {
			if isURL(r.Path) {
				f.export(callsKey, r)
			}
		}
	}
}

func sendsToService(f *File, call *expr) bool {
	if f.servesTests() { // most of a test's clients lead to its own application, with no network between
		return call.of == nil && call.named("fetch", "axios") || call.of.named("requests", "httpx", "axios", "http") && sendsRequest(call)
	}
	if call.named("fetch", "NewRequest", "NewRequestWithContext", "urlopen", "uri", "axios") {
		return !call.decorator
	}
	maker := f.origin(call.of)
	isHTTP := isClient(f, call.of) || call.of.named("session", "httpx", "requests", "restTemplate", "api", "ky", "got", "superagent") ||
		maker.named("Session") || maker.named("create") && maker.of.named("axios")
	return isHTTP && sendsRequest(call)
}

// methodOfCall returns the HTTP method that a call's name gives, as get and postForObject do, or "".
func methodOfCall(call *expr) string {
	name, _, _ := strings.Cut(call.text, "For")
	return httpMethod(name)
}

// Request is a place where code asks a server for a path.
type Request struct {
	From   graph.ID `json:"-"`
	Line   int      `json:"line"`
	Method string   `json:"method,omitempty"` // empty if it is not known
	Path   string   `json:"path"`             // with a NUL for each part that is computed
}

// Route is a route under one of its whole paths.
type Route struct {
	ID     graph.ID `json:"-"`
	Method string   `json:"method"`
	Path   string   `json:"path"`
}

// RouteNamed returns the route that a symbol's name spells.
func RouteNamed(name string) Route {
	method, path, _ := strings.Cut(name, " ")
	return Route{Method: method, Path: path}
}

var sampleFolders = []string{"test", "tests", "example", "examples", "_example", "_examples", "benchmarks"}

// Routes lists the routes that the repo serves. Those of its tests and examples are left out.
func (g *Graph) Routes() []Route {
	var routes []Route
	for _, r := range g.routes().all {
		for _, path := range r.paths {
			if file := g.File(r.id.File); !servesTests(file) && !inFolder(file.Path, sampleFolders...) {
				routes = append(routes, Route{r.id, r.Method, path})
			}
		}
	}
	return routes
}

// OutsideRequests lists the requests that another repo may serve: all that the code sends to a path that is written out, and
// those of the tests that fit no route here.
func (g *Graph) OutsideRequests() []Request {
	var all []Request
	for _, p := range load[request](g.Reader, callsKey) {
		path := marked().ReplaceAllString(p.note.Path, hole)
		if strings.HasPrefix(p.note.Path, reversed) || !slices.ContainsFunc(requestPattern(path), isFixed) {
			continue
		}
		if servesTests(p.file) {
			if _, isOwn := g.match(p.note.Method, path); isOwn {
				continue
			}
		}
		all = append(all, Request{p.note.in(p.file), p.note.Line, p.note.Method, path})
	}
	return all
}

func isFixed(segment string) bool { return !strings.Contains(segment, hole) }

// Takes reports whether a route may serve a request from another repo. That far apart, the two must share some fixed text.
func (r Route) Takes(request Request) bool {
	if method := request.Method; method != r.Method && r.Method != anyMethod && method != "" && method != anyMethod {
		return false
	}
	asked := requestPattern(request.Path)
	if !slices.ContainsFunc(asked, func(segment string) bool { return isFixed(segment) && strings.Contains(r.Path, segment) }) {
		return false
	}
	// What is computed at the end of a path is taken for one parameter, or for a query.
	path := pathOf(placeholder().ReplaceAllString(request.Path, hole))
	if last := len(asked) - 1; asked[last] == anySegments && strings.HasSuffix(path, "/"+hole) {
		asked[last] = hole
	}
	served := routePattern(r.Path)
	return slices.ContainsFunc(served, isFixed) && served.takes(asked.parametersFilled())
}

// parametersFilled replaces each segment that is wholly computed with text that only a route's parameter fits.
func (p pattern) parametersFilled() pattern {
	filled := slices.Clone(p)
	for i, segment := range p {
		if segment == hole {
			filled[i] = "?"
		}
	}
	return filled
}
