package tests

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"mars/internal/lazy"
)

// dotnet runs `dotnet test` in each test project, by class. xUnit, NUnit and MSTest all take its filter and write its TRX report.
type dotnet struct{}

func (dotnet) traits() traits {
	return traits{
		name: "dotnet", extensions: ".cs", testFiles: []string{"**/*{Test,Tests}.cs"},
		command: `(^|/)dotnet test `, buildError: `: error CS\d+`,
	}
}

var testingPlatform = lazy.Regexp(`"Microsoft\.Testing\.Platform"|<TestingPlatformDotnetTestSupport>\s*[Tt]rue|MSTest\.Sdk|"TUnit"`)

// claim leaves out Microsoft.Testing.Platform, under which each framework has options of its own. Such a project runs whole.
func (dotnet) claim(t *tree, file string) (string, bool) {
	for dir := range upwards(path.Dir(file)) {
		projects := t.matching(dir, "*.csproj")
		if len(projects) == 0 {
			continue
		}
		for outer := range upwards(dir) {
			for _, name := range []string{projects[0], "Directory.Build.props", "global.json"} {
				if testingPlatform().Match(t.read(path.Join(outer, name))) {
					return "", false
				}
			}
		}
		return dir, true
	}
	return "", false
}

var (
	dotnetClass = lazy.Regexp(`(?m)^[ \t]*(?:\[[^\n]*\][ \t]*)?((?:[a-z]+[ \t]+)*)(?:class|record)[ \t]+(\w+)`)
	dotnetCase  = lazy.Regexp(`[\[,]\s*(?:\w+\.)*\w*(?:Fact|Theory|Test|TestCase|TestCaseSource|TestMethod)\s*[\](,]`)
)

// dotnetClasses lists the classes of a file that can run.
func (t *tree) dotnetClasses(file string) (classes []string) {
	for _, m := range dotnetClass().FindAllStringSubmatch(string(t.read(file)), -1) {
		if !strings.Contains(m[1], "abstract") && !strings.Contains(m[1], "private") {
			classes = append(classes, m[2])
		}
	}
	return classes
}

// plan runs all of a project if a file holds steps for Gherkin features, whose tests the build writes.
func (dotnet) plan(t *tree, s suite) (invocations []Invocation) {
	const mostClasses = 500 // the filter is one argument
	var filters []string
	for _, test := range s.tests {
		s.whole = s.whole || t.contains(test.Path, "[Binding]")
		for _, class := range t.dotnetClasses(test.Path) {
			filters = append(filters, "FullyQualifiedName~"+class)
		}
	}
	projects := t.matching(s.dir, "*.csproj")
	for _, project := range projects {
		inv := Invocation{Program: []string{"dotnet", "test", relative(".", project)}, Whole: s.whole || len(filters) > mostClasses}
		if !inv.Whole && filters != nil {
			inv.Targets = []string{"--filter", strings.Join(slices.Compact(slices.Sorted(slices.Values(filters))), "|")}
		}
		if len(invocations) == 0 {
			inv.Tests = s.tests
		}
		invocations = append(invocations, inv)
	}
	return invocations
}

func (dotnet) prepare(x *execution) error {
	x.Options = append(x.Options, "--logger", "trx", "--results-directory", x.folder)
	return nil
}

// trx is the report of one run. A project with several target frameworks has one for each.
type trx struct {
	Results []struct {
		ID       string `xml:"testId,attr"`
		Name     string `xml:"testName,attr"`
		Outcome  string `xml:"outcome,attr"`
		Duration string `xml:"duration,attr"`
		Message  string `xml:"Output>ErrorInfo>Message"`
		Stack    string `xml:"Output>ErrorInfo>StackTrace"`
	} `xml:"Results>UnitTestResult"`
	Tests []struct {
		ID     string `xml:"id,attr"`
		Method struct {
			Class string `xml:"className,attr"`
		} `xml:"TestMethod"`
	} `xml:"TestDefinitions>UnitTest"`
}

func (d dotnet) read(x *execution) error {
	entries, _ := os.ReadDir(x.folder) // with none, there is no report
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return path.Ext(e.Name()) != ".trx" })
	if len(entries) == 0 {
		return errNoReport
	}
	files := map[string][]string{} // by the simple name of a class
	for _, t := range x.Tests {
		classes := x.tree.dotnetClasses(t.Path)
		for _, class := range classes {
			files[class] = append(files[class], t.Path)
		}
		// Only a class that has cases of its own is sure to be in the report.
		x.ran[t.Path] = len(classes) == 0 || !dotnetCase().Match(x.tree.read(t.Path)) || x.tree.contains(t.Path, "abstract class")
	}
	for _, entry := range entries {
		data, err := readInside(x.folder, entry.Name())
		if err != nil {
			return err
		}
		var report trx
		if err := xml.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &report); err != nil {
			return unreadable(err)
		}
		d.add(x, report, files)
	}
	return nil
}

func (dotnet) add(x *execution, report trx, files map[string][]string) {
	classes := map[string]string{}
	for _, test := range report.Tests {
		classes[test.ID] = test.Method.Class
	}
	statuses := map[string]Status{"Passed": Passed, "NotExecuted": Skipped, "Inconclusive": Skipped}
	for _, t := range report.Results {
		r := Result{Name: t.Name, Status: cmp.Or(statuses[t.Outcome], Failed), Output: t.Message + "\n" + t.Stack}
		if clock, err := time.Parse(time.TimeOnly, t.Duration); err == nil {
			r.Seconds = clock.Sub(clock.Truncate(24 * time.Hour)).Seconds()
		}
		// What may follow the outermost class is a nested one, type arguments, a fixture's arguments or the assembly.
		full := classes[t.ID]
		full = full[:strings.IndexAny(full+"+", "+`<(,")]
		dot := strings.LastIndexByte(full, '.')
		for _, file := range files[full[dot+1:]] { // several, if the class is partial
			if namespace := full[:max(0, dot)]; x.tree.contains(file, namespace[strings.LastIndexByte(namespace, '.')+1:]) {
				r.File, x.ran[file] = cmp.Or(r.File, file), true
			}
		}
		if !strings.Contains(r.Name, full[dot+1:]+".") && !strings.Contains(r.Name, full[dot+1:]+"+") { // only xUnit gives the class
			r.Name = classes[t.ID] + "." + r.Name
		}
		x.add(r)
	}
}
