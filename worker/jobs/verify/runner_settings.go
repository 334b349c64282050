package verify

import (
	"bytes"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"mars/internal/lazy"
)

// runnerFiles match the files that choose the program which runs the tests, or load code into it.
var runnerFiles = []string{
	"**/{node_modules,.venv,venv}/**", // their programs come first on PATH
	"**/{.pytest.ini,pytest.toml,.pytest.toml,sitecustomize.py,usercustomize.py}",
	"**/{ava.config.*,vitest.workspace.*,setupTests.*,bunfig.toml,.npmrc}",
	"**/.cargo/config{,.toml}", "**/.mvn/*.config", "**/{mvnw,gradlew}",
}

// runnerModules match what `python -m` would load in place of the runner. They count only when new, since a project may
// well have a module of such a name.
var runnerModules = []string{"**/{pytest,unittest}.py", "**/{pytest,_pytest,unittest}/__{init,main}__.py"}

// steersRunner reports whether an edit changes how tests are run, in a file that is not there only for tests. The base's
// tests then run with the base's version of that file. A text is nil where the file does not exist.
//
// Other edits to a project's manifest stay in place, since the new code may need them, as it does a new dependency.
func steersRunner(name string, before, after []byte) bool {
	return matchesAny(runnerFiles, name) || before == nil && matchesAny(runnerModules, name) ||
		runnerSettings(name, before) != runnerSettings(name, after)
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

var (
	pytestSection = lazy.Regexp(`pytest|^\[tool\]`)
	cargoSection  = lazy.Regexp(`^\[+(patch|replace|test|profile\.test)\b`)
	// goReplacement matches a line that gets a module from elsewhere, or adds one to a workspace.
	goReplacement = lazy.Regexp(`(?m)^.*(=>|\./).*$`)
	// vitestSettings matches a configuration of Vite that also configures the tests.
	vitestSettings = lazy.Regexp(`\btest["']?\s*:|vitest`)
)

// runnerSettings returns the part of a project's manifest that can steer its tests, in a form that serves only to compare.
// Of a manifest that is a program, that is the whole text.
func runnerSettings(name string, text []byte) string {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	switch base := path.Base(name); {
	case base == "pyproject.toml" || base == "setup.cfg":
		return sectionsOf(string(text), pytestSection())
	case base == "Cargo.toml":
		return sectionsOf(string(text), cargoSection())
	case base == "go.mod" || base == "go.work":
		return string(bytes.Join(goReplacement().FindAll(text, -1), nil))
	case base == "package.json":
		var settings struct{ Scripts, Jest, Mocha, Ava json.RawMessage }
		_ = json.Unmarshal(text, &settings) // a missing or broken file steers nothing
		compact, _ := json.Marshal(settings)
		return string(compact)
	case strings.HasPrefix(base, "vite.config.") && vitestSettings().Match(text):
		return string(text)
	}
	return ""
}

// sectionsOf returns the lines of a TOML or INI file that lie under a matching heading, or above the first heading.
func sectionsOf(text string, heading *regexp.Regexp) string {
	var kept strings.Builder
	keep := true
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			keep = heading.MatchString(line)
		}
		if keep && line != "" && line[0] != '#' {
			kept.WriteString(line + "\n")
		}
	}
	return kept.String()
}
