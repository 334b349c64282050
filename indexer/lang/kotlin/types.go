package kotlin

import (
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// typ reads a type, without its nullability. It is nil for other syntax, which it leaves unread.
func (r *reader) typ(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "user_type":
		return r.userType(n)
	case "nullable_type", "parenthesized_type", "type_projection", "parameter":
		return r.typ(n.Last())
	case "non_nullable_type":
		return r.typ(n.First())
	case "function_type":
		var receiver *nominal.Expr
		var params []*nominal.Expr
		list := n.Child("function_type_parameters")
		if n.Has(".") {
			receiver = r.typ(receiverOf(n, list))
		}
		for param := range list.Children() {
			params = append(params, r.typ(param))
		}
		return nominal.Function(r.typ(n.Last()), receiver, params...)
	}
	return nil
}

func (r *reader) userType(n syntax.Node) (typ *nominal.Expr) {
	for part := range n.Children() {
		switch {
		case part.Kind() == "type_arguments":
			typ = nominal.Apply(typ, r.typeArguments(part)...)
		case part.Kind() != "identifier":
			r.expr(part)
		case typ == nil:
			typ = r.Read(part, nominal.Prefixes)
		default:
			typ = r.Use(nominal.Reads, nominal.Member(typ, nameOf(part), nominal.Prefixes), part.Line())
		}
	}
	return typ
}

func (r *reader) typeArguments(list syntax.Node) (types []*nominal.Expr) {
	for n := range list.Children() {
		types = append(types, r.typ(n))
	}
	return types
}

// headOf returns the simple name of a type.
func headOf(typ syntax.Node) (name string) {
	for typ.Kind() == "nullable_type" {
		typ = typ.Last()
	}
	for part := range typ.Children() {
		if part.Kind() == "identifier" {
			name = nameOf(part)
		}
	}
	return name
}
