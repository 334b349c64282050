package dynamic

import "slices"

const (
	selfName = "this"
	// maxEnvSize bounds the substitutions that a value carries along a chain of calls.
	maxEnvSize = 24
)

// env says what variables stand for. It is one of four things, and finds values only when asked.
type env struct {
	self []value // the receiver of a member access

	params, args []*Node // type parameters and their arguments

	function, call *Node // a call, whose arguments decide the function's variables

	first, then *env // one substitution after another
	size        int
}

func compose(first, then *env) *env {
	switch {
	case first == nil:
		return then
	case then == nil || first.size+then.size > maxEnvSize:
		return first
	}
	return &env{first: first, then: then, size: first.size + then.size + 2}
}

func withTypeArguments(params, args []*Node) *env {
	if len(params) == 0 {
		return nil
	}
	return &env{params: params, args: args}
}

// substitute replaces the variables among values, and notes e on those that may hold more inside.
func (r *Resolver) substitute(values []value, e *env) []value {
	if e == nil || !useful(values) {
		return values
	}
	var out []value
	for _, v := range values {
		switch v.kind {
		case variableValue:
			out = merge(out, r.replace(v, e))
			continue
		case instanceValue:
			if v.env != nil || v.node.Flags&Object != 0 {
				v.env = compose(v.env, e)
			}
		case functionValue, tupleValue:
			v.env = compose(v.env, e)
		}
		out = merge(out, []value{v})
	}
	return out
}

func (r *Resolver) replace(v value, e *env) []value {
	if !r.descend() {
		return unknown
	}
	defer r.ascend()
	name := v.node.Name
	switch {
	case e.first != nil:
		return r.substitute(r.replace(v, e.first), e.then)
	case e.self != nil && name == selfName:
		return e.self
	case e.call != nil && name != selfName:
		if inferred := r.inferFromCall(name, e.function, e.call); useful(inferred) {
			return inferred
		}
	}
	if i := slices.IndexFunc(e.params, func(p *Node) bool { return p.Name == name }); i >= 0 {
		if i < len(e.args) {
			return r.values(e.args[i])
		}
		return r.values(v.node.kid(0))
	}
	return []value{v}
}

func (r *Resolver) inferFromCall(name string, function, call *Node) []value {
	params := function.list(functionParams)
	for i, arg := range call.kids[1:] {
		if i >= len(params) || params[i].Flags&Rest != 0 {
			break
		}
		if inferred := r.infer(name, r.values(params[i].Type()), func() []value { return r.values(arg) }, 2); useful(inferred) {
			return inferred
		}
	}
	return nil
}

// infer finds what a variable must be for a declared type to admit the given values. It looks
// through the results of callbacks and the type arguments of containers, to a depth.
func (r *Resolver) infer(name string, declared []value, given func() []value, depth int) []value {
	var inferred []value
	for _, d := range declared {
		switch {
		case d.kind == variableValue && d.node.Name == name:
			inferred = merge(inferred, given())
		case depth == 0:
		case d.kind == functionValue:
			results := func() []value { return r.call(given(), nil) }
			inferred = merge(inferred, r.infer(name, r.call([]value{d}, nil), results, depth-1))
		case d.kind == instanceValue && d.env != nil:
			for _, param := range d.node.list(classTypeParams) {
				arguments := func() []value { return r.typeArgument(given(), d.node, param) }
				inferred = merge(inferred, r.infer(name, r.typeArgument([]value{d}, d.node, param), arguments, depth-1))
			}
		}
	}
	return inferred
}

// typeArgument returns what a class's type parameter stands for in those values that are its instances.
func (r *Resolver) typeArgument(values []value, class, param *Node) []value {
	var out []value
	for _, v := range r.concrete(values) {
		if v.kind != instanceValue {
			continue
		}
		for _, ancestor := range r.lineage(v.node).classes {
			if ancestor.node == class {
				out = merge(out, r.substitute([]value{{kind: variableValue, node: param}}, compose(ancestor.env, v.env)))
			}
		}
	}
	return out
}

// concrete replaces each variable that is left by its constraint, and drops mere types.
func (r *Resolver) concrete(values []value) []value {
	if !slices.ContainsFunc(values, func(v value) bool { return v.kind >= typeValue }) {
		return values
	}
	if !r.descend() {
		return unknown
	}
	defer r.ascend()
	var out []value
	for i, v := range values {
		switch v.kind {
		case typeValue:
		case variableValue:
			out = merge(out, r.concrete(r.values(v.node.kid(0))))
		default:
			out = merge(out, values[i:i+1:i+1])
		}
	}
	return out
}

// instantiate turns what a type expression names into the values that it admits.
func (r *Resolver) instantiate(types []value, args []*Node) []value {
	var out []value
	for i, t := range types {
		switch {
		case t.kind == typeValue && t.node.op == opAlias:
			out = merge(out, r.substitute(r.values(t.node.kid(aliasType)), withTypeArguments(t.node.list(aliasTypeParams), args)))
		case t.kind == typeValue, t.kind == classValue:
			out = merge(out, []value{instanceOf(t, t.node, args)})
		case t.kind == functionValue && t.node.kid(functionClass) != nil:
			out = merge(out, []value{instanceOf(t, t.node.kid(functionClass), nil)})
		case t.kind == moduleValue:
			out = merge(out, r.instantiate(r.whole(t), args))
		case t.kind == variableValue, t.kind < moduleValue:
			out = merge(out, types[i:i+1:i+1])
		}
	}
	if len(out) == 0 {
		return unknown
	}
	return out
}

func instanceOf(t value, class *Node, args []*Node) value {
	return value{kind: instanceValue, node: class, guessed: t.guessed, env: withTypeArguments(class.list(classTypeParams), args)}
}

func (r *Resolver) classOf(instances []value) []value {
	return mapValues(r.concrete(instances), func(v *value) {
		if v.kind == instanceValue {
			*v = value{kind: classValue, node: v.node, guessed: v.guessed}
		} else if v.kind >= moduleValue {
			*v = value{}
		}
	})
}
