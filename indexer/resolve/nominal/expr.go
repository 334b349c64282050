// Package nominal links references in languages that declare their types by name: Rust, Java,
// Kotlin, C, C++, Swift, C# and PHP, and also in Ruby. Unlike those of package dynamic, these overload
// names, spread a namespace over many files, or add members to a type from outside it.
//
// An extractor walks a file once with a Builder. It declares symbols, keeps track of local
// variables, and describes each use as an Expr that says where the value comes from ("member m of
// the result of calling f"). Every declaration is published under its name and its owner's, with
// no line numbers, so an edit relinks only the files that asked for a name that changed.
//
// Linking evaluates each use to the declarations that it can mean: by scope, import, inheritance
// and the receiver's type, then by the number, labels and types of the arguments. No library is
// read: a dialect declares the little that is known of its own (signatures.go). One survivor is
// exact; several are candidates. It errs towards "unknown": a member of an unknown value links by
// name, and a name that binds to nothing links weakly to its namesakes, so that tests are not missed.
package nominal

import "slices"

type op uint8

const (
	opName       op = iota // scope
	opMember               // object
	opCall                 // callee, arguments...
	opLabel                // an argument's value
	opApply                // type, type arguments...
	opHeld                 // a local variable's value, which names nothing
	opLibrary              // type arguments...
	opVariable             // bounds...
	opItem                 // container
	opIndex                // container
	opNth                  // tuple
	opSuper                // type
	opGiven                // call, and which of its arguments if that is known
	opTarget               // pointer
	opAwaited              // future
	opParameter            // a function type
	opEither               // branches...
	opArithmetic           // operands...; name is the operator
	opReceiver             // scope
	opDecl                 // its Key; name is the key that it is published under
	opModule               // name is for Dialect.Module

	// Scopes. Their first kid is the scope around them.
	opSpace   // a package or namespace, shared by all files
	opLocal   // a module or block of one file
	opInside  // scope, the value whose members need no prefix
	opModules // every name that Dialect.Module knows
)

// Sort is a set of the sorts of declaration that a name may mean.
type Sort uint8

// The sorts of declaration. An enum's variant is both a value and a function.
const (
	Types Sort = 1 << iota
	Aliases
	Spaces
	Values
	Functions
	Macros

	AnyType  = Types | Aliases
	Prefixes = AnyType | Spaces // what a path can lead through
	Anything = Prefixes | Values | Functions
)

// An Expr describes a value, a type or a scope. Nothing is known about a nil Expr.
type Expr struct {
	op   op
	want Sort
	n    int32 // a position; for opCall and opMember, flags; for a scope, its depth
	name string
	kids []*Expr

	file     string // where it was read from, while linking
	decl     *Decl  // the type whose inside this is, while extracting
	pass, id int32  // the record that last numbered it
}

// Flags of a call, and of a member.
const (
	uncounted  = 1 << iota // its arguments are not known
	constructs             // its callee is a type
	direct                 // it reaches no override
	implied                // its object is whatever type the context expects
)

// Names of library types that have a meaning of their own.
const (
	tupleType    = "()"
	functionType = "->"
	optionType   = "_" // what a library method wraps its result in
	arrayType    = "[]"
	nullType     = "<null>"
	someNumber   = "<number>" // of a primitive type that is not known
)

// Trailing is the label of a lambda that follows a call's parentheses.
const Trailing = "{"

func (e *Expr) kid(i int) *Expr {
	if e == nil || i >= len(e.kids) {
		return nil
	}
	return e.kids[i]
}

func wrap(o op, inner *Expr) *Expr {
	if inner == nil {
		return nil
	}
	return &Expr{op: o, kids: []*Expr{inner}}
}

// Head returns the last name in a type or a path, or "".
func (e *Expr) Head() string {
	for e != nil && (e.op == opApply || e.op == opHeld || e.op == opLabel) {
		e = e.kid(0)
	}
	if e == nil || e.op != opName && e.op != opMember && e.op != opLibrary {
		return ""
	}
	return e.name
}

// isMethod reports whether an expression is object.name where only a function can be meant.
func (e *Expr) isMethod() bool {
	if e != nil && e.op == opApply {
		e = e.kid(0)
	}
	return e != nil && e.op == opMember && e.want == Functions
}

// Member is object.name.
func Member(object *Expr, name string, want Sort) *Expr {
	return &Expr{op: opMember, name: name, want: want, kids: []*Expr{object}}
}

// Implied is .name, with no object.
func Implied(name string, want Sort) *Expr {
	member := Member(nil, name, want)
	member.n = implied
	return member
}

// Call is the result of a call, to be completed by AddArgument.
func Call(callee *Expr) *Expr { return &Expr{op: opCall, kids: append(make([]*Expr, 0, 3), callee)} }

// New is a Call that makes an instance of a type.
func New(typ *Expr) *Expr {
	call := Call(typ)
	call.n = constructs
	return call
}

// Uncounted says that a call's arguments are not known, and returns it.
func (e *Expr) Uncounted() *Expr {
	e.n |= uncounted
	return e
}

// Direct says that a call does not dispatch.
func (e *Expr) Direct() { e.n |= direct }

// AddArgument appends an argument, with its label if it has one.
func (e *Expr) AddArgument(label string, value *Expr) {
	if label != "" {
		value = &Expr{op: opLabel, name: label, kids: []*Expr{value}}
	}
	e.kids = append(e.kids, value)
}

// Apply gives a type its arguments.
func Apply(typ *Expr, arguments ...*Expr) *Expr {
	if len(arguments) == 0 || typ == nil {
		return typ
	}
	return &Expr{op: opApply, kids: append([]*Expr{typ}, arguments...)}
}

