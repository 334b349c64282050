package query

import (
	"slices"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
)

// scope is the tests that a file beyond the graph may affect: all of a family below a folder.
type scope struct {
	folder string
	family string // "" for all
}

// isData reports whether a file serves as input to code or tests, whatever its format.
func isData(file string) bool {
	return underFolder(file, "testdata", "fixtures", "__fixtures__", "__snapshots__", "__mocks__") ||
		docs.Format(file) != "" && underFolder(file, "templates", "test", "tests", "__tests__") && !underFolder(file, "docs", "doc") ||
		docs.Format(file) == docs.Gherkin && !underFolder(file, "docs")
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
	case underFolder(file, ".github", ".vscode", ".idea", ".harness", "__pycache__"):
		return true
	case isData(file):
		return nameMatches(file, ".gitkeep .DS_Store")
	case dirOf(file) == ".", underFolder(file, "docs", "doc"):
		return nameMatches(file, paperwork, tooling, leftovers, pictures, scratch)
	}
	return nameMatches(file, paperwork, tooling, leftovers)
}

// widen accounts for a file that the graph cannot read. Code reaches such a file by naming it, or by
// lying beside it (embedding, globbing, linking), so both kinds count as changed with it.
func (s *seeds) widen(file string) {
	family := buildFamily(file)
	if family == "" && isInert(file) {
		s.addReaders(file)
		return
	}
	u := scope{dirOf(file), family}
	for u.folder != "." && !slices.ContainsFunc(filesWithin(s.r, u.folder), func(f graph.File) bool { return isCode(f) && !isData(f.Path) }) {
		u.folder = dirOf(u.folder)
	}
	if s.addScope(file, u); family == "" {
		s.addReaders(file)
	}
	onlyForTests := family == "" && isData(file) && !underFolder(file, "templates")
	if s.shaken[u] || onlyForTests || u.folder == "." { // at the root, every test is listed already
		return
	}
	s.shaken[u] = true
	cause := fileHop(file, 1, "")
	for _, f := range filesWithin(s.r, u.folder) {
		if isCode(f) && u.covers(f) && !servesTests(f) {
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
	return u.family == "" || u.family == dialectOf(f.Language).family
}

// nearbyTests returns the tests that widening adds, each with the unread file that is its cause.
func (s *seeds) nearbyTests() map[graph.FileID]string {
	tests := map[graph.FileID]string{}
	for u, cause := range s.scopes {
		for _, f := range filesWithin(s.r, u.folder) {
			if known, listed := tests[f.ID]; holdsTests(f) && u.covers(f) && (!listed || cause < known) {
				tests[f.ID] = cause
			}
		}
	}
	return tests
}
