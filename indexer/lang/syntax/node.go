package syntax

import "iter"

// entry has the layout of flat_node in flatten.h.
type entry struct {
	kind, field   uint16
	start, end    uint32
	line, endLine uint32
	after, parent uint32
}

// A Tree is a parsed file.
type Tree struct {
	HasError bool

	quick    bool // the quick parser made it
	grammar  *Grammar
	src      string
	nodes    []entry // in pre-order, after the absent node at index 0
	comments []entry
}

// Root returns the node that holds the whole file.
func (t *Tree) Root() Node { return Node{t, 1} }

// A Node is a place in a Tree. A lookup that finds nothing returns the absent node, which has no
// kind, text or children, so lookups chain without checks.
type Node struct {
	tree *Tree
	at   uint32
}

func (n Node) entry() *entry { return &n.tree.nodes[n.at] }

// OK reports whether the node is present.
func (n Node) OK() bool { return n.at != 0 }

// Absent returns the absent node of the same tree.
func (n Node) Absent() Node { return Node{n.tree, 0} }

// Kind is the grammar's name for the node; for a keyword or an operator, its text.
func (n Node) Kind() string { return n.tree.grammar.kinds[n.entry().kind] }

// Named is false for keywords and operators.
func (n Node) Named() bool { return n.tree.grammar.named[n.entry().kind] }

// FieldName is the role that the node has in its parent, or "".
func (n Node) FieldName() string { return n.tree.grammar.fields[n.entry().field] }

// Text shares memory with the source: clone what outlives it.
func (n Node) Text() string {
	e := n.entry()
	return n.tree.src[e.start:e.end]
}

// Start is the offset of the node's first byte.
func (n Node) Start() int { return int(n.entry().start) }

// End is the offset just past the node's last byte.
func (n Node) End() int { return int(n.entry().end) }

// Line is the node's first line, from 1.
func (n Node) Line() int { return int(n.entry().line) }

// EndLine is the node's last line.
func (n Node) EndLine() int { return int(n.entry().endLine) }

// Parent returns the node that holds n.
func (n Node) Parent() Node { return Node{n.tree, n.entry().parent} }

// First returns the first named child.
func (n Node) First() Node { return n.namedFrom(n.at+1, n.entry().after) }

// Next returns the next named sibling.
func (n Node) Next() Node { return n.namedFrom(n.entry().after, n.Parent().entry().after) }

func (n Node) namedFrom(at, end uint32) Node {
	for ; at < end; at = n.tree.nodes[at].after {
		if child := (Node{n.tree, at}); child.Named() {
			return child
		}
	}
	return n.Absent()
}

// Last returns the last named child.
func (n Node) Last() Node {
	last := n.Absent()
	for child := range n.Children() {
		last = child
	}
	return last
}

// Children yields the named children.
func (n Node) Children() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for child := n.First(); child.OK() && yield(child); {
			child = child.Next()
		}
	}
}

// All yields every child, keywords and operators too.
func (n Node) All() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for at, end := n.at+1, n.entry().after; at < end && yield(Node{n.tree, at}); {
			at = n.tree.nodes[at].after
		}
	}
}

// Field returns the first child with the given role.
func (n Node) Field(name string) Node {
	for child := range n.All() {
		if child.FieldName() == name {
			return child
		}
	}
	return n.Absent()
}

// Child returns the first child of the given kind, which may be a keyword or an operator.
func (n Node) Child(kind string) Node {
	for child := range n.All() {
		if child.Kind() == kind {
			return child
		}
	}
	return n.Absent()
}

// Has reports whether the node has a child of the given kind.
func (n Node) Has(kind string) bool { return n.Child(kind).OK() }
