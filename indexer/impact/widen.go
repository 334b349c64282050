package impact

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
	"mars/indexer/project"
	"mars/indexer/query"
)

// scope is the tests that a file beyond the graph may affect: all of a family below a folder.
type scope struct {
	folder string
	family string // "" for all
}

// cause is a changed file, and why it takes a whole scope.
type cause struct{ path, why string }

// isResource reports whether a JVM build puts a file on the class path, where any class may find it.
func isResource(file string) bool {
	return strings.Contains("/"+file, "/src/") && query.UnderFolder(file, "resources", "webapp")
}

// isData reports whether a file serves as input to tests, whatever its format.
func isData(file string) bool {
	return query.UnderFolder(file, "testdata", "fixtures", "__fixtures__", "__snapshots__", "__mocks__") ||
		docs.Format(file) != "" && query.UnderFolder(file, "test", "tests", "__tests__") && !query.UnderFolder(file, "docs", "doc") ||
		docs.Format(file) == docs.Gherkin && !query.UnderFolder(file, "docs")
}

// Names of files that no build or test runner reads by itself.
const (
	paperwork = "LICENSE LICENSE.txt LICENSE-* COPYING NOTICE AUTHORS CODEOWNERS README README.txt"
	tooling   = ".gitignore .gitkeep .editorconfig .mailmap .DS_Store .dockerignore .golangci.* .goreleaser.* .eslint* .prettier* " +
		".pre-commit-config.yaml .readthedocs.* .gitlab-ci.yml codecov.yml .codecov.yml renovate.json"
	leftovers = "*.orig *.rej *.bak *.swp *~"
	pictures  = "*.png *.jpg *.jpeg *.gif *.svg *.ico *.pdf"
	scratch   = "*.txt *.log *.out *.tmp *.patch *.diff *.prof TODO NOTES notes CHANGELOG CHANGES"
)

// isInert reports whether a file plays no part in building or running code, unless code names it.
// Anywhere but at the root, a text file or a picture may be an asset of the code beside it.
func isInert(file string) bool {
	switch {
	case query.UnderFolder(file, ".github", ".vscode", ".idea", ".harness", "__pycache__"):
		return true
	case isData(file), isResource(file):
		return query.NameMatches(file, ".gitkeep .DS_Store")
	case query.DirOf(file) == ".", query.UnderFolder(file, "docs", "doc"):
		return query.NameMatches(file, paperwork, tooling, leftovers, pictures, scratch)
	}
	return query.NameMatches(file, paperwork, tooling, leftovers)
}

// widen accounts for a changed file that the graph cannot follow. Data for tests takes the tests around it, a build's
// settings those of its language, and anything else its whole project. Code that names the file comes first among them.
func (s *seeds) widen(file, why string) {
	family := query.BuildFamily(file)
	if family != "" {
		s.takeProject(scope{s.withCode(query.DirOf(file)), family}, cause{file, "it configures the build or the test runner"})
		return
	}
	embedded := s.addReaders(file)
	switch language := project.UnreadLanguage(file); {
	case isInert(file), embedded && !isData(file):
	case isData(file) && !isResource(file):
		folder := query.DirOf(file)
		for folder != "." && !s.hasTests(folder) {
			folder = query.DirOf(folder)
		}
		s.addScope(scope{folder: folder}, cause{file, "it is data for tests, and any of those around it may read it"})
		s.addDataSharers(file, folder)
	case language != "":
		reason := cause{file, "mars does not read " + language}
		s.takeProject(scope{folder: s.r.Projects.Of(file)}, reason)
		if !s.unreadTaken[language] { // any other project in that language may depend on this one
			s.unreadTaken[language] = true
			s.takeUnread(reason, func(other string) bool { return project.UnreadLanguage(other) == language })
		}
	default:
		s.takeProject(scope{folder: s.withCode(s.r.Projects.Of(file))}, cause{file, why})
	}
}

// withCode returns dir or, if it holds no code, the nearest project around it that does.
func (s *seeds) withCode(dir string) string {
	isSource := func(f graph.File) bool { return query.IsCode(f) && !isData(f.Path) }
	for dir != "." && !slices.ContainsFunc(query.FilesWithin(s.r, dir), isSource) &&
		!slices.ContainsFunc(s.r.Unread(), func(file string) bool { return project.Holds(dir, file) }) {
		dir = s.r.Projects.Of(dir)
	}
	return dir
}

func (s *seeds) hasTests(dir string) bool {
	return slices.ContainsFunc(query.FilesWithin(s.r, dir), func(f graph.File) bool { return query.HoldsTests(f) && !isData(f.Path) })
}

