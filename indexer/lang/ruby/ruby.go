// Package ruby reads Ruby.
//
// Constants lie in one namespace that all files share, and each opening of a class or a module is a part of it, so a
// name binds in the same way whether a require, an autoload or Zeitwerk brings it in. A value's class is known where it
// follows from `new`, an assignment or the last expression of a method. Other calls link by name.
//
// Test selection does not rest on those types: each call, and each symbol, may reach every method of its name in a class
// that the test uses. What is computed (send, const_get, eval) is noted for package framework.
package ruby

import (
	"path"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-ruby/bindings/go"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

// coreNames are the classes and modules that Ruby has made before any file loads.
const coreNames = `Object BasicObject Kernel Module Class Comparable Enumerable Enumerator String Symbol Integer Float Numeric Array Hash
	Set Range Regexp Proc Method NilClass TrueClass FalseClass Time Date DateTime File Dir IO StringIO Pathname Struct Data Thread Mutex
	Math ENV ARGV JSON Exception StandardError RuntimeError ArgumentError TypeError NameError NotImplementedError`

// protocols are the methods that Ruby and its libraries call on whatever they are given.
const protocols = `to_s to_str to_a to_ary to_h to_hash to_i to_int to_f to_sym to_proc to_io to_path to_json as_json to_yaml to_param
	to_liquid inspect pretty_print hash eql? coerce succ each each_pair call close read gets write puts print flush rewind size length
	empty? key? include? fetch dig message full_message backtrace exception method_missing respond_to? respond_to_missing? const_missing
	inherited included extended prepended method_added initialize_copy initialize_dup initialize_clone marshal_dump marshal_load
	encode_with init_with deconstruct deconstruct_keys matches? freeze dup clone new`

// Dialect returns the description of Ruby.
func Dialect() *nominal.Dialect {
	parser := syntax.NewGrammar(grammar.Language)
	return &nominal.Dialect{
		Version: 1, Separator: "::", Ducks: true, Converts: true, Includes: true, Module: required,
		Match: func(file string) string {
			if ext := path.Ext(file); ext == ".rb" || ext == ".rake" || ext == ".ru" {
				return "ruby"
			}
			return ""
		},
		Extract: func(b *nominal.Builder, src []byte) error {
			root, err := b.Parse(parser, src)
			if err == nil {
				(&reader{Builder: b, symbolsSeen: map[mention]bool{}}).file(root)
			}
			return err
		},
		Library: nominal.Vocabulary{
			Names: coreNames,
			Members: `new class name to_s to_a to_h to_i to_f to_sym inspect hash each each_with_index each_pair map flat_map select reject find
				any? all? none? include? key? empty? nil? is_a? respond_to? size length count first last keys values fetch merge merge! delete push
				pop shift unshift concat join split strip gsub sub match match? start_with? end_with? freeze dup clone call raise require puts
				print format read write close message sort min max sum slice replace clear index encode`,
			Plain:   "Object BasicObject Comparable Enumerable Struct Data Singleton Forwardable StandardError RuntimeError ArgumentError",
			Derived: "dup clone freeze tap instance find find_by find_by! create create! reload",
		},
	}
}

// fileKey, with a file's name less its extension, is published by that file.
const fileKey = "file "

// required finds the files that a require may mean. A specifier that starts with a dot is from the file's own folder;
// any other may be below any folder of the load path.
func required(r *nominal.Resolver, from, specifier string) (files []nominal.Space, sure bool) {
	name := strings.TrimSuffix(specifier, ".rb")
	if strings.HasPrefix(name, ".") {
		if file := path.Join(path.Dir(from), name) + ".rb"; r.Exists(file) {
			files = append(files, nominal.Space{File: file})
		}
		return files, true
	}
	for _, e := range r.Published(fileKey + path.Base(name)) {
		if folder, ok := strings.CutSuffix("/"+e.Path, "/"+name+".rb"); ok && (folder == "" || slices.Contains(loadPaths, path.Base(folder))) {
			files = append(files, nominal.Space{File: e.Path})
		}
	}
	return files, len(files) == 1
}

var loadPaths = []string{"lib", "test", "tests", "spec", "src", "app"}

// side says which methods of its class a value has. Linking tells the two apart as it would two overloads: a class method
// takes one parameter, and a call on a class passes one argument.
type side uint8

const (
	instanceSide side = iota
	classSide
	bothSides
)

// A value is what an expression holds. The zero value is unknown.
type value struct {
	of   *nominal.Expr
	side side
}

type mention struct {
	from int32
	name string
}

type reader struct {
	*nominal.Builder
	frame
	symbolsSeen map[mention]bool
}

// frame is what the reader knows of the class and the method that it is in.
type frame struct {
	class   *nominal.Decl // nil at the top level
	home    *nominal.Expr // where its members go, even from inside a method
	self    side
	defines side // of a plain def
	private bool
	method  string           // the name that super calls
	inBody  bool             // directly in a class's body, or in a block there
	locals  map[string]value // a def or a class hides those around it
}

func (r *reader) file(root syntax.Node) {
	name := path.Base(r.Path)
	stem := strings.TrimSuffix(name, path.Ext(name))
	r.Publish(fileKey+stem, "")
	folders := strings.Split(path.Dir(r.Path), "/")
	inFolder := slices.ContainsFunc(folders, func(folder string) bool { return folder == "test" || folder == "tests" || folder == "spec" })
	switch {
	case namesTest(stem, inFolder, folders):
		r.Flags |= graph.TestFile
	case inFolder && folders[0] != "lib" && folders[0] != "app":
		r.Flags |= graph.TestSupport
	}
	r.EnterPackage("")
	r.locals = map[string]value{}
	r.children(root)
	// A Rakefile may give any pattern, so a class that has cases is a test whatever its file is called.
	if !slices.Contains(folders, "support") && !strings.Contains(stem, "helper") && slices.ContainsFunc(r.Symbols, func(s graph.Symbol) bool {
		return s.Flags&graph.TestCase != 0 && strings.Contains(r.Symbols[s.Parent].Signature, "<")
	}) {
		r.Flags = r.Flags&^graph.TestSupport | graph.TestFile
	}
}

func namesTest(stem string, inFolder bool, folders []string) bool {
	if strings.Contains(stem, "helper") && !strings.HasSuffix(stem, "_test") && !strings.HasSuffix(stem, "_spec") {
		return false
	}
	if !inFolder { // an application may well have a model of an A/B test
		return (strings.HasSuffix(stem, "_test") || strings.HasSuffix(stem, "_spec")) &&
			!slices.Contains(folders, "lib") && !slices.Contains(folders, "app")
	}
	return strings.HasSuffix(stem, "_test") || strings.HasSuffix(stem, "_spec") ||
		(strings.HasPrefix(stem, "test_") || strings.HasPrefix(stem, "spec_")) && !slices.Contains(folders, "support") && stem != "test_case"
}
