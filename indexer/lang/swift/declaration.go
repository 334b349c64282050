package swift

import (
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/nominal"
	"mars/indexer/lang/syntax"
)

// header is what precedes a declaration's keyword.
type header struct {
	first, keyword int
	attributes     []int // the positions of their names
	modifiers      []string
}

func (h header) has(modifier string) bool { return slices.Contains(h.modifiers, modifier) }

func isModifier(text string) bool {
	switch text {
	case "public", "open", "package", "internal", "private", "fileprivate", "static", "class", "final", "override", "required", "convenience",
		"mutating", "nonmutating", "lazy", "weak", "unowned", "indirect", "dynamic", "optional", "nonisolated", "prefix", "postfix", "infix":
		return true
	}
	return false
}

// header looks ahead from the cursor, without moving it.
func (r *reader) header() header {
	const maxWords = 32
	h := header{first: r.at, keyword: r.at}
	for h.keyword+1 < r.end && len(h.attributes)+len(h.modifiers) < maxWords {
		t, next := r.tokens[h.keyword], r.tokens[h.keyword+1]
		switch {
		case t.text == "@" && next.kind == word:
			h.attributes, h.keyword = append(h.attributes, h.keyword+1), h.keyword+2
			if h.keyword < r.end && r.tokens[h.keyword].text == "<" {
				for h.keyword < r.end && r.tokens[h.keyword].text != ">" && !r.tokens[h.keyword].startsLine {
					h.keyword = r.after(h.keyword)
				}
				h.keyword = min(h.keyword+1, r.end)
			}
		case t.text == "class" && !isModifier(next.text) && next.text != "func" && next.text != "var" && next.text != "subscript", !isModifier(t.text):
			return h
		case next.text == "(": // private(set)
			h.modifiers, h.keyword = append(h.modifiers, ""), h.keyword+1
		default:
			h.modifiers, h.keyword = append(h.modifiers, t.text), h.keyword+1
		}
		if h.keyword < r.end && r.tokens[h.keyword].text == "(" && !r.tokens[h.keyword].startsLine {
			h.keyword = r.after(h.keyword)
		}
	}
	return h
}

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
	case keyword == "class", keyword == "struct", keyword == "enum", keyword == "protocol", keyword == "actor" && !r.tokens[h.keyword+1].startsLine:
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

// open declares the symbol that ends with the statement, and reads its attributes.
func (r *reader) open(h header, name token, s graph.Symbol, d *nominal.Decl) *nominal.Decl {
	first, last := r.tokens[h.first], r.tokens[r.end-1]
	start := h.keyword
	for start > h.first && isModifier(r.tokens[start-1].text) {
		start--
	}
	s.StartLine, s.EndLine, s.NameLine, s.DocStart, s.DocEnd = first.line, last.line, name.line, first.docStart, first.docEnd
	s.Signature = syntax.Signature(r.text[r.tokens[start].start:max(r.tokens[r.find("{", "=")-1].end(), r.tokens[start].end())])
	if s.Name == "" {
		s.Name = nameOf(name)
	}
	if h.has("private") || h.has("fileprivate") {
		d.Flags |= nominal.Private
	} else {
		s.Flags |= graph.Exported
	}
	r.describeMember(h, &s, d)
	r.Open(s, d)
	at := r.at
	for _, r.at = range h.attributes {
		if nominal.Capitalized(r.peek(0).text) { // a wrapper, a builder or a macro
			r.until(h.keyword, func() { r.operand() })
		}
	}
	r.at = at
	return d
}

// describeMember says how a member of a type or an extension takes part in dispatch.
func (r *reader) describeMember(h header, s *graph.Symbol, d *nominal.Decl) {
	owner := r.HomeType()
	for _, at := range h.attributes {
		if name := r.tokens[at].text; name == "Test" && d.Sort == nominal.Functions {
			s.Flags |= graph.TestCase
		} else if name == "objc" || name == "IBAction" {
			s.Flags |= graph.Implicit
		}
	}
	if owner == nil && (!r.inExtension || r.InBody) || d.Sort&nominal.AnyType != 0 {
		return
	}
	if owner == nil {
		d.Flags |= nominal.Extension
	}
	switch {
	case s.Flags&(graph.TestCase|graph.Constructor) != 0, d.Has(nominal.Private), d.Sort == nominal.Values|nominal.Functions:
	case owner != nil && owner.Has(nominal.Interface):
		s.Flags, d.Flags = s.Flags|graph.Abstract, d.Flags|nominal.Required|nominal.Virtual
	case owner == nil:
		d.Flags |= nominal.Overriding
	default:
		d.Flags |= nominal.Overriding | nominal.Virtual
	}
	if isHook(s.Name) && s.Kind == graph.KindMethod {
		s.Flags |= graph.Implicit
	}
}

// isHook lists the members that the compiler or the standard protocols call.
func isHook(name string) bool {
	switch name {
	case "deinit", "subscript", "callAsFunction", "wrappedValue", "projectedValue", "description", "hash", "encode", "allCases", "rawValue",
		"main", "buildBlock", "buildExpression", "buildOptional", "buildEither", "buildArray", "appendInterpolation":
		return true
	}
	return name != "" && !isWordByte(name[0]) // an operator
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
	if name.text == "func" {
		name, r.at = r.peek(0), min(r.at+1, r.end)
		for name.kind == symbol && r.peek(0).kind == symbol && r.touches(r.peek(0).text) {
			name.text, r.at = r.text[name.start:r.peek(0).end()], r.at+1
		}
	} else if name.text == "init" {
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
