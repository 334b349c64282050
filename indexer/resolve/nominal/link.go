package nominal

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang"
)

// maxNamesakes bounds the weak links for one name that is bound to nothing.
const maxNamesakes = 32

// Link implements lang.Linker.
func (l *linker) Link(ctx context.Context, files []*lang.File) error {
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(file.Data) == 0 {
			continue
		}
		if err := l.linkFile(file); err != nil {
			return fmt.Errorf("link %s: %w", file.Path, err)
		}
	}
	return nil
}

// fileLinker turns the uses of one file into links.
type fileLinker struct {
	*Resolver
	file      *lang.File
	weak      map[lang.Link]bool
	generates bool             // its top level calls a macro, which may declare anything
	indexes   map[string]int32 // of the file's symbols, by key
}

func (l *linker) linkFile(file *lang.File) error {
	uses, err := unpackUses(file.Data, file.Path)
	if err != nil {
		return err
	}
	f := &fileLinker{Resolver: l.newResolver(file, len(uses)), file: file, weak: map[lang.Link]bool{}}
	f.generates = callsAtTopLevel(uses)
	for _, u := range uses {
		f.link(u)
	}
	return f.err
}

func (f *fileLinker) link(u use) {
	link := lang.Link{From: u.from, Line: u.line, Type: graph.References}
	if u.kind == Imports {
		f.linkImport(link, u.expr)
		return
	}
	named := f.eval(u.expr)
	switch u.kind {
	case declares:
		for _, m := range named.matches {
			f.linkDeclaration(link, m.decl)
		}
		return
	case Calls:
		link.Type, link.Direct = graph.Calls, u.expr.n&direct != 0
		f.linkMatches(link, named.constructors)
		if f.mayReachNamesakes(u.expr, named) {
			f.add(lang.Link{From: u.from, Line: u.line, Type: graph.Calls, Confidence: graph.Weak, Name: u.expr.kid(0).Head(), Member: true})
		}
	case Inherits:
		link.Type = graph.Extends
		if base := named.value.decl; base != nil && base.Has(Interface) && f.file.Symbols[u.from].Kind != graph.KindInterface {
			link.Type = graph.Implements
		}
	case Exposes:
		link.Confidence = graph.Weak
	}
	f.linkMatches(link, named.matches)
	f.linkMiss(link, named.found, u.kind == Calls || u.expr.op == opMember && u.expr.n == implied)
}

// mayReachNamesakes reports whether a call may run another method of its name than those that were found. With Ducks that goes for
// any call but one on a class that is named. In C#, a conversion that mars cannot see may select another overload.
func (f *fileLinker) mayReachNamesakes(call *Expr, named *result) bool {
	callee := call.kid(0)
	switch {
	case call.n&constructs != 0 || callee.op == opHeld || callee.Head() == "" || callee.Head() == Constructor:
		return false
	case f.dialect.Reifies:
		return named.miss != external || !f.dialect.means(named.name, libraryMember|described)
	case !f.dialect.Ducks || callee.op != opMember:
		return false
	}
	receiver := f.eval(callee.kid(0))
	isClass := receiver.ok() && receiver.matches[0].decl.Sort == Types && named.ok()
	isOutside := !receiver.ok() && receiver.value.kind == libraryValue && callee.kid(0).op != opHeld && callee.kid(0).Head() != ""
	return !isClass && !isOutside
}

// confidence is exact only where the evidence leaves one target.
func confidence(m match, all []match) graph.Confidence {
	switch {
	case m.weak:
		return graph.Weak
	case m.guessed || len(all) > 1:
		return graph.Candidate
	}
	return graph.Exact
}

func (f *fileLinker) linkMatches(link lang.Link, matches []match) {
	for _, m := range matches {
		for _, file := range m.via { // a change to a re-export rebinds this use
			f.addWeak(link, lang.Ref{Path: file})
		}
		if m.decl.Has(Generated) {
			f.addWeak(link, lang.Ref{Path: m.decl.Path})
		}
		if m.decl.Has(anonymous) {
			continue
		}
		next := link
		next.To = m.decl.ref()
		next.Direct = link.Direct || m.receiver.super || f.dialect.Traits && m.receiver.isConcrete()
		if next.Confidence == "" {
			next.Confidence = confidence(m, matches)
		}
		f.add(next)
		if f.dialect.OpenExtensions && m.decl.Has(Extension) {
			if class := f.value(m.decl.home).decl; class != nil {
				f.addWeak(link, class.ref())
			}
		}
		if m.imported && m.owner.kind == typedValue { // nothing else in the file need name its class
			f.addWeak(link, m.owner.decl.ref())
		}
	}
}

