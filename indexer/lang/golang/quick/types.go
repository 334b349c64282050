package quick

import (
	"go/ast"
	"go/token"
)

var startsType = [token.TILDE + 1]bool{
	token.IDENT: true, token.MUL: true, token.LBRACK: true, token.LPAREN: true, token.ARROW: true,
	token.FUNC: true, token.MAP: true, token.CHAN: true, token.STRUCT: true, token.INTERFACE: true,
}

func (p *parser) optionalType() ast.Expr {
	if !startsType[p.kind] {
		return nil
	}
	return p.typ()
}

func (p *parser) typ() (t ast.Expr) {
	if p.kind == token.IDENT {
		return p.namedType(p.name())
	}
	outer, kind, pos := p.descend(), p.kind, p.pos
	p.next()
	switch kind {
	case token.MUL:
		t = &ast.StarExpr{Star: pos, X: p.typ()}
	case token.LBRACK:
		t = p.arrayType(pos)
	case token.LPAREN:
		t = &ast.ParenExpr{Lparen: pos, X: p.typ(), Rparen: p.want(token.RPAREN)}
	case token.FUNC:
		t = p.signature(&ast.FuncType{Func: pos})
	case token.MAP:
		p.want(token.LBRACK)
		key := p.typ()
		p.want(token.RBRACK)
		t = &ast.MapType{Map: pos, Key: key, Value: p.typ()}
	case token.CHAN:
		channel := &ast.ChanType{Begin: pos, Arrow: p.optional(token.ARROW), Dir: ast.SEND}
		if !channel.Arrow.IsValid() {
			channel.Dir |= ast.RECV
		}
		channel.Value, t = p.typ(), channel
	case token.ARROW:
		t = p.receivingChannel(pos)
	case token.STRUCT:
		t = &ast.StructType{Struct: pos, Fields: p.members(p.structField)}
	default:
		giveUpUnless(kind == token.INTERFACE)
		t = &ast.InterfaceType{Interface: pos, Methods: p.members(p.interfaceElement)}
	}
	p.depth = outer
	return t
}

// receivingChannel reads what follows the arrow of <-chan T.
func (p *parser) receivingChannel(arrow token.Pos) *ast.ChanType {
	p.want(token.CHAN)
	return &ast.ChanType{Begin: arrow, Arrow: arrow, Dir: ast.RECV, Value: p.typ()}
}

// namedType reads the rest of a type that starts with a name.
func (p *parser) namedType(first *ast.Ident) ast.Expr {
	t := ast.Expr(first)
	if p.got(token.PERIOD) {
		t = p.selector(first)
	}
	if open := p.optional(token.LBRACK); open.IsValid() {
		depth, inHeader := p.descend(), p.enterBrackets()
		t = p.instance(t, open, p.typ())
		p.depth, p.inHeader = depth, inHeader
	}
	return t
}

// instance reads the type arguments after the first, and the bracket that closes them.
func (p *parser) instance(generic ast.Expr, open token.Pos, first ast.Expr) ast.Expr {
	if p.endItem(token.RBRACK); p.kind == token.RBRACK {
		return &ast.IndexExpr{X: generic, Lbrack: open, Index: first, Rbrack: p.want(token.RBRACK)}
	}
	all := []ast.Expr{first}
	for ; p.kind != token.RBRACK; p.endItem(token.RBRACK) {
		all = append(all, p.typ())
	}
	return &ast.IndexListExpr{X: generic, Lbrack: open, Indices: all, Rbrack: p.want(token.RBRACK)}
}

// arrayType reads what follows the opening bracket of an array or a slice.
func (p *parser) arrayType(open token.Pos) ast.Expr {
	switch p.kind {
	case token.RBRACK:
		return p.arrayOf(open, nil)
	case token.ELLIPSIS:
		return p.arrayOf(open, &ast.Ellipsis{Ellipsis: p.want(token.ELLIPSIS)})
	}
	return p.arrayOf(open, p.bracketed())
}

func (p *parser) arrayOf(open token.Pos, length ast.Expr) ast.Expr {
	p.want(token.RBRACK)
	return &ast.ArrayType{Lbrack: open, Len: length, Elt: p.typ()}
}

// nameAndType reads a type that starts with a name, or else a name and its type, or a name by itself.
func (p *parser) nameAndType() (*ast.Ident, ast.Expr) {
	name := p.name()
	if p.kind == token.PERIOD {
		return nil, p.namedType(name)
	}
	open := p.optional(token.LBRACK)
	if !open.IsValid() {
		return name, p.optionalType()
	}
	if p.kind == token.RBRACK {
		return name, p.arrayOf(open, nil)
	}
	inside := p.bracketed()
	if p.kind == token.COMMA {
		return nil, p.instance(name, open, inside)
	}
	if closing := p.want(token.RBRACK); !startsType[p.kind] {
		return nil, &ast.IndexExpr{X: name, Lbrack: open, Index: inside, Rbrack: closing}
	}
	return name, &ast.ArrayType{Lbrack: open, Len: inside, Elt: p.typ()}
}

