package python

import (
	"strings"

	"mars/indexer/lang/bind"
	"mars/indexer/lang/syntax"
)

func (x *extractor) importKind() bind.UseKind {
	if x.typesOnly {
		return bind.ImportsType
	}
	return bind.Imports
}

func (x *extractor) importModules(n syntax.Node) {
	for item := range n.Children() {
		dotted, local := importedName(item)
		module := x.Use(x.importKind(), bind.Module(dotted), item.Line())
		if item.Kind() != "aliased_import" {
			local, _, _ = strings.Cut(dotted, ".")
			module = bind.Module(local)
		}
		if earlier := x.frame.scope.Own(local); earlier == nil || earlier.Value() == nil || earlier.Value().Name != module.Name {
			x.declare(bind.Binding(local, bind.Forward, nil, module), x.after(n))
		}
	}
}

func (x *extractor) importNames(n syntax.Node) {
	source := n.Field("module_name")
	module := x.Use(x.importKind(), bind.Module(withoutSpace(source.Text())), n.Line())
	for item := source.Next(); item.OK(); item = item.Next() {
		if item.Kind() == "wildcard_import" {
			x.Top.Declare(bind.Binding(bind.Wildcard, 0, nil, module), bind.Span{})
			x.noteImport(module.Name, bind.Member(module, bind.Wildcard), item.Line())
			continue
		}
		name, local := importedName(item)
		member := x.Use(bind.Mentions, bind.Member(module, name), item.Line())
		x.Use(x.importKind(), member, item.Line())
		x.noteImport(module.Name, member, item.Line())
		x.declare(bind.Binding(local, bind.Forward, nil, member), x.after(n))
	}
}

func importedName(item syntax.Node) (name, local string) {
	if item.Kind() == "aliased_import" {
		return withoutSpace(item.Field("name").Text()), item.Field("alias").Text()
	}
	name = withoutSpace(item.Text())
	return name, name
}

func withoutSpace(s string) string { return strings.Join(strings.Fields(s), "") }
