package quick

import (
	"go/ast"
	"go/token"
)

func (p *parser) block() *ast.BlockStmt {
	block, outer := p.blocks.new(), p.enterBrackets()
	block.Lbrace, block.List, block.Rbrace = p.want(token.LBRACE), p.statementList(), p.want(token.RBRACE)
	p.inHeader = outer
	return block
}

func (p *parser) statementList() []ast.Stmt {
	mark := p.statements.begin()
	for p.kind != token.RBRACE && p.kind != token.CASE && p.kind != token.DEFAULT {
		p.statements.add(p.statement())
	}
	return p.statements.end(mark)
}

// statement reads one with the semicolon that ends it.
func (p *parser) statement() (s ast.Stmt) {
	outer := p.descend()
	switch p.kind {
	case token.CONST, token.TYPE, token.VAR:
		s = &ast.DeclStmt{Decl: p.declaration()}
	case token.SEMICOLON, token.RBRACE: // the second follows a label
		s = &ast.EmptyStmt{Semicolon: p.pos, Implicit: p.text() != ";"}
		p.endLine()
	default:
		if s = p.unendedStatement(); p.kind == token.COLON {
			label, isName := conditionOf(s).(*ast.Ident)
			giveUpUnless(isName)
			s = &ast.LabeledStmt{Label: label, Colon: p.want(token.COLON), Stmt: p.statement()}
		} else {
			p.endLine()
		}
	}
	p.depth = outer
	return s
}

func (p *parser) unendedStatement() ast.Stmt {
	switch kind := p.kind; kind {
	case token.LBRACE:
		return p.block()
	case token.IF:
		return p.ifStatement()
	case token.FOR:
		return p.forStatement()
	case token.SWITCH:
		return p.switchStatement()
	case token.SELECT:
		return &ast.SelectStmt{Select: p.want(kind), Body: p.clauses(p.commClause)}
	case token.GO:
		return &ast.GoStmt{Go: p.want(kind), Call: p.plainCall()}
	case token.DEFER:
		return &ast.DeferStmt{Defer: p.want(kind), Call: p.plainCall()}
	case token.RETURN:
		s := &ast.ReturnStmt{Return: p.want(kind)}
		if p.kind != token.SEMICOLON && p.kind != token.RBRACE {
			s.Results = p.exprList()
		}
		return s
	case token.BREAK, token.CONTINUE, token.GOTO, token.FALLTHROUGH:
		s := &ast.BranchStmt{TokPos: p.want(kind), Tok: kind}
		if kind == token.GOTO || kind != token.FALLTHROUGH && p.kind == token.IDENT {
			s.Label = p.name()
		}
		return s
	}
	giveUpUnless(p.kind != token.TILDE)
	return p.simpleStatement(nil)
}

func (p *parser) plainCall() *ast.CallExpr {
	call, ok := p.expr().(*ast.CallExpr)
	giveUpUnless(ok)
	return call
}

// simpleStatement reads an expression, an assignment, a send or a step. Given a loop, it may read a range clause into that instead.
func (p *parser) simpleStatement(loop *ast.RangeStmt) ast.Stmt {
	first := p.expr()
	switch kind := p.kind; {
	case kind == token.ARROW:
		return &ast.SendStmt{Chan: first, Arrow: p.want(kind), Value: p.expr()}
	case kind == token.INC, kind == token.DEC:
		return &ast.IncDecStmt{X: first, TokPos: p.want(kind), Tok: kind}
	case kind != token.COMMA && !assigns(kind):
		return &ast.ExprStmt{X: first}
	}
	left := p.exprListFrom(first)
	kind := p.kind
	giveUpUnless(assigns(kind))
	pos := p.want(kind)
	if p.kind == token.RANGE && loop != nil && len(left) <= 2 && (kind == token.ASSIGN || kind == token.DEFINE) {
		if loop.Key, loop.TokPos, loop.Tok = first, pos, kind; len(left) == 2 {
			loop.Value = left[1]
		}
		return nil
	}
	assignment := p.assignments.new()
	assignment.Lhs, assignment.TokPos, assignment.Tok, assignment.Rhs = left, pos, kind, p.exprList()
	return assignment
}

func assigns(kind token.Token) bool {
	return kind == token.ASSIGN || kind == token.DEFINE || token.ADD_ASSIGN <= kind && kind <= token.AND_NOT_ASSIGN
}

// conditionOf returns the expression that a statement must be, or nil for no statement.
func conditionOf(s ast.Stmt) ast.Expr {
	if s == nil {
		return nil
	}
	expression, ok := s.(*ast.ExprStmt)
	giveUpUnless(ok)
	return expression.X
}

