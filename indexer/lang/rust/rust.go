// Package rust reads Rust for package nominal. A file is a module, and the tree of modules follows the `mod` items.
//
// A macro_rules! is expanded in the file that defines it. The arguments of any other macro are read as items or expressions if they
// parse, and else as tokens. What the standard library does with the types that it is given is declared in library.txt.
package rust

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	grammar "github.com/tree-sitter/tree-sitter-rust/bindings/go"

	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

//go:embed library.txt
var signatures string

// Dialect returns the description of Rust.
func Dialect() *nominal.Dialect {
	parser := syntax.NewGrammar(grammar.Language)
	return &nominal.Dialect{
		Version: 3, Separator: "::", Traits: true, Converts: true, IndexMember: "index", LenderMember: "deref",
		Module: module, Reach: reach,
		Match: func(file string) string {
			if strings.HasSuffix(file, ".rs") || path.Base(file) == manifestName {
				return "rust"
			}
			return ""
		},
		Extract: func(b *nominal.Builder, src []byte) error {
			if path.Base(b.Path) == manifestName {
				readManifest(b, src)
				return nil
			}
			root, err := b.Parse(parser, src)
			if err == nil {
				r := &reader{
					Builder: b, parser: parser, declared: map[string]bool{}, empty: map[*nominal.Expr]string{},
					rules: map[string][]rule{}, expander: expander{budget: expansionBudget * len(src)},
				}
				r.file(root)
			}
			return err
		},
		Library: nominal.Vocabulary{
			Signatures: signatures, Root: "Any",
			Names: `std core alloc Option Some None Result Ok Err Vec String Box Default Clone Copy Debug Eq PartialEq Ord PartialOrd
				Hash Send Sync Sized Drop From Into TryFrom TryInto AsRef AsMut Iterator IntoIterator Fn FnMut FnOnce ToString drop
				u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 bool char str
				assert assert_eq assert_ne debug_assert debug_assert_eq format print println eprintln write writeln vec panic
				unreachable unimplemented todo matches cfg concat stringify env include_str include_bytes`,
			Members: `len is_empty push push_str insert contains contains_key extend clear to_string into try_into as_str as_bytes
				is_some is_none is_ok is_err starts_with ends_with split trim join parse fmt eq cmp hash write write_all read flush
				collect count sum min max enumerate zip fold sort send`,
			Derived:     "clone default to_owned",
			Transparent: "Box Rc Arc Pin Cow Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard Lazy LazyLock ManuallyDrop",
			Same: `new with_capacity from default clone cloned copied to_owned to_vec as_ref as_mut as_deref as_slice iter iter_mut
				into_iter drain rev skip take filter peekable chain ok ok_or ok_or_else or or_else map_err context with_context`,
			Item:    "unwrap expect unwrap_or unwrap_or_else unwrap_or_default into_inner or_insert or_insert_with or_default get_or_init",
			Wrapped: "get get_mut first last first_mut last_mut pop next peek find entry values values_mut lock borrow borrow_mut upgrade",
			Each:    "map and_then for_each filter filter_map flat_map find find_map any all position retain is_some_and sort_by_key",
		},
	}
}

type reader struct {
	*nominal.Builder
	parser *syntax.Grammar
	place

	declared map[string]bool          // the names of the file's types so far
	empty    map[*nominal.Expr]string // the values of the locals that start with nothing in them, and their types' names

	crates, macros *nominal.Expr     // the scopes around every module
	inBlock        item              // what the impl block that is open says of its items
	rules          map[string][]rule // of the macros that the file has defined so far
	expander       expander
	macroDepth     int
	inExample      bool // whose items are no symbols of the file
}

// place is the module that is being read.
type place struct {
	module *nominal.Expr
	inline []string // the names of the inline modules that lead to it
	parent *nominal.Expr
}

func (r *reader) file(root syntax.Node) {
	r.EnterModules()
	r.crates = r.Scope
	r.EnterPackage("")
	r.macros = r.Scope
	r.Home = r.EnterLocal("")
	r.place = place{module: r.Home, parent: nominal.Module(superSpecifier)}
	r.Import(r.Home, superSpecifier, r.parent) // for super::super
	r.items(root)
	r.examples(root.Text(), root.Line())

	hasCases := slices.ContainsFunc(r.Symbols, func(s graph.Symbol) bool { return s.Flags&graph.TestCase != 0 })
	switch name := path.Base(r.Path); {
	case !r.inTestFolder() && name != "tests.rs" && name != "test.rs" && !strings.HasSuffix(name, "_tests.rs") &&
		!strings.HasSuffix(name, "_test.rs"):
		if hasCases {
			r.Flags |= graph.InlineTests
		}
	case hasCases || r.Flags&graph.InlineTests != 0:
		r.Flags = r.Flags&^graph.InlineTests | graph.TestFile
	default:
		r.Flags |= graph.TestSupport
	}
}

func (r *reader) inTestFolder() bool { return strings.Contains("/"+r.Path, "/tests/") }
