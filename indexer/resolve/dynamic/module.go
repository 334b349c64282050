package dynamic

import (
	"strings"

	"mars/indexer/lang"
)

// declaration returns the top-level bindings of a name in a file.
func (r *Resolver) declaration(path, name string) []*Node {
	if path == "" {
		return r.dialect.prelude[name]
	}
	bindings, ok := r.declarations[qualified{path, name}]
	if !ok {
		bindings = r.readDeclaration(path, name)
		r.declarations[qualified{path, name}] = bindings
	}
	return bindings
}

func (r *Resolver) readDeclaration(path, name string) []*Node {
	key := declarationKey(path, name)
	hash := lang.HashKey(key)
	if path != r.path { // a file that changes is linked again in any case
		r.Tree.Depend(hash)
	}
	shared, ok := r.unpacked.Load(hash)
	if !ok {
		exports := r.Tree.Peek(key)
		if len(exports) == 0 {
			return nil
		}
		bindings, err := unpackDeclaration(exports[0].Value, r.unit(path))
		if err != nil {
			r.err = err
			return nil
		}
		if path == r.path { // most declarations are used by no other file, and need not outlive this one
			return bindings
		}
		shared, _ = r.unpacked.LoadOrStore(hash, bindings)
	}
	bindings, _ := shared.([]*Node)
	return bindings
}

func (r *Resolver) unit(path string) *unit {
	u := r.units[path]
	if u == nil {
		u = &unit{path: path, qualifier: r.dialect.Qualifier(path)}
		r.units[path] = u
	}
	return u
}

func (r *Resolver) module(from, specifier string) Result {
	result, ok := r.imports[qualified{from, specifier}]
	if ok {
		return result
	}
	switch found := r.modules.Import(r.Tree, from, specifier); {
	case found.Path != "":
		result.values = []value{{kind: moduleValue, precise: true, module: r.unit(found.Path), guessed: found.Guessed}}
	case found.Missing != "" && found.Outside:
		result = Result{values: opaque, doubt: undeclared}
	case found.Missing != "":
		result = Result{values: unknown, doubt: undeclared}
	default:
		result.values = opaque
	}
	r.imports[qualified{from, specifier}] = result
	return result
}

// File is the module at a path.
func (r *Resolver) File(path string) Result {
	return Result{values: []value{{kind: moduleValue, precise: true, module: r.unit(path)}}}
}

// Export resolves a name as another file would import it from the file at path.
func (r *Resolver) Export(path, name string) Result {
	key := qualified{path, name}
	result, ok := r.exports[key]
	if ok {
		if !result.Found() && result.values == nil {
			return r.submodule(path, name) // a package that imports its own submodule
		}
		return result
	}
	if !r.descend() {
		return Unknown()
	}
	r.exports[key] = Result{}
	result = r.findExport(path, name)
	r.exports[key] = result
	r.ascend()
	return result
}

func (r *Resolver) findExport(path, name string) Result {
	if declared := r.declaration(path, name); hasAny(declared, Private, false) {
		if result := r.bindings(declared, Private); result.Found() || len(result.values) > 0 {
			return result
		}
	}
	if result := r.submodule(path, name); result.Found() {
		return result
	}
	if name == r.dialect.DefaultExport {
		if whole := r.replacement(path); whole.Found() {
			return whole
		}
		return r.File(path)
	}
	missing := Result{values: unknown, doubt: undeclared}
	for _, wildcard := range r.declaration(path, Wildcard) {
		result := r.member(r.values(wildcard.Value()), name)
		if result.Found() && result.doubt != undeclared {
			return result
		}
		if result.doubt == certain && len(result.values) > 0 {
			missing.values = foreign
		}
	}
	if whole := r.replacement(path); len(whole.values) > 0 {
		return r.member(whole.values, name)
	}
	if hook := r.dialect.ModuleHook; hook != "" {
		missing.targets, missing.guessed = r.bindings(r.declaration(path, hook), 0).targets, true
	}
	return missing
}

func (r *Resolver) submodule(path, name string) Result {
	if sub := r.modules.Submodule(r.Tree, path, name); sub != "" {
		return r.File(sub)
	}
	return Result{}
}

func (r *Resolver) replacement(path string) Result {
	if r.dialect.DefaultExport == "" {
		return Result{}
	}
	return r.bindings(r.declaration(path, Whole), 0)
}

// whole returns what a module has replaced itself with, through any module that only passes it on.
func (r *Resolver) whole(module value) []value {
	if !r.descend() {
		return nil
	}
	defer r.ascend()
	var values []value
	for _, v := range r.replacement(module.module.path).values {
		if v.kind == moduleValue {
			values = merge(values, r.whole(v))
		} else {
			values = merge(values, []value{v})
		}
	}
	return values
}

// exported calls visit with each name that a module offers.
func (r *Resolver) exported(module *unit, seen map[*unit]bool, visit func(Result)) {
	if seen[module] {
		return
	}
	seen[module] = true
	for _, list := range r.Tree.Lookup(listKey(module.path)) {
		for name := range strings.SplitSeq(string(list.Value), "\x00") {
			r.steps = 0
			if name != Wildcard {
				visit(r.Export(module.path, name))
				continue
			}
			for _, wildcard := range r.declaration(module.path, Wildcard) {
				for _, v := range r.values(wildcard.Value()) {
					if v.kind == moduleValue {
						r.exported(v.module, seen, visit)
					}
				}
			}
		}
	}
}
