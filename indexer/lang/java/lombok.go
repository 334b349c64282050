package java

import (
	"slices"
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// annotated reports whether a declaration has one of some annotations, by their simple names.
func annotated(declaration syntax.Node, names ...string) bool {
	for modifier := range declaration.Child("modifiers").Children() {
		if name := Dotted(modifier.Field("name")); len(name) > 0 && slices.Contains(names, name[len(name)-1]) {
			return true
		}
	}
	return false
}

// lombokMembers declares the accessors and the builder that Lombok writes for the class that has just been read.
// A call of one is a use of its field.
func (r *reader) lombokMembers() {
	c := r.declaring
	var instance []field
	for _, f := range c.fields {
		isStatic := f.declaration.Child("modifiers").Has("static")
		if !isStatic {
			instance = append(instance, f)
		}
		wanted := func(name string, implied ...string) bool {
			return annotated(f.declaration, name) || !isStatic && (annotated(c.Node, name) || annotated(c.Node, implied...))
		}
		getter, property := accessorNames(f)
		if wanted("Getter", "Data", "Value") {
			r.accessor(f, getter, f.Type)
		}
		if wanted("Setter", "Data") { // it returns its receiver if accessors are chained, and else nothing
			r.accessor(f, "set"+property, r.This, nominal.Param{Type: f.Type})
		}
		if wanted("With") {
			r.accessor(f, "with"+property, r.This, nominal.Param{Type: f.Type})
		}
	}
	if annotated(c.Node, "Builder", "SuperBuilder") {
		r.lombokBuilder(instance)
	}
}

// accessorNames returns the name of a field's getter, and what follows "set" in its setter's.
func accessorNames(f field) (getter, property string) {
	if f.Name == "" {
		return "", ""
	}
	property = strings.ToUpper(f.Name[:1]) + f.Name[1:]
	if f.declaration.Field("type").Text() != "boolean" {
		return "get" + property, property
	}
	if rest, ok := strings.CutPrefix(f.Name, "is"); ok && nominal.Capitalized(rest) {
		property = rest
	}
	return "is" + property, property
}

// accessor declares one, unless the class has a method of that name with as many parameters.
func (r *reader) accessor(f field, name string, result *nominal.Expr, params ...nominal.Param) {
	members := r.declaring.Field("body")
	if inEnum := members.Child("enum_body_declarations"); inEnum.OK() {
		members = inEnum
	}
	for member := range members.Children() {
		if member.Field("name").Text() == name && len(slices.Collect(member.Field("parameters").Children())) == len(params) {
			return
		}
	}
	r.DeclareFor(f.Decl, &nominal.Decl{Name: name, Sort: nominal.Functions, Type: result, Params: params})
}

func (r *reader) lombokBuilder(fields []field) {
	built, name := r.This, r.HomeType().Name+"Builder"
	for member := range r.declaring.Field("body").Children() {
		if member.Field("name").Text() == name { // Lombok only adds to the one that is written
			return
		}
	}
	builder := r.DeclareName(&nominal.Decl{Name: name, Sort: nominal.Types})
	for _, name := range []string{"builder", "toBuilder"} {
		r.DeclareName(&nominal.Decl{Name: name, Sort: nominal.Functions, Type: builder.Self()})
	}
	r.Push()
	defer r.Pop()
	r.EnterType(builder, true)
	r.DeclareName(&nominal.Decl{Name: "build", Sort: nominal.Functions, Type: built})
	for _, f := range fields {
		r.DeclareFor(f.Decl, &nominal.Decl{Name: f.Name, Sort: nominal.Functions, Type: r.This, Params: []nominal.Param{{Type: f.Type}}})
	}
}
