package dynamic

import (
	"slices"
	"strings"
)

// Positions of the kids of declarations.
const (
	bindingType, bindingValue                                         = 0, 1
	functionParams, functionResult, functionClass, functionTypeParams = 0, 1, 2, 3
	classBases, classTypeParams, classMembers                         = 0, 1, 2
	aliasType, aliasTypeParams                                        = 0, 1
)

// Binding gives a name a declared type, a value, or both. The type counts unless only the value
// leads to a declaration.
func Binding(name string, flags Flags, typ, value *Node) *Node {
	return &Node{op: opBinding, Name: name, Flags: flags, kids: []*Node{typ, value}}
}

// Parameter is a Binding for a parameter. One with no declared type holds whatever a call passes,
// and otherwise what is expected.
func Parameter(name string, flags Flags, typ, expected *Node) *Node {
	if typ == nil {
		typ = Variable("#"+name, expected)
	}
	return Binding(name, flags|Param, typ, nil)
}

// Type returns a binding's declared type.
func (n *Node) Type() *Node { return n.kid(bindingType) }

// Value returns a binding's value.
func (n *Node) Value() *Node { return n.kid(bindingValue) }

// SetValue completes a binding that had to exist before its value was read.
func (n *Node) SetValue(value *Node) { n.kids[bindingValue] = value }

// Function is a function, or a function type, to be completed by AddParam and SetResult.
func Function(typeParams ...string) *Node { return node(opFunction, nil, nil, nil, names(typeParams)) }

// AddParam appends a Parameter to a function. A method's receiver is not one.
func (n *Node) AddParam(param *Node) { n.add(functionParams, param) }

// SetResult says what calling a function yields.
func (n *Node) SetResult(result *Node) { n.kids[functionResult] = result }

// Class is a class, an interface or an object, to be completed by AddBase and AddMember.
func Class(flags Flags, typeParams ...string) *Node {
	return &Node{op: opClass, Flags: flags, kids: []*Node{nil, names(typeParams), nil}}
}

// AddBase appends a value whose members a class inherits: for a base class, an Instance of it.
func (n *Node) AddBase(base *Node) { n.add(classBases, base) }

// AddMember adds a Binding to a class. A name may be added more than once.
func (n *Node) AddMember(binding *Node) { n.add(classMembers, binding) }

// Members returns the class that holds n's members: n itself or, for a function that also serves
// as a constructor or an object, one made on first use. For anything else it returns nil.
func (n *Node) Members() *Node {
	switch {
	case n == nil:
		return nil
	case n.op == opClass:
		return n
	case n.op != opFunction:
		return nil
	case n.kids[functionClass] == nil:
		n.kids[functionClass] = Class(0)
	}
	return n.kids[functionClass]
}

func (n *Node) add(list int, item *Node) {
	if n.kids[list] == nil {
		n.kids[list] = node(opList)
	}
	n.kids[list].kids = append(n.kids[list].kids, item)
}

// membersNamed needs the members in order of name, as they are once packed. It returns
// a bounded number, since a generated class may assign one field in thousands of methods.
func (n *Node) membersNamed(name string) []*Node {
	members := n.list(classMembers)
	start, _ := slices.BinarySearchFunc(members, &Node{Name: name}, byName)
	end := start
	for end < min(len(members), start+4*maxValues) && members[end].Name == name {
		end++
	}
	return members[start:end]
}

func byName(a, b *Node) int { return strings.Compare(a.Name, b.Name) }
