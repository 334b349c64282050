package rust

import (
	"strconv"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// pattern declares the variables that take a value apart.
func (r *reader) pattern(n syntax.Node, value *nominal.Expr) {
	switch n.Kind() {
	case "identifier":
		if nominal.Capitalized(n.Text()) { // a constant or a variant
			r.expr(n)
		} else {
			r.Local(r.variableName(n), value)
		}
	case "scoped_identifier", "macro_invocation":
		r.expr(n)
	case "tuple_pattern":
		r.positions(n, func(i int) *nominal.Expr { return nominal.Nth(value, i) })
	case "tuple_struct_pattern":
		owner, prefix := r.fieldsOf(n.Field("type"))
		if owner.Head() != "" && n.Field("type").Text() != nominal.SelfName {
			prefix = owner.Head() + "."
		}
		r.positions(n, func(i int) *nominal.Expr {
			switch n.Field("type").Text() {
			case "Some", "Ok", "Poll::Ready", "Cow::Borrowed", "Cow::Owned":
				return nominal.Item(value)
			case "Err":
				return nominal.Call(nominal.Member(value, "unwrap_err", nominal.Functions))
			}
			return fieldOf(prefix+strconv.Itoa(i), owner, value)
		})
	case "struct_pattern":
		r.structPattern(n, value)
	case "slice_pattern":
		for part := range n.Children() {
			if part.Has("remaining_field_pattern") { // rest @ ..
				r.pattern(part, value)
			} else {
				r.pattern(part, nominal.Item(value))
			}
		}
	default:
		for part := range n.Children() {
			if part.FieldName() == "condition" {
				r.expr(part)
			} else {
				r.pattern(part, value)
			}
		}
	}
}

// positions reads the parts of a tuple-like pattern. After `..`, their positions are not known.
func (r *reader) positions(n syntax.Node, at func(int) *nominal.Expr) {
	position, known := 0, true
	for part := range n.All() {
		if part.FieldName() == "type" {
			continue
		}
		if known = known && part.Kind() != "remaining_field_pattern"; known {
			r.pattern(part, at(position))
		} else {
			r.pattern(part, nil)
		}
		position++
	}
}

func (r *reader) structPattern(n syntax.Node, subject *nominal.Expr) {
	owner, prefix := r.fieldsOf(n.Field("type"))
	for field := range n.Children() {
		if field.Kind() != "field_pattern" {
			continue
		}
		name := field.Field("name")
		r.Use(nominal.Reads, nominal.Member(owner, prefix+nameOf(name), nominal.Values), name.Line())
		value := fieldOf(prefix+nameOf(name), owner, subject)
		if prefix == "" { // the name may be that of an imported variant
			value = nominal.Either(value, fieldOf(owner.Head()+"."+nameOf(name), owner, subject))
		}
		if inner := field.Field("pattern"); inner.OK() {
			r.pattern(inner, value)
		} else {
			r.Local(r.variableName(name), value)
		}
	}
}

// fieldOf is a field that a pattern binds. The pattern names the type, but only the subject has its type arguments.
func fieldOf(name string, named, subject *nominal.Expr) *nominal.Expr {
	return nominal.Either(nominal.Member(named, name, nominal.Values), nominal.Member(subject, name, nominal.Values))
}
