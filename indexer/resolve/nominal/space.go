package nominal

import "slices"

// search is one question to a space.
type search struct {
	space Space
	name  string
	want  Sort
}

func (r *Resolver) module(from, specifier string) found {
	spaces, sure := r.dialect.Module(r, from, specifier)
	if len(spaces) == 0 {
		return found{miss: undeclared, name: specifier}
	}
	v := spaceOf(spaces[0])
	v.guessed = !sure
	return found{value: v}
}

// inSpace finds a name among a space's declarations, then its imports, then its wildcard imports.
func (r *Resolver) inSpace(s Space, name string, want Sort) found {
	key := search{s, name, want}
	f, ok := r.searches[key]
	if ok || !r.descend() {
		return f
	}
	defer r.ascend()
	f = found{miss: undeclared, name: name, want: want}
	r.searches[key] = f // all that a cycle sees
	for _, d := range r.declaredIn(s, name) {
		if d.Sort&want != 0 {
			f.matches = append(f.matches, match{decl: d})
		}
	}
	imports := r.importsOf(s)
	if len(f.matches) == 0 || want&Functions != 0 && s.File == "" { // in a namespace, they join the overloads
		for _, target := range imports[name] {
			if imported := r.follow(target, want); imported.holder.file != "" && len(f.matches) == 0 && !imported.ok() {
				f = imported
			} else {
				f = f.or(imported)
			}
		}
	}
	if len(f.matches) == 0 && f.miss == undeclared {
		for _, target := range imports[Wildcard] {
			f = f.or(r.takenIn(r.value(target), name, want))
		}
	}
	for i := range f.matches {
		if m := &f.matches[i]; m.imported && s.File != "" && s.File != r.Path {
			m.via = append(slices.Clip(m.via), s.File)
		}
		f.miss = certain
	}
	r.searches[key] = f
	return f
}

// takenIn finds a name that a wildcard import of a value brings in.
func (r *Resolver) takenIn(v value, name string, want Sort) found {
	var f found
	switch v.kind {
	case spaceValue:
		if f = r.inSpace(v.space(), name, want); v.guessed {
			f = f.guess()
		}
	case typedValue:
		f = r.member(v, name, want)
	case variableValue: // a module that is declared once for each configuration
		for i := range v.args {
			f = f.or(r.takenIn(v.arg(i), name, want))
		}
	case libraryValue:
		if member := r.builtinOf(v, name); member != nil && want&Functions != 0 {
			return found{miss: external, name: name}.as(member)
		}
	}
	if !f.ok() && v.file == "" { // only a module passes on what it imports from outside
		return found{miss: undeclared}
	}
	return f
}

// declaredIn returns a space's own declarations of a name.
func (r *Resolver) declaredIn(s Space, name string) []*Decl {
	list := r.decls("", name)
	if s.File != "" {
		first, _ := slices.BinarySearchFunc(list, s.File, comparePath)
		list = list[first:]
	}
	var own []*Decl
	for _, d := range list {
		if s.File != "" && d.Path != s.File {
			break
		}
		if d.Space == s {
			own = append(own, d)
		}
	}
	if s.File == "" && s.Name != "" { // defined outside the namespace, under a qualified name
		for _, d := range r.decls(lastSegment(s.Name), name) {
			if v := r.value(d.Owner); v.kind == spaceValue && v.space() == s {
				own = append(own, d)
			}
		}
	}
	return own
}

func lastSegment(name string) string {
	for i := len(name) - 1; i >= 0; i-- {
		if name[i] == '.' {
			return name[i+1:]
		}
	}
	return name
}

// follow resolves an import for the sorts that its user wants.
func (r *Resolver) follow(target *Expr, want Sort) found {
	if target.op != opMember {
		if want&Prefixes == 0 {
			return found{miss: undeclared}
		}
		f := r.eval(target).found
		if f.value.kind == spaceValue && want&Spaces == 0 {
			return found{miss: undeclared}
		}
		if f.miss != certain || len(f.matches) == 0 && f.value.kind != spaceValue {
			f.miss = external
		}
		return f
	}
	holder := r.value(target.kid(0))
	if holder.kind == unknownValue { // as when `use a::a` is asked for its own first part
		return found{miss: undeclared, name: target.name, want: want}
	}
	f := r.member(holder, target.name, want)
	if !f.ok() && (holder.kind != spaceValue || holder.file == "") && (holder.kind != libraryValue || !holder.assumed) {
		f.miss, f.name, f.value = external, target.name, outsideName(target.name, want)
	}
	return f
}

// or joins what an import leads to with what has been found so far.
func (f found) or(imported found) found {
	if !imported.ok() {
		if len(f.matches) == 0 && imported.miss < f.miss {
			imported.matches = nil
			return imported
		}
		return f
	}
	for _, m := range imported.matches {
		if m.imported = true; !slices.ContainsFunc(f.matches, m.sameDecl) {
			f.matches = append(f.matches, m)
		}
	}
	return f
}

func (m match) sameDecl(other match) bool { return m.decl.ref() == other.decl.ref() }

// unplaced looks in the outermost namespace for what another lacks, since a macro may open that one.
func (r *Resolver) unplaced(missing found) found {
	if f := r.inSpace(Space{}, missing.name, missing.want); f.ok() {
		return f.guess()
	}
	return missing
}

// spaceMember is space.name.
func (r *Resolver) spaceMember(v value, name string, want Sort) found {
	f := r.inSpace(v.space(), name, want)
	if f.miss != undeclared {
		return f
	}
	f.value, f.holder = outsideName(name, want), v
	if v.file != "" || !r.dialect.Packages {
		if r.dialect.means(v.name, libraryName) {
			f.miss = external
		} else if f.value.assumed = want&Spaces != 0; v.file == "" && v.name != "" {
			return r.unplaced(f)
		}
		return f
	}
	if f.miss = external; want&Spaces != 0 && !Capitalized(name) {
		f.value = value{kind: spaceValue, name: v.name + "." + name, assumed: true}
	}
	if v.assumed && !Capitalized(name) { // then it was a variable that outside code declares
		f.miss = doubtful
	}
	return f
}