// takeProject takes a project's tests, and counts its code as changed so that the projects which use it follow.
func (s *seeds) takeProject(u scope, c cause) {
	if s.addScope(u, c); s.taken[u] || u.folder == "." { // at the root, every test is listed already
		return
	}
	s.taken[u] = true
	hop := fileHop(c.path, 1, "")
	for _, f := range query.FilesWithin(s.r, u.folder) {
		if !query.IsCode(f) || !u.covers(f) || query.ServesTests(f) {
			continue
		}
		for _, symbol := range s.r.Symbols(f.ID) {
			if symbol.ID.Index == 0 || symbol.Parent == 0 && !query.DialectOf(f.Language).Imported {
				s.bystanders = append(s.bystanders, bystander{symbol.ID, "is in the project of", hop})
			}
		}
	}
}

// takeUnread takes the projects that hold chosen files of an unread language.
func (s *seeds) takeUnread(c cause, chosen func(file string) bool) {
	for _, file := range s.r.Unread() {
		if !isData(file) && chosen(file) {
			s.takeProject(scope{folder: s.r.Projects.Of(file)}, c)
		}
	}
}

func (s *seeds) addScope(u scope, c cause) {
	if _, known := s.scopes[u]; !known {
		s.scopes[u] = c
	}
	if c.path != "" && !slices.Contains(s.unfollowed[max(0, len(s.unfollowed)-1):], c.path) {
		s.unfollowed = append(s.unfollowed, c.path)
	}
}

func (u scope) covers(f graph.File) bool {
	return u.family == "" || u.family == graph.Family(f.Language)
}

// coverBlindSpots takes the tests that may reach the change through something that the graph lacks: a graph that is
// behind, a file that was skipped, a language that is not read, another process.
func (s *seeds) coverBlindSpots(ctx context.Context) {
	if status := s.r.Freshness().Status; status != graph.Fresh && len(s.paths) > 0 {
		s.addScope(scope{folder: "."}, cause{s.paths[0], "the graph is " + string(status)})
	}
	changedIn := map[scope]string{} // a changed file of each project and family
	program := ""                   // a changed file that is no test
	for _, symbol := range slices.Backward(s.touched) {
		if file, _ := s.r.FileByPath(symbol.Path); !query.IsTest(file) {
			program, changedIn[scope{s.r.Projects.Of(symbol.Path), graph.Family(symbol.Language)}] = symbol.Path, symbol.Path
		}
	}
	for _, u := range slices.SortedFunc(maps.Keys(changedIn), compareScopes) {
		s.coverUnreadUsers(ctx, u, changedIn[u])
	}
	if len(s.unfollowed) > 0 {
		program = cmp.Or(program, s.unfollowed[0])
	}
	if i := slices.IndexFunc(s.bystanders, func(b bystander) bool { return !query.IsTest(s.r.File(b.id.File)) }); i >= 0 {
		program = cmp.Or(program, s.bystanders[i].cause.Path)
	}
	if program != "" {
		s.coverDoors(program)
	}
}

// coverDoors takes the tests that may run any code of the repo, and so a changed file.
func (s *seeds) coverDoors(program string) {
	for _, door := range s.r.Doors() {
		s.bystanders = append(s.bystanders, bystander{door.ID, door.How + ", which may run", fileHop(program, 1, "")})
	}
}

// coverUnreadUsers takes the projects in which a file that is not in the graph may use changed code.
func (s *seeds) coverUnreadUsers(ctx context.Context, changed scope, file string) {
	for _, unread := range s.r.Unread() {
		language, dir := project.UnreadLanguage(unread), s.r.Projects.Of(unread)
		isTest := query.UnderFolder(unread, "test", "tests", "spec") && dir == changed.folder
		if _, taken := s.scopes[scope{folder: dir}]; !taken && !isData(unread) && (isTest || project.Calls(language, changed.family)) {
			s.takeProject(scope{folder: dir}, cause{file, unread + " may use it, and mars does not read " + language})
		}
	}
	for _, skipped := range s.r.Skipped() {
		outline, _ := s.r.Outline(ctx, skipped.Path, nil) // it gives the file's language, if it has one
		dir := s.r.Projects.Of(skipped.Path)
		if len(outline) > 0 && graph.Family(outline[0].Language) == changed.family && !isData(skipped.Path) {
			s.takeProject(scope{dir, changed.family}, cause{file, skipped.Path + " may use it, and is not in the graph"})
		}
	}
}

func compareScopes(a, b scope) int {
	return cmp.Or(cmp.Compare(a.folder, b.folder), cmp.Compare(a.family, b.family))
}

// testsInScopes returns the tests that are taken without a way to the change, each with the changed file that is the cause.
func (s *seeds) testsInScopes() map[graph.FileID]string {
	tests := map[graph.FileID]string{}
	for u, c := range s.scopes {
		for _, f := range query.FilesWithin(s.r, u.folder) {
			if known, listed := tests[f.ID]; query.HoldsTests(f) && u.covers(f) && (!listed || c.path < known) {
				tests[f.ID] = c.path
			}
		}
	}
	return tests
}
