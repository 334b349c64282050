package python

import (
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

func (x *extractor) importKind() dynamic.UseKind {
	if x.typesOnly {
		return dynamic.ImportsType
	}
	return dynamic.Imports
}

func (x *extractor) importModules(n syntax.Node) {
	for item := range n.Children() {
		dotted, local := importedName(item)
		module := x.Use(x.importKind(), dynamic.Module(dotted), item.Line())
		if item.Kind() != "aliased_import" {
			local, _, _ = strings.Cut(dotted, ".")
			module = dynamic.Module(local)
		}
		if earlier := x.frame.scope.Own(local); earlier == nil || earlier.Value() == nil || earlier.Value().Name != module.Name {
			x.declare(dynamic.Binding(local, dynamic.Forward, nil, module), x.after(n))
		}
	}
}

func (x *extractor) importNames(n syntax.Node) {
	source := n.Field("module_name")
	module := x.Use(x.importKind(), dynamic.Module(withoutSpace(source.Text())), n.Line())
	for item := source.Next(); item.OK(); item = item.Next() {
		if item.Kind() == "wildcard_import" {
			x.Top.Declare(dynamic.Binding(dynamic.Wildcard, 0, nil, module), dynamic.Span{})
			x.noteImport(module.Name, dynamic.Member(module, dynamic.Wildcard), item.Line())
			continue
		}
		name, local := importedName(item)
		member := x.Use(dynamic.Mentions, dynamic.Member(module, name), item.Line())
		x.Use(x.importKind(), member, item.Line())
		x.noteImport(module.Name, member, item.Line())
		x.declare(dynamic.Binding(local, dynamic.Forward, nil, member), x.after(n))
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
