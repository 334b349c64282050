package framework

import (
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/internal/lazy"
)

// httpClients finds the requests that tests send, through any client, and the redirects that handlers answer with.
type httpClients struct{}

func (httpClients) Applies(f *File) bool {
	return f.hasCalls() &&
		(f.servesTests() || f.mentions("edirect", "forward:", "fetch(", "NewRequest", "http.Get", "http.Post", "equest(", "lient."))
}

func (c httpClients) Read(f *File) {
	if !f.servesTests() {
		c.readRedirects(f)
		c.readRelays(f)
		return
	}
	if f.Flags&graph.TestFile != 0 && slices.ContainsFunc(f.calls, registersRoute) {
		f.requests = append(f.requests, request{site: site{Line: 1}, Kind: local, Path: hole})
		if !(django{}).Applies(f) && f.family != "java" { // elsewhere that already stands for all that it can request
			return
		}
	}
	for _, call := range f.calls {
		c.readRequest(f, call)
	}
	if f.mentions(serverNames...) && len(f.requests) == 0 {
		for _, at := range f.wholeFile() {
			f.requests = append(f.requests, request{site: at, Path: hole})
		}
	}
	c.readMentions(f)
}

// serverNames are what a test holds in order to drive a whole application, with a client that may not be recognised.
var serverNames = []string{
	"LiveServerTestCase", "live_server", "get_wsgi_application", "get_asgi_application", "WSGIHandler", "Communicator(",
	"GraphQLTestCase", "WagtailPageTest", "schemathesis", "RANDOM_PORT", "DEFINED_PORT", "mockMvc.perform", "webTestClient.",
}

// registersRoute reports whether a call is shaped like a route's, in any framework.
func registersRoute(call *expr) bool {
	path := call.arg(0).literal()
	return strings.HasPrefix(path, "/") && (call.decorator && call.of != nil && !call.named("parametrize") ||
		len(call.args) > 1 && call.args[len(call.args)-1].kind == funcExpr &&
			(httpMethod(call.text) != "" || call.named("use", "on", "HandleFunc")))
}

var (
	clientName = lazy.Regexp(
		`(?i)client|^(?:request|supertest|agent|api|app|testapp|http|httpx|requests|axios|server|ac)$|resttemplate`)
	urlName   = lazy.Regexp(`(?i)url|uri|href|location|endpoint|route|link|^path$`)
	localPort = lazy.Regexp(`^https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0):\d`)
)

func isClient(f *File, receiver *expr) bool {
	return strings.Contains(strings.ToLower(receiver.name()+" "+f.origin(receiver).name()), "client") ||
		receiver.named("axios", "http", "https")
}

func sendsRequest(call *expr) bool {
	return !call.decorator && (httpMethod(call.text) != "" || strings.Contains(call.text, "Request") ||
		strings.Contains(call.text, "ForEntity") ||
		call.named("request", "fetch", "open", "generic", "inject", "del", "trace", "stream", "websocket_connect", "resolve", "assertRedirects",
			"PostForm", "uri", "exchange", "multipart", "getForObject", "postForObject"))
}

func (httpClients) readRequest(f *File, call *expr) {
	if f.hidesRequests(call) {
		f.addRequest(request{site: f.site(call.line), Kind: handedOn}, unknown)
	}
	if !sendsRequest(call) || call.arg(-1, "fetch_redirect_response").named("False", "false") {
		return
	}
	r := request{site: f.site(call.line), Method: httpMethod(call.text)}
	candidates := call.args[:min(len(call.args), 3)]
	if r.Method != "" || call.named("resolve") {
		candidates = call.args[:min(len(call.args), 1)]
	} else if call.named("assertRedirects") {
		candidates, r.Method = []*expr{call.arg(1, "expected_url")}, "GET"
	}
	candidates = append(slices.Clone(candidates), call.arg(-1, "path", "url"), call.arg(0).arg(-1, "path", "url"))
	found := slices.IndexFunc(candidates, func(e *expr) bool { return e != nil && slices.ContainsFunc(f.texts(e), mayBeURL) })
	urls := unknown
	switch {
	case found >= 0:
		urls = f.texts(candidates[found])
		if found > 0 && r.Method == "" && !call.named("assertRedirects") {
			r.Method = methodsIn(candidates[found-1])[0]
		}
	case len(call.args) == 0 || call.named("resolve") || call.of == nil && call.named("open", "request") || !mayRequest(f, call):
		return
	}
	if follows := call.arg(-1, "follow", "follow_redirects"); follows != nil && !follows.named("False", "false") {
		f.addRequest(r, unknown) // outside code, such as a check for a login, may send it anywhere
	}
	if localPort().MatchString(urls[0]) && (call.of.named("requests", "httpx", "axios", "http") || call.of == nil && call.named("fetch")) {
		f.export(doorsKey, door{r.site, "sends a request to a running server"})
	}
	f.addRequest(r, urls)
}

