// Package tests chooses the tests for a change, runs them with the project's own runners, and reads the results.
//
// Select joins what the graph or a recording picks with the rules in .harness/tests.yaml. Plan groups the chosen files by
// runner and project folder, and gives the commands; it reads the project's files and starts nothing. Run starts those
// commands, asks each runner for a report, and compares the report with the selection.
//
// That comparison is what makes a pass mean something, since most runners exit 0 when a filter matches only some of its
// files. A file that is missing from the report is tried again in the other ways that the runner knows, such as under
// another config file. If it is still missing, the run fails. A plan may run more than it was given, never less.
//
// Each runner is one file that implements the interface in runners.go.
package tests

import (
	"path"
	"slices"
	"strings"
)

// maxNames is the most tests that a command names one by one. Past it the whole file or package runs.
const maxNames = 25

// Test is one test file.
type Test struct {
	Path     string
	Language string
	// Names are the tests to run, each with the classes that hold it ("TestAPI.test_get").
	// None means the whole file.
	Names []string
}

// Files returns a Test for all of each file.
func Files(paths ...string) []Test {
	tests := make([]Test, len(paths))
	for i, p := range paths {
		tests[i].Path = p
	}
	return tests
}

func pathsOf(tests []Test) []string {
	paths := make([]string, len(tests))
	for i, t := range tests {
		paths[i] = t.Path
	}
	return paths
}

// namesOf returns the distinct names of some files' tests, and whether a command may run only those.
func namesOf(tests []Test) (names []string, named bool) {
	for _, t := range tests {
		if len(t.Names) == 0 {
			return nil, false
		}
		for _, name := range t.Names {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
			if len(names) > maxNames {
				return nil, false
			}
		}
	}
	return names, len(names) > 0
}

type group[K comparable] struct {
	key   K
	tests []Test
}

// groupBy groups tests by key, in the order in which the keys first appear.
func groupBy[K comparable](tests []Test, key func(Test) K) []group[K] {
	var groups []group[K]
	index := map[K]int{}
	for _, t := range tests {
		k := key(t)
		i, ok := index[k]
		if !ok {
			i = len(groups)
			index[k] = i
			groups = append(groups, group[K]{key: k})
		}
		groups[i].tests = append(groups[i].tests, t)
	}
	return groups
}

// within reports whether file is dir or lies below it. Every file is within ".".
func within(file, dir string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// below returns file as seen from dir, a folder above it.
func below(dir, file string) string {
	if file == dir {
		return "."
	}
	if dir == "." {
		return file
	}
	return strings.TrimPrefix(file, dir+"/")
}

// relative is below, in a form that no program takes for an option or a file of options.
func relative(dir, file string) string {
	if file = below(dir, file); strings.HasPrefix(file, "-") || strings.HasPrefix(file, "@") {
		return "./" + file
	}
	return file
}

func relativePaths(dir string, tests []Test) []string {
	paths := make([]string, len(tests))
	for i, t := range tests {
		paths[i] = relative(dir, t.Path)
	}
	return paths
}

// above returns name in the folder home as seen from dir, which is home or lies below it.
func above(dir, home, name string) string {
	if dir == home {
		return name
	}
	return strings.Repeat("../", strings.Count(below(home, dir), "/")+1) + name
}

// hasExtension reports whether file ends in one of a list of extensions that spaces separate.
func hasExtension(file, extensions string) bool {
	return slices.Contains(strings.Fields(extensions), path.Ext(file))
}
