package typescript

import (
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

func importKind(typesOnly bool) dynamic.UseKind {
	if typesOnly {
		return dynamic.ImportsType
	}
	return dynamic.Imports
}

// onlyTypes reports whether every name in a list has the type keyword.
func onlyTypes(list syntax.Node) bool {
	for specifier := range list.Children() {
		if !specifier.Has("type") {
			return false
		}
	}
	return list.First().OK()
}

func (x *extractor) importStatement(n syntax.Node) {
	source, clause := n.Field("source"), n.Child("import_clause")
	if required := n.Child("import_require_clause"); required.OK() {
		source, clause = required.Field("source"), required
	}
	typesOnly := n.Has("type") || clause.First().Kind() == "named_imports" && onlyTypes(clause.First())
	module := x.Use(importKind(typesOnly), dynamic.Module(stringText(source)), source.Line())
	forward := func(local syntax.Node, value *dynamic.Node) {
		x.Scope.Declare(dynamic.Binding(local.Text(), dynamic.Forward|dynamic.Private, nil, value), dynamic.Span{})
	}
	for part := range clause.Children() {
		switch {
		case part.Kind() == "identifier" && clause.Kind() == "import_require_clause":
			forward(part, module)
		case part.Kind() == "identifier":
			forward(part, x.Use(dynamic.Mentions, dynamic.Member(module, defaultExport), part.Line()))
		case part.Kind() == "namespace_import":
			forward(part.First(), module)
		case part.Kind() == "named_imports":
			for specifier := range part.Children() {
				name, local := specifierNames(specifier)
				forward(local, x.Use(dynamic.Mentions, dynamic.Member(module, propertyName(name)), name.Line()))
			}
		}
	}
}

func specifierNames(specifier syntax.Node) (name, alias syntax.Node) {
	if name, alias = specifier.Field("name"), specifier.Field("alias"); !alias.OK() {
		alias = name
	}
	return name, alias
}

// export makes a value public under a name, with no symbol of its own.
func (x *extractor) export(name string, value *dynamic.Node) {
	if x.frame.namespace != nil {
		x.frame.namespace.AddMember(dynamic.Binding(name, dynamic.Forward, nil, value))
		return
	}
	x.Top.Declare(dynamic.Binding(name, dynamic.Forward|dynamic.ExportOnly, nil, value), dynamic.Span{})
}

func (x *extractor) exportStatement(n syntax.Node) {
	source, list := n.Field("source"), n.Child("export_clause")
	var module *dynamic.Node
	if source.OK() {
		module = x.Use(importKind(n.Has("type") || onlyTypes(list)), dynamic.Module(stringText(source)), source.Line())
	}
	switch {
	case n.Field("declaration").OK():
		x.statement(n.Field("declaration"))
	case n.Has("default"):
		x.exportValue(defaultExport, n, n.Field("value"))
	case n.Has("="):
		x.exportValue(dynamic.Whole, n, n.First())
	case n.Has("namespace_export"):
		x.export(propertyName(n.Child("namespace_export").First()), module)
	case n.Has("*"):
		x.export(dynamic.Wildcard, module)
	}
	for specifier := range list.Children() {
		name, alias := specifierNames(specifier)
		value := dynamic.Member(module, propertyName(name))
		if module == nil {
			value = x.Name(name)
			x.exported = append(x.exported, name.Text())
		}
		x.export(propertyName(alias), x.Use(dynamic.Mentions, value, name.Line()))
	}
}

// exportValue exports an expression. A name is passed on, and anything else gets a symbol.
func (x *extractor) exportValue(name string, whole, value syntax.Node) *dynamic.Node {
	switch inner := unwrap(value); {
	case inner.Kind() == "identifier", inner.Kind() == "shorthand_property_identifier":
		x.exported = append(x.exported, inner.Text())
		forwarded := x.Use(dynamic.Mentions, x.Name(inner), inner.Line())
		x.export(name, forwarded)
		return forwarded
	case isImport(inner), inner.Kind() == "assignment_expression":
		forwarded := x.receiver(inner)
		x.export(name, forwarded)
		return forwarded
	}
	if x.From != 0 && x.atTop() && !isDefinition(value) { // var app = module.exports = {}
		binding := dynamic.Binding(name, dynamic.ExportOnly, nil, x.value(value))
		x.Tie(binding, x.From)
		x.Top.Declare(binding, dynamic.Span{})
		return binding.Value()
	}
	d := dynamic.Declaration{
		Name: name, Kind: graph.KindVariable, Flags: graph.Exported, Parent: x.From, Whole: whole, Head: whole, NameAt: whole,
	}
	if name == dynamic.Whole || name == defaultExport {
		if d.Name = unwrap(value).Field("name").Text(); d.Name == "" {
			d.Name = defaultExport
		}
	}
	binding := x.named(d, whole.Absent(), value)
	binding.Name = name
	binding.Flags |= dynamic.ExportOnly
	x.Top.Declare(binding, dynamic.Span{})
	return binding.Value()
}

// isExports reports whether n is CommonJS's exports or module.exports.
func isExports(n syntax.Node) bool {
	text := n.Text()
	return text == "exports" || text == "module.exports"
}

// commonJSExport reads an assignment to module.exports or to one of its members.
func (x *extractor) commonJSExport(n, left, right syntax.Node) (*dynamic.Node, bool) {
	switch {
	case n.Kind() != "assignment_expression":
		return nil, false
	case left.Kind() == "member_expression" && isExports(left.Field("object")):
		if right.Text() == "void 0" { // how compilers announce an export
			return nil, true
		}
		return x.exportValue(left.Field("property").Text(), n, right), true
	case left.Text() != "module.exports":
		return nil, false
	case right.Kind() != "object" || n.Parent().Kind() != "expression_statement":
		return x.exportValue(dynamic.Whole, n, right), true
	}
	for property := range right.Children() {
		switch property.Kind() {
		case "shorthand_property_identifier":
			x.exportValue(property.Text(), property, property)
		case "pair":
			x.exportValue(x.key(property.Field("key")), property, property.Field("value"))
		case "method_definition":
			x.exportValue(x.key(property.Field("name")), property, property)
		case "spread_element":
			x.export(dynamic.Wildcard, x.receiver(property.First()))
		}
	}
	return nil, true
}

// isImport reports whether n is require("m") or await import("m"), or a member of one.
func isImport(n syntax.Node) bool {
	for n = unwrap(n); n.Kind() == "member_expression" || n.Kind() == "await_expression"; {
		n = unwrap(n.First())
	}
	callee := n.Field("function")
	return (callee.Text() == "require" || callee.Kind() == "import") && stringText(n.Field("arguments").First()) != ""
}

func (x *extractor) finishExports() {
	for _, name := range x.exported {
		if symbol := x.Top.Own(name).Symbol(); symbol != 0 {
			x.Symbols[symbol].Flags |= graph.Exported
		}
	}
	for _, class := range x.prototypes {
		x.From = class.Symbol()
		x.Use(dynamic.Completes, class, x.Symbols[x.From].NameLine)
	}
}
