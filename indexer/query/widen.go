package query

import (
	"slices"

	"mars/indexer/graph"
	"mars/indexer/lang/docs"
)

// unread is a changed file whose effect the graph cannot follow. All tests below its folder count.
type unread struct {
	path   string
	folder string
	family string // of the tests; "" for all
}

// isData reports whether a file serves as input to code or tests, whatever its format.
func isData(file string) bool {
	return underFolder(file, "testdata", "fixtures", "__fixtures__", "__snapshots__", "__mocks__") ||
		docs.Format(file) != "" && underFolder(file, "templates", "test", "tests", "__tests__") && !underFolder(file, "docs", "doc") ||
		docs.Format(file) == docs.Gherkin && !underFolder(file, "docs")
}

// isInert reports whether a file is known to play no part in building or running code.
func isInert(file string) bool {
	return nameMatches(file, "LICENSE LICENSE.txt LICENSE-* COPYING NOTICE AUTHORS CODEOWNERS README README.txt .gitignore .gitkeep .editorconfig .mailmap .DS_Store") ||
		underFolder(file, ".github", ".vscode", ".idea", ".harness", "__pycache__") ||
		underFolder(file, "docs", "doc") && nameMatches(file, "*.png *.jpg *.jpeg *.gif *.svg *.ico *.pdf *.txt")
}

// widen accounts for a file that the graph cannot read. Code reaches such a file by naming it, or by
// lying beside it (embedding, globbing, linking), so both kinds count as changed with it.
func (s *seeds) widen(file string) {
	family := buildFamily(file)
	if family == "" && isInert(file) {
		return
	}
	u := unread{path: file, folder: dirOf(file), family: family}
	for u.folder != "." && !slices.ContainsFunc(filesWithin(s.r, u.folder), func(f graph.File) bool { return isCode(f) && !isData(f.Path) }) {
		u.folder = dirOf(u.folder)
	}
	sameScope := slices.ContainsFunc(s.unread, func(other unread) bool { return other.folder == u.folder && other.family == u.family })
	if s.unread = append(s.unread, u); family == "" {
		s.addReaders(file)
	}
	onlyForTests := family == "" && isData(file) && !underFolder(file, "templates")
	if sameScope || onlyForTests || u.folder == "." { // at the root, every test is listed already
		return
	}
	cause := fileHop(file, 1, "")
	for _, f := range filesWithin(s.r, u.folder) {
		if isCode(f) && u.covers(f) && !servesTests(f) {
			s.bystanders = append(s.bystanders, bystander{graph.ID{File: f.ID}, "lies near", cause})
		}
	}
}

func (u unread) covers(f graph.File) bool {
	return within(f.Path, u.folder) && (u.family == "" || u.family == dialectOf(f.Language).family)
}

func (s *seeds) unreadPaths() []string {
	paths := make([]string, len(s.unread))
	for i, u := range s.unread {
		paths[i] = u.path
	}
	return slices.Compact(paths)
}

// nearbyTests returns the tests that widening adds, each with the unread file that is its cause.
func (s *seeds) nearbyTests() map[graph.FileID]string {
	tests := map[graph.FileID]string{}
	seen := map[unread]bool{}
	for _, u := range s.unread {
		scope := unread{folder: u.folder, family: u.family}
		if seen[scope] {
			continue
		}
		seen[scope] = true
		for _, f := range filesWithin(s.r, u.folder) {
			if _, listed := tests[f.ID]; !listed && holdsTests(f) && u.covers(f) {
				tests[f.ID] = u.path
			}
		}
	}
	return tests
}
