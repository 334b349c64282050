package nominal

import (
	"context"
	"strings"
	"sync"

	"mars/indexer/framework"
	"mars/indexer/lang"
)

// version changes whenever this package would encode or link a file differently.
const version = 6

// Reach says how surely a file can name a declaration of another.
type Reach uint8

// The degrees of reach. Of two declarations that differ in nothing else, the nearer one counts.
const (
	Hidden Reach = iota
	Unsure
	Declared // it names the declaration, but does not see it
	Visible
	Near
	own
)

// A Dialect is one language. Its hooks may read other files only through the Resolver.
type Dialect struct {
	// Version counts the changes to the language's extractor and hooks.
	Version int
	// Match is that of lang.Language.
	Match func(path string) string
	// Extract describes a file to the Builder. An error skips the file.
	Extract func(b *Builder, src []byte) error
	// Separator joins the parts of a qualified name.
	Separator string

	// Module finds what a Module's specifier, in a file, stands for. Several files are alternatives
	// unless sure is set.
	Module func(r *Resolver, from, specifier string) (spaces []Space, sure bool)
	// Reach judges a declaration of a shared namespace, or an Extension. Without it all are Visible.
	Reach func(r *Resolver, from string, d *Decl) Reach
	// Synonyms lists the other names that a member may have in a language of the same family.
	Synonyms func(name string) []string

	// Packages: a path may lead through namespaces that nothing declares.
	Packages bool
	// Labels: a call must repeat the labels of the parameters, in order.
	Labels bool
	// Converts: an argument may be converted to a parameter's class with no sign in the source.
	Converts bool
	// Subtypes: a call runs the most specific overload that its arguments' types admit, as in Java, and a lambda can be
	// passed as an interface with one method.
	Subtypes bool
	// Reifies: a call runs the best overload as C# judges that, where type arguments and generic methods count too.
	Reifies bool
	// Traits: a method implements only the interface that its block names.
	Traits bool
	// ByArgument: a call also finds the functions in the namespaces of its arguments' types.
	ByArgument bool
	// Instantiates: a generic function chooses its overloads anew for each type that it is used with.
	Instantiates bool
	// Includes: an import takes in a file's text. Otherwise it runs nothing, and impact does not follow it.
	Includes bool
	// Narrows: a value may have more members than its declared type, after a type test.
	Narrows bool
	// Ducks: nothing holds a value to the type that it seems to have, so a call may reach any method of its name, and
	// outside code is as likely to return the repo's values as its own. Constructors are inherited.
	Ducks bool
	// OpenExtensions: an Extension lies in a class of which no value exists. So a call that may reach one links to it
	// and to that class, even if the receiver is unknown.
	OpenExtensions bool
	// IndexMember names the method behind x[i], and ItemMember the one behind x->y.
	IndexMember, ItemMember string
	// LenderMember names the method whose result has the members that its own type lacks.
	LenderMember string

	Library Vocabulary

	once  sync.Once
	words map[string]meaning
	types map[string]*libraryType
}

// Vocabulary describes a language's library by name.
type Vocabulary struct {
	// Signatures declares the types that matter most, in the form that signatures.go gives.
	Signatures string
	// Root is the one of them whose members every value has.
	Root string
	// Boxes names the class that stands for each primitive type where an object is needed.
	Boxes map[string]string

	// The other fields list words, apart by spaces. Those for methods serve where Signatures says nothing.
	Names       string // need no declaration
	Members     string // so common that a call on an unknown receiver is no evidence for the repo's
	Derived     string // methods that a repo's type has without declaring them, and that return that type
	Plain       string // supertypes that call only methods which the extractor marks as implicit
	Transparent string // types that lend their argument's members
	Same        string // methods that return their receiver, or a view of its items
	Item        string // methods that return an item
	Wrapped     string // methods that return an item, or the items, in another container
	Each        string // methods that hand each item to a lambda
	Itself      string // methods of any value that hand it to a lambda
	Within      string // methods of any value that make it a lambda's receiver
}

type meaning uint16

const (
	libraryName meaning = 1 << iota
	libraryMember
	derived
	plain
	transparent
	yieldsSame
	yieldsItem
	yieldsWrapped
	passesItem
	passesItself
	passesReceiver
	described // some type of Signatures has a member of this name
)

func (d *Dialect) means(word string, m meaning) bool {
	d.once.Do(d.readLibrary)
	return d.words[word]&m != 0
}

// libraryType returns nil for a type that Signatures does not declare.
func (d *Dialect) libraryType(name string) *libraryType {
	d.once.Do(d.readLibrary)
	return d.types[name]
}

func (d *Dialect) readLibrary() {
	l := &d.Library
	d.words, d.types = map[string]meaning{}, parseSignatures(l.Signatures)
	for m, list := range map[meaning]string{
		libraryName: l.Names, libraryMember: l.Members, libraryMember | derived: l.Derived, plain: l.Plain, transparent: l.Transparent,
		libraryMember | yieldsSame: l.Same, libraryMember | yieldsItem: l.Item, libraryMember | yieldsWrapped: l.Wrapped,
		libraryMember | passesItem: l.Each, libraryMember | passesItself: l.Itself, libraryMember | passesReceiver: l.Within,
	} {
		for word := range strings.FieldsSeq(list) {
			d.words[word] |= m
		}
	}
	for _, t := range d.types {
		for name := range t.members {
			d.words[name] |= described
		}
	}
}

// family is the languages whose files can name each other's declarations.
type family struct {
	name     string
	dialects []*Dialect
}

// Family returns the Language that reads the dialects as one program.
func Family(name string, dialects ...*Dialect) lang.Language { return &family{name, dialects} }

func (f *family) Name() string { return f.name }

func (f *family) Version() int {
	sum := 1000 * version
	for _, d := range f.dialects {
		sum += d.Version
	}
	return sum
}

func (f *family) Match(path string) string {
	_, label := f.dialectOf(path)
	return label
}

func (f *family) dialectOf(path string) (*Dialect, string) {
	for _, d := range f.dialects {
		if label := d.Match(path); label != "" {
			return d, label
		}
	}
	return nil, ""
}

func (f *family) key(key string) string { return f.name + ":" + key }

func (f *family) Extract(_ context.Context, path string, src []byte) (*lang.Facts, error) {
	dialect, label := f.dialectOf(path)
	b := newBuilder(f, dialect, path)
	if err := dialect.Extract(b, src); err != nil {
		return nil, err
	}
	facts := b.finish()
	framework.DescribeTree(facts, label, src, b.root)
	return facts, nil
}

func (f *family) NewLinker() lang.Linker { return &linker{family: f} }
