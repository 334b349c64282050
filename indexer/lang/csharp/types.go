package csharp

import (
	"slices"
	"strconv"
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// libraryGenerics are the generic types that the resolver knows by their plain names.
const libraryGenerics = `IComparable IEquatable IEnumerator IEnumerable IQueryable IOrderedEnumerable IAsyncEnumerable IReadOnlyCollection
	ICollection IReadOnlyList IList ISet List Collection ReadOnlyCollection HashSet Queue Stack ReadOnlySpan Span Memory ReadOnlyMemory
	KeyValuePair IDictionary IReadOnlyDictionary Dictionary ConcurrentDictionary SortedDictionary Task ValueTask Lazy ThreadLocal AsyncLocal
	IOptions Mock`

var plainGenerics = strings.Fields(libraryGenerics)

// typeName tells Result<T> from Result, which are two types.
func typeName(name string, arity int) string {
	if arity == 0 || slices.Contains(plainGenerics, name) {
		return name
	}
	return name + nominal.Arity + strconv.Itoa(arity)
}

// nameOf returns an identifier, or that of a generic name, less the @ that lets it be a keyword.
func nameOf(n syntax.Node) string {
	if n.Kind() == "generic_name" {
		n = n.First()
	}
	return strings.TrimPrefix(n.Text(), "@")
}

func lastName(n syntax.Node) syntax.Node {
	if n.Kind() == "qualified_name" || n.Kind() == "alias_qualified_name" {
		return n.Field("name")
	}
	return n
}

// predefined is the type that a keyword stands for.
func predefined(keyword string) *nominal.Expr {
	switch keyword {
	case "string":
		return nominal.Library("String")
	case "object":
		return nominal.Library("Object")
	}
	return nominal.Library(keyword)
}

func (r *reader) types(list syntax.Node) (types []*nominal.Expr) {
	for n := range list.Children() {
		types = append(types, r.typ(n))
	}
	if open := list.Text(); len(types) == 0 && open != "" { // as in typeof(Pair<,>)
		return make([]*nominal.Expr, strings.Count(open, ",")+1)
	}
	return types
}

// typ reads a type. It is nil for `var` and `dynamic`.
func (r *reader) typ(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "identifier", "generic_name":
		if n.Text() == "var" || n.Text() == "dynamic" {
			return nil
		}
		return r.named(n, nominal.Prefixes, r.Name)
	case "qualified_name":
		return r.memberOf(r.typ(n.Field("qualifier")), n.Field("name"), nominal.Prefixes)
	case "alias_qualified_name":
		return r.memberOf(nominal.Package(""), n.Field("name"), nominal.Prefixes)
	case "predefined_type":
		return predefined(n.Text())
	case "nullable_type", "ref_type", "scoped_type", "tuple_element":
		return r.typ(n.Field("type"))
	case "array_type", "pointer_type":
		if r.expr(n.Field("rank")); strings.Contains(n.Field("rank").Text(), ",") { // no array of one dimension takes it
			return nominal.Library("[,]", r.typ(n.Field("type")))
		}
		return nominal.Array(r.typ(n.Field("type")))
	case "tuple_type":
		return nominal.Tuple(r.types(n)...)
	}
	r.expr(n)
	return nil
}

func (r *reader) memberOf(object *nominal.Expr, name syntax.Node, want nominal.Sort) *nominal.Expr {
	return r.named(name, want, func(name string, want nominal.Sort) *nominal.Expr { return nominal.Member(object, name, want) })
}

// named records a use of an identifier or a generic name, which find looks up.
func (r *reader) named(n syntax.Node, want nominal.Sort, find func(string, nominal.Sort) *nominal.Expr) *nominal.Expr {
	name, arguments := nameOf(n), r.types(n.Child("type_argument_list"))
	if want&nominal.Types == 0 || len(arguments) == 0 {
		return r.Use(nominal.Reads, find(name, want), n.Line())
	}
	generic := r.Use(nominal.Reads, find(typeName(name, len(arguments)), nominal.Prefixes), n.Line())
	switch last := len(arguments) - 1; name {
	case "Func":
		return nominal.Function(arguments[last], nil, arguments[:last]...)
	case "Action":
		return nominal.Function(nominal.Library("void"), nil, arguments...)
	case "Predicate":
		return nominal.Function(predefined("bool"), nil, arguments...)
	case "Expression", "Nullable":
		return nominal.Held(arguments[0])
	}
	return nominal.Apply(generic, arguments...)
}
