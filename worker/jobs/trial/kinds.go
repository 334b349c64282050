package trial

import (
	"path"
	"slices"
	"strings"

	"mars/indexer/lang/docs"
	"mars/indexer/terms"
)

// Kind is what a file is for, judged by its path alone, so that neither the
// control nor a case made from history owes anything to the graph.
type Kind int

// The kinds. The first three are in the order of protocol.PathKinds.
const (
	Source Kind = iota
	Test
	Doc
	// Other is configuration, data, and whatever serves the tests without being one.
	Other
)

var (
	codeExtensions = strings.Fields(".go .py .pyi .js .jsx .mjs .cjs .ts .tsx .mts .cts .rs .java .kt .kts .c .h .cc .cpp .cxx .hh " +
		".hpp .swift .rb .cs .php .scala")
	testWords      = []string{"test", "tests", "spec"}
	testFolders    = strings.Fields("test tests __tests__ spec specs e2e")
	supportFolders = strings.Fields("testdata fixtures __fixtures__ __mocks__ __snapshots__")
)

// KindOf judges a slash-separated path.
func KindOf(file string) Kind {
	folders := strings.Split(strings.ToLower(path.Dir(file)), "/")
	inAny := func(names []string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return slices.Contains(names, folder) })
	}
	extension := path.Ext(file)
	switch format := docs.Format(file); {
	case inAny(supportFolders) || path.Base(file) == "conftest.py":
		return Other
	case format == docs.Gherkin || format != "" && !inAny(testFolders) && (format != docs.HTML || inAny([]string{"doc", "docs"})):
		return Doc
	case !slices.Contains(codeExtensions, extension):
		return Other
	case namedAsTest(file) || inAny([]string{"__tests__"}) || extension == ".rs" && path.Base(path.Dir(file)) == "tests":
		return Test
	case inAny(testFolders):
		if name := path.Base(file); extension == ".go" || extension == ".py" && name != "tests.py" {
			return Other // these languages' runners go by the file's name
		}
		return Test
	}
	return Source
}

func namedAsTest(file string) bool {
	if path.Ext(file) == ".go" {
		return strings.HasSuffix(file, "_test.go")
	}
	words := wordsOf(file)
	return len(words) > 1 && (words[0] == "test" || slices.Contains(testWords, words[len(words)-1]))
}

func wordsOf(file string) []string {
	return split(strings.TrimSuffix(path.Base(file), path.Ext(file)))
}

func split(name string) []string {
	return terms.Split(strings.NewReplacer("-", "_", ".", "_", " ", "_").Replace(name))
}

// subject is what a file is named after: user_store.go, UserStoreTest.java and
// user-store/index.md all give "userstore".
func subject(file string) string {
	name := strings.Join(slices.DeleteFunc(wordsOf(file), func(word string) bool { return slices.Contains(testWords, word) }), "")
	if dir := path.Dir(file); dir != "." && slices.Contains([]string{"", "index", "init", "mod", "readme"}, name) {
		return strings.Join(split(path.Base(dir)), "")
	}
	return name
}
