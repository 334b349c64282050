package rust

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// item is a declaration with the attributes above it.
type item struct {
	syntax.Node
	attributes []syntax.Node
	implements *nominal.Expr // the trait of the impl block that holds it
	inImpl     bool
	// apart is set if that block's type may be an alias, a type parameter or a library's, whose name does not lead to the item.
	apart bool
}

// attribute returns the attribute whose path ends in a name, or the absent node.
func (it item) attribute(name string) syntax.Node {
	for _, a := range it.attributes {
		if path := a.First().First().Text(); path == name || strings.HasSuffix(path, "::"+name) {
			return a.First()
		}
	}
	return it.Absent()
}

func (r *reader) items(list syntax.Node) { r.itemsOf(list, item{}) }

// itemsOf reads a list of items, statements, fields or variants, and returns the value of the last.
func (r *reader) itemsOf(list syntax.Node, it item) (value *nominal.Expr) {
	for n := range list.Children() {
		if n.Kind() == "attribute_item" {
			it.attributes = append(it.attributes, n)
			continue
		}
		if it.Node = n; !r.item(it) {
			value = r.expr(n)
		}
		it.attributes = nil
	}
	return value
}

func (r *reader) item(it item) bool {
	if r.inExample && it.Kind() != "use_declaration" && it.Kind() != "extern_crate_declaration" {
		return false
	}
	switch it.Kind() {
	case "use_declaration":
		r.use(it.Field("argument"), nil)
	case "extern_crate_declaration":
		if alias := it.Field("alias"); alias.OK() {
			r.Import(r.Home, alias.Text(), nominal.Module(strings.Replace(it.Field("name").Text(), "self", crateSpecifier, 1)))
		}
	case "mod_item":
		r.mod(it)
	case "function_item", "function_signature_item":
		r.function(it)
	case "struct_item", "union_item", "enum_item", "trait_item":
		r.typeItem(it)
	case "impl_item":
		r.impl(it)
	case "field_declaration":
		r.typed(it, graph.KindField, nominal.Values)
	case "const_item":
		r.typed(it, graph.KindConstant, nominal.Values)
	case "static_item":
		r.typed(it, graph.KindVariable, nominal.Values)
	case "type_item", "associated_type":
		r.typed(it, graph.KindType, nominal.Aliases)
	case "enum_variant":
		r.variant(it)
	case "macro_definition":
		r.macroRules(it)
	case "foreign_mod_item":
		r.items(it.Field("body"))
	default:
		return false
	}
	return true
}

// open declares an item's symbol, and credits its attributes to it.
func (r *reader) open(it item, kind graph.Kind, flags graph.SymbolFlags, d *nominal.Decl) *nominal.Decl {
	end := it.Field("body")
	if !end.OK() {
		end = it.Field("value")
	}
	s := nominal.Place(kind, it.Field("name"), it.Node, end)
	if s.Name, s.Flags = nameOf(it.Field("name")), flags; it.Has("visibility_modifier") || it.implements != nil {
		s.Flags |= graph.Exported
	}
	if len(it.attributes) > 0 {
		s.StartLine = it.attributes[0].Line()
		if s.DocStart == 0 {
			s.DocStart, s.DocEnd = it.attributes[0].CommentAbove()
		}
	}
	if d.Sort&nominal.Macros != 0 {
		s.Signature, _, _ = strings.Cut(s.Signature, " {")
	}
	if it.implements != nil && d.Sort != nominal.Aliases {
		d.Flags, d.Bases = d.Flags|nominal.Overriding, []*nominal.Expr{it.implements}
	} else if owner := r.HomeType(); owner != nil && owner.Has(nominal.Interface) && d.Sort != nominal.Aliases {
		d.Flags |= nominal.Virtual | nominal.Extension // any type may have it, by an impl for a type parameter
	}
	if it.apart && d.Sort == nominal.Functions {
		d.Flags |= nominal.Extension
	}
	if r.isExpanding() {
		if d.Name = cmp.Or(d.Name, s.Name); r.From == 0 {
			d.Flags |= nominal.Generated
		}
		r.DeclareName(d)
		r.Push()
	} else {
		r.Open(s, d)
	}
	for _, attribute := range it.attributes {
		r.attribute(attribute.First())
	}
	return d
}

func nameOf(identifier syntax.Node) string { return strings.TrimPrefix(identifier.Text(), "r#") }

// typed reads a field, a constant or an alias.
func (r *reader) typed(it item, kind graph.Kind, sort nominal.Sort) {
	d := &nominal.Decl{Sort: sort}
	if it.Kind() == "associated_type" {
		d.Flags = nominal.Required
	}
	r.open(it, kind, 0, d)
	defer r.Pop()
	r.generics(it.Node, d)
	if d.Type = r.typ(it.Field("type")); it.Kind() == "associated_type" {
		d.Type = nominal.Variable(nominal.AssociatedPrefix+d.Name, r.types(it.Field("bounds"))...)
	}
	r.expr(it.Field("value"))
}

func (r *reader) function(it item) {
	kind, flags, d := graph.KindFunction, graph.SymbolFlags(0), &nominal.Decl{Sort: nominal.Functions}
	if it.inImpl || r.HomeType() != nil {
		kind = graph.KindMethod
	}
	if !it.Field("body").OK() {
		flags = graph.Abstract
	}
	if slices.ContainsFunc([]string{"test", "rstest", "test_case", "quickcheck"}, func(name string) bool { return it.attribute(name).OK() }) {
		flags, d.Flags = graph.TestCase, nominal.Private
	}
	r.Push()
	defer r.Pop()
	if derive := it.attribute("proc_macro_derive"); derive.OK() || it.attribute("proc_macro").OK() ||
		it.attribute("proc_macro_attribute").OK() {
		d.Name, d.Sort, r.Home = derive.Field("arguments").First().Text(), nominal.Macros, r.macros
	}
	r.open(it, kind, flags, d)
	defer r.Pop()
	r.signatureAndBody(it.Node, d)
}

