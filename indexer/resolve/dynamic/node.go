// Package dynamic links references by scope, import, inheritance and receiver type, for any language
// whose extractor can describe a file in its terms.
//
// An extractor walks the syntax once with a Builder. It describes each expression as a Node that
// says where its value comes from ("member m of the result of calling f"), and records each use of
// a name. Types are expressions too: an annotation stands for the values that it admits. The
// Builder binds local names, then publishes every top-level declaration under a key of its own, with
// no line numbers, so that an edit relinks only the files that read what it changed.
//
// Linking evaluates each use on demand to the declarations that it names and the values that it may
// hold. A node means the same wherever it is asked about: what varies by caller (a type parameter,
// an untyped parameter, the receiver) stays a variable, replaced when the result leaves the call or
// the member access. The containers of a language's library are described by a prelude in that
// language.
//
// It errs towards "unknown", and a member of an unknown value links by name and is never exact. It
// does not see what callers pass to an untyped parameter, nor assignments from outside a class.
package dynamic

import "mars/indexer/graph"

type op uint8

const (
	opNothing     op = iota // None, undefined
	opOpaque                // a value of a type from outside the repo
	opForeign               // what outside code returned, which may have come from the repo
	opName                  // a name in a scope; only until the Builder finishes
	opTop                   // a top-level name of the same file
	opFree                  // a name that the file does not declare; kids are its wildcard imports
	opBuiltin               // a name in the prelude
	opModule                // Name is an import specifier
	opMember                // object
	opCall                  // callee, arguments...
	opSpecialized           // call, type arguments...
	opUnion                 // alternatives...
	opPrefer                // first choice, fallback
	opInstance              // type, type arguments...
	opClassOf               // instance
	opSuper                 // class
	opAwait                 // promise
	opItem                  // iterable
	opIndex                 // container
	opTuple                 // elements...
	opArgument              // callee
	opParamOf               // function type
	opList                  // a part of another node, never evaluated

	// These have identity, and every cycle passes through one of them.
	opVariable // constraint
	opAlias    // type, type parameters
	opBinding  // declared type, value
	opFunction // parameters, result, class of its instances, type parameters
	opClass    // bases, type parameters, members
)

// Flags are facts about a Node.
type Flags uint16

// Flags of bindings.
const (
	Private    Flags = 1 << iota // a top-level name that other files cannot import
	ExportOnly                   // a top-level name that only other files see
	Forward                      // stands for whatever its value names: an import, a re-export
	Static                       // a member of the class and not of its instances
	Getter                       // reading it runs it
	Setter                       // assigning to it runs it
	Param                        // a function's parameter
	Optional                     // a parameter that a call may omit
	Rest                         // a parameter that takes the remaining arguments
	Injected                     // a function whose result a framework passes by name: a fixture
)

// Flags of classes and functions.
const (
	Interface    Flags = 1 << (iota + 10) // only a type, which others may satisfy without saying so
	Object                                // its own only instance: an object literal, a namespace
	Open                                  // its members may be used by computed name, or it is wrapped
	Wrapper                               // a decorator that only wraps or returns its function, and keeps it nowhere else
	MakesWrapper                          // a function that only returns a Wrapper, as a decorator with arguments does
	constructs                            // on a call: it makes an instance even of a function
)

// Names of top-level bindings that have a meaning of their own.
const (
	Wildcard = "*" // its value is a module whose names this one takes in
	Whole    = "=" // its value replaces the module, as module.exports does
)

// Names of members through which a prelude describes containers.
const (
	ItemMember    = "__item__"    // what iteration yields
	IndexMember   = "__at__"      // what a subscript yields
	AwaitedMember = "__awaited__" // what awaiting yields
	AnyMember     = "__any__"     // what any other member holds
)

// A Node describes a value or a declaration. A nil Node is a value about which nothing is known.
type Node struct {
	op    op
	Flags Flags
	index int32 // a position among elements or arguments; for opName, in the source
	Name  string
	kids  []*Node

	symbol *symbol
	unit   *unit  // the file it was read from, while linking
	scope  *Scope // where an opName occurs
	pass   int32  // the packer that last numbered it
	id     int32
}

// symbol ties a declaration to the graph.
type symbol struct {
	index int32  // while extracting
	key   string // while linking, less the file's qualifier
	kind  graph.Kind
}

func node(o op, kids ...*Node) *Node { return &Node{op: o, kids: kids} }

func (n *Node) kid(i int) *Node {
	if n == nil || i >= len(n.kids) {
		return nil
	}
	return n.kids[i]
}

// list returns the items of the opList at kid i.
func (n *Node) list(i int) []*Node {
	if l := n.kid(i); l != nil {
		return l.kids
	}
	return nil
}

