package framework

import (
	"cmp"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
)

// anyMethod is the method of a route that takes all of them.
const anyMethod = "ANY"

// httpMethod returns the method that a name such as "get", "Post" or "MethodPut" stands for, or "".
func httpMethod(name string) string {
	switch method := strings.TrimPrefix(strings.ToUpper(name), "METHOD"); method {
	case "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS":
		return method
	case "ALL", anyMethod:
		return anyMethod
	}
	return ""
}

// methodsIn returns the methods that a list or one value names, or anyMethod if one of them is computed.
func methodsIn(e *expr) []string {
	var methods []string
	for _, item := range e.items() {
		methods = append(methods, httpMethod(cmp.Or(item.literal(), item.name())))
	}
	if len(methods) == 0 || slices.Contains(methods, "") {
		return []string{anyMethod}
	}
	return methods
}

// declaresRoutes reports whether a file's routes belong in the graph. Those of a test serve only that test.
func (f *File) declaresRoutes() bool { return f.Flags&graph.TestFile == 0 }

// addRoute adds the symbol of a route whose Path is as the framework writes it.
func (f *File) addRoute(r route, registrar int32, line, endLine int, flags graph.SymbolFlags) {
	r.Symbol, r.Path = int32(len(f.Symbols)+len(f.routes)), routePath(r.Path)
	name := r.Method + " " + r.Path
	s := graph.Symbol{
		Name: name, QualifiedName: name, Kind: graph.KindRoute, Flags: flags, Parent: registrar, StartLine: line, EndLine: endLine,
		Signature: syntax.Signature(strings.Join(slices.Concat(r.Handlers, r.Shared), ", ")),
	}
	if r.Decorated != 0 {
		s.Signature = f.Symbols[r.Decorated].Name
	}
	f.routes, f.notes.Routes = append(f.routes, s), append(f.notes.Routes, r)
}

// addCalledRoute adds the route that a call registers. args runs from its path to its last handler.
func (f *File) addCalledRoute(r route, args []*expr) {
	first, last := args[0], args[len(args)-1]
	runsCalls := func(line int) bool { // an argument such as limit(10) runs while the route is registered
		return slices.ContainsFunc(args, func(a *expr) bool {
			return a.kind != funcExpr && a.kind != nameExpr && a != first && a.line <= line && line <= a.endLine
		})
	}
	var flags graph.SymbolFlags
	for _, handler := range args[1:] {
		for handler.is(callExpr) && handler.named("HandlerFunc") && len(handler.args) == 1 {
			handler = handler.args[0]
		}
		switch handler.kind {
		case nameExpr:
			r.Handlers = append(r.Handlers, handler.text)
		case funcExpr:
			from, to := handler.line, handler.endLine
			if runsCalls(from) || from == first.line && !first.is(textExpr) {
				from++
			}
			if runsCalls(to) {
				to--
			}
			r.Bodies, flags = append(r.Bodies, [2]int{from, to}), graph.InlineHandler
		default:
			r.Shared = append(r.Shared, namesIn(handler, maxWrappers)...)
		}
	}
	f.addRoute(r, f.owner(first.line), first.line, last.endLine, flags)
}

// maxWrappers is how many wrappers around a handler are looked through.
const maxWrappers = 4

// namesIn lists what a wrapped handler such as guard(list) or View.as_view() may be: the names that it is made from.
func namesIn(e *expr, depth int) []string {
	if e.is(nameExpr) {
		return []string{e.text}
	}
	var names []string
	if e.is(callExpr) && e.named("as_view") {
		return namesIn(e.of, depth)
	}
	if depth > 0 && (e.is(callExpr) || e.is(listExpr)) {
		for _, arg := range e.args {
			names = append(names, namesIn(arg, depth-1)...)
		}
	}
	if e.is(callExpr) && len(names) == 0 {
		return []string{e.text} // a function that makes the handler
	}
	return names
}

// addDecoratedRoutes adds the routes that a decorator declares for the function below it.
func (f *File) addDecoratedRoutes(r route, decorator *expr, methods []string) {
	r.Decorated = f.decorated(decorator)
	handler := f.Symbols[r.Decorated]
	if !isCallable(&handler) {
		return
	}
	r.Name = cmp.Or(r.Name, handler.Name)
	for _, r.Method = range methods {
		f.addRoute(r, handler.Parent, decorator.line, decorator.endLine, 0)
	}
}

// addMount notes that a call puts a router below a prefix.
func (f *File) addMount(call *expr, router, prefix string, target *expr) {
	m := mount{site: f.site(target.line), EndLine: call.endLine, Router: router, Prefix: prefixPath(prefix), Target: target.name()}
	if target.kind == textExpr {
		m.Module = target.text
	} else if loading := f.origin(target); loading.named("require") {
		m.Required = loading.line
	}
	f.notes.Mounts = append(f.notes.Mounts, m)
}

// router follows a receiver back to the variable that holds its router, and gathers the prefixes that it was given
// on the way, as in api := r.Group("/api"). prefixOf returns the prefix that a call gives, or nil.
func (f *File) router(receiver *expr, prefixOf func(call *expr) *expr) (name, prefix string) {
	const longestChain = 200
	for range longestChain {
		if receiver.is(nameExpr) {
			name = receiver.text
		}
		call := f.origin(receiver)
		if call == nil {
			break
		}
		if receiver == call {
			name = cmp.Or(call.assigned, name)
		}
		if own := prefixOf(call); own != nil {
			prefix = strings.TrimSuffix(prefixPath(f.texts(own)[0]), "/") + prefix
		}
		if receiver = call.of; receiver.is(nameExpr) && f.origin(receiver) == nil && call.named(routerMakers...) {
			break // the receiver is the framework's module
		}
	}
	return name, prefix
}

var routerMakers = []string{"Router", "NewRouter", "NewServeMux", "New", "Default", "APIRouter", "FastAPI", "Flask", "Blueprint"}

// routeText returns the path of a call that registers a route, if it is spelt like one.
func (f *File) routeText(path *expr) (string, bool) {
	text := f.texts(path)[0]
	return text, len(f.texts(path)) == 1 && (text == "" || text[0] == '/' || text[0] == '*')
}

// below joins a prefix and a path as the framework writes it.
func below(prefix, path string) string {
	if path == "" || path == "/" {
		return cmp.Or(prefix, "/")
	}
	return strings.TrimSuffix(prefix, "/") + "/" + strings.TrimPrefix(path, "/")
}
