package tests

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A runner knows one test program: which files are its own, how to start it, and how to read its report.
type runner interface {
	traits() traits
	// claim reports whether the runner runs a test file, and in which folder it starts.
	claim(t *tree, file string) (dir string, ok bool)
	// plan gives the commands for a suite, as a person would type them. The tests come best first; so do the commands.
	plan(t *tree, s suite) []Invocation
	// prepare adds what makes the command write a report.
	prepare(x *execution) error
	// read passes the report's tests to x.add. It returns errNoReport if there is none.
	read(x *execution) error
}

// traits are the plain facts about a runner.
type traits struct {
	name string
	// extensions lists, with spaces between, those of the files that claim is asked about.
	extensions string
	// testFiles are globs that find the runner's test files where the graph does not hold them.
	testFiles []string
	// markers are the files by which a folder is known to be the runner's project even though no test file is.
	markers []string
	// command matches a command line that starts the runner, so that the command in tests.yaml gets a report too.
	command pattern
	// buildError matches output which shows that the tests could not run because the code does not build.
	buildError pattern
	// unit is the least that the runner can run by itself. Shards do not split it.
	unit unit
}

// pattern is a regular expression that few runs need, and that is compiled when one does. The empty one matches nothing.
type pattern string

func (p pattern) matches(text string) bool {
	return p != "" && regexp.MustCompile(string(p)).MatchString(text)
}

type unit int

const (
	oneFile unit = iota
	oneFolder
	oneProject
)

// suite is the selected tests of one runner in one project.
type suite struct {
	dir   string
	tests []Test
	// whole asks for everything that the runner finds by itself, which may be more than tests.
	whole bool
}

// runners is in the order in which they are asked to claim a file.
var runners = slices.Concat([]runner{
	goTest{}, django{}, unittest{}, pytest{},
	vitest{}, jest{}, mocha{}, ava{}, playwright{}, bun{}, deno{}, karma{}, nodeTest{},
	cargo{}, maven{}, gradle{}, ctest{},
	rspec{}, minitest{}, phpUnit{pest: true}, phpUnit{}, dotnet{},
}, wholeSuites)

// assignment is a runner and the folder in which it starts.
type assignment struct {
	runner runner
	dir    string
}

// assign finds the runner of a test file. The runner is nil if there is none.
func (t *tree) assign(file string) assignment {
	for _, r := range runnersOf(file) {
		if dir, ok := r.claim(t, file); ok {
			return assignment{r, dir}
		}
	}
	return assignment{}
}

// runnersOf returns the runners that may claim a file. The caller must not change the list.
func runnersOf(file string) []runner { return runnersByExtension()[path.Ext(file)] }

var runnersByExtension = sync.OnceValue(func() map[string][]runner {
	byExtension := map[string][]runner{}
	for _, r := range runners {
		for extension := range strings.FieldsSeq(r.traits().extensions) {
			byExtension[extension] = append(byExtension[extension], r)
		}
	}
	return byExtension
})