// headerPart reads one of the statements between a keyword and its block, each of which may be absent.
func (p *parser) headerPart(loop *ast.RangeStmt) ast.Stmt {
	if p.kind == token.SEMICOLON || p.kind == token.LBRACE || p.kind == token.RANGE {
		return nil
	}
	p.inHeader = true
	s := p.simpleStatement(loop)
	p.inHeader = false
	return s
}

// header reads that of an if or a switch.
func (p *parser) header() (init, subject ast.Stmt) {
	if subject = p.headerPart(nil); p.got(token.SEMICOLON) {
		return subject, p.headerPart(nil)
	}
	return nil, subject
}

func (p *parser) ifStatement() ast.Stmt {
	outer, pos := p.descend(), p.want(token.IF)
	init, condition := p.header()
	giveUpUnless(condition != nil)
	s := &ast.IfStmt{If: pos, Init: init, Cond: conditionOf(condition), Body: p.block()}
	if p.got(token.ELSE) {
		giveUpUnless(p.kind == token.IF || p.kind == token.LBRACE)
		s.Else = p.unendedStatement()
	}
	p.depth = outer
	return s
}

func (p *parser) forStatement() ast.Stmt {
	ranging := ast.RangeStmt{For: p.want(token.FOR)}
	first := p.headerPart(&ranging)
	if first == nil && p.kind == token.RANGE {
		ranging.Range, p.inHeader = p.want(token.RANGE), true
		ranging.X = p.expr()
		p.inHeader = false
		ranging.Body = p.block()
		return new(ranging)
	}
	loop := &ast.ForStmt{For: ranging.For}
	if p.got(token.SEMICOLON) {
		loop.Init, loop.Cond = first, conditionOf(p.headerPart(nil))
		p.want(token.SEMICOLON)
		loop.Post = p.headerPart(nil)
	} else {
		loop.Cond = conditionOf(first)
	}
	loop.Body = p.block()
	return loop
}

func (p *parser) switchStatement() ast.Stmt {
	pos := p.want(token.SWITCH)
	init, subject := p.header()
	if asksForType(subject) {
		return &ast.TypeSwitchStmt{Switch: pos, Init: init, Assign: subject, Body: p.clauses(p.caseClause)}
	}
	return &ast.SwitchStmt{Switch: pos, Init: init, Tag: conditionOf(subject), Body: p.clauses(p.caseClause)}
}

// asksForType reports whether a statement is x.(type) or y := x.(type).
func asksForType(s ast.Stmt) bool {
	var x ast.Expr
	switch s := s.(type) {
	case *ast.ExprStmt:
		x = s.X
	case *ast.AssignStmt:
		giveUpUnless(s.Tok == token.DEFINE && len(s.Lhs) == 1 && len(s.Rhs) == 1)
		x = s.Rhs[0]
	}
	assertion, ok := x.(*ast.TypeAssertExpr)
	return ok && assertion.Type == nil
}

// clauses reads the block of a switch or a select. clause reads what follows each case or default.
func (p *parser) clauses(clause func(keyword token.Pos, isCase bool) ast.Stmt) *ast.BlockStmt {
	open, mark := p.want(token.LBRACE), p.statements.begin()
	for p.kind == token.CASE || p.kind == token.DEFAULT {
		keyword, isCase := p.pos, p.kind == token.CASE
		p.next()
		p.statements.add(clause(keyword, isCase))
	}
	return &ast.BlockStmt{Lbrace: open, List: p.statements.end(mark), Rbrace: p.want(token.RBRACE)}
}

func (p *parser) caseClause(keyword token.Pos, isCase bool) ast.Stmt {
	var values []ast.Expr
	if isCase {
		values = p.exprList()
	}
	return &ast.CaseClause{Case: keyword, List: values, Colon: p.want(token.COLON), Body: p.statementList()}
}

func (p *parser) commClause(keyword token.Pos, isCase bool) ast.Stmt {
	var operation ast.Stmt
	if isCase {
		operation = p.simpleStatement(nil)
	}
	_, isStep := operation.(*ast.IncDecStmt)
	receipt, isReceipt := operation.(*ast.AssignStmt)
	giveUpUnless(!isStep)
	giveUpUnless(!isReceipt || len(receipt.Lhs) <= 2 && len(receipt.Rhs) == 1 && (receipt.Tok == token.ASSIGN || receipt.Tok == token.DEFINE))
	return &ast.CommClause{Case: keyword, Comm: operation, Colon: p.want(token.COLON), Body: p.statementList()}
}
