// Package java reads Java for package nominal. It also holds the conventions that Kotlin shares with it.
//
// One walk over the syntax declares each class and member, and describes each expression by its type, which is what chooses between
// overloads. Lambdas take their parameters' types from where they are passed, assigned or returned. No JDK is read: library.txt
// declares what its commonest types inherit and return, and lombok.go declares the members that Lombok would write.
package java

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-java/bindings/go"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// LibraryNames are the names of java.lang that most files use.
const LibraryNames = `Object String CharSequence StringBuilder Number Integer Long Short Byte Double Float Boolean Character
	Void Math System Thread Class Enum Iterable Comparable Runnable Throwable Error Exception RuntimeException
	IllegalArgumentException IllegalStateException UnsupportedOperationException NullPointerException AssertionError
	Override Deprecated SuppressWarnings SafeVarargs FunctionalInterface`

// LibraryMembers are the commonest methods of the JDK.
const LibraryMembers = `add addAll append apply accept build charAt clear close collect compareTo contains containsKey endsWith
	equals flush format getClass getMessage getName getKey getValue hashCode hasNext indexOf isEmpty isPresent keySet length
	of print println put putAll read replace run set size split start startsWith substring test toArray toString trim valueOf write`

//go:embed library.txt
var signatures string

var boxes = map[string]string{
	"boolean": "Boolean", "byte": "Byte", "char": "Character", "short": "Short",
	"int": "Integer", "long": "Long", "float": "Float", "double": "Double",
}

// Dialect returns the description of Java.
func Dialect() *nominal.Dialect {
	parser := syntax.NewGrammar(grammar.Language)
	return &nominal.Dialect{
		Version: 3, Separator: ".", Packages: true, Subtypes: true, Synonyms: propertyOf,
		Match: func(file string) string {
			if strings.HasSuffix(file, ".java") {
				return "java"
			}
			return ""
		},
		Extract: func(b *nominal.Builder, src []byte) error {
			root, err := b.Parse(parser, src)
			if err == nil {
				(&reader{Builder: b, declaring: &class{}}).file(root)
			}
			return err
		},
		Library: nominal.Vocabulary{
			Signatures: signatures, Root: "Object", Boxes: boxes,
			Names: LibraryNames, Members: LibraryMembers, Plain: "Object Serializable Cloneable Enum Record",
			Same:    "stream parallelStream iterator listIterator filter sorted distinct limit skip subList reversed entrySet toList",
			Item:    "get getOrDefault getFirst getLast next peek poll pop remove orElse orElseGet orElseThrow computeIfAbsent",
			Wrapped: "values findFirst findAny",
			Each:    "forEach map flatMap mapToInt mapToLong filter anyMatch allMatch noneMatch ifPresent removeIf",
		},
	}
}

// propertyOf returns the Kotlin property that an accessor may stand for.
func propertyOf(name string) []string {
	if len(name) < 4 || !strings.HasPrefix(name, "get") && !strings.HasPrefix(name, "set") {
		return nil
	}
	return []string{strings.ToLower(name[3:4]) + name[4:], "is" + name[3:]}
}

// Scopes are the places that a file's imports go. A named import hides the package's own
// declarations, and those hide a wildcard's.
type Scopes struct{ named, wildcards *nominal.Expr }

// NamedImports and WildcardImports name the spaces of a file's Scopes.
const (
	NamedImports    = ""
	WildcardImports = "*"
)

// EnterFile opens the scopes of a file in a package, which may have no name. The package is the
// one nominal.Include among the WildcardImports.
func EnterFile(b *nominal.Builder, pkg string) Scopes {
	wildcards := b.EnterLocal(WildcardImports)
	b.EnterPackage(pkg)
	b.Import(wildcards, nominal.Include, nominal.Package(pkg))
	if pkg != "" {
		b.Qualify(pkg)
	}
	return Scopes{b.EnterLocal(NamedImports), wildcards}
}

// Import records the import of a dotted path under a name, which may be nominal.Wildcard.
func (s Scopes) Import(b *nominal.Builder, dotted []string, name string, line int) {
	packages := slices.IndexFunc(dotted, nominal.Capitalized)
	if packages < 0 {
		if packages = len(dotted); name != nominal.Wildcard {
			packages--
		}
	}
	target := nominal.Package(strings.Join(dotted[:packages], "."))
	for i, part := range dotted[packages:] {
		want := nominal.AnyType
		if packages+i == len(dotted)-1 && name != nominal.Wildcard {
			want = nominal.Anything
		}
		target = nominal.Member(target, part, want)
	}
	if b.Use(nominal.Imports, target, line); name == nominal.Wildcard {
		b.Import(s.wildcards, name, target)
	} else {
		b.Import(s.named, name, target)
		if target.Head() != name {
			b.Import(s.named, nominal.Renamed+target.Head(), target)
		}
	}
}

// Dotted returns the identifiers of a qualified name.
func Dotted(name syntax.Node) []string {
	return strings.FieldsFunc(name.Text(), func(r rune) bool { return strings.ContainsRune(". \t\r\n`", r) })
}

// AnnotationFlags says what an annotation, by its simple name, makes of a method.
func AnnotationFlags(name string) graph.SymbolFlags {
	switch name {
	case "Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory", "Property":
		return graph.TestCase
	case "Override", "Deprecated", "SuppressWarnings", "SafeVarargs", "Nullable", "NonNull", "Nonnull", "NotNull",
		"CanIgnoreReturnValue", "CheckReturnValue", "VisibleForTesting",
		"Suppress", "JvmName", "JvmStatic", "JvmOverloads", "JvmSynthetic", "JsName", "Throws", "OptIn", "PublishedApi":
		return 0
	}
	if strings.HasPrefix(name, "Before") || strings.HasPrefix(name, "After") {
		return graph.TestSetup
	}
	return graph.Implicit // a framework may find it by that annotation
}

// InTestFolder reports whether a file belongs to a source set of tests.
func InTestFolder(file string) bool {
	folders := strings.Split(path.Dir(file), "/")
	for i, folder := range folders {
		if folder == "main" || strings.HasSuffix(folder, "Main") {
			return false // what follows is a package
		}
		sourceSet := i > 0 && folders[i-1] == "src" && (strings.HasSuffix(folder, "Test") || strings.HasPrefix(folder, "test") || folder == "it")
		if sourceSet || folder == "javatests" || (folder == "test" || folder == "tests") && !slices.Contains(folders[i:], "src") {
			return true
		}
	}
	return false
}

// MarkTests flags a file as a test or as support for tests, once its symbols are known.
func MarkTests(b *nominal.Builder) {
	hasCases := slices.ContainsFunc(b.Symbols, func(s graph.Symbol) bool { return s.Flags&graph.TestCase != 0 })
	inFolder := InTestFolder(b.Path)
	name, _, _ := strings.Cut(path.Base(b.Path), ".")
	named := slices.ContainsFunc([]string{"Test", "Tests", "TestCase", "IT", "Spec", "Suite"}, func(end string) bool {
		return strings.HasSuffix(name, end)
	})
	switch {
	case hasCases, inFolder && named:
		b.Flags |= graph.TestFile
	case inFolder:
		b.Flags |= graph.TestSupport
	}
}
