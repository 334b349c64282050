package swift

import "mars/indexer/resolve/nominal"

// typ reads the type at the cursor. An optional is the type that it wraps.
func (r *reader) typ() *nominal.Expr {
	for r.is("@") || isTypePrefix(r.peek(0).text) && r.peek(1).kind != symbol {
		if r.accept("@") {
			r.at = min(r.at+1, r.end)
			if r.touches("(") {
				r.at = r.after(r.at)
			}
		} else {
			r.at++
		}
	}
	typ := r.simpleType()
	for r.touches("?") || r.touches("!") {
		r.at++
	}
	if r.accept("&") {
		return nominal.Variable("", typ, r.typ())
	}
	return typ
}

func isTypePrefix(text string) bool {
	switch text {
	case "some", "any", "inout", "borrowing", "consuming", "sending", "isolated", "repeat", "each", "~":
		return true
	}
	return false
}

func (r *reader) simpleType() *nominal.Expr {
	var parts []*nominal.Expr
	switch {
	case r.is("["):
		r.group(func() {
			if parts = append(parts, r.typ()); r.accept(":") {
				parts = append(parts, r.typ())
			}
		})
		if len(parts) == 2 {
			return nominal.Library("Dictionary", parts...)
		}
		return nominal.Library("Array", parts...)
	case r.is("("):
		r.list(func() {
			r.labels()
			parts = append(parts, r.typ())
		})
		if r.effects(); r.accept("->") {
			return nominal.Function(r.typ(), nil, parts...)
		} else if len(parts) == 1 {
			return parts[0]
		}
		return nominal.Tuple(parts...)
	case r.accept("_"):
	case r.peek(0).kind == word:
		return r.namedType()
	}
	return nil
}

func (r *reader) namedType() *nominal.Expr {
	t, want := r.peek(0), nominal.AnyType
	if r.peek(1).text == "." { // it may be a module
		want = nominal.Prefixes
	}
	typ := r.Use(nominal.Reads, r.Name(nameOf(t), want), t.line)
	for r.at++; ; r.at += 2 {
		typ = nominal.Apply(typ, r.typeArguments()...)
		if t = r.peek(1); !r.touches(".") || t.kind != word {
			return typ
		}
		if t.text != "Type" && t.text != "Protocol" {
			typ = r.Use(nominal.Reads, nominal.Member(typ, nameOf(t), nominal.AnyType), t.line)
		}
	}
}

func (r *reader) typeArguments() (types []*nominal.Expr) {
	if !r.touches("<") {
		return nil
	}
	r.at++
	types = r.types()
	r.accept(">")
	return types
}

// types reads a list of types, apart by commas.
func (r *reader) types() (types []*nominal.Expr) {
	for ok := true; ok; ok = r.accept(",") {
		types = append(types, r.typ())
	}
	return types
}

// labels reads the names before a parameter's colon: the one that callers write, and the one inside.
func (r *reader) labels() (label, name string) {
	for n := 1; n <= 2 && r.peek(n-1).kind == word; n++ {
		if r.peek(n).text == ":" {
			label, name = nameOf(r.peek(0)), nameOf(r.peek(n-1))
			r.at += n + 1
			break
		}
	}
	if label == "_" {
		label = ""
	}
	return label, name
}

func (r *reader) effects() {
	for r.accept("async") || r.accept("throws") || r.accept("rethrows") {
		if r.touches("(") {
			r.group(func() { r.typ() })
		}
	}
}

// generics brings the type parameters at the cursor into scope.
func (r *reader) generics() (names []string) {
	if !r.accept("<") {
		return nil
	}
	for ok := true; ok && r.peek(0).kind == word; ok = r.accept(",") {
		r.accept("each")
		name := nameOf(r.peek(0))
		names, r.at = append(names, name), min(r.at+1, r.end)
		if r.LocalType(name, nominal.Variable(name)); r.accept(":") {
			r.LocalType(name, nominal.Variable(name, r.typ()))
		}
	}
	r.accept(">")
	return names
}

// constraints reads a `where` clause.
func (r *reader) constraints() {
	for ok := r.accept("where"); ok; ok = r.accept(",") {
		name := r.peek(0).text
		subject := r.typ()
		if !r.accept(":") && !r.accept("==") {
			return
		}
		if bound := r.typ(); subject != subject.Bounded(bound) {
			r.LocalType(name, subject.Bounded(bound))
		}
	}
}
