package python

import (
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// callee identifies a function that a file calls directly: a top-level one, or a method through self.
type callee struct {
	class *class
	name  string
}

// passing is a name given as an argument, by position or by keyword.
type passing struct {
	callee
	position int
	keyword  string
	value    *dynamic.Node
}

// callbacks joins the parameters that a function calls to what the same file passes for them.
// Without annotations, nothing else says what such a call may run.
type callbacks struct {
	functions map[callee]*function
	passings  []passing
}

func (x *extractor) noteFunction(name string, f *function) {
	if x.frame.function != nil || len(f.called) == 0 {
		return
	}
	if x.callbacks.functions == nil {
		x.callbacks.functions = map[callee]*function{}
	}
	x.callbacks.functions[callee{x.frame.class, name}] = f
}

// noteCall records a call of one of the current function's parameters.
func (x *extractor) noteCall(function syntax.Node) {
	f := x.frame.function
	if f == nil || function.Kind() != "identifier" || x.frame.scope.Own(function.Text()) == nil {
		return
	}
	if f.called == nil {
		f.called = map[string][]int{}
	}
	if lines := f.called[function.Text()]; len(lines) < maxElements {
		f.called[function.Text()] = append(lines, function.Line())
	}
}

func (x *extractor) notePassing(function, argument syntax.Node, p passing) {
	if finalName(argument) == "" {
		return
	}
	p.name = finalName(function)
	if function.Kind() == "attribute" {
		if f := x.frame.function; f == nil || x.frame.class == nil || function.First().Text() != f.self {
			return
		}
		p.class = x.frame.class
	}
	x.callbacks.passings = append(x.callbacks.passings, p)
}

// linkCallbacks credits each function with a possible call of what it is passed, on the lines of its calls.
func (x *extractor) linkCallbacks() {
	for _, p := range x.callbacks.passings {
		f := x.callbacks.functions[p.callee]
		if f == nil {
			continue
		}
		name := p.keyword
		if name == "" && p.position < len(f.params) {
			name = f.params[p.position]
		}
		x.From = f.symbol
		for _, line := range f.called[name] {
			x.Use(dynamic.Applies, dynamic.Union(p.value, nil), line)
		}
	}
}