// hidesRequests reports whether a call lets requests be sent that no path shows: it hands a client to a function
// of another file, as getattr(client, method) does too, or it is a method of a typed client, such as Hono's $get.
func (f *File) hidesRequests(call *expr) bool {
	if method, typed := strings.CutPrefix(call.text, "$"); typed {
		return httpMethod(method) != ""
	}
	if call.decorator || !slices.ContainsFunc(call.args, func(arg *expr) bool { return arg.is(nameExpr) && isClient(f, arg) }) {
		return false
	}
	if f.functions == nil {
		f.functions = map[string]bool{}
		for i := range f.Symbols {
			f.functions[f.Symbols[i].Name] = f.functions[f.Symbols[i].Name] || isCallable(&f.Symbols[i])
		}
	}
	return !f.functions[call.text]
}

func mayBeURL(value string) bool {
	return isURL(value) || strings.HasPrefix(value, inherited) && urlName().MatchString(value)
}

// mayRequest reports whether a call with no path in sight is a request all the same.
func mayRequest(f *File, call *expr) bool {
	return clientName().MatchString(call.of.name()) || isClient(f, call.of) || urlName().MatchString(call.arg(0).name()) ||
		call.named("NewRequest", "NewRequestWithContext", "fetch", "uri", "assertRedirects") || call.of == nil && f.family == "java"
}

func (f *File) addRequest(r request, urls []string) {
	for _, r.Path = range urls {
		if strings.Contains(r.Path, "_method=") { // a form's way to send another method
			r.Method = ""
		}
		if !mayBeURL(r.Path) {
			r.Path = hole
		}
		repeats := func(other request) bool {
			return other.Symbol == r.Symbol && other.Path == r.Path && (other.Method == r.Method && other.Kind == r.Kind || r.Kind == mentioned)
		}
		const recent = 50 // a repeat costs only space, so looking back a little is enough
		if !slices.ContainsFunc(f.requests[max(0, len(f.requests)-recent):], repeats) {
			f.requests = append(f.requests, r)
		}
	}
}

// readMentions notes each path that a test holds, in case it is sent by a helper. A helper's own
// attributes are published instead, since every test inherits them and few send them.
func (httpClients) readMentions(f *File) {
	for _, a := range f.assigns {
		for _, value := range f.texts(a.value) {
			if isURL(value) && (isSelf(a.target.of) || a.target.of == nil && f.function(a.target.line) == 0) {
				f.export(attributeKey+a.target.text, value)
			}
		}
	}
	if f.Flags&graph.TestFile == 0 {
		return
	}
	for _, e := range slices.Concat(f.strings, f.calls) {
		if e.kind == callExpr && !e.named("reverse", "reverse_lazy", "url_for") ||
			e.within != nil && (sendsRequest(e.within) || isCheck(e.within)) {
			continue
		}
		urls := slices.DeleteFunc(slices.Clone(f.texts(e)), func(v string) bool { return !isURL(v) })
		f.addRequest(request{site: f.site(e.line), Kind: mentioned}, urls)
	}
}

// isCheck reports whether a call only compares its arguments.
func isCheck(call *expr) bool {
	return call.named("assertEqual", "assertEquals", "assertIn", "assertNotIn", "assertContains", "assertNotContains",
		"toBe", "toEqual", "Equal")
}

// readRedirects covers the clients that follow a redirect without being told to.
func (httpClients) readRedirects(f *File) {
	if (django{}).Applies(f) {
		return // its client follows only when told to
	}
	for _, call := range f.calls {
		if !call.named("redirect", "Redirect", "RedirectResponse", "sendRedirect") {
			continue
		}
		urls := unknown
		if i := slices.IndexFunc(call.args, func(e *expr) bool { return slices.ContainsFunc(f.texts(e), isURL) }); i >= 0 {
			urls = f.texts(call.args[i])
		}
		f.addRequest(request{site: f.site(call.line), Kind: redirected}, urls)
	}
	for _, s := range f.strings {
		if scheme, url, _ := strings.Cut(f.texts(s)[0], ":"); scheme == "redirect" || scheme == "forward" {
			f.addRequest(request{site: f.site(s.line), Kind: redirected}, []string{url})
		}
	}
}

// readRelays covers a client that is part of the repo, such as an SDK, through which a test may send its requests.
func (httpClients) readRelays(f *File) {
	for _, call := range f.calls {
		isHTTP := isClient(f, call.of) || call.of.named("session", "httpx", "requests") ||
			call.named("fetch", "NewRequest", "NewRequestWithContext")
		if isHTTP && sendsRequest(call) && len(call.args) > 0 {
			f.addRequest(request{site: f.site(call.line), Kind: relayed}, unknown)
		}
	}
}
