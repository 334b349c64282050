package golang

import (
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"

	"mars/indexer/graph"
	"mars/indexer/lang"
	"mars/indexer/pack"
)

// contract is what an interface publishes of itself, so that the file of each type
// can find the interfaces that it satisfies.
type contract struct {
	unit
	ref     lang.Ref
	name    string
	embeds  bool
	methods []contractMethod // those that it declares itself
}

type contractMethod struct {
	name, key string
	shape     shape
}

// publishInterface exports the interface at decls[at] under each method that it
// declares or, if there are none, under each name that it embeds.
func publishInterface(facts *lang.Facts, pkg string, decls []declaration, at int) {
	spec, _ := decls[at].node.(*ast.TypeSpec)
	body, _ := spec.Type.(*ast.InterfaceType)
	var asking, embedding []string
	embeds := false
	for _, member := range body.Methods.List {
		embeds = embeds || len(member.Names) == 0
		if name := lastName(bareType(member.Type)); len(member.Names) == 0 && name != nil {
			embedding = append(embedding, embeddingKey(name.Name))
		}
	}
	var w pack.Writer
	w.Text(pkg)
	w.Text(spec.Name.Name)
	w.Text(decls[at].key)
	w.Bool(embeds)
	for i := at + 1; i < len(decls) && decls[i].parent == int32(at+1); i++ {
		if signature := decls[i].funcType(); signature != nil {
			s := shapeOf(signature)
			w.Text(decls[i].name.Name)
			w.Text(decls[i].key)
			w.Int(int(s.hash))
			w.Int(int(s.arity))
			w.Bool(s.plain)
			asking = append(asking, askingKey(decls[i].name.Name))
		}
	}
	if len(asking) == 0 {
		asking = embedding
	}
	// A type that lacks a few of the methods may embed an opaque type that has them;
	// one that lacks this many does not count.
	for _, key := range asking[:min(len(asking), 8)] {
		facts.Export(key, w)
	}
}

// contracts returns the interfaces under a key, and depends on it.
func (w *walker) contracts(key string) []*contract {
	w.Depend(lang.HashKey(key))
	return once(&w.interfaces, key, func() (all []*contract) {
		for _, e := range w.peek(key) {
			r := pack.NewTextReader(e.Value)
			c := &contract{unit: unit{dir: path.Dir(e.Path), name: r.Text(), tests: isTestFile(e.Path)}, name: r.Text()}
			c.ref, c.embeds = lang.Ref{Path: e.Path, Key: r.Text()}, r.Bool()
			for r.More() {
				c.methods = append(c.methods, contractMethod{r.Text(), r.Text(), shape{uint32(r.Int()), uint16(r.Int()), r.Bool()}})
			}
			all = append(all, c)
		}
		return all
	})
}

// implementer is a type whose interfaces are being sought.
type implementer struct {
	*walker
	spec    *ast.TypeSpec
	named   *types.Named
	methods map[string]*types.Func
	opaque  bool // it may have more methods than those
}

// implementations links a type to the repo's interfaces that it satisfies, and its methods to theirs.
func (w *walker) implementations(spec *ast.TypeSpec) {
	w.nameHash(w.pkg.dir, spec.Name.Name)
	object := w.pkg.types.Scope().Lookup(spec.Name.Name)
	if object == nil || object.Pos() != spec.Name.Pos() || spec.Assign.IsValid() {
		return
	}
	named := namedType(object.Type())
	if named == nil || types.IsInterface(named) {
		return
	}
	t := &implementer{walker: w, spec: spec, named: named, methods: map[string]*types.Func{}, opaque: embedsOpaque(named, 0)}
	var keys []string
	for _, method := range methodsOf(named) {
		t.methods[method.Name()] = method
		keys = append(keys, askingKey(method.Name()))
	}
	tried := map[lang.Ref]bool{}
	for i := 0; i < len(keys); i++ {
		for _, c := range w.contracts(keys[i]) {
			if !t.mayFit(c) || tried[c.ref] {
				continue
			}
			tried[c.ref] = true
			if confidence := t.fit(c); confidence != "" {
				t.linkContract(c, confidence)
				keys = append(keys, embeddingKey(c.name))
			}
		}
	}
}

// method returns the symbol of one of the type's methods, or nil.
func (t *implementer) method(name string) *target {
	if method := t.methods[name]; method != nil {
		return t.targetOf(method)
	}
	return nil
}

