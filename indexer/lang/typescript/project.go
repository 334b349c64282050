package typescript

import (
	"encoding/json"
	"path"
	"strings"

	"mars/indexer/lang"
)

// project is a tsconfig with what it extends, and its folders made relative to the repo's root.
type project struct {
	dir       string
	baseURL   string // "" if it has none
	paths     map[string][]string
	pathsDir  string
	jsxSource string
}

// maxExtends bounds the files read for one project, and so ends a cycle of extends.
const maxExtends = 32

func (m *modules) config(t *lang.Tree, file string) *config {
	return m.configs.Get(t, file, func(t *lang.Tree) *config {
		var c config
		if found := t.Lookup(configKey + file); len(found) == 0 || json.Unmarshal(found[0].Value, &c) != nil {
			return nil
		}
		return &c
	})
}

// projects lists the settings that may govern a folder's files, nearest first. A tsconfig that only
// refers to others (tsconfig.app.json, tsconfig.spec.json) brings in those that cover the folder.
func (m *modules) projects(t *lang.Tree, dir string) []project {
	return m.folders.Get(t, dir, func(t *lang.Tree) []project {
		var projects []project
		for _, name := range []string{"tsconfig.json", "jsconfig.json"} {
			file := path.Join(dir, name)
			c := m.config(t, file)
			if c == nil {
				continue
			}
			projects = append(projects, m.project(t, file))
			for _, reference := range c.References {
				if other := path.Join(dir, reference.Path); path.Dir(other) == dir && path.Ext(other) == ".json" {
					projects = append(projects, m.project(t, other))
				}
			}
		}
		if dir != "." {
			projects = append(projects, m.projects(t, path.Dir(dir))...)
		}
		return projects
	})
}

func (m *modules) project(t *lang.Tree, file string) project {
	var p project
	budget := maxExtends
	var apply func(current string)
	apply = func(current string) {
		c := m.config(t, current)
		if budget--; c == nil || budget < 0 {
			return
		}
		dir := path.Dir(current)
		for _, base := range c.Extends {
			apply(m.extended(t, dir, base))
		}
		if options := c.CompilerOptions; options.BaseURL != "" {
			p.baseURL = configPath(dir, options.BaseURL, path.Dir(file))
		}
		if c.CompilerOptions.Paths != nil {
			p.paths, p.pathsDir = c.CompilerOptions.Paths, dir
		}
		if c.CompilerOptions.JSXImportSource != "" {
			p.jsxSource = c.CompilerOptions.JSXImportSource
		}
	}
	apply(file)
	p.dir = path.Dir(file)
	return p
}

// extended finds the file that an extends names, beside the config or in a package of the repo.
func (m *modules) extended(t *lang.Tree, dir, base string) string {
	if !strings.HasPrefix(base, ".") {
		name, subpath := splitPackage(base)
		if dir = packageDir(t, dir, name); dir == "" {
			return ""
		}
		if base = subpath; base == "." {
			base = "tsconfig.json"
		}
	}
	return strings.TrimSuffix(path.Join(dir, base), ".json") + ".json"
}

// configPath resolves a path written in a tsconfig. ${configDir} is the folder of the last config
// in a chain of extends.
func configPath(dir, written, configDir string) string {
	if rest, ok := strings.CutPrefix(written, "${configDir}"); ok {
		return path.Join(configDir, rest)
	}
	return path.Join(dir, written)
}

// candidates lists where a project's paths and baseUrl would put a specifier.
func (p project) candidates(specifier string) (mapped []string, based string) {
	dir := p.pathsDir
	if p.baseURL != "" {
		dir, based = p.baseURL, path.Join(p.baseURL, specifier)
	}
	for _, target := range expand(p.paths, specifier) {
		mapped = append(mapped, configPath(dir, target, p.dir))
	}
	return mapped, based
}
