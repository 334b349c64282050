package tests

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"mars/internal/lazy"
)

// doctest is the name that the graph gives to every example in a Rust doc comment.
const doctest = "doctest"

// cargo runs `cargo test` in each package, with the features that its tests ask for.
type cargo struct{}

func (cargo) traits() traits {
	return traits{
		name: "cargo", extensions: ".rs", unit: oneProject, testFiles: []string{"**/tests/*.rs"}, markers: []string{"Cargo.toml"},
		command:    `^cargo (\+\S+ )?test `,
		buildError: `(?m)^error: could not compile`,
	}
}

func (cargo) claim(t *tree, file string) (string, bool) {
	return t.nearest(path.Dir(file), "Cargo.toml")
}

type cargoManifest struct {
	Package  struct{ Autotests *bool }
	Features map[string][]string
	Test     []cargoTarget
}

type cargoTarget struct {
	Name, Path string
	Features   []string `toml:"required-features"`
}

func readCargoManifest(t *tree, dir string) (m cargoManifest) {
	_ = toml.Unmarshal(t.read(path.Join(dir, "Cargo.toml")), &m) // cargo itself reports a broken one
	return m
}

// target returns the test program of which a file is the root.
func (m cargoManifest) target(file string) (cargoTarget, bool) {
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(file, "tests/"), "/main.rs"), ".rs")
	byPlace := strings.HasPrefix(file, "tests/") && !strings.Contains(name, "/")
	for _, target := range m.Test {
		if path.Clean(target.Path) == file || target.Path == "" && byPlace && target.Name == name {
			return target, true
		}
	}
	return cargoTarget{Name: name}, byPlace && (m.Package.Autotests == nil || *m.Package.Autotests)
}

// plan runs a file once with the default features, unless it needs others in order to be built at all, and once more
// with those that only some of its tests need.
func (cargo) plan(t *tree, s suite) (invocations []Invocation) {
	m := readCargoManifest(t, s.dir)
	byFeatures := map[string][]Test{}
	order := []string{""}
	for _, test := range s.tests {
		needed, optional := featuresOf(t, m, s.dir, test.Path)
		for _, features := range slices.Compact([]string{joinFeatures(needed), joinFeatures(needed, optional)}) {
			if byFeatures[features] = append(byFeatures[features], test); !slices.Contains(order, features) {
				order = append(order, features)
			}
		}
	}
	for _, features := range order {
		var options []string
		if features != "" {
			options = []string{"--features", features}
		}
		if whole := s.whole && features == ""; whole || byFeatures[features] != nil {
			invocations = append(invocations, cargoInvocations(m, suite{s.dir, byFeatures[features], whole}, options)...)
		}
	}
	var fallback func(options ...[]string) func([]Test) []Invocation
	fallback = func(options ...[]string) func([]Test) []Invocation {
		return func(missing []Test) []Invocation {
			if len(options) == 0 {
				return nil
			}
			inv := cargoInvocations(m, suite{dir: s.dir, tests: Files(pathsOf(missing)...)}, options[0])[0]
			inv.Runner, inv.runner, inv.next = "cargo", cargo{}, fallback(options[1:]...)
			return []Invocation{inv}
		}
	}
	for i, inv := range invocations {
		others := [][]string{inv.Options, {"--all-features"}, {"--no-default-features"}}
		if len(m.Features) == 0 {
			others = others[:1]
		}
		if _, named := namesOf(inv.Tests); !named || inv.Whole {
			others = others[1:]
		}
		invocations[i].next = fallback(others...)
	}
	return invocations
}

func joinFeatures(lists ...[]string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...)))), ",")
}

