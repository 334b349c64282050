package framework

import "strings"

// gin reads the routes of gin's engines and groups.
type gin struct{}

func (gin) Applies(f *File) bool {
	return f.family == "go" && f.mentions(`"github.com/gin-gonic/gin"`) && f.declaresRoutes()
}

func (gin) Read(f *File) {
	prefixOf := func(call *expr) *expr {
		if call.named("Group") {
			return call.arg(0)
		}
		return nil
	}
	for _, call := range f.calls {
		method, args := httpMethod(call.text), call.args
		if call.named("Handle") && len(args) > 2 {
			method, args = methodsIn(args[0])[0], args[1:]
		} else if call.text != method && !call.named("Any") {
			mountGroups(f, call, prefixOf)
			continue
		}
		if len(args) < 2 || call.of == nil {
			continue
		}
		if path := f.texts(args[0]); len(path) == 1 && !strings.Contains(path[0], hole) {
			router, prefix := f.router(call.of, prefixOf)
			f.addCalledRoute(route{Method: method, Path: below(prefix, path[0]), Router: router}, args)
		}
	}
}

// mountGroups reads users.Register(api.Group("/users")), by which a function adds its routes below a prefix.
func mountGroups(f *File, call *expr, prefixOf func(*expr) *expr) {
	for _, arg := range call.args {
		if f.origin(arg).named("Group") {
			router, prefix := f.router(arg, prefixOf)
			f.addMount(call, router, prefix, call)
		}
	}
}
