package cross

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"mars/indexer/manifest"
)

// packageKey is a name in an ecosystem: of a package, or of a module that code imports.
type packageKey struct{ ecosystem, name string }

// keyOf returns the key under which a package is required. The major versions of a Go module share one, so that a user of
// another major version is named, and not overlooked.
func keyOf(ecosystem, name string) packageKey {
	if unversioned, _, ok := module.SplitPathVersion(name); ok && ecosystem == manifest.Go {
		name = unversioned
	}
	return packageKey{ecosystem, name}
}

// offersOf indexes packages by the names that import them.
func offersOf(packages []manifest.Package) map[packageKey]manifest.Package {
	offers := map[packageKey]manifest.Package{}
	for _, p := range packages {
		if p.Ecosystem != manifest.Python {
			offers[packageKey{p.Ecosystem, p.Name}] = p
		}
		for _, m := range p.Modules {
			offers[packageKey{p.Ecosystem, m.Name}] = p
		}
	}
	return offers
}

// longestMatch finds an import, or else the nearest package that holds it.
func longestMatch[V any](offers map[packageKey]V, imported packageKey) (found V, ok bool) {
	separator := "/"
	if imported.ecosystem == manifest.Python {
		separator = "."
	}
	for {
		end := strings.LastIndex(imported.name, separator)
		if found, ok = offers[imported]; ok || end < 0 {
			return found, ok
		}
		imported.name = imported.name[:end]
	}
}

// offer is a package, and the repo that has it.
type offer struct {
	by  *member
	pkg manifest.Package
}

// dependency says that one repo imports or requires a package of another.
type dependency struct {
	user, library *member
	// unsure says that the package may be another repo's, or another of the same name.
	unsure bool
}

// dependencies is which repos depend on which, in the order of their names.
type dependencies struct {
	users, libraries map[*member][]dependency
}

func findDependencies(members []*member) *dependencies {
	byImport, byName := map[packageKey][]offer{}, map[packageKey][]offer{}
	members = slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.summary == nil })
	for _, m := range members {
		for key, p := range offersOf(m.summary.Packages) {
			byImport[key] = append(byImport[key], offer{m, p})
		}
		for _, p := range m.summary.Packages {
			byName[keyOf(p.Ecosystem, p.Name)] = append(byName[keyOf(p.Ecosystem, p.Name)], offer{m, p})
		}
	}
	d := &dependencies{users: map[*member][]dependency{}, libraries: map[*member][]dependency{}}
	for _, user := range members {
		sure := map[*member]bool{}
		add := func(rivals []offer) {
			for _, o := range rivals {
				alone := !slices.ContainsFunc(rivals, func(other offer) bool { return other.by != o.by })
				sure[o.by] = sure[o.by] || (alone || o.by.Current) && o.pkg.Name != ""
			}
		}
		for _, required := range user.summary.Requirements {
			rivals := byName[keyOf(required.Ecosystem, required.Name)]
			add(preferring(rivals, func(o offer) bool { return o.pkg.Name == required.Name }))
		}
		for ecosystem, names := range user.summary.Imports {
			for _, name := range names {
				rivals, _ := longestMatch(byImport, packageKey{ecosystem, name})
				add(preferring(rivals, func(o offer) bool { return user.requires(o.pkg) }))
			}
		}
		delete(sure, user)
		for library, isSure := range sure {
			d.users[library] = append(d.users[library], dependency{user, library, !isSure})
			d.libraries[user] = append(d.libraries[user], dependency{user, library, !isSure})
		}
		slices.SortFunc(d.libraries[user], func(a, b dependency) int { return cmp.Compare(a.library.Name, b.library.Name) })
	}
	return d
}

// preferring returns the offers that pass a test or, if none does, all of them.
func preferring(offers []offer, test func(offer) bool) []offer {
	if len(offers) < 2 || !slices.ContainsFunc(offers, test) {
		return offers
	}
	return slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return !test(o) })
}

func (m *member) requires(p manifest.Package) bool {
	return slices.ContainsFunc(m.summary.Requirements, func(q manifest.Requirement) bool {
		return q.Ecosystem == p.Ecosystem && q.Name == p.Name
	})
}

// maxBetween bounds the libraries that are open beside the one that a user is linked to.
const maxBetween = 6

// A pairing is a repo that may use a library, directly or through the values that other libraries hand it.
type pairing struct {
	dependency
	// between are the user's other libraries that depend on this one, the nearest to the user first.
	between []*member
}

// chain is the repos that dependencies lead to from one, the nearest first.
type chain struct {
	members []*member
	// unsure has an entry for each of them, which is true if the shortest way there has an unsure step.
	unsure map[*member]bool
}

func follow(start *member, links map[*member][]dependency, next func(dependency) *member) chain {
	found, unsure := []*member{start}, map[*member]bool{start: false}
	for i := 0; i < len(found); i++ {
		for _, link := range links[found[i]] {
			if _, seen := unsure[next(link)]; !seen {
				found, unsure[next(link)] = append(found, next(link)), link.unsure || unsure[found[i]]
			}
		}
	}
	delete(unsure, start)
	return chain{found[1:], unsure}
}

func (d *dependencies) above(library *member) chain {
	return follow(library, d.users, func(link dependency) *member { return link.user })
}

func (d *dependencies) below(user *member) chain {
	return follow(user, d.libraries, func(link dependency) *member { return link.library })
}

// usersOf pairs a library with each repo that may use it, the direct users first.
func (d *dependencies) usersOf(library *member) (pairings []pairing) {
	users := d.above(library)
	for _, user := range users.members {
		pairings = append(pairings, pair(user, library, users, d.below(user)))
	}
	return pairings
}

// librariesOf pairs a repo with each library that it may use.
func (d *dependencies) librariesOf(user *member) (pairings []pairing) {
	libraries := d.below(user)
	for _, library := range libraries.members {
		pairings = append(pairings, pair(user, library, d.above(library), libraries))
	}
	return pairings
}

func pair(user, library *member, aboveLibrary, belowUser chain) pairing {
	p := pairing{dependency: dependency{user, library, aboveLibrary.unsure[user]}}
	for _, other := range belowUser.members {
		if _, leadsThere := aboveLibrary.unsure[other]; leadsThere && len(p.between) < maxBetween {
			p.between = append(p.between, other)
		}
	}
	return p
}
