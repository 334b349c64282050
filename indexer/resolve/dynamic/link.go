package dynamic

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

type linker struct {
	dialect  *Dialect
	modules  Modules
	unpacked sync.Map // lang.KeyHash to the bindings of a declaration, which never change
}

// NewLinker returns a linker for files that a Builder described.
func NewLinker(d *Dialect, modules Modules) lang.Linker {
	return &linker{dialect: d, modules: modules}
}

// Link implements lang.Linker.
func (l *linker) Link(ctx context.Context, files []*lang.File) error {
	if err := l.dialect.load(); err != nil {
		return fmt.Errorf("read the prelude: %w", err)
	}
	for _, f := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(f.Data) == 0 {
			continue
		}
		if err := l.linkFile(f); err != nil {
			return fmt.Errorf("link %s: %w", f.Path, err)
		}
	}
	return nil
}

// fileLinker turns the uses of one file into links.
type fileLinker struct {
	*Resolver
	file    *lang.File
	weak    map[lang.Link]bool
	fanned  map[fanOut]bool
	custom  map[string]bool  // names of receivers that have a member which no library type has
	indexes map[string]int32 // of the file's symbols, by key
}

func (l *linker) linkFile(file *lang.File) error {
	r := &Resolver{
		Tree: file.Tree, linker: l, path: file.Path,
		lineages: map[*Node]*lineage{}, declarations: map[qualified][]*Node{},
		exports: map[qualified]Result{}, imports: map[qualified]Result{}, units: map[string]*unit{},
	}
	uses, err := unpackUses(file.Data, r.unit(file.Path))
	if err != nil {
		return err
	}
	r.results = make(map[*Node]Result, len(uses))
	f := &fileLinker{Resolver: r, file: file, weak: map[lang.Link]bool{}, fanned: map[fanOut]bool{}}
	f.custom = customReceivers(uses, l.dialect.libraryMembers)
	for _, u := range uses {
		r.steps = 0
		switch link := (lang.Link{From: u.from, Line: u.line, Type: graph.References}); {
		case u.node == nil:
		case u.kind == decorates:
			f.linkDecorated(link, u.node.kids)
		case u.kind == lends:
			f.linkLent(link, u.node)
		case u.kind == LoadsAll, u.kind == UsesAll:
			f.linkGroup(link, u)
		default:
			f.link(link, u, r.eval(u.node))
		}
	}
	return r.err
}

func (f *fileLinker) link(link lang.Link, u use, result Result) {
	switch u.kind {
	case Calls:
		link.Type = graph.Calls
		f.linkCall(link, u.node, result)
		return
	case Applies:
		link.Type = graph.Calls
		f.linkHeld(link, result, nil, func(v value) bool { return v.kind == functionValue || v.kind == moduleValue })
		return
	case Imports, ImportsType, Loads:
		link.Type, link.TypeOnly = graph.Imports, u.kind == ImportsType
		f.linkImport(link, u, result)
		return
	case Completes:
		f.linkClass(link, result)
		return
	case Reflects:
		f.linkEscape(link, result)
		f.linkMembers(link, result)
		return
	case Reads:
		f.linkEscape(link, result)
	case Mentions:
		link.TypeOnly = true
	case Extends:
		link.Type = graph.Extends
		result = withClasses(result)
	case Implements:
		link.Type = graph.Implements
	case Exposes:
		link.Confidence = graph.Weak
		f.linkTargets(link, result.targets, result)
		return
	default:
	}
	f.linkTargets(link, meant(result.targets, u.kind), result)
	f.linkByName(link, u.node, result)
}

// withClasses adds the classes that an expression holds to those that it names.
func withClasses(result Result) Result {
	for _, v := range result.values {
		if v.kind == classValue {
			result.addTarget(v.node)
		}
	}
	return result
}

// meant picks between declarations that share a name: a type and a value, a getter and a setter.
func meant(targets []*Node, kind UseKind) []*Node {
	if len(targets) < 2 {
		return targets
	}
	wantsType := kind == Mentions || kind == Implements
	picked := slices.DeleteFunc(slices.Clone(targets), func(n *Node) bool {
		isType := n.symbol.kind == graph.KindType || n.symbol.kind == graph.KindInterface
		return n.symbol.kind != graph.KindClass && isType != wantsType || (n.Flags&Setter != 0) != (kind == Writes)
	})
	if len(picked) == 0 {
		return targets
	}
	return picked
}

