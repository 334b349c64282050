package framework

// chi reads the routes of chi's routers.
type chi struct{}

func (chi) Applies(f *File) bool {
	return f.family == "go" && f.imports("github.com/go-chi/chi") && f.declaresRoutes()
}

func (chi) Read(f *File) {
	for _, call := range f.calls {
		method, args := httpMethod(call.text), call.args
		if call.named("Method", "MethodFunc") && len(args) == 3 {
			method, args = methodsIn(args[0])[0], args[1:]
		} else if call.named("Handle", "HandleFunc") {
			method = anyMethod
		}
		if len(args) != 2 || call.of == nil || method == "" && !call.named("Mount", "Route") {
			continue
		}
		path, ok := f.routeText(args[0])
		for outer := call.within; outer != nil; outer = outer.within {
			if outer.named("Route") {
				path = below(prefixPath(f.optionalText(outer.arg(0))), path)
			}
		}
		router, _ := f.router(call.of, func(*expr) *expr { return nil })
		if ok && method != "" {
			f.addCalledRoute(route{Method: method, Path: path, Router: router}, args)
		} else if ok && !args[1].is(funcExpr) {
			f.addMount(call, router, path, args[1])
		}
	}
}
