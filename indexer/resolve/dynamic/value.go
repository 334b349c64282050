package dynamic

import "slices"

// maxValues is how many alternatives an expression keeps before it also counts as unknown.
const maxValues = 8

type valueKind uint8

const (
	unknownValue valueKind = iota
	foreignValue
	opaqueValue

	// These lead to declarations.
	moduleValue
	classValue
	instanceValue
	superValue
	functionValue
	tupleValue
	typeValue // an alias or an interface, which only Instance can use
	variableValue
)

// value is one thing that an expression may hold.
type value struct {
	kind valueKind
	// precise says that it is this very class or function, and nothing that could stand in for it.
	precise bool
	guessed bool
	node    *Node
	env     *env  // what the variables inside it stand for
	module  *unit // for a moduleValue
}

// The sets of one value that are needed everywhere. Sets are never modified in place.
var (
	unknown = []value{{kind: unknownValue}}
	foreign = []value{{kind: foreignValue}}
	opaque  = []value{{kind: opaqueValue}}
)

// doubt says why a result's targets may not be all that its expression names.
type doubt uint8

const (
	certain    doubt = iota
	structural       // the receiver's type is an interface, which anything may satisfy
	outside          // the receiver probably belongs to outside code
	undeclared       // the name should be declared, and is not
	blind            // the receiver is unknown
)

// A Result is what an expression names, and what it may hold.
type Result struct {
	targets []*Node // declarations that have symbols
	values  []value
	doubt   doubt
	guessed bool
	virtual bool // a subclass could override the targets
}

// Found reports whether the expression led to a declaration.
func (r Result) Found() bool { return len(r.targets) > 0 || useful(r.values) }

// Has reports whether some declaration that the expression names has a flag.
func (r Result) Has(flag Flags) bool { return hasAny(r.targets, flag, true) }

// Guess marks the result as no more than plausible.
func (r Result) Guess() Result {
	r.guessed = true
	r.values = mapValues(r.values, func(v *value) { v.guessed = true })
	return r
}

// Or returns a result that may be either.
func (r Result) Or(other Result) Result {
	if len(r.targets) == 0 {
		r.targets = other.targets
	} else {
		for _, t := range other.targets {
			r.addTarget(t)
		}
	}
	r.values = merge(r.values, other.values)
	r.doubt = max(r.doubt, other.doubt)
	r.guessed = r.guessed || other.guessed
	r.virtual = r.virtual || other.virtual
	return r
}

// Unknown is the result of an expression about which nothing is known.
func Unknown() Result { return Result{values: unknown} }

// Outside is the result of an expression whose value outside code provides.
func Outside() Result { return Result{values: foreign} }

func (r *Result) addTarget(n *Node) {
	if n.symbol == nil || n.unit.path == "" || slices.ContainsFunc(r.targets, n.sameSymbol) {
		return
	}
	if len(r.targets) >= 4*maxValues {
		r.doubt = blind
		return
	}
	r.targets = append(slices.Clip(r.targets), n)
}

func (n *Node) sameSymbol(other *Node) bool {
	return n.symbol.key == other.symbol.key && n.unit.path == other.unit.path
}

func useful(values []value) bool {
	return slices.ContainsFunc(values, func(v value) bool { return v.kind >= moduleValue })
}

func merge(into, more []value) []value {
	if len(into) == 0 {
		return more
	}
	for _, v := range more {
		if len(into) >= maxValues {
			if !slices.ContainsFunc(into, v.covers) && !slices.ContainsFunc(into, unknown[0].covers) {
				into = append(slices.Clip(into), unknown...)
			}
		} else if !slices.ContainsFunc(into, v.covers) {
			into = append(slices.Clip(into), v)
		}
	}
	return into
}

// covers reports whether one of two values makes the other redundant. Type arguments tell apart
// only the prelude's containers, which are of no interest without them.
func (v value) covers(other value) bool {
	return v.kind == other.kind && v.node == other.node && v.module == other.module && v.precise == other.precise &&
		(v.env == other.env || v.node.unit.path != "")
}

func (v value) isContainer() bool { return v.kind == instanceValue && v.node.unit.path == "" }

func mapValues(values []value, change func(*value)) []value {
	if !useful(values) {
		return values
	}
	values = slices.Clone(values)
	for i := range values {
		change(&values[i])
	}
	return values
}
