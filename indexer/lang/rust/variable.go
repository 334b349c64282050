package rust

import (
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
	"mars/internal/lazy"
)

// Rust infers a type from later uses too. This file follows the two commonest cases: a variable that starts empty and is then
// filled, and Default::default() where a type is expected.

// emptyCollection matches the start of an expression that makes a collection, and says nothing of what it will hold.
var emptyCollection = lazy.Regexp(`^(Vec|VecDeque|(?:Hash|BTree)(?:Set|Map))::(?:new|default|with_capacity)\(`)

func (r *reader) let(n syntax.Node) {
	var value *nominal.Expr
	typ, initial := n.Field("type"), n.Field("value")
	switch text := initial.Text(); {
	case typ.OK() && isDefault(initial):
		value = r.typ(typ)
		r.assigned(initial, value)
	case typ.OK():
		value = r.completed(typ, r.expr(initial))
	case text == "", text == "None":
		value = nominal.Either()
		r.empty[value] = "="
	case text == "vec![]":
		value = r.expr(initial)
		r.empty[value] = "Vec"
	default:
		value = r.expr(initial)
		if m := emptyCollection().FindStringSubmatch(text); m != nil && initial.Field("function").Kind() == "scoped_identifier" {
			r.empty[value] = m[1]
		}
	}
	r.expr(n.Field("alternative"))
	r.pattern(n.Field("pattern"), value)
}

// fill gives a variable that started empty the type of the first thing that a method, or "=", puts in it.
func (r *reader) fill(variable syntax.Node, method string, values ...*nominal.Expr) {
	if variable.Kind() != "identifier" || len(values) == 0 {
		return
	}
	current, _ := r.FindLocal(r.variableName(variable), nominal.Values)
	switch kind, last := r.empty[current], values[len(values)-1]; {
	case kind == "" || last == nil:
	case kind == "=" || method == "=":
		if method == "=" {
			r.Refine(r.variableName(variable), last)
		}
	case strings.HasSuffix(kind, "Map"):
		if method == "insert" {
			r.Refine(r.variableName(variable), nominal.Library(kind, values...))
		}
	case method == "extend", method == "extend_from_slice", method == "append":
		r.Refine(r.variableName(variable), nominal.Library(kind, nominal.Item(last)))
	case method == "insert", strings.HasPrefix(method, "push"):
		r.Refine(r.variableName(variable), nominal.Library(kind, last))
	}
}

func isDefault(n syntax.Node) bool { return n.Text() == "Default::default()" }

// assigned reads a value that must have a type, which is all that tells whose default it may be.
func (r *reader) assigned(n syntax.Node, typ *nominal.Expr) *nominal.Expr {
	if !isDefault(n) {
		return r.expr(n)
	}
	return r.Use(nominal.Calls, nominal.Call(nominal.Member(nominal.Held(typ), "default", nominal.Functions)), n.Line())
}
