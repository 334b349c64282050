// Package cpp reads C and C++, which share headers and most of their syntax.
//
// The preprocessor is not run. Every branch of a conditional is read, a macro is a symbol that uses
// the names in its body, and a name is exact only where a chain of includes leads to its declaration.
package cpp

import (
	"path"
	"slices"
	"strings"

	cgrammar "github.com/tree-sitter/tree-sitter-c/bindings/go"
	cppgrammar "github.com/tree-sitter/tree-sitter-cpp/bindings/go"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// Dialect returns the description of C and C++.
func Dialect() *nominal.Dialect {
	c, cpp := syntax.NewGrammar(cgrammar.Language), syntax.NewGrammar(cppgrammar.Language)
	return &nominal.Dialect{
		Version: 2, Separator: "::", Converts: true, ByArgument: true, Instantiates: true, Includes: true,
		IndexMember: "operator[]", ItemMember: "operator->",
		Match: match, Module: included, Reach: reach,
		Extract: func(b *nominal.Builder, src []byte) error {
			plain := preprocess(src)
			r := &reader{Builder: b, globals: map[int32]*nominal.Decl{}, header: isHeader(b.Path),
				isC: match(b.Path) == "c" && (!plain.looksLikeCPP || !isHeader(b.Path))}
			grammar := cpp
			if r.isC {
				grammar = c
			}
			root, err := b.Parse(grammar, plain.source)
			if err == nil {
				r.file(root, plain)
			}
			return err
		},
		Library: nominal.Vocabulary{
			Names: `std NULL errno stdin stdout stderr FILE assert malloc calloc realloc free abort exit memcpy memmove memset memcmp
				strlen strcmp strncmp printf fprintf snprintf __cplusplus __VA_ARGS__`,
			Members: "size empty clear push_back emplace_back pop_back insert emplace erase resize reserve data c_str append assign swap " +
				"count length substr reset first second load store",
			Same:    "begin end cbegin cend rbegin rend find lower_bound upper_bound",
			Item:    "front back at top value",
			Wrapped: "get release lock",
		},
	}
}

func match(file string) string {
	switch path.Ext(file) {
	case ".c", ".h":
		return "c"
	case ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".h++", ".ipp", ".inl", ".tpp":
		return "cpp"
	}
	return ""
}

func isHeader(file string) bool { return !strings.HasPrefix(path.Ext(file), ".c") }

type reader struct {
	*nominal.Builder
	header, isC bool

	own     *nominal.Expr           // the file's scope, for its includes
	globals map[int32]*nominal.Decl // the functions, variables and macros at the top level, by symbol
	private bool                    // inside a namespace with no name
}

func (r *reader) file(root syntax.Node, plain *preprocessed) {
	r.Publish(fileKey+path.Base(r.Path), "")
	r.EnterPackage("")
	r.own = r.EnterLocal("")
	r.children(root)
	r.directives(plain)

	name := strings.ToLower(strings.TrimSuffix(path.Base(r.Path), path.Ext(r.Path)))
	words := strings.FieldsFunc(name, func(c rune) bool { return c == '_' || c == '-' || c == '.' })
	named := len(words) > 0 && (isTestWord(words[0]) || isTestWord(words[len(words)-1]))
	inFolder := slices.ContainsFunc(strings.Split(strings.ToLower(path.Dir(r.Path)), "/"), isTestWord)
	runs := slices.ContainsFunc(r.Symbols, func(s graph.Symbol) bool { return s.Flags&graph.TestCase != 0 || inFolder && s.Name == "main" })
	switch {
	case runs, named && !r.header:
		r.Flags |= graph.TestFile
	case named, inFolder:
		r.Flags |= graph.TestSupport
	case !r.header:
		r.MayDefineUnseen()
	}
}

func isTestWord(word string) bool {
	return word == "test" || word == "tests" || word == "unittest" || word == "unittests"
}
