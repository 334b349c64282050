package typescript

import (
	"iter"
	"strings"

	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/dynamic"
)

// maxDocType bounds the length of a type in a comment.
const maxDocType = 500

// docTags yields the type and the name of each `@tag {type} name` in a comment.
func docTags(comment, tag string) iter.Seq2[string, string] {
	return func(yield func(typ, name string) bool) {
		for _, rest, ok := strings.Cut(comment, tag+" {"); ok; _, rest, ok = strings.Cut(rest, tag+" {") {
			end := closingBrace(rest[:min(len(rest), maxDocType)])
			if end < 0 {
				continue
			}
			name := strings.TrimLeft(rest[end+1:], " [")
			if !yield(rest[:end], name[:max(0, strings.IndexAny(name, " =]*\r\n"))]) {
				return
			}
		}
	}
}

func closingBrace(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

// docComment returns the JSDoc of the statement or member that n is the value of. TypeScript files
// have none that counts.
func (x *extractor) docComment(n syntax.Node) string {
	for x.docGrammar != nil && n.OK() {
		if comment := n.CommentBefore(); strings.HasPrefix(comment, "/**") {
			return comment
		}
		switch n = n.Parent(); n.Kind() {
		case "variable_declarator", "lexical_declaration", "variable_declaration", "export_statement",
			"assignment_expression", "pair", "public_field_definition":
		default:
			return ""
		}
	}
	return ""
}

// documented returns the type that a tag gives to a name, or to whatever follows for "".
func (x *extractor) documented(comment, tag, name string) *dynamic.Node {
	for typ, named := range docTags(comment, tag) {
		if name == "" || named == name {
			return x.docType(typ)
		}
	}
	return nil
}

// docType reads a type in a comment as TypeScript does, which is as its own syntax but for a few marks.
func (x *extractor) docType(text string) *dynamic.Node {
	text = strings.ReplaceAll(strings.Trim(text, "?!=. "), ".<", "<")
	switch text {
	case "string", "number", "boolean", "String", "Number", "Boolean", "string[]":
		return dynamic.Opaque()
	case "*", "Object", "object", "Function", "function", "Array":
		return nil
	}
	grammar := x.docGrammar
	tree, err := grammar.Parse([]byte("let x: " + text))
	if err != nil || tree.HasError {
		return nil
	}
	x.docGrammar = nil
	defer func() { x.docGrammar = grammar }()
	defer x.ForgetUses(x.UseCount()) // their lines would be those of the snippet
	return x.typeOf(tree.Root().First().First().Field("type"))
}

// declared returns the type that an annotation gives, or else the @type of the code that holds it.
func (x *extractor) declared(annotation, holder syntax.Node) *dynamic.Node {
	if annotation.OK() {
		return x.typeOf(annotation)
	}
	return x.documented(x.docComment(holder), "@type", "")
}

// docAliases declares the file's @typedef names.
func (x *extractor) docAliases() {
	if x.docGrammar == nil {
		return
	}
	for comment := range x.tree.Comments() {
		for text, name := range docTags(comment, "@typedef") {
			if typ := x.docType(text); typ != nil && name != "" {
				x.Top.Declare(dynamic.Binding(name, 0, nil, dynamic.Alias(typ)), dynamic.Span{})
			}
		}
	}
}
