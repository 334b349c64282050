package truth

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// facts is what a maker reports. An id is any text that tells one function from all others, in the checkout or outside it.
type facts struct {
	checked   []string
	functions map[string]declaration // those of the checkout, by id
	overrides map[string][]string    // by id: all the methods that it overrides or implements, at any distance
	calls     map[string][]Site      // by id: the calls that are bound to it
	mentions  map[string][]Site      // by id: the places that may run it, or a method that overrides it
	unjudged  map[string][]Site      // by name, or anyName: the calls that were bound to nothing
	observed  bool                   // the calls are those that one run made
}

// anyName stands for the name of a function that is called through a pointer.
const anyName = "*"

type declaration struct {
	path string
	line int
	name string
}

func newFacts() *facts {
	return &facts{
		functions: map[string]declaration{}, overrides: map[string][]string{},
		calls: map[string][]Site{}, mentions: map[string][]Site{}, unjudged: map[string][]Site{},
	}
}

func at(path string, line int) Site { return Site{path, line, line} }

// read takes the facts that a maker written in another language prints. Each is a line, with tabs between its fields:
//
//	checked    PATH
//	function   ID    PATH  LINE  NAME
//	overrides  ID    ID
//	call       ID    PATH  LINE
//	mention    ID    PATH  LINE
//	unjudged   NAME  PATH  LINE
//	observed
//
// A call that dispatches is both a call and a mention.
func (f *facts) read(text string) error {
	sites := map[string]map[string][]Site{"call": f.calls, "mention": f.mentions, "unjudged": f.unjudged}
	for fact := range strings.Lines(text) {
		fields := strings.Split(strings.TrimRight(fact, "\r\n"), "\t")
		line := 0
		if len(fields) > 3 {
			line, _ = strconv.Atoi(fields[3])
		}
		switch kind := fields[0]; {
		case kind == "observed":
			f.observed = true
		case kind == "checked" && len(fields) == 2:
			f.checked = append(f.checked, fields[1])
		case kind == "overrides" && len(fields) == 3:
			f.overrides[fields[1]] = append(f.overrides[fields[1]], fields[2])
		case kind == "function" && len(fields) == 5 && line > 0:
			f.functions[fields[1]] = declaration{fields[2], line, fields[4]}
		case sites[kind] != nil && len(fields) == 4 && line > 0:
			sites[kind][fields[1]] = append(sites[kind][fields[1]], at(fields[2], line))
		default:
			return fmt.Errorf("not a fact: %q", fact)
		}
	}
	return nil
}

// truth joins the facts. Ids with one declaration, such as the instances of a template, are one function.
func (f *facts) truth() *Truth {
	sites, allowed, named := map[declaration][]Site{}, map[declaration][]Site{}, map[string][]Site{}
	for id, d := range f.functions {
		sites[d] = append(sites[d], f.calls[id]...)
		named[d.name] = append(named[d.name], f.calls[id]...)
		allowed[d] = append(allowed[d], f.mentions[id]...)
		for _, base := range f.overrides[id] {
			allowed[d] = append(allowed[d], f.mentions[base]...)
		}
	}
	t := &Truth{CheckedFiles: slices.Compact(slices.Sorted(slices.Values(f.checked)))}
	for _, d := range slices.SortedFunc(maps.Keys(sites), compareDeclarations) {
		if len(sites[d]) == 0 {
			continue
		}
		function := Function{Path: d.path, Name: d.name, Line: d.line, Sites: distinct(sites[d], nil)}
		if f.observed {
			function.Wrong = distinct(named[d.name], slices.Concat(function.Sites, allowed[d]))
		} else {
			function.Allowed = distinct(slices.Concat(allowed[d], f.unjudged[d.name], f.unjudged[anyName]), function.Sites)
		}
		t.Calls = append(t.Calls, function)
	}
	return t
}

func compareDeclarations(a, b declaration) int {
	return cmp.Or(strings.Compare(a.path, b.path), a.line-b.line, strings.Compare(a.name, b.name))
}

// distinct returns the sites in order, each once, less some. It is never nil.
func distinct(sites, less []Site) []Site {
	list := slices.DeleteFunc(append([]Site{}, sites...), func(s Site) bool { return slices.Contains(less, s) })
	slices.SortFunc(list, func(a, b Site) int { return cmp.Or(strings.Compare(a.Path, b.Path), a.First-b.First, a.Last-b.Last) })
	return slices.Compact(list)
}