// Held is the value of an expression, apart from what the expression names.
func Held(value *Expr) *Expr {
	if value == nil || value.op != opName && value.op != opMember && value.op != opApply && value.op != opDecl {
		return value
	}
	return wrap(opHeld, value)
}

// Library is a type that is not the repo's.
func Library(name string, arguments ...*Expr) *Expr {
	return &Expr{op: opLibrary, name: name, kids: arguments}
}

// Array is an array of, or a pointer to, a type.
func Array(of *Expr) *Expr { return Library(arrayType, of) }

// Tuple is a sequence whose elements are known by position.
func Tuple(elements ...*Expr) *Expr { return Library(tupleType, elements...) }

// Function is a function type. receiver is nil unless the function's body has one, as in Kotlin.
func Function(result, receiver *Expr, params ...*Expr) *Expr {
	if receiver == nil {
		receiver = Tuple()
	}
	return Library(functionType, append([]*Expr{result, receiver}, params...)...)
}

// Lambda is a function of which nothing else is known.
func Lambda() *Expr { return Library(functionType) }

// Returning is a function of which only the result is known.
func Returning(result *Expr) *Expr { return Library(functionType, result) }

// Null is the reference to no object, and the value of a branch that does not end.
func Null() *Expr { return Library(nullType) }

// Either is the value of one of several branches.
func Either(branches ...*Expr) *Expr {
	if len(branches) == 1 {
		return Held(branches[0])
	}
	return &Expr{op: opEither, kids: branches}
}

// Arithmetic is the result of an operator on Java's numbers, which may also join strings.
func Arithmetic(operator string, operands ...*Expr) *Expr {
	return &Expr{op: opArithmetic, name: operator, kids: operands}
}

// Variable is a type parameter. Where nothing replaces it, it has the members of its bounds.
func Variable(name string, bounds ...*Expr) *Expr {
	return &Expr{op: opVariable, name: name, kids: bounds}
}

// Bounded returns a Variable with more bounds. Any other expression is returned as it is.
func (e *Expr) Bounded(bounds ...*Expr) *Expr {
	if e == nil || e.op != opVariable {
		return e
	}
	return Variable(e.name, slices.Concat(e.kids, bounds)...)
}

// SelfName names the Variable that the receiver of a member access replaces.
const SelfName = "Self"

// AssociatedPrefix starts the name of the Variable that stands for an associated type in its trait, which lists it as Required.
const AssociatedPrefix = SelfName + "::"

// Item is what iterating over, unwrapping or following a value yields.
func Item(container *Expr) *Expr { return wrap(opItem, container) }

// Target is what a library's smart pointer points to. Any other value is its own target.
func Target(pointer *Expr) *Expr { return wrap(opTarget, pointer) }

// Awaited is what waiting for one of Rust's futures yields.
func Awaited(future *Expr) *Expr { return wrap(opAwaited, future) }

// Index is container[anything].
func Index(container *Expr) *Expr { return wrap(opIndex, container) }

// Nth is an element of a tuple.
func Nth(tuple *Expr, position int) *Expr {
	return &Expr{op: opNth, n: int32(position), kids: []*Expr{tuple}}
}

// Super is a value of a type, seen past that type's own members.
func Super(typ *Expr) *Expr { return wrap(opSuper, typ) }

// Receiver is the position of a lambda's receiver, for Given.
const Receiver = -1

// Given is what a call passes, at a position, to the lambda among its arguments.
func Given(call *Expr, position int) *Expr {
	if call == nil {
		return nil
	}
	return &Expr{op: opGiven, n: int32(position), kids: []*Expr{call}}
}

// Parameter is the type of a parameter of a function type, or of the one method of an interface.
func Parameter(function *Expr, position int) *Expr {
	if function == nil {
		return nil
	}
	return &Expr{op: opParameter, n: int32(position), kids: []*Expr{function}}
}

// Arguments completes a Call that may be given lambdas. What a lambda is given depends on the call, and the call's result may
// depend on the lambda's. To avoid that cycle, the parameters refer to an outline of the call, whose lambdas have no results.
type Arguments struct {
	Call    *Expr
	outline *Expr
}

// Add appends an argument that is no lambda.
func (a *Arguments) Add(value *Expr) { a.AddLabelled("", value) }

// AddLabelled is Add for an argument that may have a label.
func (a *Arguments) AddLabelled(label string, value *Expr) {
	if a.Call.AddArgument(label, value); a.outline != nil {
		a.outline.AddArgument(label, value)
	}
}

// AddLambda appends a lambda. read is told what is passed for each of its parameters, and returns its result.
func (a *Arguments) AddLambda(parameters int, read func(given []*Expr) *Expr) {
	a.AddLabelledLambda("", parameters, read)
}

// AddLabelledLambda is AddLambda for one that may have a label.
func (a *Arguments) AddLabelledLambda(label string, parameters int, read func(given []*Expr) *Expr) {
	if a.outline == nil {
		a.outline = &Expr{op: opCall, n: a.Call.n, kids: slices.Clone(a.Call.kids)}
	}
	unknown, given := make([]*Expr, parameters), make([]*Expr, parameters)
	lambda := Function(nil, nil, unknown...)
	a.outline.AddArgument(label, lambda)
	for i := range given {
		given[i] = &Expr{op: opGiven, n: int32(i), kids: []*Expr{a.outline, lambda}}
	}
	a.Call.AddArgument(label, Function(read(given), nil, unknown...))
}

// Module is what Dialect.Module makes of a specifier.
func Module(specifier string) *Expr { return &Expr{op: opModule, name: specifier} }

// Package is a namespace by its full name, with dots. The outermost one has no name.
func Package(name string) *Expr { return &Expr{op: opSpace, name: name} }
