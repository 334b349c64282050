package framework

import (
	"cmp"
	"strings"

	"mars/indexer/graph"
)

// spring reads the mappings of Spring's controllers. Its container is in containers.go.
type spring struct{}

func (spring) Applies(f *File) bool {
	return f.family == "java" && f.mentions("Mapping") && f.mentions("springframework", "Controller") && !f.mentions("@FeignClient") &&
		f.declaresRoutes()
}

func (s spring) Read(f *File) {
	prefixes, alsoCalled := map[int32][]string{}, map[int32]bool{}
	for _, call := range f.calls {
		if !call.decorator {
			continue
		}
		symbol := f.decorated(call)
		if call.named("RequestMapping") && isType(&f.Symbols[symbol]) {
			prefixes[symbol] = s.paths(f, call)
		}
		if call.named("Scheduled", "ExceptionHandler", "PostConstruct", "Bean") || strings.HasSuffix(call.text, "Listener") {
			alsoCalled[symbol] = true
		}
	}
	for _, call := range f.calls {
		name, isMapping := strings.CutSuffix(call.text, "Mapping")
		if !call.decorator || !isMapping || name != "Request" && httpMethod(name) == "" {
			continue
		}
		methods, handler := []string{httpMethod(name)}, f.decorated(call)
		if name == "Request" {
			methods = methodsIn(call.arg(-1, "method"))
		}
		starts := prefixes[f.Symbols[handler].Parent]
		if starts == nil {
			starts = []string{""}
		}
		for _, prefix := range starts {
			for _, path := range s.paths(f, call) {
				f.addDecoratedRoutes(route{Path: below(prefix, path), OnlyRequested: true}, call, methods)
			}
		}
		if !alsoCalled[handler] {
			f.Symbols[handler].Flags &^= graph.Implicit
		}
	}
}

func (spring) paths(f *File, mapping *expr) []string {
	var paths []string
	for _, item := range mapping.arg(0, "value", "path").items() {
		paths = append(paths, cmp.Or(f.texts(item)[0], "/"))
	}
	if paths == nil {
		return []string{""}
	}
	return paths[:min(len(paths), maxAlternatives)]
}
