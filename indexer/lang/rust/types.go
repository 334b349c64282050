package rust

import (
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
	"mars/internal/lazy"
)

// mapIterator matches the iterators over a map's entries, whose simple names are also those of a slice's.
var mapIterator = lazy.Regexp(`_map::(Iter|IterMut|IntoIter)$`)

// generics brings an item's type parameters into scope, with the bounds from its `where` too.
func (r *reader) generics(item syntax.Node, d *nominal.Decl) {
	params := item.Field("type_parameters")
	for param := range params.Children() {
		switch name := param.Field("name").Text(); param.Kind() {
		case "type_parameter":
			d.TypeParams = append(d.TypeParams, name)
			r.LocalType(name, nominal.Variable(name))
		case "const_parameter":
			r.LocalType(name, nil)
			r.Local(name, nil)
		}
	}
	bound := func(name, bounds syntax.Node) {
		if known, ok := r.FindLocal(name.Text(), nominal.Types); !bounds.OK() {
			return
		} else if more := r.types(bounds); ok {
			r.LocalType(name.Text(), known.Bounded(more...))
		}
	}
	for param := range params.Children() {
		bound(param.Field("name"), param.Field("bounds"))
		if fallback := param.Field("default_type"); fallback.OK() {
			d.Defaults = append(d.Defaults, r.typ(fallback))
		}
	}
	for predicate := range item.Child("where_clause").Children() {
		r.typ(predicate.Field("left"))
		bound(predicate.Field("left"), predicate.Field("bounds"))
	}
}

// types reads a list of types, less its lifetimes.
func (r *reader) types(list syntax.Node) (types []*nominal.Expr) {
	for n := range list.Children() {
		if n.Kind() != "lifetime" && n.Kind() != "removed_trait_bound" {
			types = append(types, r.typ(n))
		}
	}
	return types
}

// typ reads a type. A reference is the type that it refers to.
func (r *reader) typ(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "", "lifetime":
	case "type_identifier", "scoped_type_identifier", "identifier", "scoped_identifier":
		if n.Text() == "_" {
			return nil
		}
		return r.Use(nominal.Reads, r.path(n, nominal.AnyType), n.EndLine())
	case "primitive_type":
		return nominal.Library(n.Text())
	case "generic_type", "generic_type_with_turbofish":
		typ, arguments := r.typ(n.Field("type")), r.types(n.Field("type_arguments"))
		if mapIterator().MatchString(n.Field("type").Text()) {
			return nominal.Library("MapIter", arguments...)
		}
		return nominal.Apply(typ, arguments...)
	case "reference_type", "pointer_type", "type_binding", "higher_ranked_trait_bound", "bracketed_type", "dynamic_type", "abstract_type":
		return r.typ(n.Last())
	case "bounded_type":
		return nominal.Variable("", r.types(n)...)
	case "qualified_type": // <T as Trait>
		return nominal.Variable("", r.typ(n.Field("type")), r.typ(n.Field("alias")))
	case "array_type":
		r.expr(n.Field("length"))
		return nominal.Array(r.typ(n.Field("element")))
	case "tuple_type", "unit_type":
		return nominal.Tuple(r.types(n)...)
	case "function_type":
		return nominal.Function(r.typ(n.Field("return_type")), nil, r.types(n.Field("parameters"))...)
	case "parameter":
		return r.typ(n.Field("type"))
	default:
		r.expr(n)
	}
	return nil
}

// completed reads the type that is stated for a value, and takes the parts that it leaves as _ from that value's items.
func (r *reader) completed(n syntax.Node, value *nominal.Expr) *nominal.Expr {
	switch {
	case n.Text() == "_":
		return value
	case n.Kind() == "reference_type":
		return r.completed(n.Last(), value)
	case n.Kind() != "generic_type":
		return r.typ(n)
	}
	typ, item := r.typ(n.Field("type")), nominal.Item(value)
	var arguments []*nominal.Expr
	for argument := range n.Field("type_arguments").Children() {
		switch {
		case argument.Kind() == "lifetime":
		case strings.HasSuffix(typ.Head(), "Map"):
			arguments = append(arguments, r.completed(argument, nominal.Nth(item, len(arguments))))
		default:
			arguments, item = append(arguments, r.completed(argument, item)), nil
		}
	}
	return nominal.Apply(typ, arguments...)
}

// typeName returns the simple name of a type, for the qualified names of its methods.
func typeName(n syntax.Node) string {
	for {
		switch n.Kind() {
		case "generic_type", "reference_type", "pointer_type":
			n = n.Field("type")
		case "dynamic_type":
			n = n.Field("trait")
		case "scoped_type_identifier":
			n = n.Field("name")
		default:
			return n.Header(n.Absent())
		}
	}
}

// path is what a path names. It records the uses of all but its last segment.
func (r *reader) path(n syntax.Node, want nominal.Sort) *nominal.Expr {
	switch n.Kind() {
	case "scoped_identifier", "scoped_type_identifier":
		prefix := n.Field("path")
		if !prefix.OK() {
			return r.NameIn(r.crates, n.Field("name").Text(), want)
		}
		return step(r.Use(nominal.Reads, r.path(prefix, nominal.Prefixes), prefix.EndLine()), n.Field("name"), want)
	case "generic_type", "generic_type_with_turbofish":
		return nominal.Apply(r.path(n.Field("type"), want), r.types(n.Field("type_arguments"))...)
	case "bracketed_type":
		return nominal.Held(r.typ(n))
	}
	return r.root(n, want)
}

// root is the first segment of a path.
func (r *reader) root(n syntax.Node, want nominal.Sort) *nominal.Expr {
	switch name := nameOf(n); name {
	case "crate", "$crate":
		return nominal.Module(crateSpecifier)
	case "super":
		return r.parent
	case "self":
		if want&nominal.Spaces != 0 {
			return r.module
		}
		self, _ := r.FindLocal(name, want)
		return self
	default:
		if n.Kind() == "metavariable" {
			return nil
		}
		if name == "Command" && r.inTestFolder() { // it may start any of the package's programs
			r.Use(nominal.Exposes, r.NameIn(nil, "main", nominal.Functions), n.Line())
		}
		if local, ok := r.FindLocal(r.variableName(n), want); ok {
			return local
		}
		return r.Name(name, want)
	}
}

// step is a further segment of a path.
func step(prefix *nominal.Expr, n syntax.Node, want nominal.Sort) *nominal.Expr {
	return nominal.Member(prefix, nameOf(n), want)
}
