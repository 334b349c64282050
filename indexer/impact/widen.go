package impact

import (
	"slices"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
	"mars/indexer/query"
)

// scope is the tests that a file beyond the graph may affect: all of a family below a folder.
type scope struct {
	folder string
	family string // "" for all
}

// isData reports whether a file serves as input to code or tests, whatever its format.
func isData(file string) bool {
	return query.UnderFolder(file, "testdata", "fixtures", "__fixtures__", "__snapshots__", "__mocks__") ||
		docs.Format(file) != "" && query.UnderFolder(file, "templates", "test", "tests", "__tests__") && !query.UnderFolder(file, "docs", "doc") ||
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
	case isData(file):
		return query.NameMatches(file, ".gitkeep .DS_Store")
	case query.DirOf(file) == ".", query.UnderFolder(file, "docs", "doc"):
		return query.NameMatches(file, paperwork, tooling, leftovers, pictures, scratch)
	}
	return query.NameMatches(file, paperwork, tooling, leftovers)
}

// widen accounts for a file that the graph cannot read. Code reaches such a file by naming it, or by
// lying beside it (embedding, globbing, linking), so both kinds count as changed with it.
func (s *seeds) widen(file string) {
	family := query.BuildFamily(file)
	if family == "" && isInert(file) {
		s.addReaders(file)
		return
	}
	u := scope{query.DirOf(file), family}
	for u.folder != "." && !slices.ContainsFunc(query.FilesWithin(s.r, u.folder), func(f graph.File) bool { return query.IsCode(f) && !isData(f.Path) }) {
		u.folder = query.DirOf(u.folder)
	}
	if s.addScope(file, u); family == "" {
		s.addReaders(file)
	}
	onlyForTests := family == "" && isData(file) && !query.UnderFolder(file, "templates")
	if s.shaken[u] || onlyForTests || u.folder == "." { // at the root, every test is listed already
		return
	}
	s.shaken[u] = true
	cause := fileHop(file, 1, "")
	for _, f := range query.FilesWithin(s.r, u.folder) {
		if query.IsCode(f) && u.covers(f) && !query.ServesTests(f) {
			s.bystanders = append(s.bystanders, bystander{graph.ID{File: f.ID}, "lies near", cause})
		}
	}
}

func (s *seeds) addScope(file string, u scope) {
	if n := len(s.unread); n == 0 || s.unread[n-1] != file {
		s.unread = append(s.unread, file)
	}
	if s.scopes[u] == "" {
		s.scopes[u] = file
	}
}

func (u scope) covers(f graph.File) bool {
	return u.family == "" || u.family == query.DialectOf(f.Language).Family
}

// nearbyTests returns the tests that widening adds, each with the unread file that is its cause.
func (s *seeds) nearbyTests() map[graph.FileID]string {
	tests := map[graph.FileID]string{}
	for u, cause := range s.scopes {
		for _, f := range query.FilesWithin(s.r, u.folder) {
			if known, listed := tests[f.ID]; query.HoldsTests(f) && u.covers(f) && (!listed || cause < known) {
				tests[f.ID] = cause
			}
		}
	}
	return tests
}