// linkTargets is exact only where the evidence leaves one target and no room for another.
func (f *fileLinker) linkTargets(link lang.Link, targets []*Node, result Result) {
	if link.Confidence == "" {
		link.Confidence = graph.Candidate
		if len(targets) == 1 && !result.guessed && result.doubt <= structural {
			link.Confidence = graph.Exact
		}
	}
	link.Direct = !result.virtual
	for _, target := range targets {
		link.To = target.ref()
		f.add(link)
	}
}

func (n *Node) ref() lang.Ref {
	return lang.Ref{Path: n.unit.path, Key: n.unit.qualifier + n.symbol.key}
}

// add keeps one of each weak link, since no trace shows where they occur.
func (f *fileLinker) add(link lang.Link) {
	if link.Confidence == graph.Weak {
		anywhere := link
		anywhere.Line = 0
		if f.weak[anywhere] {
			return
		}
		f.weak[anywhere] = true
	}
	f.file.Add(link)
}

// linkByName covers the targets that evaluation may have missed.
func (f *fileLinker) linkByName(link lang.Link, n *Node, result Result) {
	for n != nil && n.op == opBinding && n.Flags&Forward != 0 {
		if next := n.Value(); next == nil || next.op != opMember {
			break
		}
		n = n.Value() // an import, whose name may not be the one that was declared
	}
	if result.doubt == certain || n == nil || n.Name == "" || link.TypeOnly && result.doubt != undeclared {
		return
	}
	link.Name, link.Member, link.Confidence = n.Name, result.doubt != undeclared, graph.Weak
	link.Direct = result.doubt == outside
	if link.Type == graph.Calls && len(result.targets) == 0 && f.likelyOwn(n, result.doubt) {
		link.Confidence = graph.Candidate
	}
	f.add(link)
}

// likelyOwn reports whether a member that was not found is more likely the repo's than a library's.
// No code calls the private methods of what outside code made.
func (f *fileLinker) likelyOwn(member *Node, why doubt) bool {
	if why == outside {
		return len(member.Name) > 1 && member.Name[0] == '_' && member.Name[1] != '_'
	}
	return why == blind && (!f.dialect.libraryMembers[member.Name] || f.custom[receiverName(member)])
}

// customReceivers goes by the habit of giving one name to one sort of thing throughout a file: if
// token.kind occurs, token.match() is probably not a regular expression's.
func customReceivers(uses []use, library map[string]bool) map[string]bool {
	custom := map[string]bool{}
	for _, u := range uses {
		if name := receiverName(u.node); len(name) > 1 && !library[u.node.Name] {
			custom[name] = true
		}
	}
	return custom
}

func receiverName(member *Node) string {
	if member == nil || member.op != opMember {
		return ""
	}
	receiver := member.kid(0)
	if receiver != nil && receiver.op == opUnion {
		receiver = receiver.kid(0)
	}
	if receiver == nil {
		return ""
	}
	return receiver.Name
}

// linkCall links to what the callee names, and then to what it holds: the function behind a
// variable, the constructor of a class, the call method of an instance.
func (f *fileLinker) linkCall(link lang.Link, callee *Node, result Result) {
	named := meant(result.targets, Calls)
	if hasAny(named, Getter, true) {
		read := link
		read.Type = graph.References
		f.linkTargets(read, named, result)
	} else {
		f.linkTargets(link, named, result)
	}
	f.linkByName(link, callee, result)
	f.linkHeld(link, result, named, func(value) bool { return true })
}

// linkHeld links to what runs when the chosen values are called, but for what is linked already.
func (f *fileLinker) linkHeld(link lang.Link, result Result, linked []*Node, chosen func(value) bool) {
	values := f.concrete(result.values)
	for _, v := range values {
		if !chosen(v) {
			continue
		}
		held := f.runs(v)
		held.guessed = held.guessed || result.guessed || result.doubt > structural || v.guessed || !v.precise || len(values) > 1
		for i, target := range held.targets {
			if !slices.ContainsFunc(linked, target.sameSymbol) {
				f.linkTargets(link, held.targets[i:i+1], held)
			}
		}
	}
}

// runs returns the declarations that run when v is called.
func (f *fileLinker) runs(v value) Result {
	var result Result
	switch v.kind {
	case functionValue:
		result.addTarget(v.node)
		result.virtual = !v.precise
	case classValue:
		result.addTarget(v.node)
		result = result.Or(f.constructors(v))
	case superValue:
		for _, base := range f.lineage(v.node).classes[1:] {
			return f.constructors(base)
		}
	case instanceValue:
		if _, ok := f.declares(v, f.dialect.CallMember); ok {
			result, _ = f.classMember(v, f.dialect.CallMember)
		}
	case moduleValue:
		for _, whole := range f.whole(v) {
			result = result.Or(f.runs(whole))
		}
	}
	return result
}
