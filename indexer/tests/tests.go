// Package tests turns a list of affected tests into shell commands that run them from the repo's root.
//
// Each language has one file with one runner. A runner reads the project files that decide how tests
// start (go.mod, package.json) and never runs anything. It may run more than it was given, never less.
package tests

import (
	"bytes"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// maxNames is the most tests that a command names one by one. Past it the whole file or package runs.
const maxNames = 25

// Test is one affected test file.
type Test struct {
	Path     string
	Language string
	// Names are the affected tests, each with the classes that hold it ("TestAPI.test_get").
	// None means the whole file.
	Names []string
}

// A runner gives the commands for tests of its language. The tests come best first; so do the commands.
type runner func(repo fs.FS, tests []Test) []string

// For returns the commands that run tests, keeping their order as far as grouping allows.
// Tests in a language with no runner get no command.
func For(repo fs.FS, tests []Test) []string {
	commands := []string{}
	for _, g := range groupBy(tests, func(t Test) string { return t.Language }) {
		if run := runnerFor(g.key); run != nil {
			commands = append(commands, run(repo, g.tests)...)
		}
	}
	return commands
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

// nearest returns the closest folder above file that holds one of names.
func nearest(repo fs.FS, file string, names ...string) (dir string, ok bool) {
	for dir = path.Dir(file); ; dir = path.Dir(dir) {
		for _, name := range names {
			if isFile(repo, path.Join(dir, name)) {
				return dir, true
			}
		}
		if dir == "." || dir == "/" {
			return ".", false
		}
	}
}

// isFile reports whether name can be read to its end, as a pipe or a link to a device cannot.
func isFile(repo fs.FS, name string) bool {
	info, err := fs.Stat(repo, name)
	return err == nil && info.Mode().IsRegular()
}

// contents returns a file less any byte-order mark, or nothing if it cannot be read.
func contents(repo fs.FS, name string) []byte {
	if !isFile(repo, name) {
		return nil
	}
	data, _ := fs.ReadFile(repo, name)
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

// relative returns file as seen from dir, a folder above it, in a form that no program takes for an option.
func relative(dir, file string) string {
	if dir != "." {
		file = strings.TrimPrefix(file, dir+"/")
	}
	if strings.HasPrefix(file, "-") {
		return "./" + file
	}
	return file
}

// command joins words into a POSIX shell command that runs in dir and leaves the caller's folder alone.
func command(dir string, words ...string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = quote(w)
	}
	line := strings.Join(quoted, " ")
	if dir == "." {
		return line
	}
	return "(cd " + quote(relative(".", dir)) + " && " + line + ")"
}

func quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:=,+@"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// exactly returns a regular expression that matches the names and nothing else.
func exactly(names []string) string {
	escaped := make([]string, len(names))
	for i, n := range names {
		escaped[i] = regexp.QuoteMeta(n)
	}
	return "^(" + strings.Join(escaped, "|") + ")$"
}
