package dynamic

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/pack"
)

// unit is the file that some nodes came from. The prelude's has no path.
type unit struct {
	path, qualifier string
}

// unpacker reads what a packer wrote.
type unpacker struct {
	*pack.Reader
	table   []string
	nodes   []Node
	damaged bool
}

func unpack(data []byte, from *unit) *unpacker {
	u := &unpacker{Reader: pack.NewReader(data)}
	u.table = strings.Split(u.Text(), "\x00")
	u.nodes = make([]Node, u.Count())
	kids := make([]*Node, u.Count())
	for i := range u.nodes {
		n := &u.nodes[i]
		n.unit = from
		u.readFields(n)
		count := u.Int()
		if count > len(kids) {
			u.damaged = true
			break
		}
		n.kids, kids = kids[:count:count], kids[count:]
		for k := range n.kids {
			n.kids[k] = u.node()
		}
	}
	return u
}

func (u *unpacker) readFields(n *Node) {
	first := u.Byte()
	n.op = op(first % hasName)
	if first&hasName != 0 {
		n.Name = pick(u, u.table)
	}
	if first&hasDetails != 0 {
		n.Flags, n.index = Flags(u.Int()), int32(u.Int())
	}
	if first&hasSymbol != 0 {
		n.symbol = &symbol{key: pick(u, u.table) + pick(u, u.table), kind: pick(u, graph.Kinds)}
	}
}

func pick[T any](u *unpacker, from []T) (item T) {
	if i := u.Int(); i < len(from) {
		return from[i]
	}
	u.damaged = true
	return item
}

func (u *unpacker) node() *Node {
	id := u.Int()
	u.damaged = u.damaged || id > len(u.nodes)
	if id == 0 || u.damaged {
		return nil
	}
	return &u.nodes[id-1]
}

func (u *unpacker) err() error {
	if u.damaged {
		return pack.ErrDamaged
	}
	return u.Err()
}

// unpackDeclaration returns the bindings of one top-level name.
func unpackDeclaration(data []byte, from *unit) ([]*Node, error) {
	u := unpack(data, from)
	root := u.node()
	if err := u.err(); err != nil || root == nil {
		return nil, pack.ErrDamaged
	}
	return root.kids, nil
}

func unpackUses(data []byte, from *unit) ([]use, error) {
	u := unpack(data, from)
	uses := make([]use, 0, len(u.nodes))
	for line := 0; u.More(); {
		kind, symbol := UseKind(u.Byte()), int32(u.Int())
		line += int(u.Signed())
		uses = append(uses, use{kind, symbol, line, u.node()})
	}
	return uses, u.err()
}
