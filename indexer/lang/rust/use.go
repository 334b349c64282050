package rust

import (
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

func (r *reader) mod(it item) {
	name := nameOf(it.Field("name"))
	if !it.Field("body").OK() {
		explicit := it.attribute("path").Field("value").First().Text()
		target := r.Use(nominal.Imports, nominal.Module(r.moduleFiles(name, explicit)), it.Line())
		r.DeclareName(&nominal.Decl{Name: name, Sort: nominal.Spaces, Type: target})
		return
	}
	if strings.Contains(it.attribute("cfg").Text(), "(test") {
		r.Flags |= graph.InlineTests // even if macros write them all
	}
	d := r.DeclareName(&nominal.Decl{Name: name, Sort: nominal.Spaces})
	outer := r.place
	r.Push()
	r.Scope = r.macros
	const maxInline = 32
	r.inline = append(slices.Clip(r.inline[:min(len(r.inline), maxInline)]), name)
	r.Home = r.EnterLocal(strings.Join(r.inline, "::"))
	r.module, r.parent, d.Type, r.InBody = r.Home, outer.module, r.Home, false
	r.Qualify(name)
	r.Import(r.Home, superSpecifier, r.parent)
	r.items(it.Field("body"))
	r.Pop()
	r.place = outer
}

// use reads a tree of imports below a path, which is nil at its root.
func (r *reader) use(n syntax.Node, prefix *nominal.Expr) {
	switch n.Kind() {
	case "use_list":
		for child := range n.Children() {
			r.use(child, prefix)
		}
	case "scoped_use_list":
		r.use(n.Field("list"), r.usePath(n.Field("path"), prefix, nominal.Prefixes))
	case "use_wildcard":
		r.Import(r.Home, nominal.Wildcard, r.Use(nominal.Imports, r.usePath(n.First(), prefix, nominal.Prefixes), n.Line()))
	default:
		name := n.Field("alias")
		if name.OK() {
			n = n.Field("path")
		} else if name = n.Field("name"); !name.OK() {
			name = n
		}
		as := nameOf(name)
		if as == "self" {
			as = prefix.Head()
		}
		r.Import(r.Home, as, r.Use(nominal.Imports, r.usePath(n, prefix, nominal.Anything), n.Line()))
	}
}

// usePath is a path in an import, below a prefix.
func (r *reader) usePath(n syntax.Node, prefix *nominal.Expr, want nominal.Sort) *nominal.Expr {
	switch {
	case !n.OK(), n.Kind() == "self" && prefix != nil:
		return prefix
	case n.Kind() == "scoped_identifier" && !n.Field("path").OK():
		return r.NameIn(r.crates, n.Field("name").Text(), want)
	case n.Kind() == "scoped_identifier":
		return step(r.usePath(n.Field("path"), prefix, nominal.Prefixes), n.Field("name"), want)
	case prefix != nil:
		return step(prefix, n, want)
	}
	return r.root(n, want)
}
