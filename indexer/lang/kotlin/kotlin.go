// Package kotlin reads Kotlin for package nominal. It shares its packages and its test conventions with Java.
//
// One walk over the syntax declares each class, function and property, and describes each use. A lambda is read with the receiver and
// the parameters that its callee declares. An extension counts only where it is imported or in the same package, and a property may
// stand for a Java getter or setter. Type tests are not followed, so a value may have more members than its declared type.
package kotlin

import (
	"path"
	"slices"
	"strings"

	grammar "github.com/tree-sitter-grammars/tree-sitter-kotlin/bindings/go"

	"mars/indexer/lang/java"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// signatures declares the functions that make a collection.
const signatures = `
top
	listOf mutableListOf emptyList<T>(T) = List<T>
	setOf mutableSetOf emptySet<T>(T) = Set<T>
	arrayOf<T>(T) = Array<T>
	mapOf mutableMapOf emptyMap<K, V> = Map<K, V>
`

// Dialect returns the description of Kotlin. Scripts (.kts) configure builds, and are not read.
func Dialect() *nominal.Dialect {
	parser := syntax.NewGrammar(grammar.Language)
	return &nominal.Dialect{
		Version: 2, Separator: ".", Packages: true, Narrows: true, IndexMember: "get",
		Reach: reach, Synonyms: accessorsOf,
		Match: func(file string) string {
			if strings.HasSuffix(file, ".kt") {
				return "kotlin"
			}
			return ""
		},
		Extract: func(b *nominal.Builder, src []byte) error {
			root, err := b.Parse(parser, mendForGrammar(src))
			if err == nil {
				(&reader{Builder: b, originals: map[string]string{}}).file(root)
			}
			return err
		},
		Library: nominal.Vocabulary{
			Signatures: signatures,
			Names: java.LibraryNames + ` Any Unit Nothing Int Char Array List MutableList Set MutableSet Map MutableMap Collection
				Sequence Pair Regex Suppress listOf setOf mapOf arrayOf emptyList emptySet emptyMap mutableListOf mutableSetOf
				mutableMapOf buildString buildList println print require requireNotNull check error lazy repeat to TODO`,
			Members: java.LibraryMembers +
				" isNotEmpty isBlank isNotBlank isNullOrEmpty orEmpty lowercase uppercase toInt trimMargin trimIndent copy invoke to",
			Same: `also apply takeIf takeUnless filter filterNot filterNotNull sorted sortedBy distinct distinctBy reversed take drop
				dropLast toList toSet toMutableList asSequence iterator onEach entries`,
			Item:    "get getValue getOrNull getOrPut first firstOrNull last lastOrNull single singleOrNull find next removeAt",
			Wrapped: "values",
			Each: `forEach onEach map mapNotNull flatMap filter filterNot any all none count find first firstOrNull last lastOrNull
				single singleOrNull sortedBy distinctBy groupBy associate associateBy associateWith partition sumOf maxOf joinToString`,
			Derived: "copy also apply takeIf takeUnless",
			Itself:  "let also takeIf takeUnless use",
			Within:  "apply run with",
		},
	}
}

// reach hides a file's private names from others, and an extension from files that do not import it.
func reach(r *nominal.Resolver, from string, d *nominal.Decl) nominal.Reach {
	switch {
	case d.Has(nominal.Private):
		return nominal.Hidden
	case !d.Has(nominal.Extension):
		return nominal.Visible
	case d.Space.File != "": // a member of a class, which must be a receiver too
		return nominal.Unsure
	case r.Imports(nominal.Space{File: from, Name: java.NamedImports}, d):
		return nominal.Near
	case slices.Contains(r.Imported(nominal.Space{File: from, Name: java.WildcardImports}, nominal.Wildcard), d.Space),
		slices.Contains(r.Imported(nominal.Space{File: from, Name: java.WildcardImports}, nominal.Include), d.Space):
		return nominal.Visible
	}
	return nominal.Hidden
}

// accessorsOf returns the Java methods that a property may stand for.
func accessorsOf(name string) []string {
	if name == "" {
		return nil
	}
	upper := strings.ToUpper(name[:1]) + name[1:]
	return []string{"get" + upper, "set" + upper, name}
}

// facade is the class through which Java names a file's top-level declarations.
func facade(file string, root syntax.Node) string {
	for annotation := range root.Children() {
		if _, rest, ok := strings.Cut(annotation.Text(), `JvmName("`); annotation.Kind() == "file_annotation" && ok {
			name, _, _ := strings.Cut(rest, `"`)
			return name
		}
	}
	name := strings.TrimSuffix(path.Base(file), ".kt") + "Kt"
	return strings.ToUpper(name[:1]) + name[1:]
}

type reader struct {
	*nominal.Builder
	scopes     java.Scopes
	originals  map[string]string // of the functions and properties that are imported under other names
	lastResult *nominal.Expr     // of the lambda that was read last
}

func (r *reader) file(root syntax.Node) {
	pkg := strings.Join(java.Dotted(root.Child("package_header").Last()), ".")
	r.scopes = java.EnterFile(r.Builder, pkg)
	r.DeclareName(&nominal.Decl{Name: facade(r.Path, root), Sort: nominal.Aliases, Type: nominal.Package(pkg)})
	r.children(root)
	java.MarkTests(r.Builder)
}

func (r *reader) importing(n syntax.Node) {
	dotted := java.Dotted(n.First())
	switch alias := n.First().Next(); {
	case len(dotted) == 0:
	case n.Has("*"):
		r.scopes.Import(r.Builder, dotted, nominal.Wildcard, n.Line())
	case alias.OK():
		r.scopes.Import(r.Builder, dotted, nameOf(alias), n.Line())
		if !nominal.Capitalized(nameOf(alias)) {
			r.originals[nameOf(alias)] = dotted[len(dotted)-1]
		}
	default:
		r.scopes.Import(r.Builder, dotted, dotted[len(dotted)-1], n.Line())
	}
}
