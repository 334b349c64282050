package dynamic

import "slices"

// maxLineage bounds the classes that are searched for a member.
const maxLineage = 48

// lineage is a class and its ancestors, in the order in which members are looked up.
type lineage struct {
	classes   []value // each with its type arguments, in terms of the first class's parameters
	modules   []value // those spread into an object
	outside   bool    // some ancestor is not the repo's
	framework bool    // and is not the language's own library, so it may call methods of any name
	open      bool    // some ancestor uses members by computed name
}

// lineage puts a shared ancestor after all that inherit from it, which is Python's order for every
// ordinary hierarchy.
func (r *Resolver) lineage(class *Node) *lineage {
	if l := r.lineages[class]; l != nil {
		return l
	}
	own := []value{{kind: instanceValue, node: class}}
	r.lineages[class] = &lineage{classes: own} // all that a cycle sees
	if !r.descend() {
		return r.lineages[class]
	}
	l := &lineage{classes: slices.Clone(own), open: class.Flags&Open != 0}
	for _, base := range class.list(classBases) {
		for _, b := range r.concrete(r.values(base)) {
			r.inherit(l, b, r.isLibrary(base))
		}
	}
	r.lineages[class] = l
	r.ascend()
	return l
}

func (r *Resolver) isLibrary(base *Node) bool {
	name := base.kid(0)
	return name != nil && name.op == opFree && (name.unit.path == "" || r.dialect.libraryNames[name.Name])
}

func (r *Resolver) inherit(l *lineage, base value, library bool) {
	if base.kind == moduleValue {
		l.modules = append(l.modules, base)
		return
	}
	if base.kind != instanceValue {
		l.outside, l.framework = true, l.framework || !library
		return
	}
	inherited := r.lineage(base.node)
	l.outside = l.outside || inherited.outside
	l.framework = l.framework || inherited.framework
	l.open = l.open || inherited.open
	for _, ancestor := range inherited.classes {
		if ancestor.node == l.classes[0].node || len(l.classes) >= maxLineage {
			continue
		}
		l.classes = slices.DeleteFunc(l.classes, func(v value) bool { return v.node == ancestor.node })
		ancestor.env = compose(ancestor.env, base.env)
		ancestor.guessed = ancestor.guessed || base.guessed
		l.classes = append(l.classes, ancestor)
	}
}

// member evaluates receivers.name. A receiver that lacks the member is ruled out if another has it.
func (r *Resolver) member(receivers []value, name string) Result {
	var result Result
	lacking := Result{values: unknown, doubt: blind}
	for _, v := range r.concrete(receivers) {
		if m, ok := r.memberOf(v, name); ok {
			if v.guessed {
				m = m.Guess()
			}
			result = result.Or(m)
			lacking = Result{}
		} else if lacking.values != nil {
			lacking = m
		}
	}
	return result.Or(lacking)
}

// memberOf returns false, with what to assume instead, if v is not known to have the member.
func (r *Resolver) memberOf(v value, name string) (Result, bool) {
	switch v.kind {
	case unknownValue:
		return Result{values: unknown, doubt: blind}, true
	case foreignValue:
		return Result{values: foreign, doubt: outside}, true
	case moduleValue:
		return r.Export(v.module.path, name), true
	case tupleValue:
		return r.member(r.instantiate(r.bindings(r.dialect.prelude[r.dialect.TupleType], 0).values, []*Node{Union(v.node.kids...)}), name), true
	case functionValue:
		return r.functionMember(v, name)
	case classValue, instanceValue, superValue:
		return r.classMember(v, name)
	}
	return Result{values: opaque}, false
}

func (r *Resolver) functionMember(v value, name string) (Result, bool) {
	if class := v.node.kid(functionClass); class != nil {
		if m, ok := r.classMember(value{kind: classValue, node: class, precise: true}, name); ok {
			return m, true
		}
	}
	if v.node.Flags&Open != 0 {
		return Result{values: unknown, doubt: blind}, false
	}
	return Result{values: foreign, doubt: outside}, false
}

func (r *Resolver) classMember(v value, name string) (Result, bool) {
	l := r.lineage(v.node)
	classes := l.classes
	if v.kind == superValue {
		classes = classes[1:]
	}
	for _, wanted := range []string{name, AnyMember} {
		for i, class := range classes {
			if declared := class.node.membersNamed(wanted); len(declared) > 0 {
				return r.declaredMember(v, classes[i:], declared), true
			}
		}
	}
	for _, module := range slices.Backward(l.modules) {
		if export := r.Export(module.module.path, name); export.Found() {
			return export, true
		}
	}
	switch {
	case v.node.unit.path == "":
		return Result{values: opaque}, false
	case l.framework && v.kind == superValue: // the method is the framework's, or that of a mixin, which linkMixins covers
		return Result{values: foreign}, false
	case l.outside, v.precise, v.kind == superValue:
		return Result{values: foreign, doubt: outside}, false
	}
	return Result{values: unknown, doubt: blind}, false
}

