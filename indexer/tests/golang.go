package tests

import (
	"bytes"
	"cmp"
	"encoding/json"
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/doc"
	"go/parser"
	"go/token"
	"io"
	"math/bits"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"mars/internal/lazy"
)

// goTest runs `go test`, once for each set of build tags that the files need.
type goTest struct{}

func (goTest) traits() traits {
	return traits{
		name: "go", extensions: ".go", unit: oneFolder,
		testFiles: []string{"**/*_test.go"}, markers: []string{"go.mod"}, command: `^go test `,
	}
}

func (goTest) claim(t *tree, file string) (string, bool) {
	module, _ := t.nearest(path.Dir(file), "go.mod")
	return module, true
}

// plan gives one `go test -run` for each package whose tests can be named, and one plain `go test` for the others.
func (g goTest) plan(t *tree, s suite) (invocations []Invocation) {
	type goPackage struct{ dir, tags string }
	unfiltered := map[string]int{} // by tags
	if s.whole {
		invocations, unfiltered[""] = []Invocation{{Program: []string{"go", "test"}, Targets: []string{"./..."}, Whole: true}}, 0
	}
	for _, p := range groupBy(s.tests, func(test Test) goPackage {
		tags, _ := buildTags(t, test.Path)
		return goPackage{path.Dir(test.Path), strings.Join(tags, ",")}
	}) {
		inv := goInvocation(p.key.tags)
		inv.Tests, inv.Targets = p.tests, []string{strings.TrimSuffix("./"+below(s.dir, p.key.dir), "/.")}
		// A panic ends a package's run, so the files that it cut off get a run of their own.
		inv.next = func(missing []Test) []Invocation {
			again := slices.Clone(missing)
			for i, test := range again {
				again[i].Names = declaredTests(t, test.Path)
			}
			if slices.EqualFunc(again, s.tests, func(a, b Test) bool { return a.Path == b.Path && slices.Equal(a.Names, b.Names) }) {
				return nil
			}
			return t.planSuite(g, suite{dir: s.dir, tests: again})
		}
		i, joins := unfiltered[p.key.tags]
		switch filter := goFilter(p.tests); {
		case filter != nil && !s.whole:
			inv.Targets = append(inv.Targets, filter...)
			invocations = append(invocations, inv)
		case joins:
			first := &invocations[i]
			if first.Tests, first.next = slices.Concat(first.Tests, p.tests), inv.next; !first.Whole {
				first.Targets = append(first.Targets, inv.Targets...)
			}
		default:
			unfiltered[p.key.tags] = len(invocations)
			invocations = append(invocations, inv)
		}
	}
	return invocations
}

// withoutCgo stands among build tags for turning cgo off.
const withoutCgo = "!cgo"

// goInvocation turns tags into options, since the go command sets some of them only for a flag.
func goInvocation(tags string) Invocation {
	inv := Invocation{Program: []string{"go", "test"}}
	var custom []string
	for tag := range strings.SplitSeq(tags, ",") {
		switch tag {
		case "":
		case "race", "msan", "asan":
			inv.Options = append(inv.Options, "-"+tag)
		case withoutCgo:
			inv.Env = append(inv.Env, Var{Name: "CGO_ENABLED", Value: "0"})
		default:
			custom = append(custom, tag)
		}
	}
	if custom != nil {
		inv.Options = append(inv.Options, "-tags", strings.Join(custom, ","))
	}
	return inv
}

// goFilter returns the flags that select the named tests, or nil when the whole package must run.
func goFilter(tests []Test) []string {
	var run, bench []string
	for _, t := range tests {
		if len(t.Names) == 0 {
			return nil
		}
		for _, name := range t.Names {
			switch {
			case strings.Contains(name, "."), name == "TestMain":
				return nil // a suite's method, or what runs around every test
			case strings.HasPrefix(name, "Benchmark"):
				bench = append(bench, regexp.QuoteMeta(name))
			default:
				run = append(run, regexp.QuoteMeta(name))
			}
		}
	}
	switch {
	case len(run) > maxNames:
		return nil
	case len(run) > 0:
		return []string{"-run", "^(" + strings.Join(run, "|") + ")$"}
	default:
		return []string{"-run", "^$", "-bench", "^(" + strings.Join(bench, "|") + ")$", "-benchtime", "1x"}
	}
}

