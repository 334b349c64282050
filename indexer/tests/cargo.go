package tests

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// doctest is the name that the graph gives to every example in a Rust doc comment.
const doctest = "doctest"

// cargoTest gives the commands for each package. Its filters match any part of a test's path.
func cargoTest(repo fs.FS, tests []Test) []string {
	var commands []string
	for _, g := range byNearest(repo, tests, "Cargo.toml") {
		names, named := namesOf(g.tests)
		examples := slices.Contains(names, doctest)
		names = slices.DeleteFunc(names, func(name string) bool { return name == doctest })
		switch targets := testTargets(repo, g.key, g.tests); {
		case !named && targets == nil:
			commands = append(commands, command(g.key, "cargo", "test"))
		case !named:
			commands = append(commands, command(g.key, append([]string{"cargo", "test"}, targets...)...))
		case len(names) > 0:
			if targets == nil {
				targets = []string{"--tests"}
			}
			commands = append(commands, command(g.key, slices.Concat([]string{"cargo", "test"}, targets, []string{"--"}, names)...))
		}
		if examples {
			commands = append(commands, command(g.key, "cargo", "test", "--doc"))
		}
	}
	return commands
}

// testTargets selects the programs in a package's tests folder, or returns nil unless each file is one.
func testTargets(repo fs.FS, dir string, tests []Test) (flags []string) {
	if manifest, _ := fs.ReadFile(repo, path.Join(dir, "Cargo.toml")); strings.Contains(string(manifest), "autotests") || strings.Contains(string(manifest), "[[test]]") {
		return nil
	}
	for _, t := range tests {
		if path.Dir(t.Path) != path.Join(dir, "tests") {
			return nil
		}
		flags = append(flags, "--test="+strings.TrimSuffix(path.Base(t.Path), ".rs"))
	}
	return flags
}
