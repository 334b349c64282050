// Package php reads PHP.
//
// A class is found by its namespace and its name, wherever its file lies, so nothing depends on how Composer or another
// autoloader maps names to paths. Types come from declarations, from @var, @param and @return in doc comments, and from
// assignments. Other calls link by name.
//
// Test selection does not rest on those types: each call, and each string that is spelt like a name, may reach every method
// of that name in a class that the test uses. What is computed ($a->$b(), new $c) is noted for package framework.
package php

import (
	"path"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-php/bindings/go"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// Dialect returns the description of PHP. Blade's templates are left out, so a change to one takes its project.
func Dialect() *nominal.Dialect {
	parser := syntax.NewGrammar(grammar.LanguagePHP)
	return &nominal.Dialect{
		Version: 1, Separator: `\`, Ducks: true, Converts: true, Includes: true, Packages: true, Module: included,
		Match: func(file string) string {
			if strings.HasSuffix(file, ".php") && !strings.HasSuffix(file, ".blade.php") {
				return "php"
			}
			return ""
		},
		Extract: func(b *nominal.Builder, src []byte) error {
			root, err := b.Parse(parser, src)
			if err == nil {
				(&reader{Builder: b, mentioned: map[mention]bool{}, untyped: map[property]*nominal.Decl{}}).file(root)
			}
			return err
		},
		Library: nominal.Vocabulary{
			Members: "get set has add all count first format getMessage getCode getName toArray",
			Plain: `Exception RuntimeException LogicException InvalidArgumentException UnexpectedValueException Throwable Stringable
				Countable IteratorAggregate ArrayAccess JsonSerializable stdClass`,
			Derived: "from tryFrom find findOrFail firstOrCreate create fresh refresh",
		},
	}
}

// fileKey, with a file's name, is published by that file.
const fileKey = "file "

// included finds the files that an include may mean, given the end of its path.
func included(r *nominal.Resolver, from, specifier string) (files []nominal.Space, sure bool) {
	if file := path.Join(path.Dir(from), specifier); r.Exists(file) {
		return []nominal.Space{{File: file}}, true
	}
	end := path.Clean("/" + specifier)
	for _, e := range r.Published(fileKey + path.Base(end)) {
		if strings.HasSuffix("/"+e.Path, end) {
			files = append(files, nominal.Space{File: e.Path})
		}
	}
	return files, false
}

type mention struct {
	from int32
	name string
}

type property struct {
	class *nominal.Decl
	name  string
}

type reader struct {
	*nominal.Builder
	namespace string            // with no backslash at either end
	aliases   map[string]string // the full names behind those that `use` gives; a function's starts with "function "
	class     *nominal.Decl
	members   *nominal.Expr // the Home of that class
	locals    map[string]*nominal.Expr
	mentioned map[mention]bool
	untyped   map[property]*nominal.Decl
}

func (r *reader) file(root syntax.Node) {
	name, folders := path.Base(r.Path), strings.Split(strings.ToLower(path.Dir(r.Path)), "/")
	r.Publish(fileKey+name, "")
	inFolder := slices.Contains(folders, "tests") || slices.Contains(folders, "test")
	if inFolder {
		r.Flags |= graph.TestSupport
	}
	r.enterNamespace("")
	r.locals = map[string]*nominal.Expr{}
	r.children(root)
	// PHPUnit and Pest run the files that are named so. An abstract class of that name only lends its cases.
	hasCases := slices.ContainsFunc(r.Symbols, func(s graph.Symbol) bool { return s.Flags&graph.TestCase != 0 })
	isAbstract := slices.ContainsFunc(r.Symbols, func(s graph.Symbol) bool {
		return s.Name+".php" == name && (strings.Contains(s.Signature, "abstract class ") || strings.HasPrefix(s.Signature, "trait "))
	})
	if !isAbstract && (inFolder && strings.HasSuffix(name, "Test.php") || hasCases) {
		r.Flags = r.Flags&^graph.TestSupport | graph.TestFile
	}
}

func (r *reader) enterNamespace(name string) {
	r.namespace, r.aliases, r.Scope, r.Prefix = name, map[string]string{}, nil, ""
	if r.EnterPackage(""); name != "" {
		r.EnterPackage(name)
		r.Qualify(name)
	}
}

func (r *reader) namespaceDefinition(n syntax.Node) {
	r.enterNamespace(n.Field("name").Text())
	r.children(n.Field("body"))
}

const functionAlias = "function "

func (r *reader) use(n syntax.Node) {
	prefix, clauses := "", n
	if group := n.Field("body"); group.OK() {
		prefix, clauses = n.Child("namespace_name").Text()+`\`, group
	}
	for clause := range clauses.Children() {
		full := strings.TrimPrefix(prefix+clause.First().Text(), `\`)
		_, alias := split(full)
		if clause.Field("alias").OK() {
			alias = clause.Field("alias").Text()
		}
		if n.Field("type").OK() || clause.Field("type").OK() || clauses.First().Field("type").OK() && prefix == "" {
			alias = functionAlias + alias
		}
		r.aliases[alias] = full
	}
}

// split parts a full name from its namespace.
func split(full string) (namespace, name string) {
	at := strings.LastIndexByte(full, '\\')
	return full[:max(at, 0)], full[at+1:]
}

// fullName resolves the name of a class as PHP does, from the file alone.
func (r *reader) fullName(written string) string {
	first, rest, qualified := strings.Cut(written, `\`)
	switch alias := r.aliases[first]; {
	case first == "":
		return rest
	case alias != "" && qualified:
		return alias + `\` + rest
	case alias != "":
		return alias
	case first == "namespace":
		written = rest
	}
	return strings.TrimPrefix(r.namespace+`\`+written, `\`)
}

func declared(full string, want nominal.Sort) *nominal.Expr {
	namespace, name := split(full)
	return nominal.Member(nominal.Package(namespace), name, want)
}

// global is a function or a constant. One that the namespace lacks is sought outside every namespace.
func (r *reader) global(written string, want nominal.Sort) *nominal.Expr {
	if full := r.aliases[functionAlias+written]; full != "" {
		return declared(full, want)
	}
	if strings.Contains(written, `\`) {
		return declared(r.fullName(written), want)
	}
	return r.Name(written, want)
}
