package tests

import (
	"path"
	"slices"
	"strings"
)

// wholeSuite is a runner whose report mars does not read. It always runs all of a project's tests, so that no filter
// can leave one out, and goes by the exit code.
type wholeSuite struct {
	name, extensions string
	testFiles        string // a glob
	// marker is a glob for the file that makes a folder such a project, and holds is text that this file must have.
	marker, holds string
	// outermost says that the folders of one project each have a marker.
	outermost       bool
	before, command string
}

var wholeSuites = []runner{
	wholeSuite{
		name: "meson", extensions: nativeExtensions, marker: "meson.build", outermost: true,
		before: "meson setup build", command: "meson test -C build",
	},
	wholeSuite{name: "bazel", extensions: nativeExtensions + " " + jvmExtensions, marker: "MODULE.bazel", command: "bazel test //..."},
	wholeSuite{name: "bazel", extensions: nativeExtensions + " " + jvmExtensions, marker: "WORKSPACE", command: "bazel test //..."},
	wholeSuite{name: "swift", extensions: ".swift", testFiles: "**/Tests/**/*Tests.swift", marker: "Package.swift", command: "swift test"},
	wholeSuite{name: "rake", extensions: ".rb", marker: "Gemfile", command: "bundle exec rake test"},
	wholeSuite{name: "rake", extensions: ".rb", marker: "Rakefile", command: "rake test"},
	wholeSuite{name: "dotnet", extensions: ".cs .fs", testFiles: "**/*{Test,Tests}.{cs,fs}", marker: "*.sln*", command: "dotnet test"},
	wholeSuite{
		name: "dotnet", extensions: ".cs .fs", testFiles: "**/*{Test,Tests}.{cs,fs}",
		marker: "*.[cf]sproj", command: "dotnet test",
	},
	wholeSuite{name: "mix", extensions: ".exs", testFiles: "**/*_test.exs", marker: "mix.exs", outermost: true, command: "mix test"},
	wholeSuite{name: "sbt", extensions: jvmExtensions, marker: "build.sbt", outermost: true, command: "sbt test"},
	wholeSuite{
		name: "flutter", extensions: ".dart", testFiles: "**/*_test.dart",
		marker: "pubspec.yaml", holds: "flutter:", command: "flutter test",
	},
	wholeSuite{name: "dart", extensions: ".dart", testFiles: "**/*_test.dart", marker: "pubspec.yaml", command: "dart test"},
	wholeSuite{name: "npm", extensions: scriptExtensions, marker: "package.json", holds: `"test":`, command: "npm test"},
	wholeSuite{name: "make", extensions: nativeExtensions, marker: "Makefile.am", outermost: true, command: "make check"},
	wholeSuite{name: "make", extensions: nativeExtensions, marker: "Makefile", holds: "\ntest:", outermost: true, command: "make test"},
	wholeSuite{name: "make", extensions: nativeExtensions, marker: "Makefile", holds: "\ncheck:", outermost: true, command: "make check"},
}

func (w wholeSuite) traits() traits {
	return traits{
		name: w.name, extensions: w.extensions, unit: oneProject,
		testFiles: strings.Fields(w.testFiles), markers: []string{w.marker},
	}
}

func (w wholeSuite) claim(t *tree, file string) (found string, ok bool) {
	for dir := range upwards(path.Dir(file)) {
		if slices.ContainsFunc(t.matching(dir, w.marker), func(name string) bool {
			text := "\n" + string(t.read(path.Join(dir, name)))
			return strings.Contains(text, w.holds) && !strings.Contains(text, "Error: no test specified") // as `npm init` writes
		}) {
			if found, ok = dir, true; !w.outermost {
				break
			}
		}
	}
	return found, ok
}

func (w wholeSuite) plan(_ *tree, s suite) []Invocation {
	s.whole = true
	inv := s.invocation(strings.Fields(w.command))
	if w.before != "" {
		inv.Before = [][]string{strings.Fields(w.before)}
	}
	return []Invocation{inv}
}

func (wholeSuite) prepare(*execution) error { return nil }

func (wholeSuite) read(x *execution) error { return x.addExitCode() }