// mayLack reports whether a method that the type does not seem to have may come from an opaque type.
func (t *implementer) mayLack(name string) bool { return t.opaque && calledByStandardLibrary()[name] }

// mayFit rules out an interface by the names and shapes of its methods.
func (t *implementer) mayFit(c *contract) bool {
	for _, wanted := range c.methods {
		method := t.methods[wanted.name]
		if method == nil {
			if t.mayLack(wanted.name) {
				continue
			}
			return false
		}
		if !token.IsExported(wanted.name) && method.Pkg().Path() != c.dir {
			return false
		}
		if has := t.targetOf(method); has != nil &&
			(has.shape.arity != wanted.shape.arity || has.shape.plain && wanted.shape.plain && has.shape != wanted.shape) {
			return false
		}
	}
	return true
}

// fit returns how surely the type satisfies an interface that it may fit, or "".
func (t *implementer) fit(c *contract) graph.Confidence {
	if !c.embeds && !slices.ContainsFunc(c.methods, func(wanted contractMethod) bool {
		has := t.method(wanted.name)
		return has == nil || !wanted.shape.plain || has.shape != wanted.shape
	}) {
		return graph.Exact
	}
	t.nameHash(c.dir, c.name)
	declaring := t.pkg
	if c.dir != t.pkg.dir || c.unit.name != t.pkg.name {
		declaring = t.world.declarer(unitName{c.unit, c.name})
	}
	object := declaring.types.Scope().Lookup(c.name)
	if object == nil {
		return ""
	}
	wanted, ok := object.Type().Underlying().(*types.Interface)
	if !ok {
		return ""
	}
	confidence := graph.Exact
	if embedsOpaque(object.Type(), 0) || !wanted.IsMethodSet() {
		confidence = graph.Candidate // it asks for more than is checked here
	}
	for method := range wanted.Methods() {
		switch has := t.methods[method.Name()]; {
		case has == nil && t.mayLack(method.Name()):
			confidence = graph.Candidate
		case has == nil || has.Id() != method.Id():
			return ""
		case t.sameSignature(has, method):
		case isGeneric(object.Type()) && (&comparison{lenient: true}).same(has.Type(), method.Type()):
			confidence = graph.Candidate // spellings differ by the type arguments, and *T of an opaque T is itself opaque
		default:
			return ""
		}
	}
	return confidence
}

func isGeneric(t types.Type) bool {
	named := namedType(t)
	return named != nil && named.TypeParams().Len() > 0
}

// sameSignature compares by type, and where a type is opaque by its spelling.
func (t *implementer) sameSignature(a, b *types.Func) bool {
	var c comparison
	if !c.same(a.Type(), b.Type()) {
		return false
	}
	x, y := t.targetOf(a), t.targetOf(b)
	return !c.guessed || x == nil || y == nil || x.shape == y.shape
}

func (t *implementer) linkContract(c *contract, confidence graph.Confidence) {
	link := t.link(t.spec.Name, graph.Implements, confidence)
	link.To = c.ref
	t.Add(link)
	if !c.embeds && t.inheritsWhole(c) {
		return
	}
	for _, wanted := range c.methods {
		has := t.method(wanted.name)
		if has == nil {
			continue
		}
		for v := has.first; v != nil; v = v.variant {
			link := t.link(t.spec.Name, graph.Implements, confidence)
			link.To = lang.Ref{Path: c.ref.Path, Key: wanted.key}
			if v.file == t.skeleton {
				link.From, link.Line = v.index, t.Symbols[v.index].NameLine
			} else {
				link.Inherited = v.ref()
			}
			if v.ref() != link.To {
				t.Add(link)
			}
		}
	}
}

// inheritsWhole reports whether one embedded type supplies all of an interface's
// methods, and so has linked them already.
func (t *implementer) inheritsWhole(c *contract) bool {
	var supplier *types.TypeName
	for _, wanted := range c.methods {
		method := t.methods[wanted.name]
		if method == nil || method.Signature().Recv() == nil {
			return false
		}
		owner := namedType(method.Signature().Recv().Type())
		if owner == nil || owner.Obj() == t.named.Obj() || types.IsInterface(owner) || supplier != nil && supplier != owner.Obj() {
			return false
		}
		supplier = owner.Obj()
	}
	return true
}
