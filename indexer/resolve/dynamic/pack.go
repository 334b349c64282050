package dynamic

import (
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/pack"
)

// A packer copies what some roots reach into a self-contained record, binding names as it goes and
// merging equal expressions. Other top-level declarations are left as names.
type packer struct {
	b         *Builder
	keys      []string
	wildcards []*Node
	classes   map[*Node]*variable // top-level classes that their names alone identify
	tops      map[*variable]*Node
	budget    int // nodes left for declarations; destructuring could copy one value endlessly

	pass    int32
	owner   *variable
	records []record
	kids    []int32
	pending []*Node
	shapes  map[shape]int32
	strings map[string]int
	table   []string
}

type record struct {
	node *Node
	kids []int32 // ids start at 1; 0 is nil
}

type shape struct {
	op    op
	flags Flags
	index int32
	kids  [2]int32
	count int
	name  string
}

func newPacker(b *Builder) *packer {
	p := &packer{
		b: b, keys: lang.Keys(b.Symbols), budget: 1000 + b.nodes,
		classes: map[*Node]*variable{}, tops: map[*variable]*Node{},
	}
	for _, v := range b.Top.variables {
		bindings := v.bindings()
		if first := bindings[0]; len(bindings) == 1 && first.Type() == nil && first.Flags&ExportOnly == 0 {
			if class := first.Value(); class != nil && class.op == opClass {
				p.classes[class] = v
			}
		}
	}
	if v := b.Top.variables[Wildcard]; v != nil {
		for _, binding := range v.bindings() {
			if binding.Flags&ExportOnly == 0 {
				p.wildcards = append(p.wildcards, binding.Value())
			}
		}
	}
	return p
}

func (p *packer) start(owner *variable) {
	p.pass++
	p.owner, p.records, p.kids, p.table = owner, p.records[:0], p.kids[:0], p.table[:0]
	p.shapes, p.strings = map[shape]int32{}, map[string]int{}
}

func (p *packer) packDeclaration(v *variable, bindings []*Node) []byte {
	p.start(v)
	root := p.number(node(opList, bindings...))
	w := p.write()
	w.Int(int(root))
	return w
}

func (p *packer) packUses(uses []use) []byte {
	p.start(nil)
	var tail pack.Writer
	line := 0
	for _, u := range uses {
		n := p.resolve(u.node)
		if !p.canLink(n, u.kind) {
			continue
		}
		tail.Byte(byte(u.kind))
		tail.Int(int(u.from))
		tail.Signed(int64(u.line - line))
		tail.Int(int(p.number(n)))
		line = u.line
	}
	return append(p.write(), tail...)
}

// canLink is false for uses that can name no symbol, such as reading a local variable.
func (p *packer) canLink(n *Node, kind UseKind) bool {
	if n == nil {
		return false
	}
	switch n.op {
	case opNothing, opOpaque, opForeign, opVariable:
		return false
	case opBinding:
		return n.symbol != nil || n.Flags&Forward != 0 || kind == Calls || kind == Applies || kind == Extends || kind == Reflects
	case opList:
		return kind != lends || p.mayBeInstance(p.resolve(n.kid(1)))
	case opUnion:
		return slices.ContainsFunc(n.kids, func(k *Node) bool { return p.canLink(k, kind) })
	}
	return true
}

// mayBeInstance rules out a parameter, which is the caller's to lend, and a variable that holds a literal.
func (p *packer) mayBeInstance(n *Node) bool {
	if n == nil || n.op != opBinding {
		return n != nil && n.op != opFree
	}
	value := n.Value()
	return n.Flags&Param == 0 && (n.Type() != nil || value != nil && value.op >= opName && value.op != opTuple)
}

// resolve replaces a name by what it is bound to.
func (p *packer) resolve(n *Node) *Node {
	switch {
	case n == nil:
	case n.op == opName:
		if n.scope != nil { // the first time
			n.kids, n.scope = []*Node{p.bound(n)}, nil
		}
		return n.kids[0]
	case n.op == opClass:
		if v := p.classes[n]; v != nil && v != p.owner {
			return p.top(v)
		}
	}
	return n
}

func (p *packer) bound(name *Node) *Node {
	position := int(name.index)
	v, certain := name.scope.find(name.Name, func(v *variable) bool {
		return v.scope.kind == ClassScope && startedBy(v.ordered, position) == 0 // as in `json = json`
	})
	switch {
	case !certain:
		return nil
	case v == nil:
		return &Node{op: opFree, Name: name.Name, kids: p.wildcards}
	case v.scope.Parent == nil:
		return p.top(v)
	}
	return v.reaching(position, name.scope)
}