// buildTags returns the fewest tags with which `go test` builds a file. ok is false if none will do on this platform.
func buildTags(t *tree, file string) (tags []string, ok bool) {
	const mostTags = 8
	candidates := tagsIn(t.read(file))
	candidates = candidates[:min(len(candidates), mostTags)]
	context := build.Default
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(t.read(file))), nil }
	for set := range uint(1) << len(candidates) {
		if ok && bits.OnesCount(set) >= len(tags) {
			continue
		}
		context.BuildTags = nil
		for i, tag := range candidates {
			if set&(1<<i) != 0 {
				context.BuildTags = append(context.BuildTags, tag)
			}
		}
		context.CgoEnabled = !slices.Contains(context.BuildTags, withoutCgo)
		// A file with a syntax error counts as built, so that the compiler reports it.
		if match, err := context.MatchFile(".", path.Base(file)); match || err != nil {
			tags, ok = context.BuildTags, true
		}
	}
	return tags, ok
}

// isForAnotherPlatform reports whether a file is Go that no choice of tags builds here.
func (t *tree) isForAnotherPlatform(file string) bool {
	if path.Ext(file) != ".go" {
		return false
	}
	_, built := buildTags(t, file)
	return !built
}

var buildTag = lazy.Regexp(`[\w.]+`)

