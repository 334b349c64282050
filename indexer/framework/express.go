package framework

// express reads the routes of Express's applications and routers.
type express struct{}

func (express) Applies(f *File) bool { return f.family == "javascript" && f.imports("express") }

func (express) Read(f *File) {
	prefixOf := func(call *expr) *expr { // app.route("/path").get(handler)
		if call.named("route") {
			return call.arg(0)
		}
		return nil
	}
	readScriptRoutes(f, prefixOf, "use")
}

// readScriptRoutes reads router.get("/path", handler), and the mounts that a call of the given name makes.
func readScriptRoutes(f *File, prefixOf func(*expr) *expr, mounts string) {
	for _, call := range f.calls {
		method := httpMethod(call.text)
		if call.of == nil || len(call.args) == 0 || method == "" && !call.named(mounts) {
			continue
		}
		router, prefix := f.router(call.of, prefixOf)
		path, hasPath := f.routeText(call.args[0])
		last := call.args[len(call.args)-1]
		switch {
		case method == "" && (last.is(nameExpr) || last.is(callExpr)):
			if !hasPath {
				path = ""
			}
			f.addMount(call, router, below(prefix, path), last)
		case method == "" || !f.declaresRoutes() || !f.isHandler(last) || isClient(f, call.of):
		case hasPath && len(call.args) > 1:
			f.addCalledRoute(route{Method: method, Path: below(prefix, path), Router: router}, call.args)
		case prefix != "" && call.of.is(callExpr) && (last.is(funcExpr) || last.is(nameExpr)) && mounts == "use":
			start := &expr{kind: textExpr, line: call.args[0].line}
			f.addCalledRoute(route{Method: method, Path: prefix, Router: router}, append([]*expr{start}, call.args...))
		}
	}
}

// isHandler tells the last argument of a route from that of a request, which is data or options.
func (f *File) isHandler(e *expr) bool {
	if e.is(nameExpr) {
		for _, a := range f.assignments(e) {
			return a.value.kind != listExpr && a.value.kind != textExpr
		}
	}
	return e.is(nameExpr) || e.is(funcExpr) || e.is(callExpr)
}
