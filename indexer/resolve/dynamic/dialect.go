package dynamic

import (
	"strings"
	"sync"

	"mars/indexer/lang"
)

// A Dialect is what a language tells the resolver. Hooks may read other files only through the
// Tree or the Resolver that they are given.
type Dialect struct {
	// Qualifier returns what precedes the qualified names of a file's symbols, with its final dot.
	Qualifier func(path string) string
	// Prelude extracts declarations, in the language itself, of the library types that hold or
	// return the repo's values. They lead to no edges.
	Prelude func() (*lang.Facts, error)

	// Constructors names the members that run when a class is instantiated. They never override.
	Constructors []string
	// CallMember, IterateMember and IndexMember name the methods behind x(), iteration and x[i].
	CallMember, IterateMember, IndexMember string
	// SubclassHook, if set, names a member that is handed each subclass as it is defined.
	SubclassHook string
	// ModuleHook, if set, names a top-level function that is asked for each name that its module lacks.
	ModuleHook string
	// TupleType is the prelude's class that lends a Tuple its methods.
	TupleType string
	// DefaultExport, if set, names the export that is the whole module where there is no other.
	DefaultExport string

	// LibraryMembers lists, apart by spaces, the method names that are so common in the language's
	// library that a call on an unknown receiver is no evidence for the repo's method of that name.
	LibraryMembers string
	// LibraryNames lists the names that need no declaration.
	LibraryNames string

	once           sync.Once
	prelude        map[string][]*Node
	preludeErr     error
	libraryMembers map[string]bool
	libraryNames   map[string]bool
}

// Modules finds the files behind imports, for one refresh. It is used from many goroutines.
type Modules interface {
	// Import resolves the specifier of a Module that occurs in a file.
	Import(t *lang.Tree, from, specifier string) Import
	// Submodule returns the module that is a member of another by its place on disk, or "".
	Submodule(t *lang.Tree, module, name string) string
	// Group lists the files that the name of a Module stands for in a LoadsAll or a UsesAll.
	Group(t *lang.Tree, from, name string) []string
	// Ambient resolves a name that a file neither declares nor imports. It may return nothing.
	Ambient(r *Resolver, from, name string) Result
}

// Import is what a specifier leads to. The zero Import is a module from outside the repo.
type Import struct {
	Path    string // need not exist, if the module is only a folder
	Guessed bool   // another setting of the build could lead elsewhere
	Missing string // the module's name, if it should be in the repo and is not
	Outside bool   // with Missing: it is more likely a dependency than a deleted file
}

func (d *Dialect) load() error {
	d.once.Do(func() {
		d.libraryMembers, d.libraryNames = Words(d.LibraryMembers), Words(d.LibraryNames)
		d.prelude, d.preludeErr = loadPrelude(d.Prelude)
	})
	return d.preludeErr
}

func loadPrelude(extract func() (*lang.Facts, error)) (map[string][]*Node, error) {
	facts, err := extract()
	if err != nil {
		return nil, err
	}
	prelude, library := map[string][]*Node{}, &unit{}
	for _, e := range facts.Exports {
		if name, ok := strings.CutPrefix(e.Key, declarationKey(facts.Symbols[0].QualifiedName, "")); ok {
			if prelude[name], err = unpackDeclaration(e.Value, library); err != nil {
				return nil, err
			}
		}
	}
	return prelude, nil
}

// Words returns the set of the words in a list.
func Words(list string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}
