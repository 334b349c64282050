package nominal

import (
	"slices"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// maxGenerators bounds the files to which one prototype with no definition is linked.
const maxGenerators = 256

// linkDeclaration adds the links that a declaration has by being there, with no name in its text.
func (f *fileLinker) linkDeclaration(at lang.Link, d *Decl) {
	if d.Has(extends) {
		f.linkExtension(at, d)
		return
	}
	if d.Sort&Types != 0 {
		f.linkType(at, d)
		return
	}
	owner := f.ownerOf(d)
	if d.Owner != nil && owner.kind == typedValue {
		f.addWeak(at, owner.decl.ref())
	}
	defined := d.Has(Prototype|Definition) && f.linkPrototype(at, d, owner)
	if d.Has(Overriding) {
		f.linkOverrides(at, d, owner, defined)
	}
}

// ownerOf returns the type or the namespace that a declaration belongs to.
func (f *fileLinker) ownerOf(d *Decl) value {
	switch {
	case d.Owner != nil:
		return f.value(d.Owner)
	case d.home != nil:
		return f.value(d.home)
	}
	return spaceOf(d.Space)
}

// linkPrototype joins a prototype and its definitions both ways, so that a change to either reaches
// the users of both. It reports whether d is a prototype that has one.
func (f *fileLinker) linkPrototype(at lang.Link, d *Decl, owner value) bool {
	var namesakes []match
	if owner.kind == typedValue {
		for _, member := range f.ownMembers(owner, d.Name, d.Sort) {
			namesakes = append(namesakes, match{decl: member})
		}
	} else {
		namesakes = f.member(owner, d.Name, d.Sort).matches
	}
	if !d.Has(Prototype) {
		for _, m := range namesakes {
			if !m.decl.Has(Prototype) || len(f.definitions(m.decl, []match{{decl: d}})) == 0 {
				continue
			}
			// Unless the parameters are spelt alike, it takes the other definitions to tell.
			if f.sameParams(d, m.decl, false) ||
				len(namesakes) <= maxCompared && slices.ContainsFunc(f.definitions(m.decl, namesakes), match{decl: d}.sameDecl) {
				f.addWeak(at, m.decl.ref())
			}
		}
		return false
	}
	definitions := f.definitions(d, namesakes)
	for _, m := range definitions {
		f.addWeak(at, m.decl.ref())
	}
	if len(definitions) == 0 && owner.kind == spaceValue {
		generators := f.Published(generatorsKey)
		for _, e := range generators[:min(len(generators), maxGenerators)] {
			f.addWeak(at, lang.Ref{Path: e.Path})
		}
	}
	return len(definitions) > 0
}

// linkOverrides links a member to the nearest ones that it overrides along each line of inheritance.
// If it may override one of outside code, that code may call it wherever its type is used.
func (f *fileLinker) linkOverrides(at lang.Link, d *Decl, owner value, defined bool) {
	l := &lineage{types: []value{{}}}
	if len(d.Bases) > 0 {
		f.inheritAll(l, d.Bases)
	} else if owner.kind == typedValue {
		l = f.lineage(owner.decl)
	}
	var covered []value
	overrides := false
	for i, ancestor := range l.types {
		if i == 0 && (d.Owner == nil || owner.decl == nil || !owner.decl.Has(Interface)) || ancestor.kind != typedValue ||
			slices.ContainsFunc(covered, func(v value) bool { return v.decl == ancestor.decl }) {
			continue
		}
		targets := f.overridden(d, ancestor)
		if len(targets) == 0 {
			continue
		}
		overrides, covered = true, append(covered, f.lineage(ancestor.decl).types...)
		if !defined {
			link := lang.Link{From: at.From, Line: at.Line, Type: graph.Implements}
			f.linkMatches(link, targets)
		}
	}
	if owner.kind == typedValue && l.exposed && !overrides && d.Owner == nil && f.file.Symbols[at.From].Kind == graph.KindMethod {
		if index, ok := f.index(owner.decl); ok {
			f.addWeak(lang.Link{From: index, Line: at.Line}, d.ref())
		} else if owner.decl.FullName != "" { // it is in another part of that type
			f.addWeak(lang.Link{From: f.file.Symbols[at.From].Parent, Line: at.Line}, d.ref())
		}
	}
}

// overridden returns the members of one ancestor that d overrides.
func (f *fileLinker) overridden(d *Decl, ancestor value) []match {
	var all, list []match
	for _, member := range f.ownMembers(ancestor, d.Name, Values|Functions) {
		all = append(all, match{decl: member})
		m := match{decl: member, owner: ancestor, guessed: ancestor.guessed}
		if member.Has(Virtual) && member.ref() != d.ref() && (len(d.Bases) > 0 || f.replaces(match{decl: d}, m)) {
			list = append(list, m)
		}
	}
	list = preferred(list, func(m match) bool { return m.decl.Sort == d.Sort && f.sameParams(d, m.decl, false) })
	return f.defined(list, all, "")
}

// linkType covers what a type gains from elsewhere: its extensions and its ancestors.
func (f *fileLinker) linkType(at lang.Link, d *Decl) {
	if len(d.parts) > 0 {
		f.linkParts(at, d)
	}
	l := f.lineage(d)
	for _, extension := range f.extensionsOf(d) {
		if f.value(extension.Type).kind == typedValue { // it is that type's to expose
			continue
		}
		if len(extension.Bases) > 0 && extension.Path != f.Path { // its header is no symbol's line
			f.addWeak(at, lang.Ref{Path: extension.Path})
		}
		outside := l.exposed && !f.dialect.Traits || extension.Has(anchored)
		for _, base := range f.values(extension.Bases) {
			if base.kind == typedValue {
				f.addWeak(at, base.decl.ref())
			} else if !f.dialect.means(base.name, plain) {
				outside = true
			}
		}
		if outside {
			f.linkRuns(at, extension)
		}
	}
	for _, ancestor := range l.types[1:] {
		if ancestor.kind == typedValue {
			f.linkRuns(at, ancestor.decl) // a subclass runs the test cases that it inherits
			f.linkInherited(at, l, ancestor.decl)
		}
	}
}

func (f *fileLinker) linkRuns(at lang.Link, d *Decl) {
	for _, key := range d.runs {
		f.addWeak(at, lang.Ref{Path: d.Path, Key: key})
	}
}

// linkInherited covers a class that satisfies an interface with a method that it gets from another base.
func (f *fileLinker) linkInherited(at lang.Link, l *lineage, required *Decl) {
	if f.dialect.Traits || len(l.types) < 3 {
		return
	}
	at.Type, at.Confidence = graph.Implements, graph.Candidate
	contract := value{kind: typedValue, decl: required}
	for _, name := range required.requires {
		for _, ancestor := range l.types[1:] {
			if ancestor.kind != typedValue || ancestor.decl.Has(Interface) || f.lineage(ancestor.decl).has(contract) {
				continue
			}
			for _, method := range f.ownMembers(ancestor, name, Values|Functions) {
				for _, m := range f.overridden(method, contract) {
					at.Inherited, at.To = method.ref(), m.decl.ref()
					f.add(at)
				}
			}
		}
	}
}

// linkExtension says that the extended type implements the extension's bases.
func (f *fileLinker) linkExtension(at lang.Link, d *Decl) {
	owner := f.value(d.Owner)
	if owner.kind != typedValue {
		return
	}
	at.Type = graph.Implements
	if index, ok := f.index(owner.decl); ok {
		at.From = index
	} else {
		at.Inherited = owner.decl.ref()
	}
	for _, base := range d.Bases {
		f.linkMatches(at, f.eval(base).matches)
	}
}