// Nothing is the absence of a value: None, null, undefined.
func Nothing() *Node { return &Node{op: opNothing} }

// Opaque is a value whose type is not the repo's: a number, a string.
func Opaque() *Node { return &Node{op: opOpaque} }

// Foreign is a value made by outside code, which could be handing back one of the repo's.
func Foreign() *Node { return &Node{op: opForeign} }

// Builtin is a declaration of the prelude, even where a local name hides it.
func Builtin(name string) *Node { return &Node{op: opBuiltin, Name: name} }

// Ambient is whatever Dialect.Ambient makes of a name.
func Ambient(name string) *Node { return &Node{op: opFree, Name: name} }

// Module is what Dialect.Import makes of a specifier.
func Module(specifier string) *Node { return &Node{op: opModule, Name: specifier} }

// Member is object.name.
func Member(object *Node, name string) *Node {
	return &Node{op: opMember, Name: name, kids: []*Node{object}}
}

// maxArguments is how many leading arguments may decide the type of a call's result.
const maxArguments = 3

// Call is the result of a call; of a class, it is an instance. count is the number of arguments,
// or -1 if that is not known, and args are the leading positional ones.
func Call(callee *Node, count int, args ...*Node) *Node {
	args = args[:min(len(args), maxArguments)]
	kids := append(make([]*Node, 0, 1+len(args)), callee)
	return &Node{op: opCall, index: int32(count + 1), kids: append(kids, args...)}
}

// New is Call for a language that marks construction.
func New(class *Node, count int, args ...*Node) *Node {
	n := Call(class, count, args...)
	n.Flags = constructs
	return n
}

// Specialized is a Call or a New with written type arguments, which outrank those inferred.
func Specialized(call *Node, arguments []*Node) *Node {
	return node(opSpecialized, append([]*Node{call}, arguments...)...)
}

// Union is any one of its alternatives.
func Union(alternatives ...*Node) *Node {
	switch {
	case len(alternatives) == 1:
		return alternatives[0]
	case len(alternatives) > 4*maxValues:
		return node(opUnion, append(alternatives[:maxValues:maxValues], nil)...)
	}
	return node(opUnion, alternatives...)
}

// Prefer is first, unless only fallback leads to a declaration: a cast and its operand, say.
func Prefer(first, fallback *Node) *Node { return node(opPrefer, first, fallback) }

// Instance is a value of the class, interface, alias or type variable that typ names.
func Instance(typ *Node, arguments ...*Node) *Node {
	return node(opInstance, append([]*Node{typ}, arguments...)...)
}

// ClassOf is the class of an instance, or any subclass.
func ClassOf(instance *Node) *Node { return node(opClassOf, instance) }

// Self is the receiver in a method of class.
func Self(class *Node) *Node { return Variable(selfName, Instance(class)) }

// Super is that receiver, seen past its own class's members.
func Super(class *Node) *Node { return node(opSuper, class) }

// Await is what a promise settles to.
func Await(promise *Node) *Node { return node(opAwait, promise) }

// Item is what iteration yields at a position, or at any position for -1.
func Item(iterable *Node, position int) *Node {
	return &Node{op: opItem, index: int32(position + 1), kids: []*Node{iterable}}
}

// Index is container[position], or container[anything] for -1.
func Index(container *Node, position int) *Node {
	return &Node{op: opIndex, index: int32(position + 1), kids: []*Node{container}}
}

// Tuple is a sequence whose elements are known by position.
func Tuple(elements ...*Node) *Node { return node(opTuple, elements...) }

// Argument is the type that callee declares for the argument at a position or, if keyword is set,
// of that name.
func Argument(callee *Node, position int, keyword string) *Node {
	return &Node{op: opArgument, index: int32(position), Name: keyword, kids: []*Node{callee}}
}

// ParamOf is the type of a function type's parameter: what a callback will be given.
func ParamOf(function *Node, position int) *Node {
	if function == nil {
		return nil
	}
	return &Node{op: opParamOf, index: int32(position), kids: []*Node{function}}
}

// Variable is a type parameter. Where nothing replaces it, it behaves as its constraint.
func Variable(name string, constraint *Node) *Node {
	return &Node{op: opVariable, Name: name, kids: []*Node{constraint}}
}

// Alias is another name for a type.
func Alias(typ *Node, typeParams ...string) *Node { return node(opAlias, typ, names(typeParams)) }

func names(list []string) *Node {
	if len(list) == 0 {
		return nil
	}
	l := node(opList)
	for _, name := range list {
		l.kids = append(l.kids, &Node{op: opOpaque, Name: name})
	}
	return l
}