// top refers to a top-level name. Imports are copied in, which saves looking them up.
func (p *packer) top(v *variable) *Node {
	n, ok := p.tops[v]
	if ok {
		return n
	}
	inside := slices.DeleteFunc(v.bindings(), func(b *Node) bool { return b.Flags&ExportOnly != 0 })
	switch {
	case len(inside) == 0:
		n = &Node{op: opFree, Name: v.name, kids: p.wildcards}
	case isForward(inside):
		n = Union(inside...)
	default:
		n = &Node{op: opTop, Name: v.name}
	}
	p.tops[v] = n
	return n
}

// number gives a node its id in the current record. The kids of a node with identity wait in
// pending, which breaks cycles and keeps the recursion as shallow as the syntax.
func (p *packer) number(n *Node) int32 {
	if n = p.resolve(n); n == nil {
		return 0
	}
	if n.pass == p.pass {
		return n.id
	}
	p.budget--
	if n.op >= opVariable {
		p.pending = append(p.pending, n)
		n.pass, n.id = p.pass, p.append(n, nil)
		return n.id
	}
	kids := p.numberKids(n)
	s := shape{op: n.op, flags: n.Flags, index: n.index, count: len(kids), name: n.Name}
	copy(s.kids[:], kids)
	id := p.shapes[s]
	if id == 0 || len(kids) > len(s.kids) {
		id = p.append(n, kids)
		p.shapes[s] = id
	}
	n.pass, n.id = p.pass, id
	return id
}

func (p *packer) append(n *Node, kids []int32) int32 {
	p.records = append(p.records, record{n, kids})
	return int32(len(p.records))
}

func (p *packer) numberKids(n *Node) []int32 {
	start := len(p.kids)
	p.kids = append(p.kids, make([]int32, len(n.kids))...)
	kids := p.kids[start:len(p.kids):len(p.kids)]
	for i, kid := range n.kids {
		kids[i] = p.number(kid)
	}
	return kids
}

func (p *packer) drain() {
	for i := 0; i < len(p.pending); i++ {
		n := p.pending[i]
		if p.budget < 0 && p.owner != nil {
			continue
		}
		if n.op == opClass {
			slices.SortStableFunc(n.list(classMembers), byName)
		}
		kids := p.numberKids(n)
		for len(kids) > 0 && kids[len(kids)-1] == 0 {
			kids = kids[:len(kids)-1]
		}
		p.records[n.id-1].kids = kids
	}
	p.pending = p.pending[:0]
}

// Bits of a record's first byte, above its op, that say which fields follow.
const (
	hasName = 1 << (iota + 5)
	hasDetails
	hasSymbol
)

func (p *packer) write() pack.Writer {
	p.drain()
	var body pack.Writer
	kids := 0
	for _, r := range p.records {
		p.writeRecord(&body, r)
		kids += len(r.kids)
	}
	var w pack.Writer
	w.Text(strings.Join(p.table, "\x00"))
	w.Int(len(p.records))
	w.Int(kids)
	return append(w, body...)
}

func (p *packer) writeRecord(w *pack.Writer, r record) {
	n, at := r.node, len(*w)
	w.Byte(byte(n.op))
	if n.Name != "" {
		(*w)[at] |= hasName
		w.Int(p.intern(n.Name))
	}
	if n.Flags != 0 || n.index != 0 {
		(*w)[at] |= hasDetails
		w.Int(int(n.Flags))
		w.Int(int(n.index))
	}
	if n.symbol != nil {
		(*w)[at] |= hasSymbol
		// The members of a class share the first half of their keys, and the second is their name.
		key := strings.TrimPrefix(p.keys[n.symbol.index], p.b.qualifier)
		cut := strings.LastIndexByte(key, '.') + 1
		w.Int(p.intern(key[:cut]))
		w.Int(p.intern(key[cut:]))
		w.Int(slices.Index(graph.Kinds, n.symbol.kind))
	}
	w.Int(len(r.kids))
	for _, kid := range r.kids {
		w.Int(int(kid))
	}
}

func (p *packer) intern(s string) int {
	id, ok := p.strings[s]
	if !ok {
		id = len(p.table)
		p.strings[s] = id
		p.table = append(p.table, strings.ReplaceAll(s, "\x00", ""))
	}
	return id
}
