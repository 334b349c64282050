package quick

import (
	"go/ast"
	"go/token"
	"strings"
)

func (p *parser) name() *ast.Ident {
	name := p.idents.new()
	name.Name = p.text()
	name.NamePos = p.want(token.IDENT)
	return name
}

// nameList reads the names that commas join to a first.
func (p *parser) nameList(first *ast.Ident) []*ast.Ident {
	mark := p.names.begin()
	for p.names.add(first); p.got(token.COMMA); {
		p.names.add(p.name())
	}
	return p.names.end(mark)
}

func (p *parser) literal() *ast.BasicLit {
	literal := p.literals.new()
	literal.ValuePos, literal.ValueEnd, literal.Kind, literal.Value = p.pos, p.base+token.Pos(p.end), p.kind, p.text()
	if literal.Value[0] == '`' {
		literal.Value = strings.ReplaceAll(literal.Value, "\r", "")
	}
	p.next()
	return literal
}

func (p *parser) selector(x ast.Expr) *ast.SelectorExpr {
	selector := p.selectors.new()
	selector.X, selector.Sel = x, p.name()
	return selector
}

// enterBrackets notes that no brace can be a statement's until they close, and returns what inHeader must then be.
func (p *parser) enterBrackets() bool {
	outer := p.inHeader
	p.inHeader = false
	return outer
}

// bracketed reads an expression that stands in brackets of any kind.
func (p *parser) bracketed() ast.Expr {
	outer := p.enterBrackets()
	x := p.expr()
	p.inHeader = outer
	return x
}

func (p *parser) expr() ast.Expr { return p.binary(p.unary(), 1) }

func (p *parser) exprList() []ast.Expr { return p.exprListFrom(p.expr()) }

func (p *parser) exprListFrom(first ast.Expr) []ast.Expr {
	mark := p.exprs.begin()
	for p.exprs.add(first); p.got(token.COMMA); {
		p.exprs.add(p.expr())
	}
	return p.exprs.end(mark)
}

// binary reads the operators of at least some precedence that follow an operand.
func (p *parser) binary(x ast.Expr, least int) ast.Expr {
	outer := p.depth
	for p.kind.Precedence() >= least {
		p.descend()
		operation := p.binaries.new()
		operation.X, operation.OpPos, operation.Op = x, p.pos, p.kind
		p.next()
		operation.Y, x = p.binary(p.unary(), operation.Op.Precedence()+1), operation
	}
	p.depth = outer
	return x
}

func (p *parser) unary() (x ast.Expr) {
	outer := p.descend()
	switch kind, pos := p.kind, p.pos; kind {
	case token.ADD, token.SUB, token.NOT, token.XOR, token.AND, token.TILDE:
		p.next()
		x = &ast.UnaryExpr{OpPos: pos, Op: kind, X: p.unary()}
	case token.MUL:
		p.next()
		x = &ast.StarExpr{Star: pos, X: p.unary()}
	case token.ARROW:
		p.next()
		x = receive(pos, p.unary())
	default:
		x = p.suffixes(p.operand())
	}
	p.depth = outer
	return x
}

// receive applies an arrow to what follows it, which is a value or a type of channel.
func receive(arrow token.Pos, x ast.Expr) ast.Expr {
	channel, isType := x.(*ast.ChanType)
	if !isType {
		return &ast.UnaryExpr{OpPos: arrow, Op: token.ARROW, X: x}
	}
	giveUpUnless(!channel.Arrow.IsValid()) // every arrow would move
	channel.Begin, channel.Arrow, channel.Dir = arrow, arrow, ast.RECV
	return channel
}

