package tools

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ProjectBins lists the folders of programs that a project has installed for itself, relative to root.
func ProjectBins(root string) []string {
	return slices.DeleteFunc([]string{".venv/bin", "venv/bin", "node_modules/.bin"}, func(dir string) bool { return !exists(root, dir) })
}

// InProject wraps a command so that it uses the project's own programs and sources before the host's. Otherwise
// `pytest` would be the host's, and would test whichever copy of the package the host has installed.
//
// A shell sets the variables, since only it knows the values that the sandbox gives them.
func InProject(root string, argv []string) []string {
	var script strings.Builder
	for _, dir := range slices.Backward(ProjectBins(root)) {
		script.WriteString(`export PATH="$0/` + dir + `:$PATH"; `)
	}
	isPython := exists(root, "pyproject.toml") || exists(root, "setup.py") || exists(root, "setup.cfg")
	if isPython && exists(root, "src") && !exists(root, "src/__init__.py") {
		script.WriteString(`export PYTHONPATH="$0/src${PYTHONPATH:+:$PYTHONPATH}"; `)
	}
	if script.Len() == 0 {
		return argv
	}
	return append([]string{"/bin/sh", "-c", script.String() + `exec "$@"`, root}, argv...)
}

func exists(root, name string) bool {
	_, err := os.Lstat(filepath.Join(root, name))
	return err == nil
}