// declaredMember evaluates the bindings that classes[0] has for a member of receiver.
func (r *Resolver) declaredMember(receiver value, classes []value, declared []*Node) Result {
	owner := classes[0]
	result := r.memberBindings(declared, receiver.kind == classValue)
	if !useful(result.values) { // an assignment in a subclass leaves the type that a base declared
		for _, class := range classes[1:] {
			if inherited := r.memberBindings(class.node.membersNamed(declared[0].Name), false); useful(inherited.values) {
				result.values, owner = inherited.values, class
				break
			}
		}
	}
	self := receiver
	self.kind = instanceValue
	e := compose(owner.env, receiver.env)
	if receiver.kind != superValue && receiver.node.Flags&Object == 0 {
		e = compose(&env{self: []value{self}}, e)
	}
	result.values = r.substitute(result.values, e)
	if owner.node.Flags&Object == 0 && declared[0].Flags&Forward == 0 { // anyone may assign to a field
		result.values = mapValues(result.values, func(v *value) {
			v.precise = v.precise && v.node != nil && v.node.symbol != nil && slices.ContainsFunc(result.targets, v.node.sameSymbol)
		})
	}
	result.virtual = !receiver.precise && receiver.kind != superValue
	if owner.node.Flags&Interface != 0 && owner.node.unit.path != "" {
		result.doubt = max(result.doubt, structural)
	}
	if owner.guessed {
		return result.Guess()
	}
	return result
}

// memberBindings joins the bindings of one member. Where one declares a type, it speaks for all.
func (r *Resolver) memberBindings(declared []*Node, static bool) Result {
	sided := hasAny(declared, Static, true) && hasAny(declared, Static, false)
	typed := slices.ContainsFunc(declared, func(n *Node) bool { return n.Type() != nil })
	var result Result
	for _, n := range declared {
		switch {
		case sided && (n.Flags&Static != 0) != static:
		case typed && n.Type() == nil:
			result.addTarget(n)
		default:
			result = result.Or(r.eval(n))
		}
	}
	return result
}

// declares returns the values of a member that v certainly has.
func (r *Resolver) declares(v value, name string) ([]value, bool) {
	if v.kind != instanceValue {
		return nil, false
	}
	classes := r.lineage(v.node).classes
	for i, class := range classes {
		if declared := class.node.membersNamed(name); len(declared) > 0 {
			return r.declaredMember(v, classes[i:], declared).values, true
		}
	}
	return nil, false
}

func (r *Resolver) await(promises []value) []value {
	if !r.descend() {
		return unknown
	}
	defer r.ascend()
	var out []value
	for i, v := range promises {
		if awaited, ok := r.declares(v, AwaitedMember); ok {
			out = merge(out, r.await(awaited))
		} else {
			out = merge(out, promises[i:i+1:i+1])
		}
	}
	return out
}

// element evaluates iteration (opItem) or a subscript (opIndex) at a position, or at any for -1.
func (r *Resolver) element(containers []value, how op, position int) []value {
	var out []value
	for _, v := range r.concrete(containers) {
		out = merge(out, r.elementOf(v, how, position))
	}
	return out
}

func (r *Resolver) elementOf(v value, how op, position int) []value {
	switch {
	case v.kind == tupleValue:
		elements := v.node.kids
		if position >= 0 && position < len(elements) {
			elements = elements[position : position+1]
		}
		return r.substitute(r.bindings(elements[:min(len(elements), 4*maxValues)], 0).values, v.env)
	case v.kind == opaqueValue, v.kind == foreignValue:
		return foreign
	case v.kind == classValue && how == opIndex: // Box[int] is still Box
		return []value{v}
	}
	field, method := ItemMember, r.dialect.IterateMember
	if how == opIndex {
		field, method = IndexMember, r.dialect.IndexMember
	}
	if values, ok := r.declares(v, field); ok {
		return values
	}
	functions, ok := r.declares(v, method)
	if !ok && how == opIndex && v.kind == instanceValue && v.node.Flags&Object != 0 {
		members := v.node.list(classMembers)
		return merge(r.substitute(r.bindings(members[:min(len(members), 4*maxValues)], 0).values, v.env), foreign)
	}
	if !ok {
		return unknown
	}
	results := r.call(functions, nil)
	if how == opIndex {
		return results
	}
	return r.member(results, ItemMember).values
}