func (r *reader) signatureAndBody(n syntax.Node, d *nominal.Decl) {
	r.EnterBody()
	r.generics(n, d)
	for param := range n.Field("parameters").Children() {
		switch {
		case param.Kind() == "self_parameter" || param.Field("pattern").Kind() == "self":
			d.Flags |= nominal.Variadic // a call by path passes the receiver too
			r.Local("self", r.This)
		case param.Kind() == "parameter":
			typ := r.typ(param.Field("type"))
			r.pattern(param.Field("pattern"), typ)
			d.Params = append(d.Params, nominal.Param{Type: typ})
		case param.Kind() == "variadic_parameter":
			d.Flags |= nominal.Variadic
		}
	}
	d.Type = r.typ(n.Field("return_type"))
	if body := n.Field("body"); isDefault(body.First()) {
		r.assigned(body.First(), d.Type)
	} else {
		r.expr(body)
	}
}

func (r *reader) typeItem(it item) {
	kind, d := graph.KindType, &nominal.Decl{Sort: nominal.Types}
	if it.Kind() == "trait_item" {
		kind, d.Flags = graph.KindInterface, nominal.Interface
	}
	r.open(it, kind, 0, d)
	defer r.Pop()
	r.declared[d.Name] = true
	r.LocalType(nominal.SelfName, d.Self())
	r.generics(it.Node, d)
	if r.EnterType(d, true); d.Has(nominal.Interface) {
		r.This = nominal.Variable(nominal.SelfName, r.This)
		r.LocalType(nominal.SelfName, r.This)
	}
	for bound := range it.Field("bounds").Children() {
		if base := r.typ(bound); base != nil {
			d.Bases = append(d.Bases, r.Inherit(base))
		}
	}
	if body := it.Field("body"); body.Kind() == "ordered_field_declaration_list" {
		r.unnamedFields(body, "", d.Name+".")
	} else {
		r.items(body)
	}
}

// unnamedFields declares the fields that have no symbols: a tuple struct's, and a variant's, which
// are members of the enum. A pattern finds either under the name that it starts with.
func (r *reader) unnamedFields(list syntax.Node, prefixes ...string) {
	position := 0
	for n := range list.Children() {
		name, typ := n.Field("name").Text(), n.Field("type")
		if n.FieldName() == "type" {
			name, typ = strconv.Itoa(position), n
			position++
		}
		if name == "" {
			continue
		}
		value := r.typ(typ)
		for _, prefix := range prefixes {
			r.DeclareName(&nominal.Decl{Name: prefix + name, Sort: nominal.Values, Type: value})
		}
	}
}

func (r *reader) variant(it item) {
	d := r.open(it, graph.KindField, graph.Exported,
		&nominal.Decl{Sort: nominal.Values | nominal.Functions, Flags: nominal.Variadic, Type: r.This})
	defer r.Pop()
	r.unnamedFields(it.Field("body"), d.Name+".")
	r.expr(it.Field("value"))
}

// standardTraits have so many impls, and so few calls by name, that their methods are looked up only through a type's own name.
var standardTraits = strings.Fields("Clone Debug Default Deref DerefMut Display Drop From FromStr Hash Ord PartialEq PartialOrd TryFrom")

func (r *reader) impl(it item) {
	r.Push()
	defer r.Pop()
	// The header's names are no uses by the file: a change to one reaches the block's members instead.
	mark := r.Mark()
	r.generics(it.Node, &nominal.Decl{})
	owner, trait := r.typ(it.Field("type")), r.typ(it.Field("trait"))
	r.LocalType(nominal.SelfName, owner)
	header := r.TakeUses(mark)
	var bases []*nominal.Expr
	if trait != nil {
		bases = append(bases, r.withItem(trait, it.Field("body")))
	}
	block := r.Extend(owner, it.Line(), bases...)
	r.Qualify(typeName(it.Field("type")))
	apart := !r.declared[owner.Head()] && !slices.Contains(standardTraits, trait.Head())
	outer := r.inBlock
	r.inBlock = item{implements: trait, inImpl: true, apart: apart}
	r.itemsOf(it.Field("body"), r.inBlock)
	r.inBlock = outer
	if trait == nil {
		return
	}
	for _, named := range header { // impl From<Error> for String may run wherever an Error is
		if nominal.Capitalized(named.Head()) && named.Head() != trait.Head() && named.Head() != owner.Head() {
			r.AnchorExtension(named, block)
		}
	}
}

// withItem gives Iterator and IntoIterator the Item that an impl block declares, as the argument that library.txt expects.
func (r *reader) withItem(trait *nominal.Expr, block syntax.Node) *nominal.Expr {
	if name := trait.Head(); name != "Iterator" && name != "IntoIterator" {
		return trait
	}
	defer r.TakeUses(r.Mark()) // they belong to the alias, which is read later
	for n := range block.Children() {
		if n.Kind() == "type_item" && n.Field("name").Text() == "Item" {
			return nominal.Apply(trait, r.typ(n.Field("type")))
		}
	}
	return trait
}