// linkMiss covers the targets that a search may have missed, and leaves a name for a deleted one.
// If shown, the namesakes of a member of an unknown value are worth a place in a trace.
func (f *fileLinker) linkMiss(link lang.Link, search found, shown bool) {
	if search.miss == certain || search.name == "" {
		return
	}
	common := f.dialect.means(search.name, libraryMember)
	if search.miss == undeclared {
		f.linkUndeclared(link, search)
	} else if search.miss == external && common {
		return
	}
	// A name with no receiver may be a member of one that a type test has narrowed.
	narrowed := search.miss == undeclared && f.dialect.Narrows && !common && !Capitalized(search.name)
	link.Name, link.Member = spelling(search.name), search.miss >= doubtful || narrowed
	unknown := search.miss == blind || search.miss == doubtful && f.dialect.Ducks
	if link.Confidence == "" && shown && unknown && !common {
		link.Confidence = graph.Candidate
	} else {
		link.Confidence = graph.Weak
	}
	f.add(link)
}

// linkUndeclared links a name to where it may come from after all: a namesake that an unseen import
// leads to, or a macro at the top level of the file in which it was sought.
func (f *fileLinker) linkUndeclared(link lang.Link, search found) {
	namesakes := f.decls("", search.name)
	if len(namesakes) <= maxNamesakes || link.Confidence == graph.Weak {
		for _, d := range namesakes {
			if !d.Has(anonymous|Private) && d.Sort&search.want != 0 {
				f.addWeak(link, d.ref())
			}
		}
	}
	if file := search.holder.file; file != "" && file != f.Path {
		f.addWeak(link, lang.Ref{Path: file})
	} else if f.generates && link.From > 0 {
		f.addWeak(link, lang.Ref{Path: f.Path})
	}
}

// linkImport links a file to those that hold what it imports.
func (f *fileLinker) linkImport(link lang.Link, e *Expr) {
	link.Type, link.Confidence, link.TypeOnly = graph.Imports, graph.Exact, !f.dialect.Includes
	var files []string
	if e.op == opModule {
		spaces, sure := f.dialect.Module(f.Resolver, f.Path, e.name)
		for _, s := range spaces {
			files = append(files, s.File)
		}
		if !sure {
			link.Confidence = graph.Candidate
		}
		link.Name = strings.TrimSuffix(path.Base(strings.TrimLeft(e.name, `"<`)), path.Ext(e.name))
	} else {
		named := f.eval(e)
		if named.value.kind == spaceValue {
			files = append(files, named.value.file)
		}
		for _, m := range named.matches {
			if !m.weak && m.decl.Sort != Spaces {
				files = append(files, m.decl.Path)
			}
		}
		if files = slices.Compact(files); len(files) > 1 {
			link.Confidence = graph.Candidate
		}
		link.Name = named.name
	}
	if len(files) == 0 && link.Name != "" {
		link.Confidence = graph.Weak
		f.add(link)
	}
	for _, file := range files {
		if link.To, link.Name = (lang.Ref{Path: file}), ""; file != "" && file != f.Path {
			f.add(link)
		}
	}
}

func (f *fileLinker) addWeak(at lang.Link, to lang.Ref) {
	f.add(lang.Link{From: at.From, Line: at.Line, Type: graph.References, Confidence: graph.Weak, Direct: true, To: to})
}

// add keeps one of each weak link, since no trace shows where they occur.
func (f *fileLinker) add(link lang.Link) {
	if link.Confidence == graph.Weak {
		anywhere := link
		if anywhere.Line = 0; f.weak[anywhere] {
			return
		}
		f.weak[anywhere] = true
	}
	f.file.Add(link)
}

// index returns the position of one of the file's own declarations among its symbols.
func (f *fileLinker) index(d *Decl) (int32, bool) {
	if f.indexes == nil {
		f.indexes = make(map[string]int32, len(f.file.Symbols))
		for i, key := range lang.Keys(f.file.Symbols) {
			f.indexes[key] = int32(i)
		}
	}
	i, ok := f.indexes[d.key]
	return i, ok && d.Path == f.Path
}
