package dynamic

import (
	"cmp"
	"slices"
	"sort"
)

// ScopeKind says how a scope's names relate to the code in and around it.
type ScopeKind uint8

// The kinds of scope.
const (
	BlockScope    ScopeKind = iota // runs in line with the code around it
	FunctionScope                  // runs later, so it may see any assignment to an outer name
	ClassScope                     // its names are hidden from the functions inside it, as in Python
)

// A Scope holds the names declared in a file, a function or a block.
type Scope struct {
	Parent *Scope

	kind      ScopeKind
	variables map[string]*variable
	top       *Scope
	function  *Scope          // the nearest that runs on its own
	body      *Scope          // the nearest that is not a block
	loop      Span            // the outermost loop around it in the same function, if any
	innerLoop Span            // and the innermost
	locals    map[string]bool // in the top scope: the names that any other declares
}

func newTopScope() *Scope {
	s := &Scope{kind: FunctionScope, locals: map[string]bool{}}
	s.top, s.function, s.body = s, s, s
	return s
}

// Inner returns a new scope inside s.
func (s *Scope) Inner(kind ScopeKind) *Scope {
	inner := &Scope{Parent: s, kind: kind, top: s.top, function: s.function, body: s.body}
	if kind != BlockScope {
		inner.body = inner
	}
	if kind == FunctionScope {
		inner.function = inner
	} else {
		inner.loop, inner.innerLoop = s.loop, s.innerLoop
	}
	return inner
}

// InLoop returns a block for the code of a loop, where a use may also follow the assignments below it.
func (s *Scope) InLoop(loop Span) *Scope {
	inner := s.Inner(BlockScope)
	if inner.innerLoop = loop; inner.loop == (Span{}) {
		inner.loop = loop
	}
	return inner
}

// A Span is the stretch of source, in bytes, over which an assignment is certain to have happened:
// from its end to the end of its block. The zero Span means "at any time", as for a hoisted function.
type Span struct{ From, To int }

// variable is all that one scope binds to one name.
type variable struct {
	name     string
	scope    *Scope
	anytime  []*Node
	ordered  []assignment
	narrowed []assignment
	declared *Node // the first declared type
	named    bool  // some binding has a symbol or stands for another file's
	all      *Node // what an inner function sees, once asked for
}

type assignment struct {
	Span
	binding *Node
}

// Declare binds a name in the scope.
func (s *Scope) Declare(binding *Node, span Span) {
	v := s.variables[binding.Name]
	if v == nil {
		if s.variables == nil {
			s.variables = map[string]*variable{}
		}
		v = &variable{name: binding.Name, scope: s}
		s.variables[binding.Name] = v
		if s != s.top {
			s.top.locals[binding.Name] = true
		}
	}
	v.add(binding, span)
}

func (v *variable) add(binding *Node, span Span) {
	if typ := binding.Type(); typ == nil {
		binding.kids[bindingType] = v.declared
	} else if v.declared == nil && (typ.op != opVariable || binding.Flags&Param == 0) {
		v.declared = typ
	}
	v.named = v.named || binding.symbol != nil || binding.Flags&Forward != 0
	if span == (Span{}) {
		v.anytime = append(v.anytime, binding)
		return
	}
	v.ordered = insert(v.ordered, assignment{span, binding})
}

func insert(list []assignment, a assignment) []assignment {
	return slices.Insert(list, startedBy(list, a.From), a)
}

// startedBy counts the assignments that start at or before a position.
func startedBy(list []assignment, position int) int {
	return sort.Search(len(list), func(i int) bool { return list[i].From > position })
}

// Own returns the first binding so far of a name in this very scope, or nil.
func (s *Scope) Own(name string) *Node {
	switch v := s.variables[name]; {
	case v == nil:
		return nil
	case len(v.anytime) > 0:
		return v.anytime[0]
	default:
		return v.ordered[0].binding
	}
}

// Declares reports whether a name already has a symbol, or is imported, in this very scope.
func (s *Scope) Declares(name string) bool {
	v := s.variables[name]
	return v != nil && v.named
}

// maxLookup bounds the scopes searched for a local name, so that deep nesting stays linear.
const maxLookup = 256

// find returns the variable that a name means in the scope, so far as the file has been read,
// passing over those that skip rejects. It returns false if the search was too long to tell.
func (s *Scope) find(name string, skip func(*variable) bool) (*variable, bool) {
	if !s.top.locals[name] {
		return s.top.variables[name], true
	}
	for outer, steps := s, 0; outer != nil; outer, steps = outer.Parent, steps+1 {
		if steps == maxLookup {
			return nil, false
		}
		if v := outer.variables[name]; v != nil && (outer.kind != ClassScope || outer == s.body) && (skip == nil || !skip(v)) {
			return v, true
		}
	}
	return nil, true
}

// Holder returns the nearest scope that has bound a name so far, or nil.
func (s *Scope) Holder(name string) *Scope {
	if v, _ := s.find(name, nil); v != nil {
		return v.scope
	}
	return nil
}

// Narrow says that a local name has a type throughout a span, as after isinstance.
func (s *Scope) Narrow(name string, typ *Node, span Span) {
	if holder := s.Holder(name); holder != nil && holder.Parent != nil {
		v := holder.variables[name]
		v.narrowed = insert(v.narrowed, assignment{span, Binding(name, 0, typ, nil)})
	}
}

// reaching returns the bindings that may be in force at a position in a scope.
func (v *variable) reaching(position int, in *Scope) *Node {
	before := startedBy(v.ordered, position)
	if n := v.narrowing(position, before); n != nil {
		return n
	}
	if in.function != v.scope.function || before == 0 || len(v.anytime) > maxValues {
		return v.everything()
	}
	first, end := before-1, before
	for first > 0 && v.ordered[first].To < position && end-first <= maxValues {
		first--
	}
	if a := v.ordered[first]; a.From < in.innerLoop.From || a.To < position {
		end = max(end, startedBy(v.ordered, in.loop.To))
	}
	reach := slices.Clone(v.anytime)
	if end-first > maxValues {
		reach, first, end = append(reach, nil), max(first, before-maxValues), min(end, before+1)
	}
	for _, a := range v.ordered[first:end] {
		reach = append(reach, a.binding)
	}
	return Union(reach...)
}

// narrowing returns the innermost narrowing in force, unless the name was assigned since.
func (v *variable) narrowing(position, assigned int) *Node {
	end := startedBy(v.narrowed, position)
	for _, n := range slices.Backward(v.narrowed[max(0, end-maxValues):end]) {
		if n.To >= position && (assigned == 0 || v.ordered[assigned-1].From <= n.From) {
			return n.binding
		}
	}
	return nil
}

func (v *variable) everything() *Node {
	if v.all == nil {
		v.all = Union(v.bindings()...)
	}
	return v.all
}

func (v *variable) bindings() []*Node {
	all := slices.Clone(v.anytime)
	for _, a := range v.ordered {
		all = append(all, a.binding)
	}
	return all
}

func (s *Scope) sorted() []*variable {
	list := make([]*variable, 0, len(s.variables))
	for _, v := range s.variables {
		list = append(list, v)
	}
	slices.SortFunc(list, func(a, b *variable) int { return cmp.Compare(a.name, b.name) })
	return list
}
