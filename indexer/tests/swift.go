package tests

import (
	"io/fs"
	"regexp"
	"strings"
)

// swiftTest gives one command for each package. An Xcode project gets none, since that needs a scheme
// and a destination.
func swiftTest(repo fs.FS, tests []Test) []string {
	var commands []string
	for _, g := range byNearest(repo, tests, "Package.swift") {
		if !exists(repo, g.key, "Package.swift") {
			continue
		}
		words := []string{"swift", "test"}
		if names, named := namesOf(g.tests); named {
			for i, name := range names { // a test's identifier is Module.Type/method
				names[i] = strings.ReplaceAll(regexp.QuoteMeta(name), `\.`, "[./]")
			}
			words = append(words, "--filter", strings.Join(names, "|"))
		}
		commands = append(commands, command(g.key, words...))
	}
	return commands
}
