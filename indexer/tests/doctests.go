package tests

import (
	"path"
	"slices"
	"strings"

	"mars/indexer/change"
	"mars/internal/lazy"
)

var (
	commentLine   = lazy.Regexp(`(?m)^\s*[#;].*\n?`)
	doctestOption = lazy.Regexp(`--doctest-(?:modules|glob[= "',]+([^\s"',]+))`)
	// onlyTestFolders matches the setting by which pytest never looks into the code or the docs.
	onlyTestFolders = lazy.Regexp(`(?m)^testpaths *=[\s\["']*(tests?|testing)/?["',\]\s]*\n(\S|\n|\z)`)
)

// doctestProjects returns the Python projects in which a change may break a doctest that pytest runs. The graph does not read those.
func (t *tree) doctestProjects(changes []change.File) (projects []Project) {
	for _, c := range changes {
		if !hasExtension(c.Path, ".py .md .rst .txt .doctest") || IsNamedLikeTest(c.Path) {
			continue
		}
		dir := t.pythonProject(c.Path)
		if slices.ContainsFunc(projects, func(p Project) bool { return p.Dir == dir }) {
			continue
		}
		for _, name := range []string{"pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"} {
			file := path.Join(dir, name)
			if !t.contains(file, "--doctest-") {
				continue
			}
			settings := commentLine().ReplaceAllString(strings.ReplaceAll(string(t.read(file)), "\r\n", "\n"), "") + "\n"
			runs := func(option []string) bool {
				isDoctest, _ := path.Match(option[1], path.Base(c.Path))
				return isDoctest || path.Ext(c.Path) == ".py"
			}
			if slices.ContainsFunc(doctestOption().FindAllStringSubmatch(settings, -1), runs) && !onlyTestFolders().MatchString(settings) {
				projects = append(projects, Project{dir, c.Path, file + " has pytest run doctests, and mars does not read those"})
				break
			}
		}
	}
	return projects
}
