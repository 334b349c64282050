package golang

import (
	"bytes"
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang"
)

func extractSource(file string, text []byte) (*lang.Facts, error) {
	if err := checkDepth(text); err != nil {
		return nil, err
	}
	src := parse(newFileSet(), file, text, parser.ParseComments)
	facts := lang.NewFacts(file)
	facts.Flags = fileFlags(src)
	facts.Symbols[0].Signature = "package " + src.syntax.Name.Name
	src.setDoc(&facts.Symbols[0], src.syntax.Doc)
	decls := declarations(src.syntax)
	facts.Symbols = append(make([]graph.Symbol, 0, len(decls)+1), facts.Symbols[0])
	for i := range decls {
		facts.Add(src.symbol(&decls[i], facts.Flags))
	}
	publish(facts, src, decls)
	framework.DescribeGo(facts, text, src.syntax, src.line)
	return facts, nil
}

func fileFlags(src *source) (flags graph.FileFlags) {
	if strings.Contains("/"+src.path, "/testdata/") {
		flags |= graph.TestSupport
	} else if isTestFile(src.path) {
		flags |= graph.TestFile
	}
	if ast.IsGenerated(src.syntax) {
		flags |= graph.Generated
	}
	if src.broken {
		flags |= graph.Broken
	}
	return flags
}

func (s *source) setDoc(symbol *graph.Symbol, doc *ast.CommentGroup) {
	if doc != nil {
		last := doc.List[len(doc.List)-1]
		symbol.DocStart, symbol.DocEnd = s.line(doc.Pos()), s.line(last.Pos())+strings.Count(last.Text, "\n")
	}
}

func (s *source) symbol(d *declaration, file graph.FileFlags) graph.Symbol {
	symbol := graph.Symbol{
		Name: d.name.Name, QualifiedName: d.qualified, Kind: d.kind, Parent: d.parent, Flags: symbolFlags(d, file),
		StartLine: s.line(d.node.Pos()), EndLine: s.line(d.node.End()), NameLine: s.line(d.name.Pos()),
	}
	var doc *ast.CommentGroup
	if d.group != nil && !d.group.Lparen.IsValid() {
		doc = d.group.Doc
	}
	switch node := d.node.(type) {
	case *ast.FuncDecl:
		doc, symbol.Signature = node.Doc, oneLine(s.slice(node.Pos(), node.Type.End()))
	case *ast.TypeSpec:
		doc, symbol.Signature = cmp.Or(node.Doc, doc), "type "+s.headline(node)
	case *ast.ValueSpec:
		doc, symbol.Signature = cmp.Or(node.Doc, doc), d.group.Tok.String()+" "+s.headline(node)
	case *ast.Field:
		if doc = node.Doc; d.kind == graph.KindMethod {
			symbol.Signature = oneLine(s.slice(node.Pos(), node.End()))
		} else {
			symbol.Signature = d.name.Name + " " + s.headline(node.Type)
		}
	}
	s.setDoc(&symbol, doc)
	return symbol
}

// headline returns the start of a node's first line, less an opening brace at its end.
func (s *source) headline(node ast.Node) string {
	const most = 160
	text := s.slice(node.Pos(), node.End())
	line, _, _ := bytes.Cut(text[:min(len(text), most)], []byte{'\n'})
	return strings.TrimSpace(strings.TrimSuffix(oneLine(bytes.ToValidUTF8(line, nil)), "{"))
}

// oneLine collapses white space, and the trailing commas of a list that spanned lines.
func oneLine(text []byte) string {
	var line strings.Builder
	line.Grow(len(text))
	for word := range bytes.FieldsSeq(text) {
		if line.Len() > 0 {
			line.WriteByte(' ')
		}
		line.Write(word)
	}
	return strings.ReplaceAll(strings.ReplaceAll(line.String(), "( ", "("), ", )", ")")
}

func symbolFlags(d *declaration, file graph.FileFlags) (flags graph.SymbolFlags) {
	name, inTest := d.name.Name, file&graph.TestFile != 0
	if token.IsExported(name) {
		flags |= graph.Exported
	}
	switch spec, isValue := d.node.(*ast.ValueSpec); {
	case d.kind == graph.KindMethod && d.parent != 0:
		flags |= graph.Abstract
	case d.kind == graph.KindMethod && (calledByStandardLibrary()[name] || inTest && hasWordPrefix(name, "Test", "Setup", "TearDown")):
		flags |= graph.Implicit // a suite's methods are found by reflection
	case d.kind == graph.KindFunction && name == "init":
		flags |= graph.Initializer
	case d.kind == graph.KindFunction && inTest && name == "TestMain":
		flags |= graph.TestSetup
	case d.kind == graph.KindFunction && inTest && hasWordPrefix(name, "Test", "Benchmark", "Fuzz", "Example"):
		flags |= graph.TestCase
	case d.kind == graph.KindVariable && isValue && callsAtOnce(spec):
		flags |= graph.Initializer
	}
	return flags
}

// hasWordPrefix applies go test's rule: TestX and Test_x are tests, and Testify is not.
func hasWordPrefix(name string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			next, _ := utf8.DecodeRuneInString(rest)
			return !unicode.IsLower(next)
		}
	}
	return false
}

// callsAtOnce reports whether evaluating a variable's value makes a call.
func callsAtOnce(spec *ast.ValueSpec) (calls bool) {
	ast.Inspect(spec, func(n ast.Node) bool {
		_, isFunc := n.(*ast.FuncLit)
		_, isCall := n.(*ast.CallExpr)
		calls = calls || isCall
		return !calls && !isFunc
	})
	return calls
}

// publish exports what other files may learn of this one.
func publish(facts *lang.Facts, src *source, decls []declaration) {
	dir := path.Dir(src.path)
	skeleton, hashes := skeletonOf(src)
	facts.Export(skeletonsKey(dir), skeleton.encode())
	var imports []string
	for _, spec := range importSpecs(src.syntax) {
		imports = append(imports, spec.path)
	}
	facts.ExportImports(imports)
	importable := skeleton.importable(src.path)
	if importable {
		facts.Export(packageKey(dir), []byte(skeleton.name))
		facts.Export(witnessKey(src.path), []byte(skeleton.name))
	}
	hasInit := false
	for i := range decls {
		d := &decls[i]
		hasInit = hasInit || d.kind == graph.KindFunction && d.owner == "init"
		if d.kind == graph.KindMethod && !d.name.IsExported() {
			facts.Export(privateKey(dir, d.name.Name), []byte(d.key))
		}
		if d.parent == 0 {
			facts.Export(nameKey(dir, d.owner), hashes[d.node])
		}
		if aliased := aliasedName(d.node); aliased != nil {
			facts.Export(nameKey(dir, aliased.Name), hashes[d.node])
		}
		if d.kind == graph.KindInterface {
			publishInterface(facts, skeleton.name, decls, i)
		}
	}
	if hasInit && importable {
		facts.Export(initKey(dir), nil)
	}
}
