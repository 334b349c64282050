package tests

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/joshdk/go-junit"

	"mars/internal/lazy"
)

// phpUnit runs PHPUnit, or Pest, which is built on it.
type phpUnit struct{ pest bool }

var phpUnitSettings = []string{"phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"}

func (p phpUnit) traits() traits {
	name := "phpunit"
	if p.pest {
		name = "pest"
	}
	return traits{
		name: name, extensions: ".php", testFiles: []string{"**/*Test.php"}, markers: append([]string{"composer.json"}, phpUnitSettings...),
		command: pattern(`(^|[ /])` + name + ` `), buildError: `(Parse|Fatal) error|ParseError`,
	}
}

// claim prefers the folder with PHPUnit's settings, since the packages of one repo often share them.
func (p phpUnit) claim(t *tree, file string) (string, bool) {
	dir, ok := t.nearest(path.Dir(file), phpUnitSettings...)
	if !ok {
		dir, ok = t.nearest(path.Dir(file), "composer.json")
	}
	return dir, ok && p.pest == t.contains(path.Join(dir, "composer.json"), `"pestphp/pest"`)
}

// program returns the nearest copy that Composer installed, else Symfony's wrapper, else one on the PATH.
func (p phpUnit) program(t *tree, dir string) string {
	name := p.traits().name
	home, ok := t.nearest(dir, "vendor/bin/"+name)
	switch {
	case ok:
		return above(dir, home, "vendor/bin/"+name)
	case t.has(dir, "bin/"+name):
		return "bin/" + name
	case t.installed(name):
		return name
	}
	return "vendor/bin/" + name
}

// plan selects classes with a filter, since PHPUnit before version 10 runs only the first of several paths, and says nothing.
// A file that the settings leave out, or that an old Pest passes over, is then asked for alone.
func (p phpUnit) plan(t *tree, s suite) []Invocation {
	const mostClasses = 500 // the size of a regular expression is limited
	program := []string{p.program(t, s.dir)}
	oneByOne := func(tests []Test) (invocations []Invocation) {
		for i := range tests {
			invocations = append(invocations, t.planSuite(p, suite{dir: s.dir, tests: tests[i : i+1]})...)
		}
		return invocations
	}
	switch {
	case len(s.tests) == 1 && !s.whole:
		return []Invocation{s.invocation(program)}
	case len(s.tests) > 0 && !p.pest && !t.has(s.dir, phpUnitSettings...): // it would not know where to look
		return oneByOne(s.tests)
	}
	s.whole = s.whole || len(s.tests) > mostClasses
	inv := s.invocation(program)
	if !s.whole && !p.pest {
		var classes []string
		for _, test := range s.tests {
			classes = append(classes, regexp.QuoteMeta(strings.TrimSuffix(path.Base(test.Path), ".php")))
		}
		inv.Targets = []string{"--filter", `/\b(` + strings.Join(slices.Compact(slices.Sorted(slices.Values(classes))), "|") + `)::/`}
	}
	inv.next = oneByOne
	return []Invocation{inv}
}

func (phpUnit) prepare(x *execution) error {
	x.Options = append(x.Options, "--log-junit", x.reportFile())
	return nil
}

var phpNamespace = lazy.Regexp(`(?m)^\s*(?:<\?php\s+)?namespace\s+([\w\\]+)`)

// read goes by each test's class, since the report gives an inherited test the file of its base.
func (phpUnit) read(x *execution) error {
	files := map[string]string{}
	for _, t := range x.Tests {
		class := strings.TrimSuffix(path.Base(t.Path), ".php")
		if m := phpNamespace().FindSubmatch(x.tree.read(t.Path)); m != nil {
			class = string(m[1]) + `\` + class
		}
		files[class] = t.Path
	}
	return x.readJUnit(func(_ junit.Suite, t junit.Test) (string, string) {
		if file, ok := files[t.Properties["class"]]; ok {
			return file, t.Name
		}
		file, _, _ := strings.Cut(t.Properties["file"], "::") // Pest adds the test's title
		return x.inRepo(file), t.Name
	})
}
