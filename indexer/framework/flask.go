package framework

// flask reads the routes of Flask's applications and blueprints.
type flask struct{}

func (flask) Applies(f *File) bool {
	return f.family == "python" && f.mentions("from flask", "import flask")
}

func (flask) Read(f *File) {
	prefixOf := func(call *expr) *expr { return call.arg(-1, "url_prefix") }
	readDecoratedRoutes(f, prefixOf, "route", "endpoint")
	for _, call := range f.calls {
		if !call.named("register_blueprint", "add_url_rule") {
			continue
		}
		router, prefix := f.router(call.of, prefixOf)
		if call.named("register_blueprint") && call.arg(0) != nil {
			f.addMount(call, router, prefix+f.optionalText(prefixOf(call)), call.arg(0))
		} else if path, ok := f.routeText(call.arg(0)); ok && call.arg(2, "view_func") != nil && f.declaresRoutes() {
			r := route{Method: anyMethod, Path: below(prefix, path), Router: router, Name: call.arg(1, "endpoint").literal()}
			f.addCalledRoute(r, []*expr{call.arg(0), call.arg(2, "view_func")})
		}
	}
}

// optionalText returns the value of an argument, or "" if it is absent.
func (f *File) optionalText(e *expr) string {
	if e == nil {
		return ""
	}
	return f.texts(e)[0]
}

// readDecoratedRoutes reads @app.get("/path") and, under the name general, @app.route("/path", methods=[...]).
// nameKeyword is the argument that renames the route.
func readDecoratedRoutes(f *File, prefixOf func(*expr) *expr, general, nameKeyword string) {
	handlers, alsoRegistered := map[int32]bool{}, map[int32]bool{}
	for _, call := range f.calls {
		if !call.decorator || call.of == nil || !f.declaresRoutes() {
			continue
		}
		methods := []string{httpMethod(call.text)}
		if listed := call.arg(-1, "methods"); call.named(general) && listed != nil {
			methods = methodsIn(listed)
		} else if call.named(general, "websocket") {
			methods = []string{"GET"}
		}
		path, ok := f.routeText(call.arg(0, "path", "rule"))
		if !ok || methods[0] == "" {
			alsoRegistered[f.decorated(call)] = true // as @app.errorhandler(404) does
			continue
		}
		router, prefix := f.router(call.of, prefixOf)
		f.addDecoratedRoutes(route{Path: below(prefix, path), Router: router, Name: call.arg(-1, nameKeyword).literal()}, call, methods)
		handlers[f.decorated(call)] = true
	}
	for i := range f.Symbols {
		if index := int32(i); handlers[index] && !alsoRegistered[index] && isCallable(&f.Symbols[i]) {
			f.register(index, "", false)
		}
	}
}