// cargoInvocations filters by names, which match any part of a test's path. Examples in comments take a run of their own.
func cargoInvocations(m cargoManifest, s suite, options []string) (invocations []Invocation) {
	inv := Invocation{Dir: s.dir, Program: []string{"cargo", "test"}, Options: options, Tests: s.tests, Whole: s.whole}
	if s.whole {
		return []Invocation{inv}
	}
	for _, test := range s.tests {
		target, ok := m.target(below(s.dir, test.Path))
		if inv.Targets = append(inv.Targets, "--test="+target.Name); !ok {
			inv.Targets = nil
			break
		}
	}
	names, named := namesOf(s.tests)
	if !named {
		return []Invocation{inv}
	}
	with := func(wanted func(string) bool) []Test {
		return slices.DeleteFunc(slices.Clone(s.tests), func(t Test) bool { return !slices.ContainsFunc(t.Names, wanted) })
	}
	isExample := func(name string) bool { return name == doctest }
	examples := inv
	examples.Targets, examples.Tests = []string{"--doc"}, with(isExample)
	if inv.Targets == nil {
		inv.Targets = []string{"--tests"}
	}
	inv.Targets = slices.Concat(inv.Targets, []string{"--"}, slices.DeleteFunc(names, isExample))
	inv.Tests = with(func(name string) bool { return !isExample(name) })
	return slices.DeleteFunc([]Invocation{inv, examples}, func(inv Invocation) bool { return len(inv.Tests) == 0 })
}

var (
	// rustItem matches the attributes of a function or a module, then which it is and its name.
	rustItem = lazy.Regexp(
		`((?:#\[[^\]]*\]\s*(?://.*\s*)*)+)(?:pub(?:\([^)]*\))?\s+)?(?:async\s+)?(fn|mod)\s+(\w+)`)
	rustFileCondition = lazy.Regexp(`#!\[cfg\([^\]]*\]`)
	rustCondition     = lazy.Regexp(`cfg\([^\]]*\]`)
	rustFeature       = lazy.Regexp(`(not\(\s*)?feature\s*=\s*"([^"]+)"`)
	rustTestAttribute = lazy.Regexp(`#\[[\w:]*test[\w:]*[\](]`)
)

// featuresOf returns the features without which a file is not built, and those that only some of its tests need.
// Those that are on by default, or that are named as if for a nightly compiler, are left out.
func featuresOf(t *tree, m cargoManifest, dir, file string) (needed, optional []string) {
	in := func(attributes []byte) (features []string) {
		for _, condition := range rustCondition().FindAll(attributes, -1) {
			for _, f := range rustFeature().FindAllStringSubmatch(string(condition), -1) {
				nightly := strings.Contains(f[2], "nightly") || strings.Contains(f[2], "unstable")
				if f[1] == "" && !nightly && !slices.Contains(m.Features["default"], f[2]) {
					features = append(features, f[2])
				}
			}
		}
		return features
	}
	for _, item := range rustItem().FindAllSubmatch(t.read(file), -1) {
		if string(item[2]) == "mod" && strings.Contains(string(item[0]), "test") || rustTestAttribute().Match(item[1]) {
			optional = append(optional, in(item[1])...)
		}
	}
	target, _ := m.target(below(dir, file))
	needed = append(slices.Clone(target.Features), in(rustFileCondition().Find(t.read(file)))...)
	// The `mod` lines that lead to the file may have conditions too.
	for module := strings.TrimSuffix(strings.TrimSuffix(file, "/mod.rs"), ".rs"); module != dir; module = path.Dir(module) {
		parent := path.Dir(module)
		for _, declarer := range []string{parent + ".rs", parent + "/mod.rs", parent + "/lib.rs", parent + "/main.rs"} {
			for _, item := range rustItem().FindAllSubmatch(t.read(declarer), -1) {
				if string(item[2]) == "mod" && string(item[3]) == path.Base(module) {
					needed = append(needed, in(item[1])...)
				}
			}
		}
	}
	if len(optional) > 0 && !strings.Contains(string(t.read(file)), "not(feature") {
		return append(needed, optional...), nil // then one run has every test
	}
	return needed, optional
}

// cargoReport reads the text that libtest prints, since its JSON needs a nightly compiler.
type cargoReport struct {
	lineWriter
	x *execution
	// root is the first source file of the program that is running, or "" for the examples in comments.
	root     string
	programs int
	results  []Result
	position map[string]int // in results, by the name that this program printed
	printing int            // the failed result whose output is being printed, plus one
}

