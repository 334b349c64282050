package swift

import (
	"slices"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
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
		case t.text == "class" && !isModifier(next.text) && next.text != "func" && next.text != "var" && next.text != "subscript",
			!isModifier(t.text):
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
	if first.conditional && r.From == 0 && !r.inExtension && d.Sort&nominal.AnyType == 0 {
		d.Flags |= nominal.Fallback // where it is not compiled, a library's may be meant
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
