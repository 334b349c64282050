package tests

import (
	"strings"
)

// gradle runs the test task of each source set in a Gradle project.
type gradle struct{}

const gradleReports = "build/test-results/**/TEST-*.xml"

func (gradle) traits() traits {
	return traits{
		name: "gradle", extensions: jvmExtensions, markers: gradleBuilds,
		command:    `(^|/)gradlew? `,
		buildError: `Compilation (failed|error)`,
	}
}

func (gradle) claim(t *tree, file string) (string, bool) {
	dir, isMaven, ok := t.jvmModule(file)
	return dir, ok && !isMaven
}

func (gradle) plan(t *tree, s suite) (invocations []Invocation) {
	groups := groupBy(s.tests, func(test Test) string { return gradleTask(t, s.dir, test.Path) })
	if len(groups) == 0 {
		groups = []group[string]{{key: "test"}}
	}
	for _, g := range groups {
		inv := Invocation{Program: []string{t.wrapperOr(s.dir, "gradlew", "gradle")}, Targets: []string{g.key}, Tests: g.tests}
		if inv.Whole = s.whole || g.key == "allTests" || g.key == "check"; inv.Whole { // those two take no filter
			inv.next = func([]Test) []Invocation { return nil } // a filter can only narrow a task
		} else {
			for _, filter := range t.classFilters(g.tests) {
				inv.Targets = append(inv.Targets, "--tests", "*"+filter)
			}
		}
		invocations = append(invocations, inv)
	}
	return invocations
}

// gradleTask goes by the source set that holds a test.
func gradleTask(t *tree, project, file string) string {
	set, _, _ := strings.Cut(strings.TrimPrefix(below(project, file), "src/"), "/")
	switch {
	case t.has(project, "src/main/AndroidManifest.xml"):
		return "check"
	case set == "test", set == "jvmTest":
		return set
	case t.hasFolder(project, "src/commonMain"), t.hasFolder(project, "src/commonTest"):
		return "allTests"
	case strings.HasSuffix(set, "Test") && !strings.HasPrefix(set, "-"):
		return set
	}
	return "check"
}

func (gradle) prepare(x *execution) error {
	script, err := x.install("mars.gradle")
	x.Options = append(x.Options, "--continue", "--init-script", script)
	x.before = x.buildReports(gradleReports)
	return err
}

func (gradle) read(x *execution) error { return x.readBuildReports(gradleReports) }
