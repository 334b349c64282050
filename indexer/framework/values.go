package framework

import (
	"slices"
	"strings"
)

// The value of a string expression is its text, with a mark in place of each part that is computed.
const (
	hole = "\x00" // any text
	// inherited brackets the name of an attribute that another file may set, as a base class of tests does.
	inherited = "\x01"
	// reversed brackets the name of a route, where code asks a framework for that route's path.
	reversed = "\x02"
)

// Past these bounds a value counts as unknown.
const (
	maxAlternatives = 8
	maxValueBytes   = 1000
)

var unknown = []string{hole}

// binding names a variable: one of a function, or with function 0 an attribute or one of the file.
type binding struct {
	function int32
	name     string
}

// assignments returns what a name may have been given. It goes by the name alone, and ignores the order of statements.
func (f *File) assignments(name *expr) []assignment {
	if f.bindings == nil {
		f.bindings = map[binding][]assignment{}
		for _, a := range f.assigns {
			key := binding{name: a.target.text}
			if a.target.of == nil {
				key.function = f.function(a.target.line)
			}
			f.bindings[key] = append(f.bindings[key], a)
		}
	}
	if local := f.bindings[binding{f.function(name.line), name.text}]; name.of == nil && local != nil {
		return local
	}
	if name.of == nil || isSelf(name.of) {
		return f.bindings[binding{name: name.text}]
	}
	return nil
}

func isSelf(e *expr) bool { return e.named("self", "cls", "this") }

// texts returns the strings that an expression may be.
func (f *File) texts(e *expr) []string {
	if e == nil {
		return unknown
	}
	if e.kind == textExpr && len(e.text) <= maxValueBytes { // by far the commonest, and not worth remembering
		return []string{e.text}
	}
	if f.values == nil {
		f.values = map[*expr][]string{}
	}
	values, known := f.values[e]
	if !known {
		f.values[e] = unknown // all that a cycle sees
		values = f.evaluate(e)
		if len(values) > maxAlternatives || slices.ContainsFunc(values, func(v string) bool { return len(v) > maxValueBytes }) {
			values = unknown
		}
		f.values[e] = values
	}
	return values
}

func (f *File) evaluate(e *expr) []string {
	switch {
	case e.kind == textExpr:
		return []string{e.text}
	case e.kind == sumExpr:
		values := []string{""}
		for _, part := range e.args {
			if values = product(values, f.texts(part)); len(values) > maxAlternatives || len(values[0]) > maxValueBytes {
				return unknown
			}
		}
		return values
	case e.kind == nameExpr:
		return f.variable(e)
	case e.kind != callExpr:
	case e.named("format", "formatted") && !e.of.named("String"):
		return f.texts(e.of)
	case e.named("Sprintf", "format", "URL", "Request"):
		return f.texts(e.arg(0))
	case e.named("reverse", "reverse_lazy", "url_for", "url_path_for") && e.arg(0).literal() != "":
		return []string{reversed + e.arg(0).literal() + reversed}
	}
	return unknown
}

func (f *File) variable(name *expr) []string {
	assignments := f.assignments(name)
	switch {
	case len(assignments) == 0 && isSelf(name.of):
		return []string{inherited + name.text + inherited}
	case len(assignments) == 0 || len(assignments) > 8*maxAlternatives:
		return unknown
	}
	var values []string
	for _, a := range assignments {
		if !a.appends {
			values = append(values, f.texts(a.value)...)
		}
	}
	if len(values) == 0 {
		return unknown
	}
	if slices.ContainsFunc(assignments, func(a assignment) bool { return a.appends }) {
		values = product(values, unknown)
	}
	return distinct(values)
}

func product(starts, ends []string) []string {
	var all []string
	for _, start := range starts {
		for _, end := range ends {
			all = append(all, strings.ReplaceAll(start+end, hole+hole, hole))
		}
	}
	return distinct(all)
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

// origin returns the call that made the value of a name, or e itself if it is a call.
func (f *File) origin(e *expr) *expr {
	if e.is(nameExpr) {
		assignments := f.assignments(e)
		for _, a := range assignments[:min(len(assignments), maxAlternatives)] {
			if a.value.kind == callExpr {
				return a.value
			}
		}
	}
	if e.is(callExpr) {
		return e
	}
	return nil
}
