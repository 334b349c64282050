package swift

import (
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// declaration reads the one at the cursor, if there is one.
func (r *reader) declaration() bool {
	h := r.header()
	if h.keyword+1 >= r.end || r.peek(-1).text == "." {
		return false
	}
	named, inType := r.tokens[h.keyword+1].kind == word, r.HomeType() != nil || r.inExtension && !r.InBody
	var read func(header)
	switch keyword := r.tokens[h.keyword].text; {
	case keyword == "func", inType && (keyword == "init" || keyword == "deinit" || keyword == "subscript"):
		read = r.function
	case !named:
	case keyword == "import":
		read = r.importing
	case keyword == "class", keyword == "struct", keyword == "enum", keyword == "protocol",
		keyword == "actor" && !r.tokens[h.keyword+1].startsLine:
		read = r.typeDeclaration
	case keyword == "extension":
		read = r.extension
	case keyword == "typealias", keyword == "associatedtype":
		read = r.alias
	case keyword == "case" && inType:
		read = r.cases
	case (keyword == "let" || keyword == "var") && !r.InBody:
		read = r.properties
	}
	if read == nil {
		return false
	}
	r.at = h.keyword
	r.until(r.statementEnd(), func() {
		r.at = min(r.at+1, r.end)
		read(h)
	})
	return true
}

func (r *reader) importing(header) {
	if r.peek(1).kind == word { // import struct A.B
		r.at++
	}
	name := r.peek(0)
	r.Publish(importKey+r.Path+" "+name.text, "")
	r.Import(r.modules, name.text, nominal.Package(""))
	r.Use(nominal.Imports, nominal.Module(name.text), name.line)
}

func (r *reader) typeDeclaration(h header) {
	s, d := graph.Symbol{Kind: graph.KindType}, &nominal.Decl{Sort: nominal.Types}
	switch r.tokens[h.keyword].text {
	case "protocol":
		s.Kind, d.Flags = graph.KindInterface, nominal.Interface
	case "class", "actor":
		s.Kind = graph.KindClass
	}
	r.open(h, r.peek(0), s, d)
	defer r.Pop()
	r.at = min(r.at+1, r.end)
	d.TypeParams = r.generics()
	for ok := r.accept(":"); ok; ok = r.accept(",") {
		d.Bases = append(d.Bases, r.Inherit(r.typ()))
	}
	r.constraints()
	r.EnterType(d, false)
	r.members(false)
}

func (r *reader) extension(h header) {
	r.Push()
	defer r.Pop()
	mark, start := r.Mark(), r.peek(0).start
	owner := r.typ()
	name := r.text[start:max(start, r.peek(-1).end())]
	var bases []*nominal.Expr
	if r.accept(":") {
		bases = r.types()
	}
	r.constraints()
	r.TakeUses(mark) // the members' links to their type stand for these
	r.Extend(owner, r.tokens[h.keyword].line, bases...)
	r.EnterReceiver(r.This)
	r.Qualify(syntax.Signature(name))
	r.members(true)
}

func (r *reader) members(inExtension bool) {
	if r.at = r.find("{"); r.more() {
		outer := r.inExtension
		r.inExtension = inExtension
		r.LocalType(nominal.SelfName, nominal.Variable(nominal.SelfName, r.This))
		r.group(r.statements)
		r.inExtension = outer
	}
}

func (r *reader) alias(h header) {
	d := r.open(h, r.peek(0), graph.Symbol{Kind: graph.KindType}, &nominal.Decl{Sort: nominal.Aliases})
	defer r.Pop()
	r.at = min(r.at+1, r.end)
	if d.TypeParams = r.generics(); r.accept(":") {
		d.Type = nominal.Variable("", r.types()...)
	} else if r.accept("=") {
		d.Type = r.typ()
	}
}

func (r *reader) cases(h header) {
	for ok := true; ok && r.peek(0).kind == word; ok = r.accept(",") {
		d := r.open(h, r.peek(0), graph.Symbol{Kind: graph.KindField}, &nominal.Decl{Sort: nominal.Values | nominal.Functions, Type: r.This})
		if r.at++; r.is("(") {
			r.parameters(d)
		}
		r.rest(r.find(","))
		r.Pop()
	}
}

func (r *reader) properties(h header) {
	for ok := true; ok && r.peek(0).kind == word; ok = r.accept(",") {
		s, isMember := graph.Symbol{Kind: graph.KindVariable}, r.HomeType() != nil || r.inExtension
		body := r.find("{", "=")
		switch computed := body+1 < r.end && r.tokens[body].text == "{" && !isObserver(r.tokens[body+1]); {
		case isMember && computed:
			s.Kind = graph.KindMethod
		case isMember:
			s.Kind = graph.KindField
		case r.tokens[h.keyword].text == "let":
			s.Kind = graph.KindConstant
		}
		d := r.open(h, r.peek(0), s, &nominal.Decl{Sort: nominal.Values})
		r.at++
		r.EnterBody()
		d.Type = r.binding()
		r.rest(r.find(","))
		r.Pop()
	}
}

func isObserver(t token) bool { return t.text == "willSet" || t.text == "didSet" }

// binding reads the type and the value after a variable's name, and returns what the variable holds.
func (r *reader) binding() (typ *nominal.Expr) {
	if r.accept(":") {
		typ = r.typ()
	}
	if r.accept("=") {
		if value := r.expression(); typ == nil {
			typ = value
		}
	}
	return nominal.Held(typ)
}

func (r *reader) function(h header) {
	s, d := graph.Symbol{Kind: graph.KindFunction}, &nominal.Decl{Sort: nominal.Functions}
	if r.HomeType() != nil || r.inExtension && !r.InBody {
		s.Kind = graph.KindMethod
	}
	name := r.tokens[h.keyword]
	switch name.text {
	case "func":
		name, r.at = r.peek(0), min(r.at+1, r.end)
		for name.kind == symbol && r.peek(0).kind == symbol && r.touches(r.peek(0).text) {
			name.text, r.at = r.text[name.start:r.peek(0).end()], r.at+1
		}
	case "init":
		d.Name, s.Flags = nominal.Constructor, graph.Constructor
		_ = r.accept("?") || r.accept("!")
	}
	if strings.HasPrefix(name.text, "test") && s.Kind == graph.KindMethod && r.is("(") && r.peek(1).text == ")" && inTestFolder(r.Path) {
		s.Flags = graph.TestCase
	}
	r.open(h, name, s, d)
	defer r.Pop()
	r.EnterBody()
	if d.TypeParams = r.generics(); r.is("(") {
		mark := r.Mark()
		if r.parameters(d); name.kind == symbol && s.Kind == graph.KindFunction { // it runs wherever its operands' types are used
			for _, operand := range r.UsesSince(mark) {
				r.Anchor(operand, d)
			}
		}
	}
	if r.effects(); r.accept("->") {
		d.Type = r.typ()
	} else if d.Name == nominal.Constructor {
		d.Type = r.This
	}
	r.constraints()
	if r.at = r.find("{"); r.more() {
		r.block()
	}
}

func (r *reader) parameters(d *nominal.Decl) {
	r.list(func() {
		for r.is("@") { // a builder or a wrapper
			r.at++
			r.operand()
		}
		label, name := r.labels()
		typ, variadic := r.typ(), r.accept("...")
		if variadic {
			d.Flags, typ = d.Flags|nominal.Variadic, nominal.Library("Array", typ)
		}
		d.Params = append(d.Params, nominal.Param{Label: label, Type: typ, Optional: variadic || r.is("=")})
		r.rest(r.find(","))
		r.Local(name, typ)
	})
}