// members reads the braces of a struct or an interface.
func (p *parser) members(member func(*ast.Field)) *ast.FieldList {
	open, mark := p.want(token.LBRACE), p.fieldLists.begin()
	for ; p.kind != token.RBRACE; p.endLine() {
		field := p.fields.new()
		member(field)
		p.fieldLists.add(field)
	}
	return &ast.FieldList{Opening: open, List: p.fieldLists.end(mark), Closing: p.want(token.RBRACE)}
}

func (p *parser) structField(field *ast.Field) {
	field.Doc = p.doc
	if star := p.optional(token.MUL); star.IsValid() {
		field.Type = &ast.StarExpr{Star: star, X: p.namedType(p.name())}
	} else if name, t := p.nameAndType(); name == nil {
		field.Type = t
	} else if t != nil {
		field.Names, field.Type = p.names.one(name), t
	} else if p.kind == token.COMMA {
		field.Names = p.nameList(name)
		field.Type = p.typ()
	} else {
		field.Type = name
	}
	if p.kind == token.STRING {
		field.Tag = p.literal()
	}
}

func (p *parser) interfaceElement(element *ast.Field) {
	if p.kind != token.IDENT {
		element.Type = p.union(p.term())
		return
	}
	element.Doc = p.doc
	if name := p.name(); p.kind == token.LPAREN {
		element.Names, element.Type = p.names.one(name), p.signature(&ast.FuncType{})
	} else {
		element.Type = p.union(p.namedType(name))
	}
}

// union reads the terms of a constraint after its first.
func (p *parser) union(all ast.Expr) ast.Expr {
	for p.kind == token.OR {
		all = &ast.BinaryExpr{X: all, OpPos: p.want(token.OR), Op: token.OR, Y: p.term()}
	}
	return all
}

func (p *parser) term() ast.Expr {
	if tilde := p.optional(token.TILDE); tilde.IsValid() {
		return &ast.UnaryExpr{OpPos: tilde, Op: token.TILDE, X: p.typ()}
	}
	return p.typ()
}

// typeParameters reads what follows the first name of a list of type parameters.
func (p *parser) typeParameters(open token.Pos, first *ast.Ident) *ast.FieldList {
	list := &ast.FieldList{Opening: open}
	for name := first; ; name = p.name() {
		list.List = append(list.List, &ast.Field{Names: p.nameList(name), Type: p.union(p.term())})
		if p.endItem(token.RBRACK); p.kind == token.RBRACK {
			list.Closing = p.want(token.RBRACK)
			return list
		}
	}
}

// signature reads the parameters and the results of a function.
func (p *parser) signature(function *ast.FuncType) *ast.FuncType {
	if function.Params = p.parameters(true); p.kind == token.LPAREN {
		function.Results = p.parameters(false)
	} else if startsType[p.kind] {
		result := p.fields.new()
		result.Type = p.typ()
		function.Results = &ast.FieldList{List: p.fieldLists.one(result)}
	}
	return function
}

// parameters reads a list in parentheses. Whether a name by itself is a parameter or a type shows only later.
func (p *parser) parameters(mayBeVariadic bool) *ast.FieldList {
	open, fields, waiting := p.want(token.LPAREN), p.fieldLists.begin(), p.names.begin()
	named, unnamed := false, false
	add := func(names []*ast.Ident, t ast.Expr) {
		field := p.fields.new()
		field.Names, field.Type = names, t
		p.fieldLists.add(field)
		named, unnamed = named || names != nil, unnamed || names == nil
	}
	takeForTypes := func() {
		for _, name := range p.names.end(waiting) {
			add(nil, name)
		}
	}
	for p.kind != token.RPAREN {
		name, t := p.parameter()
		_, isVariadic := t.(*ast.Ellipsis)
		p.endItem(token.RPAREN)
		giveUpUnless(!isVariadic || mayBeVariadic && p.kind == token.RPAREN && (name == nil || p.names.begin() == waiting))
		if name == nil {
			takeForTypes()
			add(nil, t)
		} else if p.names.add(name); t != nil {
			add(p.names.end(waiting), t)
		}
	}
	takeForTypes()
	giveUpUnless(!named || !unnamed)
	return &ast.FieldList{Opening: open, List: p.fieldLists.end(fields), Closing: p.want(token.RPAREN)}
}

// parameter returns a name, a type or both.
func (p *parser) parameter() (name *ast.Ident, t ast.Expr) {
	if p.kind == token.IDENT {
		name, t = p.nameAndType()
	} else if p.kind != token.ELLIPSIS {
		t = p.typ()
	}
	if t == nil && p.kind == token.ELLIPSIS {
		t = &ast.Ellipsis{Ellipsis: p.want(token.ELLIPSIS), Elt: p.typ()}
	}
	return name, t
}
