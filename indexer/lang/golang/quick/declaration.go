package quick

import (
	"go/ast"
	"go/token"
)

func (p *parser) file() *ast.File {
	doc := p.doc
	file := &ast.File{Doc: doc, Package: p.want(token.PACKAGE), Name: p.name()}
	p.want(token.SEMICOLON)
	for p.kind == token.IMPORT {
		file.Decls = append(file.Decls, p.group(func(doc *ast.CommentGroup) ast.Spec {
			spec := p.importSpec(doc)
			file.Imports = append(file.Imports, spec)
			return spec
		}))
	}
	for p.kind != token.EOF {
		if p.kind == token.FUNC {
			file.Decls = append(file.Decls, p.function())
		} else {
			file.Decls = append(file.Decls, p.declaration())
		}
	}
	file.Comments = p.comments
	return file
}

// declaration reads one of constants, variables or types.
func (p *parser) declaration() *ast.GenDecl {
	switch p.kind {
	case token.CONST:
		return p.group(p.valueSpec)
	case token.VAR:
		return p.group(p.variableSpec)
	}
	giveUpUnless(p.kind == token.TYPE)
	return p.group(p.typeSpec)
}

// group reads a keyword, and then one spec or several in parentheses.
func (p *parser) group(spec func(doc *ast.CommentGroup) ast.Spec) *ast.GenDecl {
	group := &ast.GenDecl{Doc: p.doc, TokPos: p.pos, Tok: p.kind}
	p.next()
	if group.Lparen = p.optional(token.LPAREN); group.Lparen.IsValid() {
		for p.kind != token.RPAREN {
			group.Specs = append(group.Specs, spec(p.doc))
			p.endLine()
		}
		group.Rparen = p.want(token.RPAREN)
	} else {
		group.Specs = []ast.Spec{spec(nil)}
	}
	p.endLine()
	return group
}

func (p *parser) importSpec(doc *ast.CommentGroup) *ast.ImportSpec {
	spec := &ast.ImportSpec{Doc: doc}
	if p.kind == token.IDENT {
		spec.Name = p.name()
	} else if dot := p.optional(token.PERIOD); dot.IsValid() {
		spec.Name = &ast.Ident{NamePos: dot, Name: "."}
	}
	giveUpUnless(p.kind == token.STRING)
	spec.Path = p.literal()
	return spec
}

func (p *parser) valueSpec(doc *ast.CommentGroup) ast.Spec {
	spec := p.values.new()
	spec.Doc, spec.Names = doc, p.nameList(p.name())
	if spec.Type = p.optionalType(); p.got(token.ASSIGN) {
		spec.Values = p.exprList()
	}
	return spec
}

func (p *parser) variableSpec(doc *ast.CommentGroup) ast.Spec {
	spec, _ := p.valueSpec(doc).(*ast.ValueSpec)
	giveUpUnless(spec.Type != nil || spec.Values != nil)
	return spec
}

func (p *parser) typeSpec(doc *ast.CommentGroup) ast.Spec {
	spec := &ast.TypeSpec{Doc: doc, Name: p.name()}
	if open := p.optional(token.LBRACK); open.IsValid() {
		if p.kind != token.IDENT {
			spec.Type = p.arrayType(open)
			return spec
		}
		first := p.name()
		giveUpUnless(p.kind != token.MUL && p.kind != token.LPAREN) // [P *T] may be a parameter or a product
		if p.kind != token.COMMA && p.kind != token.TILDE && !startsType[p.kind] {
			outer := p.enterBrackets()
			length := p.binary(p.suffixes(first), 1)
			p.inHeader = outer
			spec.Type = p.arrayOf(open, length)
			return spec
		}
		spec.TypeParams = p.typeParameters(open, first)
	}
	spec.Assign = p.optional(token.ASSIGN)
	spec.Type = p.typ()
	return spec
}

func (p *parser) function() *ast.FuncDecl {
	decl := &ast.FuncDecl{Doc: p.doc, Type: &ast.FuncType{Func: p.pos}}
	if p.next(); p.kind == token.LPAREN {
		decl.Recv = p.parameters(true)
	}
	if decl.Name = p.name(); p.kind == token.LBRACK && decl.Recv == nil {
		open := p.want(token.LBRACK)
		decl.Type.TypeParams = p.typeParameters(open, p.name())
	}
	if p.signature(decl.Type); p.kind == token.LBRACE {
		decl.Body = p.block()
	}
	p.want(token.SEMICOLON)
	return decl
}
