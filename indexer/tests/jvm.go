package tests

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/joshdk/go-junit"

	"mars/internal/lazy"
)

// This file holds what Maven and Gradle share: class names, wrappers, and JUnit reports in the build folder.

const jvmExtensions = ".java .kt .groovy .scala"

var gradleBuilds = []string{"build.gradle", "build.gradle.kts"}

// jvmModule returns the closest folder with a build file, and whether that is Maven's.
func (t *tree) jvmModule(file string) (dir string, isMaven, ok bool) {
	dir, ok = t.nearest(path.Dir(file), append(slices.Clone(gradleBuilds), "pom.xml")...)
	return dir, t.has(dir, "pom.xml"), ok
}

// wrapperOr returns the closest wrapper script as seen from dir, or else the installed program.
func (t *tree) wrapperOr(dir, wrapper, program string) string {
	home, ok := t.nearest(dir, wrapper)
	if !ok {
		return program
	}
	if home == dir {
		return "./" + wrapper
	}
	return above(dir, home, wrapper)
}

var (
	jvmPackage = lazy.Regexp(`(?m)^package\s+([\w.]+)`)
	// jvmClass matches the modifiers and the name of a class that starts a line.
	jvmClass = lazy.Regexp(`(?m)^((?:@\w+(?:\([^)\n]*\))? +|[a-z]+ +)*)(class|interface|object|record) +(\w+)`)
)

// testClasses lists a file's top-level classes that can run. Whole classes are selected, since a filter on a method
// misses the names that parameters add, such as works[0].
func (t *tree) testClasses(file string) (classes []string) {
	declarations := jvmClass().FindAllStringSubmatch(string(t.read(file)), -1)
	for _, m := range declarations {
		if m[2] != "interface" && !strings.Contains(m[1], "abstract ") {
			classes = append(classes, m[3])
		}
	}
	if declarations == nil {
		name, _, _ := strings.Cut(path.Base(file), ".")
		return []string{name}
	}
	return classes
}

// classFilters returns a filter for each test class, which takes the classes nested in it too.
func (t *tree) classFilters(tests []Test) (filters []string) {
	for _, test := range tests {
		for _, class := range t.testClasses(test.Path) {
			filters = append(filters, class+"*")
		}
	}
	return filters
}

// buildReports lists the reports that match a glob in the modules of the selected tests, or in all if there are none.
func (x *execution) buildReports(glob string) map[string]fs.FileInfo {
	patterns := []string{escapeGlob(x.Dir) + "/**/" + glob}
	if !x.Whole {
		patterns = nil
		for _, g := range groupBy(x.Tests, func(t Test) string {
			module, _, _ := x.tree.jvmModule(t.Path)
			return module
		}) {
			patterns = append(patterns, escapeGlob(g.key)+"/"+glob)
		}
	}
	reports := map[string]fs.FileInfo{}
	for _, pattern := range patterns {
		files, _ := doublestar.Glob(x.tree.files, path.Clean(pattern), doublestar.WithNoFollow())
		for _, file := range files {
			if info, err := fs.Stat(x.tree.files, file); err == nil {
				reports[file] = info
			}
		}
	}
	return reports
}

func escapeGlob(name string) string { return globCharacter().ReplaceAllString(name, `\$0`) }

// readBuildReports adds the reports that were written since prepare listed them in x.before.
func (x *execution) readBuildReports(glob string) error {
	files := map[string][]string{} // by qualified class; two modules may each have one of that name
	for _, t := range x.Tests {
		prefix := ""
		if m := jvmPackage().FindSubmatch(x.tree.read(t.Path)); m != nil {
			prefix = string(m[1]) + "."
		}
		classes := x.tree.testClasses(t.Path)
		for _, class := range classes {
			files[prefix+class] = append(files[prefix+class], t.Path)
		}
	}
	var fresh []string
	for report, info := range x.buildReports(glob) {
		if old, ok := x.before[report]; !ok || !old.ModTime().Equal(info.ModTime()) {
			fresh = append(fresh, report)
		}
	}
	for _, report := range slices.Sorted(slices.Values(fresh)) {
		data, err := readInside(x.root, report)
		if err != nil {
			return err
		}
		module, _, _ := x.tree.jvmModule(report)
		if err := x.addJUnit(data, func(s junit.Suite, t junit.Test) (string, string) {
			// A class with a display name has that in the report, but the report's own name has the real one.
			ofReport := strings.TrimSuffix(strings.TrimPrefix(path.Base(report), "TEST-"), ".xml")
			for _, class := range []string{ofReport, t.Classname, s.Name} {
				outer, _, _ := strings.Cut(class, "$")
				if i := slices.IndexFunc(files[outer], func(file string) bool { return within(file, module) }); i >= 0 {
					return files[outer][i], qualified(t)
				}
			}
			return "", qualified(t)
		}); err != nil {
			return err
		}
	}
	if fresh == nil && x.exitCode != 0 {
		return errNoReport
	}
	for _, t := range x.Tests {
		x.ran[t.Path] = x.ran[t.Path] || len(x.tree.testClasses(t.Path)) == 0
	}
	return nil
}
