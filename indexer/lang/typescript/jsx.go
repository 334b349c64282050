package typescript

import (
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// jsxRuntime is what a file's elements may be compiled to call.
type jsxRuntime struct {
	factories []*dynamic.Node
	users     map[int32]bool // the symbols already linked to them
}

func (x *extractor) element(n syntax.Node) {
	tag := n
	if n.Kind() == "jsx_element" {
		tag = n.Field("open_tag")
	}
	x.useRuntime(n.Line())
	name := tag.Field("name")
	// lower case is HTML
	if text := name.Text(); name.Kind() == "member_expression" || name.Kind() == "identifier" && (text < "a" || text >= "{") {
		x.expression(name, dynamic.Calls, nil)
	}
	for attribute := range tag.Children() {
		if attribute.FieldName() == "attribute" {
			x.operands(attribute)
		}
	}
	for child := tag.Next(); tag != n && child.OK(); child = child.Next() {
		if child.Kind() != "jsx_closing_element" {
			x.value(child)
		}
	}
}

func (x *extractor) useRuntime(line int) {
	if x.jsx == nil {
		x.jsx = &jsxRuntime{factories: x.jsxFactories(line), users: map[int32]bool{}}
	}
	if !x.jsx.users[x.From] {
		x.jsx.users[x.From] = true
		for _, factory := range x.jsx.factories {
			x.Use(dynamic.Exposes, factory, line)
		}
	}
}

// jsxFactories covers both the automatic runtime and the classic one, since a bundler's settings,
// which are code, may choose either.
func (x *extractor) jsxFactories(line int) []*dynamic.Node {
	source, from := x.pragma("@jsxImportSource"), x.From
	if source == "" {
		source = jsxSourceMark
	}
	var factories []*dynamic.Node
	x.From = 0
	for _, runtime := range []string{"/jsx-runtime", "/jsx-dev-runtime"} {
		module := x.Use(dynamic.Loads, dynamic.Module(source+runtime), line)
		for _, name := range []string{"jsx", "jsxs", "jsxDEV", "Fragment"} {
			factories = append(factories, dynamic.Member(module, name))
		}
	}
	x.From = from
	for _, written := range []string{x.pragma("@jsx"), x.pragma("@jsxFrag"), "React.createElement", "createElement", "h", "jsx", "Fragment"} {
		if name, member, dotted := strings.Cut(written, "."); x.Top.Own(name) != nil {
			factory := x.NameAt(name, 0)
			if dotted {
				factory = dynamic.Member(factory, member)
			}
			factories = append(factories, factory)
		}
	}
	return factories
}

// pragma returns the word that follows a directive in some comment, or "".
func (x *extractor) pragma(directive string) string {
	for comment := range x.tree.Comments() {
		if _, rest, ok := strings.Cut(comment, directive+" "); ok {
			for word := range strings.FieldsSeq(strings.TrimSuffix(rest, "*/")) {
				return word
			}
		}
	}
	return ""
}
