package nominal

import (
	"path"
	"slices"
	"strings"

	"mars/indexer/lang"
)

// A type may be written in parts, as C#'s partial classes and Ruby's reopened ones are. Each part is a Decl with the
// same FullName. Their members lie in one Space that files share, and linking sees the parts as one type.

// joinParts replaces the parts of each type among namesakes by one declaration, which has the bases of them all.
func joinParts(namesakes []*Decl) []*Decl {
	var parts map[string][]*Decl
	for _, d := range namesakes {
		if d.FullName == "" {
			continue
		}
		if parts == nil {
			parts = map[string][]*Decl{}
		}
		parts[d.FullName] = append(parts[d.FullName], d)
	}
	for _, list := range parts {
		main := slices.MaxFunc(list, func(a, b *Decl) int { return a.standing() - b.standing() })
		for _, part := range list {
			if part != main {
				main.parts, main.Bases = append(main.parts, part), append(main.Bases, part.Bases...)
				part.joined = true
			}
		}
	}
	return slices.DeleteFunc(namesakes, func(d *Decl) bool { return d.joined })
}

// standing is highest for the part that a person would call the type's declaration: that of the file named after it.
func (d *Decl) standing() int {
	if d.Has(anonymous) {
		return 0
	}
	stem := strings.TrimSuffix(path.Base(d.Path), path.Ext(d.Path))
	if strings.EqualFold(strings.ReplaceAll(stem, "_", ""), spelling(d.Name)) {
		return 2
	}
	return 1
}

// typeOfPart finds the type that has the part which an opDecl stands for.
func typeOfPart(namesakes []*Decl, e *Expr) *Decl {
	isPart := func(part *Decl) bool { return part.Path == e.file && part.key == e.kid(0).Head() }
	for _, d := range namesakes {
		if slices.ContainsFunc(d.parts, isPart) {
			return d
		}
	}
	return nil
}

// linkParts joins the part being linked to the main one, and that to the others, so that a use of the type is one of each part.
func (f *fileLinker) linkParts(at lang.Link, d *Decl) {
	if index, ok := f.index(d); !ok || index != at.From {
		f.addWeak(at, d.ref())
		return
	}
	for _, part := range d.parts {
		if !part.Has(anonymous) {
			f.addWeak(at, part.ref())
		}
	}
}
