package dynamic

import (
	"slices"
	"unicode"
)

// Invoke returns a result that names what callee does, and holds what calling it yields.
func (r *Resolver) Invoke(callee Result) Result {
	callee.values = r.call(callee.values, nil)
	return callee
}

// call returns what calling callees yields. site is the opCall, if there is one.
func (r *Resolver) call(callees []value, site *Node) []value {
	if !r.descend() {
		return unknown
	}
	defer r.ascend()
	callees = r.concrete(callees)
	if fitting := slices.DeleteFunc(slices.Clone(callees), func(v value) bool { return !fits(v, site) }); len(fitting) > 0 {
		callees = fitting
	}
	var out []value
	for _, v := range callees {
		results := r.callOne(v, site)
		if v.guessed {
			results = Result{values: results}.Guess().values
		}
		out = merge(out, results)
	}
	return out
}

func (r *Resolver) specialized(site *Node, args []*Node) []value {
	var out []value
	for _, v := range r.concrete(r.values(site.kid(0))) {
		switch v.kind {
		case classValue:
			instance := instanceOf(v, v.node, args)
			instance.precise = v.precise
			out = merge(out, []value{instance})
		case functionValue:
			params := v.node.list(functionTypeParams)
			v.env = compose(v.env, withTypeArguments(params[:min(len(params), len(args))], args))
			fallthrough
		default:
			out = merge(out, r.call([]value{v}, site))
		}
	}
	return out
}

// fits reports whether an overload takes as many arguments as a call has.
func fits(v value, site *Node) bool {
	if v.kind != functionValue || site == nil || site.index == 0 {
		return true
	}
	count, params := int(site.index)-1, v.node.list(functionParams)
	if count > len(params) {
		return hasAny(params, Rest, true)
	}
	return !hasAny(params[count:], Optional|Rest, false)
}

func (r *Resolver) callOne(v value, site *Node) []value {
	constructing := site != nil && site.Flags&constructs != 0
	switch v.kind {
	case functionValue:
		if class := v.node.kid(functionClass); constructing && class != nil {
			return []value{{kind: instanceValue, node: class, precise: v.precise}}
		}
		return r.substitute(r.values(v.node.kid(functionResult)), compose(v.env, withArguments(v.node, site)))
	case classValue:
		return []value{r.construct(v, site)}
	case instanceValue:
		if functions, ok := r.declares(v, r.dialect.CallMember); ok {
			return r.call(functions, site)
		}
	case moduleValue:
		return r.call(r.whole(v), site)
	case opaqueValue, foreignValue:
		if site != nil && (constructing || namesClass(site.kid(0))) {
			return opaque
		}
		return merge(foreign, r.requested(site))
	}
	return unknown
}

// requested guesses that outside code which is handed a class, as a container or a registry is,
// gives back an instance of it.
func (r *Resolver) requested(site *Node) []value {
	var instances []value
	if first := site.kid(1); first != nil && first.op != opCall {
		for _, v := range r.values(first) {
			if v.kind == classValue && v.node.unit.path != "" {
				v.guessed = true
				instances = append(instances, instanceOf(v, v.node, nil))
			}
		}
	}
	return instances
}

// namesClass goes by the convention that outside code capitalises its classes.
func namesClass(callee *Node) bool {
	return callee != nil && callee.Name != "" && unicode.IsUpper(rune(callee.Name[0]))
}

func withArguments(function, site *Node) *env {
	if site == nil || len(site.kids) < 2 {
		return nil
	}
	return &env{function: function, call: site}
}

func (r *Resolver) construct(class value, site *Node) value {
	instance := instanceOf(class, class.node, nil)
	instance.precise = class.precise
	if instance.env != nil {
		for _, constructor := range r.constructors(class).values {
			if constructor.kind == functionValue {
				instance.env = compose(withArguments(constructor.node, site), instance.env)
			}
		}
	}
	return instance
}

// constructors returns what runs when a class is instantiated, with its variables left open.
func (r *Resolver) constructors(class value) Result {
	var result Result
	for _, name := range r.dialect.Constructors {
		for _, ancestor := range r.lineage(class.node).classes {
			if declared := ancestor.node.membersNamed(name); len(declared) > 0 {
				result = result.Or(r.bindings(declared, 0))
				break
			}
		}
	}
	return result
}

// callbacks keeps those of some expected types that say what a function will be given.
func (r *Resolver) callbacks(expected []value) []value {
	expected = r.concrete(expected)
	known := slices.DeleteFunc(slices.Clone(expected), func(v value) bool {
		_, callable := r.declares(v, r.dialect.CallMember)
		return v.kind != functionValue && !callable
	})
	if len(known) > 0 {
		return known
	}
	return expected
}

// argument returns the declared type of an argument, by position or by keyword.
func (r *Resolver) argument(callees []value, position int, keyword string) []value {
	if !r.descend() {
		return unknown
	}
	defer r.ascend()
	var out []value
	for _, v := range r.concrete(callees) {
		switch v.kind {
		case functionValue:
			out = merge(out, r.substitute(r.parameter(v.node, position, keyword), v.env))
		case classValue:
			out = merge(out, r.argument(r.constructors(v).values, position, keyword))
		case instanceValue:
			functions, _ := r.declares(v, r.dialect.CallMember)
			out = merge(out, r.argument(functions, position, keyword))
		case opaqueValue, foreignValue:
			out = merge(out, foreign)
		}
	}
	if len(out) == 0 {
		return unknown
	}
	return out
}

func (r *Resolver) parameter(function *Node, position int, keyword string) []value {
	for i, param := range function.list(functionParams) {
		switch {
		case keyword != "":
			if param.Name == keyword {
				return r.values(param.Type())
			}
		case param.Flags&Rest != 0:
			return r.element(r.values(param.Type()), opItem, position-i)
		case i == position:
			return r.values(param.Type())
		}
	}
	return nil
}
