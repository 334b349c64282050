package framework

import (
	"cmp"
	"strings"
)

// netHTTP reads the patterns of the standard library's ServeMux.
type netHTTP struct{}

func (netHTTP) Applies(f *File) bool {
	return f.family == "go" && f.mentions(`"net/http"`) && f.mentions(".Handle(", ".HandleFunc(") && f.declaresRoutes() &&
		!(chi{}).Applies(f) && !(gin{}).Applies(f) && !f.imports("github.com/gorilla/mux")
}

func (netHTTP) Read(f *File) {
	for _, call := range f.calls {
		if !call.named("Handle", "HandleFunc") || len(call.args) != 2 || len(f.texts(call.args[0])) != 1 {
			continue
		}
		method, path, hasMethod := strings.Cut(f.texts(call.args[0])[0], " ")
		if !hasMethod {
			method, path = "", method
		}
		if path = strings.TrimSpace(path); !strings.HasPrefix(path, "/") {
			continue
		}
		if handler := call.args[1]; handler.named("StripPrefix") && handler.arg(1) != nil {
			f.addMount(call, call.of.name(), f.optionalText(handler.arg(0)), handler.arg(1))
		}
		if strings.HasSuffix(path, "/") { // it serves all below it
			path += "*"
		}
		f.addCalledRoute(route{Method: cmp.Or(httpMethod(method), anyMethod), Path: path, Router: call.of.name()}, call.args)
	}
}