func (cargo) prepare(x *execution) error {
	x.Options = append(x.Options, "--no-fail-fast")
	x.Env = append(x.Env, Var{Name: "CARGO_TERM_COLOR", Value: "never"}, Var{Name: "CARGO_TERM_QUIET", Value: "false"})
	r := &cargoReport{x: x}
	r.each, x.output = r.line, r
	return nil
}

func (cargo) read(x *execution) error {
	r := x.output.(*cargoReport)
	r.flush()
	for _, result := range r.results {
		x.add(result)
	}
	if r.programs == 0 && x.exitCode != 0 {
		return errNoReport
	}
	for _, t := range x.Tests {
		// Such a file has helpers, or a main function of its own, or examples that are not Rust or are never compiled.
		if !rustTestAttribute().Match(x.tree.read(t.Path)) {
			x.ran[t.Path] = x.ran[t.Path] || x.exitCode == 0 || len(r.results) > 0
		}
	}
	return nil
}

var (
	cargoProgram = lazy.Regexp(`^\s+(?:Running (?:unittests )?(.+) \(.*\)|Doc-tests \S+)$`)
	cargoResult  = lazy.Regexp(`^test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (.*)$`)
	cargoOutput  = lazy.Regexp(`^---- (.+) stdout ----$`)
	cargoExample = lazy.Regexp(`^(.+?\.\w+) - (.*?) ?\(line \d+\)$`)
)

func (r *cargoReport) line(raw string) {
	_, _ = io.WriteString(r.x.console, raw)
	line := strings.TrimRight(colours().ReplaceAllString(raw, ""), "\r\n")
	if m := cargoOutput().FindStringSubmatch(line); m != nil {
		if i, ok := r.position[m[1]]; ok {
			r.results[i].Status, r.printing = Failed, i+1
		}
	} else if line == "failures:" || strings.HasPrefix(line, "test result: ") {
		r.printing = 0
	} else if r.printing > 0 {
		if result := &r.results[r.printing-1]; len(result.Output) < tailBytes {
			result.Output += raw
		}
	} else if m := cargoProgram().FindStringSubmatch(line); m != nil {
		r.root, r.position = r.x.inRepo(m[1]), map[string]int{}
		r.programs++
	} else if m := cargoResult().FindStringSubmatch(line); m != nil && r.position != nil {
		result := Result{Status: Passed}
		if strings.HasPrefix(m[2], "ignored") {
			result.Status = Skipped
		} else if strings.HasSuffix(m[2], "FAILED") {
			result.Status = Failed
		}
		result.File, result.Name = r.locate(m[1])
		r.position[m[1]] = len(r.results)
		r.results = append(r.results, result)
	}
}

// locate finds a test's file from its module path. An example's name loses its line, which differs between checkouts.
func (r *cargoReport) locate(test string) (file, name string) {
	t := r.x.tree
	if m := cargoExample().FindStringSubmatch(test); m != nil {
		for dir := range upwards(r.x.Dir) { // the path is from the workspace, or in older versions from the package
			if file = path.Join(dir, m[1]); within(file, r.x.Dir) && t.has(".", file) {
				break
			}
		}
		return file, strings.TrimSpace(doctest + " " + m[2])
	}
	modules := strings.Split(test, "::")
	folder, function := path.Dir(r.root), modules[len(modules)-1]
	file = r.root
	for _, module := range modules[:len(modules)-1] {
		folder = path.Join(folder, strings.TrimPrefix(module, "r#"))
		for _, candidate := range []string{folder + ".rs", folder + "/mod.rs"} {
			if t.has(".", candidate) {
				file = candidate
			}
		}
	}
	declares := func(candidate Test) bool { return t.contains(candidate.Path, "fn "+function+"(") }
	if declares(Test{Path: file}) || !t.contains(file, "#[path") {
		return file, test
	}
	if i := slices.IndexFunc(r.x.Tests, declares); i >= 0 {
		return r.x.Tests[i].Path, test
	}
	return file, test
}
