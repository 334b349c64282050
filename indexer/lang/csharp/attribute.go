package csharp

import (
	"iter"
	"slices"
	"strings"

	"mars/indexer/framework"
	"mars/indexer/graph"
	"mars/indexer/lang/syntax"
	"mars/indexer/resolve/nominal"
)

const attributeSuffix = "Attribute"

// attributesOf yields the attributes of a declaration, each with its simple name less any "Attribute".
func attributesOf(declaration syntax.Node) iter.Seq2[string, syntax.Node] {
	return func(yield func(string, syntax.Node) bool) {
		for list := range declaration.Children() {
			if list.Kind() == "preproc_if_in_attribute_list" {
				list = list.Child("attribute_list")
			}
			if list.Kind() != "attribute_list" {
				continue
			}
			for n := range list.Children() {
				if n.Kind() == "attribute" && !yield(strings.TrimSuffix(nameOf(lastName(n.Field("name"))), attributeSuffix), n) {
					return
				}
			}
		}
	}
}

// attributes reads those of the current symbol.
func (r *reader) attributes(declaration syntax.Node) {
	for name, n := range attributesOf(declaration) {
		r.attribute(n)
		switch name {
		case "ModuleInitializer", "AssemblyInitialize", "AssemblyCleanup", "SetUpFixture", "CollectionDefinition", "Generator":
			framework.Note(r.Facts, framework.Startup, r.From, n.Line())
		case "TestFixture", "TestClass", "Binding": // the last holds the steps of SpecFlow's or Reqnroll's features
			r.Flags |= graph.TestFile
		}
	}
}

// attribute reads one as the construction of its class, whose name may be written short.
func (r *reader) attribute(n syntax.Node) {
	written := n.Field("name")
	last := lastName(written)
	name, arity := strings.TrimSuffix(nameOf(last), attributeSuffix), len(r.types(last.Child("type_argument_list")))
	named := func(name string) *nominal.Expr { return r.Name(typeName(name, arity), nominal.Types) }
	if written.Kind() == "qualified_name" {
		qualifier := r.typ(written.Field("qualifier"))
		named = func(name string) *nominal.Expr {
			return nominal.Member(qualifier, typeName(name, arity), nominal.Types)
		}
	}
	r.Use(nominal.Exposes, named(name), last.Line())
	call := nominal.New(named(name + attributeSuffix))
	for arg := range n.Child("attribute_argument_list").Children() {
		if text := arg.Last().Text(); arg.Last().Kind() == "string_literal" && word().FindString(text) == strings.Trim(text, `"`) {
			r.Use(nominal.Exposes, nominal.Member(nil, word().FindString(text), operand), arg.Line()) // as in MemberData("Cases")
		}
		if value := r.expr(arg.Last()); !arg.Has("=") {
			call.AddArgument(nameOf(arg.Field("name")), value)
		}
	}
	r.Use(nominal.Calls, call, last.Line())
}

var (
	// conventions are the methods that the compiler, the runtime or a host calls by name.
	conventions = strings.Fields(`ToString Equals GetHashCode CompareTo Dispose DisposeAsync GetEnumerator GetAsyncEnumerator MoveNext
		MoveNextAsync GetAwaiter GetResult OnCompleted Deconstruct GetPinnableReference Slice PrintMembers Main Invoke InvokeAsync
		Configure ConfigureServices ConfigureContainer TryParse BindAsync GetObjectData GetBaseException`)
	// remarks are the attributes by which nothing finds a method.
	remarks = strings.Fields(`Obsolete MethodImpl Pure Conditional SuppressMessage UnconditionalSuppressMessage EditorBrowsable
		DebuggerStepThrough DebuggerHidden DebuggerNonUserCode StackTraceHidden ExcludeFromCodeCoverage DoesNotReturn NotNull CanBeNull
		NotNullIfNotNull MemberNotNull MemberNotNullWhen MaybeNull CLSCompliant RequiresUnreferencedCode RequiresDynamicCode PublicAPI`)
)

// calledUnasked says what makes a test runner, the compiler or a framework call a method.
func calledUnasked(name string, method syntax.Node) (flags graph.SymbolFlags) {
	if slices.Contains(conventions, name) {
		flags = graph.Implicit
	}
	for attribute := range attributesOf(method) {
		switch {
		case endsInAny(attribute, "Fact", "Theory", "Test", "TestCase", "TestCaseSource", "TestMethod"):
			return graph.TestCase
		case endsInAny(attribute, "SetUp", "TearDown", "Initialize", "Cleanup"):
			flags |= graph.TestSetup
		case !slices.Contains(remarks, attribute):
			flags |= graph.Implicit
		}
	}
	return flags
}
