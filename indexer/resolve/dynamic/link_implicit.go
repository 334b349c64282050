package dynamic

import (
	"slices"
	"strings"
	"unicode"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

func (f *fileLinker) linkImport(link lang.Link, u use, result Result) {
	for _, v := range result.values {
		if v.kind != moduleValue || v.module.path == f.path || !f.Tree.Exists(v.module.path) {
			continue
		}
		switch link.To = (lang.Ref{Path: v.module.path}); {
		case u.kind == Loads:
			link.Confidence = graph.Weak
		case v.guessed:
			link.Confidence = graph.Candidate
		default:
			link.Confidence = graph.Exact
		}
		f.add(link)
	}
	if result.doubt == undeclared && u.node.op == opModule && u.kind != Loads {
		link.Name, link.Confidence = f.modules.Import(f.Tree, f.path, u.node.Name).Missing, graph.Weak
		f.add(link)
	}
}

// linkGroup covers modules that are loaded by a computed name, or by a setting.
func (f *fileLinker) linkGroup(link lang.Link, u use) {
	load := link
	load.Type = graph.Imports
	if !f.fansOut(&load, value{node: u.node}, "group") {
		return
	}
	for _, file := range f.modules.Group(f.Tree, f.path, u.node.Name) {
		f.linkImport(load, use{kind: Loads}, f.File(file))
		if u.kind == UsesAll && file != f.path {
			f.linkEscape(link, f.File(file))
		}
	}
}

// maxWeakLinks is how many weak links a file may have before it stops telling apart which of its
// symbols use a whole class or module.
const maxWeakLinks = 50_000

type fanOut struct {
	from   int32
	class  *Node
	module *unit
	which  string
}

// fansOut reports whether links to many members of v are still to be made. Past the bound it credits
// them to the file, which is as safe and keeps their number linear.
func (f *fileLinker) fansOut(link *lang.Link, v value, which string) bool {
	if len(f.weak) > maxWeakLinks {
		link.From = 0
	}
	key := fanOut{link.From, v.node, v.module, which}
	if f.fanned[key] {
		return false
	}
	f.fanned[key] = true
	return true
}

// linkEscape covers a module that is passed on or indexed, after which any of its names may be used.
func (f *fileLinker) linkEscape(link lang.Link, result Result) {
	link.Confidence = graph.Weak
	for _, v := range result.values {
		if v.kind != moduleValue || !f.fansOut(&link, v, "") {
			continue
		}
		f.exported(v.module, map[*unit]bool{}, func(export Result) {
			f.linkTargets(link, meant(export.targets, Reads), export)
		})
	}
}

// linkMembers links to every method of an object whose member is chosen at run time.
func (f *fileLinker) linkMembers(link lang.Link, result Result) {
	link.Confidence = graph.Weak
	for _, v := range f.concrete(result.values) {
		if (v.kind == instanceValue || v.kind == classValue) && f.fansOut(&link, v, "all") {
			f.linkMethods(link, v, func(string) bool { return true })
		}
	}
}

func (f *fileLinker) linkMethods(link lang.Link, v value, chosen func(name string) bool) {
	for _, class := range f.lineage(v.node).classes {
		for _, member := range class.node.list(classMembers) {
			if isOverridable(member) && chosen(member.Name) && !slices.Contains(f.dialect.Constructors, member.Name) {
				link.To = member.ref()
				f.add(link)
			}
		}
	}
}

// linkDecorated exposes a declaration unless all its decorators are known to be mere wrappers.
func (f *fileLinker) linkDecorated(link lang.Link, parts []*Node) {
	for _, decorator := range parts[1:] {
		makes := decorator != nil && decorator.op == opCall && f.isFunctionWith(decorator.kid(0), MakesWrapper)
		if !makes && !f.isFunctionWith(decorator, Wrapper) {
			link.To, link.Confidence = parts[0].ref(), graph.Weak
			f.add(link)
			return
		}
	}
}

func (f *fileLinker) isFunctionWith(n *Node, flag Flags) bool {
	values := f.concrete(f.values(n))
	return len(values) > 0 && !slices.ContainsFunc(values, func(v value) bool { return v.kind != functionValue || v.node.Flags&flag == 0 })
}

// linkLent covers an instance that is passed to outside code, which may call it by a protocol that
// it knows (read, write, close). An outside object that is built around it may call any public method.
func (f *fileLinker) linkLent(link lang.Link, call *Node) {
	if callees := f.values(call.kid(0)); len(callees) == 0 || useful(callees) || callees[0].kind == unknownValue {
		return
	}
	link.Confidence = graph.Weak
	kept, which := namesClass(call.kid(0)), "protocols"
	if kept {
		which = "public"
	}
	for _, v := range f.values(call.kid(1)) {
		if v.kind == instanceValue && f.fansOut(&link, v, which) {
			f.linkMethods(link, v, func(name string) bool {
				return f.dialect.libraryMembers[name] || kept && name != "" && unicode.IsLetter(rune(name[0]))
			})
		}
	}
}

// linkClass links each member of a class to those that it overrides. Where code that the graph
// cannot see may call the methods, it also links the class (for an object, its owner) to them.
func (f *fileLinker) linkClass(link lang.Link, result Result) {
	for _, v := range result.values {
		if v.node == nil || v.node.op != opClass {
			continue
		}
		l := f.lineage(v.node)
		exposed := v.node.Flags&Interface == 0 && (l.framework || l.open || v.node.Flags&Object != 0)
		for _, member := range v.node.list(classMembers) {
			if member.symbol == nil {
				continue
			}
			f.steps = 0
			index := f.index(member)
			if (exposed || l.outside && f.dialect.libraryMembers[member.Name]) && member.symbol.kind == graph.KindMethod &&
				f.file.Symbols[index].Flags&graph.TestCase == 0 {
				link.To, link.Confidence = member.ref(), graph.Weak
				f.add(link)
			}
			if !slices.Contains(f.dialect.Constructors, member.Name) {
				f.linkOverride(member, index, l)
			}
		}
		f.linkMixins(link, l)
		f.linkInherited(link, l)
		f.linkRegistered(link, l)
	}
}

// linkMixins covers the methods that a framework's class gets from a plain one. The framework may call those too.
func (f *fileLinker) linkMixins(link lang.Link, l *lineage) {
	if !l.framework || len(l.classes[0].node.list(classBases)) < 2 {
		return
	}
	link.Confidence, link.Direct = graph.Weak, true
	for _, ancestor := range l.classes[1:] {
		if ancestor.node.Flags&Interface == 0 && !f.lineage(ancestor.node).framework {
			f.linkMethods(link, ancestor, func(name string) bool { return !strings.HasPrefix(name, "test") })
		}
	}
}

// linkRegistered covers a class that an ancestor may put in a registry, so that defining it is
// enough to have it used.
func (f *fileLinker) linkRegistered(link lang.Link, l *lineage) {
	class, hook := l.classes[0].node, f.dialect.SubclassHook
	hasHook := func(v value) bool { return len(v.node.membersNamed(hook)) > 0 }
	if hook == "" || class.symbol == nil || !slices.ContainsFunc(l.classes[1:], hasHook) {
		return
	}
	link.From, link.To, link.Confidence = f.file.Symbols[link.From].Parent, class.ref(), graph.Weak
	f.add(link)
}

// linkOverride links to the nearest declaration along each line of inheritance.
func (f *fileLinker) linkOverride(member *Node, index int32, l *lineage) {
	link := lang.Link{From: index, Line: f.file.Symbols[index].NameLine, Type: graph.Implements}
	var hidden []value
	for _, ancestor := range l.classes[1:] {
		if slices.ContainsFunc(hidden, func(v value) bool { return v.node == ancestor.node }) {
			continue
		}
		overridden := Result{guessed: ancestor.guessed}
		for _, declared := range ancestor.node.membersNamed(member.Name) {
			overridden.addTarget(declared)
		}
		for i, target := range overridden.targets {
			if member.symbol.kind == graph.KindMethod || target.symbol.kind == graph.KindMethod {
				f.linkTargets(link, overridden.targets[i:i+1], overridden)
			}
			hidden = append(hidden, f.lineage(ancestor.node).classes...)
		}
	}
}

// linkInherited covers a class that satisfies one base with a method that it gets from another.
func (f *fileLinker) linkInherited(link lang.Link, l *lineage) {
	class := l.classes[0].node
	if len(class.list(classBases)) < 2 || class.Flags&(Object|Interface) != 0 {
		return
	}
	link.Type, link.Confidence = graph.Implements, graph.Candidate
	provider := map[string]*Node{} // the first class with each member
	for _, ancestor := range l.classes {
		for _, member := range ancestor.node.list(classMembers) {
			first := provider[member.Name]
			if first == nil {
				provider[member.Name] = ancestor.node
			} else if first != class && isOverridable(member) && !slices.Contains(f.dialect.Constructors, member.Name) &&
				!f.inherits(first, ancestor.node) {
				if method := first.membersNamed(member.Name)[0]; isOverridable(method) {
					link.Inherited, link.To = method.ref(), member.ref()
					f.add(link)
				}
			}
		}
	}
}

func isOverridable(member *Node) bool {
	return member.symbol != nil && member.unit.path != "" && member.symbol.kind == graph.KindMethod
}

func (f *fileLinker) inherits(class, ancestor *Node) bool {
	return slices.ContainsFunc(f.lineage(class).classes, func(v value) bool { return v.node == ancestor })
}

// index returns the position among the file's symbols of one of its own declarations.
func (f *fileLinker) index(n *Node) int32 {
	if f.indexes == nil {
		f.indexes = make(map[string]int32, len(f.file.Symbols))
		for i, key := range lang.Keys(f.file.Symbols) {
			f.indexes[key] = int32(i)
		}
	}
	return f.indexes[n.ref().Key]
}
