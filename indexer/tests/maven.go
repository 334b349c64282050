package tests

import (
	"path"
	"slices"
	"strings"

	"mars/internal/lazy"
)

// maven runs `mvn test` from the top of a build, so that the modules which a test needs are built first.
type maven struct{}

const mavenReports = "target/{surefire,failsafe}-reports/TEST-*.xml"

func (maven) traits() traits {
	return traits{
		name: "maven", extensions: jvmExtensions, markers: []string{"pom.xml"},
		testFiles:  []string{"**/src/test/**/*{Test,Tests,Spec}.*"},
		command:    `(^|/)mvnw? `,
		buildError: `COMPILATION ERROR|Compilation failure`,
	}
}

var (
	inactiveXML = lazy.Regexp(`(?s)<!--.*?-->|<profiles>.*?</profiles>`)
	mavenModule = lazy.Regexp(`<module>\s*([^<\s]+)\s*</module>`)
)

// claim climbs only through POMs that list the one below as a module. Any other POM is a build of its own.
func (maven) claim(t *tree, file string) (string, bool) {
	root, isMaven, _ := t.jvmModule(file)
	for dir := range upwards(root) {
		for _, m := range mavenModule().FindAllSubmatch(inactiveXML().ReplaceAll(t.read(path.Join(dir, "pom.xml")), nil), -1) {
			if path.Join(dir, strings.TrimSuffix(string(m[1]), "/pom.xml")) == root {
				root = dir
			}
		}
	}
	return root, isMaven
}

func (maven) plan(t *tree, s suite) []Invocation {
	inv := Invocation{Program: []string{t.wrapperOr(s.dir, "mvnw", "mvn"), "test"}, Tests: s.tests, Whole: s.whole}
	if s.whole {
		return []Invocation{inv}
	}
	var modules []string
	for _, test := range s.tests {
		if module, _, _ := t.jvmModule(test.Path); !slices.Contains(modules, relative(s.dir, module)) {
			modules = append(modules, relative(s.dir, module))
		}
	}
	filters := t.classFilters(s.tests)
	if !slices.Equal(modules, []string{"."}) {
		inv.Options = []string{"-pl", strings.Join(modules, ","), "-am", "-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"}
	}
	if filters != nil {
		inv.Targets = []string{"-Dtest=" + strings.Join(filters, ",")}
	}
	return []Invocation{inv}
}

func (maven) prepare(x *execution) error {
	x.Options = append(x.Options, "--batch-mode", "--fail-at-end")
	x.before = x.buildReports(mavenReports)
	return nil
}

func (maven) read(x *execution) error { return x.readBuildReports(mavenReports) }
