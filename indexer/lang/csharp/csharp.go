// Package csharp reads C#. Of a project file it reads only the namespaces that every source file is given.
//
// It does not know which project a file is in, so a global using counts for the whole repo, and a type that two
// projects declare in one namespace is a candidate in both. Every branch of an #if is read, if the file then parses.
package csharp

import (
	"bytes"
	_ "embed"
	"path"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-c-sharp/bindings/go"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
	"mars/internal/lazy"
)

// globalUsings names the space that holds the imports which all files share.
const globalUsings = "<global>"

//go:embed library.txt
var signatures string

// Dialect returns the description of C#.
func Dialect() *nominal.Dialect {
	parser := syntax.NewGrammar(grammar.Language)
	return &nominal.Dialect{
		Version: 1, Separator: ".", IndexMember: indexer, Converts: true, Reifies: true, OpenExtensions: true, Reach: reach,
		Match: func(file string) string {
			if strings.HasSuffix(file, ".cs") || isProjectFile(file) {
				return "csharp"
			}
			return ""
		},
		Extract: func(b *nominal.Builder, src []byte) error {
			if isProjectFile(b.Path) {
				readProject(b, src)
				return nil
			}
			root, dropped, err := parse(b, parser, src)
			if err == nil {
				r := &reader{Builder: b, body: &body{}}
				r.file(root)
				r.mentionWords(dropped)
			}
			return err
		},
		Library: nominal.Vocabulary{
			Signatures: signatures, Root: "Object",
			Names: libraryGenerics + ` Object String System Console Math Guid DateTime TimeSpan Type Exception ArgumentException
				ArgumentNullException InvalidOperationException NotSupportedException CancellationToken StringBuilder Assert`,
			Members: `Add AddRange Append AppendLine Clear Contains ContainsKey CopyTo Dispose EndsWith Equals Format GetEnumerator GetHashCode
				GetType IndexOf Insert Invoke Length MoveNext Remove Replace Split StartsWith Substring ToString Trim TryGetValue`,
			Plain:   "Object Enum IDisposable IAsyncDisposable IEquatable IComparable Exception",
			Derived: "Value GetValueOrDefault",
		},
	}
}

func isProjectFile(file string) bool {
	return strings.HasSuffix(file, ".csproj") || path.Base(file) == "Directory.Build.props"
}

var projectUsing = lazy.Regexp(`<Using\s+Include="([\w.]+)"([^>]*)>`)

func readProject(b *nominal.Builder, src []byte) {
	b.Flags |= graph.Config
	for _, m := range projectUsing().FindAllSubmatch(src, -1) {
		target := nominal.Package(string(m[1]))
		if dot := bytes.LastIndexByte(m[1], '.'); dot > 0 && bytes.Contains(m[2], []byte("Static")) {
			target = nominal.Member(nominal.Package(string(m[1][:dot])), string(m[1][dot+1:]), nominal.Types)
		}
		b.Import(nominal.Package(globalUsings), nominal.Wildcard, target)
	}
}

// usesKey, with a file and a namespace, is published if the file imports that namespace or lies in it.
const usesKey = "uses "

// reach doubts an extension method whose namespace the file does not take in.
func reach(r *nominal.Resolver, from string, d *nominal.Decl) nominal.Reach {
	switch {
	case !d.Has(nominal.Extension), d.Space.Name == "", len(r.Published(usesKey+from+" "+d.Space.Name)) > 0,
		slices.Contains(r.Imported(nominal.Space{Name: globalUsings}, nominal.Wildcard), d.Space):
		return nominal.Visible
	case inTestFolder(d.Path) && !inTestFolder(from):
		return nominal.Hidden
	}
	return nominal.Unsure // it may be among the usings that an SDK implies
}

type reader struct {
	*nominal.Builder
	usings *nominal.Expr // the scope that receives them
	body   *body         // of the innermost method or lambda
}

// body is what is known of the values that a method or a lambda returns.
type body struct {
	declared *nominal.Expr
	returned []*nominal.Expr
}

func (r *reader) file(root syntax.Node) {
	r.EnterPackage(globalUsings)
	r.usings = r.EnterLocal("")
	r.EnterPackage("")
	r.children(root)
	r.markTests()
}

// namespace reads a namespace, which lasts for the rest of the file if it has no body.
func (r *reader) namespace(n syntax.Node) {
	body, outer := n.Field("body"), r.usings
	if !body.OK() {
		r.enterNamespace(dotted(n.Field("name")))
		return
	}
	r.Push()
	r.enterNamespace(dotted(n.Field("name")))
	r.children(body)
	r.Pop()
	r.usings = outer
}

func (r *reader) enterNamespace(names []string) {
	for i, name := range names {
		if i == len(names)-1 { // its own types hide those that it imports
			r.usings = r.EnterLocal(r.Prefix + name)
		}
		r.EnterNamespace(name)
		r.Publish(usesKey+r.Path+" "+strings.TrimSuffix(r.Prefix, "."), "")
	}
}

func (r *reader) using(n syntax.Node) {
	scope := r.usings
	if n.Has("global") {
		scope = nominal.Package(globalUsings)
		framework.Note(r.Facts, framework.Startup, 0, n.Line())
	}
	if alias := n.Field("name"); alias.OK() || n.Has("static") {
		r.Push()
		if n.Parent().Kind() == "compilation_unit" && r.Prefix == "" { // its target is looked up past the file's other usings
			r.Scope = nil
			r.EnterPackage("")
		}
		target, name := r.typ(n.Last()), nominal.Wildcard
		if r.Pop(); alias.OK() {
			name = alias.Text()
		}
		r.Import(scope, name, target)
		return
	}
	// Inside a namespace, the name may continue that of any namespace around it.
	name := strings.Join(dotted(n.Last()), ".")
	for outer := r.Prefix; ; outer = outer[:strings.LastIndexByte(outer[:len(outer)-1], '.')+1] {
		r.Import(scope, nominal.Wildcard, nominal.Package(outer+name))
		if r.Publish(usesKey+r.Path+" "+outer+name, ""); outer == "" {
			return
		}
	}
}

func dotted(name syntax.Node) []string {
	return strings.FieldsFunc(strings.TrimPrefix(name.Text(), "global::"), func(r rune) bool { return strings.ContainsRune(".@ \t\r\n", r) })
}

func endsInAny(name string, ends ...string) bool {
	return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(name, end) })
}

// inTestFolder goes by the names that test projects are given: tests, Shop.Tests, Shop.UnitTests.
func inTestFolder(file string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool {
		return folder == "test" || folder == "tests" || endsInAny(folder, "Test", "Tests", ".Specs")
	})
}

// markTests flags a file as a test or as support for tests. A class may inherit all of its cases.
func (r *reader) markTests() {
	inFolder := inTestFolder(r.Path)
	if slices.ContainsFunc(r.Symbols, func(s graph.Symbol) bool {
		heir := s.Kind == graph.KindClass && strings.Contains(s.Signature, ":") && !strings.Contains(s.Signature, "abstract ")
		return s.Flags&graph.TestCase != 0 || inFolder && heir && endsInAny(s.Name, "Test", "Tests", "Spec", "Specs", "Facts")
	}) {
		r.Flags |= graph.TestFile
	} else if inFolder && r.Flags&graph.TestFile == 0 {
		r.Flags |= graph.TestSupport
	}
}
