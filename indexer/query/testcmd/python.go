package testcmd

import (
	"io/fs"
	"strings"
)

// pytest gives one command for each project. It runs unittest cases too, and `python -m` puts the
// project's folder on the import path.
func pytest(repo fs.FS, tests []Test) []string {
	project := func(t Test) string {
		dir, _ := nearest(repo, t.Path, "pyproject.toml", "pytest.ini", "setup.cfg", "setup.py", "tox.ini")
		return dir
	}
	var commands []string
	for _, g := range groupBy(tests, project) {
		words := []string{"python3", "-m", "pytest"}
		named := 0
		for _, t := range g.tests {
			file := relative(g.key, t.Path)
			if len(t.Names) == 0 || named+len(t.Names) > maxNames {
				words = append(words, file)
				continue
			}
			named += len(t.Names)
			for _, name := range t.Names {
				words = append(words, file+"::"+strings.ReplaceAll(name, ".", "::"))
			}
		}
		commands = append(commands, command(g.key, words...))
	}
	return commands
}