func (p *parser) operand() ast.Expr {
	switch p.kind {
	case token.IDENT:
		return p.name()
	case token.INT, token.FLOAT, token.IMAG, token.CHAR, token.STRING:
		return p.literal()
	case token.LPAREN:
		return &ast.ParenExpr{Lparen: p.want(token.LPAREN), X: p.bracketed(), Rparen: p.want(token.RPAREN)}
	}
	t := p.typ()
	if signature, ok := t.(*ast.FuncType); ok && p.kind == token.LBRACE {
		return &ast.FuncLit{Type: signature, Body: p.block()}
	}
	return t
}

// suffixes reads the selections, calls, indexes and elements that follow an operand.
func (p *parser) suffixes(x ast.Expr) ast.Expr {
	for outer := p.depth; ; p.descend() {
		switch {
		case p.got(token.PERIOD):
			x = p.afterDot(x)
		case p.kind == token.LPAREN:
			x = p.call(x)
		case p.kind == token.LBRACK:
			x = p.index(x)
		case p.kind == token.LBRACE && p.takesElements(x):
			x = p.composite(x)
		default:
			p.depth = outer
			return x
		}
	}
}

func (p *parser) afterDot(x ast.Expr) ast.Expr {
	if p.kind == token.IDENT {
		return p.selector(x)
	}
	assertion := &ast.TypeAssertExpr{X: x, Lparen: p.want(token.LPAREN)}
	if !p.got(token.TYPE) {
		assertion.Type = p.typ()
	}
	assertion.Rparen = p.want(token.RPAREN)
	return assertion
}

func (p *parser) call(callee ast.Expr) ast.Expr {
	call, mark, outer := p.calls.new(), p.exprs.begin(), p.enterBrackets()
	call.Fun, call.Lparen = callee, p.want(token.LPAREN)
	for ; p.kind != token.RPAREN && !call.Ellipsis.IsValid(); p.endItem(token.RPAREN) {
		p.exprs.add(p.expr())
		call.Ellipsis = p.optional(token.ELLIPSIS)
	}
	call.Args, call.Rparen, p.inHeader = p.exprs.end(mark), p.want(token.RPAREN), outer
	return call
}

// index reads an index, a list of type arguments or the bounds of a slice.
func (p *parser) index(x ast.Expr) ast.Expr {
	open := p.want(token.LBRACK)
	var first ast.Expr
	if p.kind != token.COLON {
		first = p.bracketed()
	}
	if !p.got(token.COLON) {
		return p.instance(x, open, first)
	}
	slice := &ast.SliceExpr{X: x, Lbrack: open, Low: first}
	if p.kind != token.RBRACK {
		slice.High = p.bracketed()
	}
	if slice.Slice3 = p.got(token.COLON); slice.Slice3 {
		slice.Max = p.bracketed()
	}
	slice.Rbrack = p.want(token.RBRACK)
	return slice
}

// takesElements reports whether the brace after an expression opens a composite literal.
func (p *parser) takesElements(x ast.Expr) bool {
	switch x := x.(type) {
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.IndexListExpr:
		return !p.inHeader
	case *ast.ArrayType, *ast.StructType, *ast.MapType:
		return true
	case *ast.ParenExpr:
		giveUpUnless(!p.takesElements(x.X))
	}
	return false
}

func (p *parser) composite(t ast.Expr) ast.Expr {
	depth, inHeader := p.descend(), p.enterBrackets()
	open, mark := p.want(token.LBRACE), p.exprs.begin()
	for ; p.kind != token.RBRACE; p.endItem(token.RBRACE) {
		element := p.element()
		if p.kind == token.COLON {
			pair := p.pairs.new()
			pair.Key, pair.Colon, pair.Value = element, p.want(token.COLON), p.element()
			element = pair
		}
		p.exprs.add(element)
	}
	p.depth, p.inHeader = depth, inHeader
	return &ast.CompositeLit{Type: t, Lbrace: open, Elts: p.exprs.end(mark), Rbrace: p.want(token.RBRACE)}
}

func (p *parser) element() ast.Expr {
	if p.kind == token.LBRACE {
		return p.composite(nil)
	}
	return p.expr()
}
