package nominal

import (
	"slices"

	"mars/indexer/graph"
	"mars/indexer/pack"
)

// maxInferred bounds the expression that stands for a declaration's type. A larger one is an
// initializer, and publishing it would relink other files at every edit.
const maxInferred = 48

// A packer writes records: a table of expressions, each after its kids, and then a body that refers to them.
type packer struct {
	pass, count int32
	table, body pack.Writer
}

func (p *packer) start() {
	p.pass++
	p.count, p.table, p.body = 0, p.table[:0], p.body[:0]
}

func (p *packer) finish() []byte {
	w := make(pack.Writer, 0, len(p.table)+len(p.body)+4)
	w.Int(int(p.count))
	return append(append(w, p.table...), p.body...)
}

// number returns an expression's position in the table, from 1; 0 is nil.
func (p *packer) number(e *Expr) int {
	if e == nil {
		return 0
	}
	if e.pass != p.pass {
		for _, kid := range e.kids {
			p.number(kid)
		}
		p.table.Byte(byte(e.op))
		p.table.Byte(byte(e.want))
		p.table.Signed(int64(e.n))
		p.table.Text(e.name)
		p.table.Int(len(e.kids))
		for _, kid := range e.kids {
			p.table.Int(p.number(kid))
		}
		p.count++
		e.pass, e.id = p.pass, p.count
	}
	return int(e.id)
}

func (p *packer) expr(e *Expr) { p.body.Int(p.number(e)) }

func (p *packer) exprs(list []*Expr) {
	p.body.Int(len(list))
	for _, e := range list {
		p.expr(e)
	}
}

func (p *packer) texts(list []string) {
	p.body.Int(len(list))
	for _, s := range list {
		p.body.Text(s)
	}
}

// spend takes an expression's size, less its scopes, from a budget.
func spend(e *Expr, budget int) int {
	if e == nil || e.op == opName || e.op == opReceiver {
		return budget - 1
	}
	budget--
	for i := 0; i < len(e.kids) && budget > 0; i++ {
		budget = spend(e.kids[i], budget)
	}
	return budget
}

func (p *packer) packDecl(d *Decl) []byte {
	p.start()
	p.body.Text(d.Name)
	p.body.Text(d.key)
	p.body.Text(d.FullName)
	p.body.Byte(byte(d.Sort))
	p.body.Int(int(d.Flags))
	p.body.Bool(d.Space.File != "")
	p.body.Text(d.Space.Name)
	if spend(d.Type, maxInferred) <= 0 {
		d.Type = nil
	}
	p.expr(d.Type)
	p.expr(d.Owner)
	p.expr(d.home)
	p.exprs(d.Bases)
	p.exprs(d.Defaults)
	p.body.Int(len(d.Params))
	for _, param := range d.Params {
		p.body.Text(param.Label)
		p.body.Bool(param.Optional)
		p.expr(param.Type)
	}
	p.texts(d.TypeParams)
	p.texts(d.runs)
	p.texts(d.requires)
	return p.finish()
}

func (p *packer) packImports(entries []importEntry) []byte {
	p.start()
	for _, entry := range entries {
		p.body.Text(entry.name)
		p.expr(entry.target)
	}
	return p.finish()
}

func (p *packer) packUses(uses []use) []byte {
	p.start()
	line := 0
	for _, u := range uses {
		p.body.Byte(byte(u.kind))
		p.body.Int(int(u.from))
		p.body.Signed(int64(u.line - line))
		p.expr(u.expr)
		line = u.line
	}
	return p.finish()
}

// An unpacker reads a record that a file's packer wrote.
type unpacker struct {
	*pack.Reader
	table []Expr
}

func unpack(record []byte, file string) unpacker {
	u := unpacker{Reader: pack.NewTextReader(record)}
	table := make([]Expr, u.Count())
	kids := make([]*Expr, 0, 2*len(table))
	for i := range table {
		u.table = table[:i]
		e := &table[i]
		e.op, e.want, e.n, e.name, e.file = op(u.Byte()), Sort(u.Byte()), int32(u.Signed()), u.Text(), file
		start := len(kids)
		for range u.Count() {
			kids = append(kids, u.expr())
		}
		e.kids = slices.Clip(kids[start:])
	}
	u.table = table
	return u
}

func (u unpacker) expr() *Expr {
	if id := u.Int(); id > 0 && id <= len(u.table) {
		return &u.table[id-1]
	}
	return nil
}

func (u unpacker) exprs() (list []*Expr) {
	for range u.Count() {
		list = append(list, u.expr())
	}
	return list
}

func (u unpacker) texts() (list []string) {
	for range u.Count() {
		list = append(list, u.Text())
	}
	return list
}

func unpackDecl(record []byte, file string) (*Decl, error) {
	u := unpack(record, file)
	d := &Decl{Path: file, Name: u.Text(), key: u.Text(), FullName: u.Text(), Sort: Sort(u.Byte()), Flags: Flags(u.Int())}
	if u.Bool() {
		d.Space.File = file
	}
	d.Space.Name, d.Type, d.Owner, d.home = u.Text(), u.expr(), u.expr(), u.expr()
	d.Bases, d.Defaults = u.exprs(), u.exprs()
	for range u.Count() {
		d.Params = append(d.Params, Param{Label: u.Text(), Optional: u.Bool(), Type: u.expr()})
	}
	d.TypeParams, d.runs, d.requires = u.texts(), u.texts(), u.texts()
	return d, u.Err()
}

// unpackImports joins the imports that files give one space, by name.
func unpackImports(exports []graph.Export) (map[string][]*Expr, error) {
	if len(exports) == 0 {
		return nil, nil
	}
	table := map[string][]*Expr{}
	for _, e := range exports {
		u := unpack(e.Value, e.Path)
		for u.More() {
			if name, target := u.Text(), u.expr(); target != nil {
				table[name] = append(table[name], target)
			}
		}
		if err := u.Err(); err != nil {
			return nil, err
		}
	}
	return table, nil
}

func unpackUses(record []byte, file string) ([]use, error) {
	u := unpack(record, file)
	uses, line := make([]use, 0, len(u.table)), 0
	for u.More() {
		next := use{kind: UseKind(u.Byte()), from: int32(u.Int())}
		line += int(u.Signed())
		if next.line, next.expr = line, u.expr(); next.expr != nil {
			uses = append(uses, next)
		}
	}
	return uses, u.Err()
}
