package dynamic

import (
	"slices"

	"mars/indexer/lang"
)

// Bounds on the work for one use. Past them, what is left counts as unknown.
const (
	maxEvalDepth = 120
	maxEvalSteps = 20_000
)

// A Resolver evaluates expressions for one file. It shares no results with other files, since a
// result that was cut short by a cycle or a bound depends on what was asked first.
type Resolver struct {
	Tree *lang.Tree

	*linker
	path         string
	results      map[*Node]Result
	lineages     map[*Node]*lineage
	declarations map[qualified][]*Node
	exports      map[qualified]Result
	imports      map[qualified]Result
	units        map[string]*unit
	depth, steps int
	err          error
}

// qualified is a name, or a specifier, within a file.
type qualified struct{ path, name string }

func (r *Resolver) descend() bool {
	if r.steps++; r.depth >= maxEvalDepth || r.steps > maxEvalSteps {
		return false
	}
	r.depth++
	return true
}

func (r *Resolver) ascend() { r.depth-- }

func (r *Resolver) values(n *Node) []value { return r.eval(n).values }

func (r *Resolver) eval(n *Node) Result {
	if n == nil {
		return Unknown()
	}
	switch n.op {
	case opNothing:
		return Result{}
	case opOpaque:
		return Result{values: opaque}
	case opForeign:
		return Result{values: foreign}
	}
	result, ok := r.results[n]
	if ok {
		return result
	}
	if !r.descend() {
		return Result{values: unknown, doubt: blind}
	}
	r.results[n] = Result{} // a cycle adds nothing to what the other paths give
	result = r.evalName(n)
	r.results[n] = result
	r.ascend()
	return result
}

// evalName evaluates the expressions that can name a declaration.
func (r *Resolver) evalName(n *Node) Result {
	switch n.op {
	case opBinding:
		return r.binding(n)
	case opTop:
		return r.bindings(r.declaration(n.unit.path, n.Name), ExportOnly)
	case opBuiltin:
		return r.bindings(r.dialect.prelude[n.Name], 0)
	case opFree:
		return r.free(n)
	case opModule:
		return r.module(n.unit.path, n.Name)
	case opMember:
		object := r.eval(n.kid(0))
		if object.doubt == undeclared && n.kid(0).op == opModule && object.values[0].kind == unknownValue {
			return object // a name from a module that is gone
		}
		return r.member(object.values, n.Name)
	case opUnion:
		return r.bindings(n.kids, 0)
	case opPrefer:
		return r.prefer(n.kid(0), n.kid(1))
	case opAwait:
		result := r.eval(n.kid(0))
		result.values = r.await(result.values)
		return result
	}
	return Result{values: r.evalValue(n)}
}

func (r *Resolver) evalValue(n *Node) []value {
	switch n.op {
	case opCall:
		return r.call(r.values(n.kid(0)), n)
	case opSpecialized:
		return r.specialized(n.kid(0), n.kids[1:])
	case opInstance:
		return r.instantiate(r.values(n.kid(0)), n.kids[1:])
	case opClassOf:
		return r.classOf(r.values(n.kid(0)))
	case opSuper:
		return mapValues(r.values(n.kid(0)), func(v *value) { v.kind = superValue })
	case opItem, opIndex:
		return r.element(r.values(n.kid(0)), n.op, int(n.index)-1)
	case opArgument:
		return r.argument(r.values(n.kid(0)), int(n.index), n.Name)
	case opParamOf:
		return r.argument(r.callbacks(r.values(n.kid(0))), int(n.index), "")
	}
	return []value{literal(n)}
}

func literal(n *Node) value {
	switch {
	case n.op == opTuple:
		return value{kind: tupleValue, node: n}
	case n.op == opVariable:
		return value{kind: variableValue, node: n}
	case n.op == opFunction:
		return value{kind: functionValue, node: n, precise: true}
	case n.op == opClass && n.Flags&Object != 0:
		return value{kind: instanceValue, node: n, precise: n.Flags&Interface == 0}
	case n.op == opAlias, n.op == opClass && n.Flags&Interface != 0:
		return value{kind: typeValue, node: n}
	case n.op == opClass:
		return value{kind: classValue, node: n, precise: true}
	}
	return value{}
}

// bindings evaluates alternatives, but for those with a flag.
func (r *Resolver) bindings(alternatives []*Node, skip Flags) Result {
	var result Result
	for _, n := range alternatives {
		if n == nil || n.Flags&skip == 0 {
			result = result.Or(r.eval(n))
		}
	}
	return result
}

func (r *Resolver) binding(n *Node) Result {
	var result Result
	switch {
	case n.Flags&Forward != 0:
		result = r.eval(n.Value())
	case n.Type() == nil:
		result.values = r.values(n.Value())
	default:
		result.values = r.prefer(n.Type(), n.Value()).values
	}
	result.addTarget(n)
	return result
}

func (r *Resolver) prefer(first, fallback *Node) Result {
	chosen := r.eval(first)
	if fallback != nil && slices.ContainsFunc(chosen.values, value.isContainer) {
		// A library's container type says what is inside, and hides a class of the repo's that poses as one.
		for _, v := range r.values(fallback) {
			if v.kind == instanceValue && !v.isContainer() && v.node.Flags&Object == 0 {
				chosen.values = merge(chosen.values, []value{v})
			}
		}
	}
	if chosen.Found() || fallback == nil {
		return chosen
	}
	other := r.eval(fallback)
	if other.Found() || len(chosen.values) == 0 || chosen.values[0].kind == unknownValue && len(other.values) > 0 {
		return other
	}
	return chosen
}

// free resolves a name that its file does not declare.
func (r *Resolver) free(n *Node) Result {
	for i := len(n.kids) - 1; i >= 0; i-- { // a later wildcard import hides an earlier one
		if result := r.member(r.values(n.kids[i]), n.Name); result.Found() && result.doubt != undeclared {
			return result
		}
	}
	if declared := r.dialect.prelude[n.Name]; declared != nil {
		return r.bindings(declared, 0)
	}
	if r.dialect.libraryNames[n.Name] || n.unit.path == "" {
		return Result{values: opaque}
	}
	if result := r.modules.Ambient(r, n.unit.path, n.Name); len(result.values) > 0 || result.Found() {
		return result
	}
	return Result{values: foreign, doubt: undeclared}
}
