package bind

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
	Kind   ScopeKind
	// Receiver, if set, makes its members nameable without a prefix, as `this` does in Java.
	Receiver *Node

	variables map[string]*variable
	outer     map[string]found // lookups that passed through, so that deep nesting stays linear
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

type found struct {
	variable *variable
	deferred bool   // a function boundary lies between
	receiver *Scope // or the lookup stopped here, to try the Receiver first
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

// maxEarlyLookup bounds the scopes searched while a file is still being read.
const maxEarlyLookup = 64

// Holder returns the nearest scope that has bound a name so far, or nil.
func (s *Scope) Holder(name string) *Scope {
	for i := 0; s != nil && i < maxEarlyLookup; s, i = s.Parent, i+1 {
		if s.variables[name] != nil {
			return s
		}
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

// find is valid only once the whole file has been read.
func (s *Scope) find(name string) found {
	if v := s.variables[name]; v != nil {
		return found{variable: v}
	}
	if s.Receiver != nil {
		return found{receiver: s}
	}
	return s.findOutside(name)
}

func (s *Scope) findOutside(name string) found {
	parent := s.Parent
	for parent != nil && parent.Kind == ClassScope && s.Kind != BlockScope {
		parent = parent.Parent
	}
	if parent == nil {
		return found{}
	}
	f, ok := s.outer[name]
	if ok {
		return f
	}
	f = parent.find(name)
	f.deferred = f.deferred || s.Kind == FunctionScope
	if parent.Parent != nil && parent.variables[name] == nil {
		if s.outer == nil {
			s.outer = map[string]found{}
		}
		s.outer[name] = f
	}
	return f
}

// reaching returns the bindings that may be in force at a position, or nil if none can be yet.
func (v *variable) reaching(position int, deferred bool) *Node {
	before := startedBy(v.ordered, position)
	if n := v.narrowing(position, before); n != nil {
		return n
	}
	if deferred || before == 0 {
		return v.everything()
	}
	reach := slices.Clone(v.anytime[:min(len(v.anytime), maxValues)])
	for i := before - 1; i >= 0; i-- {
		if len(reach) > maxValues {
			return Union(append(reach, nil)...)
		}
		reach = append(reach, v.ordered[i].binding)
		if v.ordered[i].To >= position {
			break
		}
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