// tagsIn lists the tags in a file's build constraint that a command line can set.
func tagsIn(source []byte) (tags []string) {
	const platforms = " aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 solaris" +
		" unix wasip1 windows zos 386 amd64 arm arm64 loong64 mips mips64 mips64le mipsle ppc64 ppc64le riscv64 s390x" +
		" wasm gc gccgo ignore "
	for raw := range bytes.Lines(source) {
		line := strings.TrimSpace(string(raw))
		if strings.HasPrefix(line, "package ") {
			break
		}
		if !constraint.IsGoBuild(line) && !constraint.IsPlusBuild(line) {
			continue
		}
		_, expression, _ := strings.Cut(line, "build")
		for _, tag := range buildTag().FindAllString(expression, -1) {
			if tag == "cgo" {
				tag = withoutCgo
			}
			if !strings.Contains(tag, ".") && !strings.Contains(platforms, " "+tag+" ") && !slices.Contains(tags, tag) {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}

var goTestName = lazy.Regexp(`^(Test|Fuzz)(\P{Ll}|$)`)

// declaredTests lists the functions of a file that a plain `go test` runs.
func declaredTests(t *tree, file string) (names []string) {
	parsed, _ := parser.ParseFile(token.NewFileSet(), file, string(t.read(file)), parser.ParseComments|parser.SkipObjectResolution)
	for _, declaration := range parsed.Decls {
		if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv == nil && goTestName().MatchString(f.Name.Name) && f.Name.Name != "TestMain" {
			names = append(names, f.Name.Name)
		}
	}
	for _, example := range doc.Examples(parsed) {
		if example.Output != "" || example.EmptyOutput {
			names = append(names, "Example"+example.Name)
		}
	}
	return names
}

// goEvent is a line of `go test -json`.
type goEvent struct {
	Action, Package, Test, Output string
	ImportPath, FailedBuild       string
	Elapsed                       float64
}

// goReport gathers events as they come. It shows what plain `go test` would: failures, and a line for each package.
type goReport struct {
	lineWriter
	x       *execution
	printed map[[2]string]*tailWriter    // by package and test, until that ends
	files   map[string]map[string]string // by folder and test
	failed  map[string]bool              // packages with a failed test
	events  int
}

// prepare turns the cache of results off: it cannot see the sources of a program that a test builds and starts.
func (goTest) prepare(x *execution) error {
	x.Options = append(x.Options, "-json", "-count=1")
	r := &goReport{x: x, printed: map[[2]string]*tailWriter{}, files: map[string]map[string]string{}, failed: map[string]bool{}}
	r.each, x.output = r.line, r
	return nil
}

func (goTest) read(x *execution) error {
	r := x.output.(*goReport)
	r.flush()
	if r.events == 0 {
		return errNoReport
	}
	return nil
}

func (r *goReport) line(line string) {
	var e goEvent
	if json.Unmarshal([]byte(line), &e) != nil || e.Action == "" {
		_, _ = io.WriteString(r.x.console, line)
		return
	}
	r.events++
	key := [2]string{cmp.Or(e.Package, e.ImportPath), e.Test}
	switch e.Action {
	case "run", "output", "build-output":
		if r.printed[key] == nil {
			r.printed[key] = &tailWriter{}
		}
		if !strings.HasPrefix(e.Output, "=== ") && e.Output != "PASS\n" {
			_, _ = io.WriteString(r.printed[key], e.Output)
		}
		if e.Action == "build-output" {
			_, _ = io.WriteString(r.x.console, e.Output)
		}
	case "pass", "fail", "skip":
		if status := map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}[e.Action]; e.Test != "" {
			r.endTest(e, status)
		} else {
			r.endPackage(e, status)
		}
	}
}

func (r *goReport) take(pkg, test string) string {
	printed := cmp.Or(r.printed[[2]string{pkg, test}], &tailWriter{})
	delete(r.printed, [2]string{pkg, test})
	return printed.String()
}

func (r *goReport) endTest(e goEvent, status Status) {
	output := r.take(e.Package, e.Test)
	if status == Failed {
		r.failed[e.Package] = true
		_, _ = io.WriteString(r.x.console, output)
	}
	function, _, _ := strings.Cut(e.Test, "/")
	result := Result{File: r.filesIn(r.folderOf(e.Package))[function], Name: e.Test, Status: status, Output: output, Seconds: e.Elapsed}
	if result.File == "" {
		result.Name = e.Package + "." + e.Test
	}
	r.x.add(result)
}

func (r *goReport) endPackage(e goEvent, status Status) {
	var unfinished []string // benchmarks, and the tests that were running at a timeout or an exit
	for key := range r.printed {
		if key[0] == e.Package && key[1] != "" {
			unfinished = append(unfinished, key[1])
		}
	}
	for _, test := range slices.Sorted(slices.Values(unfinished)) {
		r.endTest(goEvent{Package: e.Package, Test: test}, status)
	}
	output := r.take(e.Package, "")
	_, _ = io.WriteString(r.x.console, output)
	if built := r.printed[[2]string{e.FailedBuild, ""}]; built != nil {
		output = built.String() + output
	}
	dir, broken := r.folderOf(e.Package), status == Failed && !r.failed[e.Package]
	for _, test := range r.x.Tests {
		if path.Dir(test.Path) != dir {
			continue
		}
		if broken {
			r.x.add(Result{File: test.Path, Status: Failed, Broken: true, Output: output})
		} else if !r.expectsResults(test) {
			r.x.ran[test.Path] = true
		}
	}
}

// expectsResults is false for a file of helpers or benchmarks, or one of which only such were selected.
func (r *goReport) expectsResults(test Test) bool {
	declared := declaredTests(r.x.tree, test.Path)
	reports := func(name string) bool { return goTestName().MatchString(name) || slices.Contains(declared, name) }
	return len(declared) > 0 && (len(test.Names) == 0 || slices.ContainsFunc(test.Names, reports))
}

func (r *goReport) folderOf(importPath string) string {
	module := modfile.ModulePath(r.x.tree.read(path.Join(r.x.Dir, "go.mod")))
	return path.Join(r.x.Dir, below(module, importPath))
}

// filesIn maps a package's tests to their files. Files with opposite tags may declare one name, and a selected one wins.
func (r *goReport) filesIn(dir string) map[string]string {
	if r.files[dir] == nil {
		r.files[dir] = map[string]string{}
		var files []string
		for _, name := range r.x.tree.matching(dir, "*_test.go") {
			files = append(files, path.Join(dir, name))
		}
		for _, file := range append(files, pathsOf(r.x.Tests)...) {
			if path.Dir(file) == dir && !r.x.tree.isForAnotherPlatform(file) {
				for _, name := range declaredTests(r.x.tree, file) {
					r.files[dir][name] = file
				}
			}
		}
	}
	return r.files[dir]
}
