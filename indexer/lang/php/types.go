package php

import (
	"slices"
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
	"mars/internal/lazy"
)

// builtinTypes name no class, in a declaration or a doc comment.
var builtinTypes = strings.Fields("string int integer float double bool boolean array iterable callable resource list true false")

// classNamed records a use of a class by a name as it is written.
func (r *reader) classNamed(written string, line int) *nominal.Expr {
	switch strings.ToLower(written) {
	case "self", "static", "$this":
		return r.This
	case "parent":
		return nominal.Super(r.This)
	case "", "mixed", "object", "null", "void", "never":
		return nil
	}
	if slices.Contains(builtinTypes, written) {
		return nominal.Library(written)
	}
	return r.Use(nominal.Reads, declared(r.fullName(written), nominal.Types), line)
}

// typ reads a declared type.
func (r *reader) typ(n syntax.Node) *nominal.Expr {
	switch n.Kind() {
	case "name", "qualified_name", "relative_name", "relative_scope", "primitive_type":
		return r.classNamed(n.Text(), n.Line())
	}
	var alternatives []*nominal.Expr
	for part := range n.Children() {
		alternatives = append(alternatives, r.typ(part))
	}
	return oneOf(alternatives)
}

// oneOf is a value of any of some types. null, and what has no methods, do not count beside a class.
func oneOf(types []*nominal.Expr) *nominal.Expr {
	types = slices.DeleteFunc(types, func(t *nominal.Expr) bool { return t == nil })
	if len(types) > 1 {
		types = slices.DeleteFunc(types, func(t *nominal.Expr) bool { return slices.Contains(builtinTypes, t.Head()) })
	}
	switch len(types) {
	case 0:
		return nil
	case 1:
		return nominal.Held(types[0])
	}
	return nominal.Variable("", types...)
}

var (
	// docTag matches a tag, its type, and the variable that may follow.
	docTag = lazy.Regexp(`@(?:phpstan-|psalm-)?(var|param|return)\s+((?:[^\s<]|<[^\n]*>)+)(?:[ \t]+(?:\.\.\.)?(\$\w+))?`)
	// docList matches Item[], list<Item> and array<key, Item>.
	docList  = lazy.Regexp(`^(?:([\w\\]+)\[\]|(?:non-empty-)?(?:array|list|iterable)<(?:[\w|-]+,\s*)?([\w\\]+)>)`)
	docClass = lazy.Regexp(`^\\?[A-Z][\w\\]+`)
)

// documented returns the type that the doc comment above a node gives under a tag, for a variable if the tag names one.
// It is nil unless that type is a class or a list of one.
func (r *reader) documented(n syntax.Node, tag, variable string) *nominal.Expr {
	comment := n.CommentBefore()
	if !strings.Contains(comment, tag) {
		return nil
	}
	for _, m := range docTag().FindAllStringSubmatch(comment, -1) {
		if m[1] != tag || m[3] != variable && m[3] != "" && tag != "return" {
			continue
		}
		var alternatives []*nominal.Expr
		for written := range strings.SplitSeq(m[2], "|") {
			alternatives = append(alternatives, r.docType(strings.TrimPrefix(written, "?"), n.Line()))
		}
		return oneOf(alternatives)
	}
	return nil
}

func (r *reader) docType(written string, line int) *nominal.Expr {
	if m := docList().FindStringSubmatch(written); m != nil {
		return nominal.Array(r.docType(m[1]+m[2], line))
	}
	if written == "$this" || written == "static" || written == "self" {
		return r.This
	}
	if class := docClass().FindString(written); class != "" { // a comment runs nothing, so it leaves no edge
		return r.Unmention(r.classNamed(class, line))
	}
	return nil
}

// declaredType is the type of a parameter, a property or a result. Its doc comment counts where the declaration says little.
func (r *reader) declaredType(written, documented syntax.Node, tag, variable string) *nominal.Expr {
	typ := r.typ(written)
	if typ == nil || slices.Contains(builtinTypes, typ.Head()) {
		if better := r.documented(documented, tag, variable); better != nil {
			return better
		}
	}
	return typ
}
