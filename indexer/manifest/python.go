package manifest

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"mars/internal/lazy"
)

var (
	pythonSeparators = lazy.Regexp(`[-_.]+`)
	// pythonRequirement matches a name, its extras and its versions, and stops at a marker, a URL or a comment.
	pythonRequirement = lazy.Regexp(
		`^\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?((?:\s*,?\s*[<>=!~]=*\s*[\w.*+!]+)*)\)?\s*(?:$|[;@#\\]|--)`)
	setupValue        = lazy.Regexp(`(?m)(?:^|[(,])[ \t]*(name|version)\s*=\s*(?:["']([^"'\n]+)["']|([\w.-]+)\s*$)`)
	setupRequirements = lazy.Regexp(`install_requires\s*=(?:\s*\[((?:[^\]"']|"[^"]*"|'[^']*')*)\]|(.*(?:\n[ \t]+.*)*))`)
	quoted            = lazy.Regexp(`"[^"]*"|'[^']*'`)
)

// PythonName spells the name of a distribution as package indexes compare it.
func PythonName(name string) string {
	return strings.ToLower(pythonSeparators().ReplaceAllString(name, "-"))
}

func (r *reading) requirePython(file string, lines ...string) {
	for _, line := range lines {
		if match := pythonRequirement().FindStringSubmatch(strings.TrimSpace(line)); match != nil {
			r.require(Python, file, PythonName(match[1]), match[2])
		}
	}
}

// offerPython joins what the manifests of one folder say.
func (r *reading) offerPython(file, name, version string) {
	i := slices.IndexFunc(r.Packages, func(p Package) bool { return p.Ecosystem == Python && p.Dir == path.Dir(file) })
	if i < 0 {
		r.offer(Python, file, PythonName(name), version)
	} else {
		r.Packages[i].Version = cmp.Or(r.Packages[i].Version, version)
	}
}

func (r *reading) requirementsFile(file string, src []byte) error {
	r.requirePython(file, strings.Split(string(src), "\n")...)
	return nil
}

func (r *reading) pyproject(file string, src []byte) error {
	var manifest struct {
		Project struct {
			Name, Version string
			Dependencies  []string
			Optional      map[string][]string `toml:"optional-dependencies"`
		}
		Tool struct {
			Poetry struct {
				Name, Version string
				Dependencies  tomlDependencies
			}
		}
	}
	if err := toml.Unmarshal(src, &manifest); err != nil {
		return err
	}
	project, poetry := manifest.Project, manifest.Tool.Poetry
	r.offerPython(file, cmp.Or(project.Name, poetry.Name), cmp.Or(project.Version, poetry.Version))
	r.requirePython(file, project.Dependencies...)
	for _, extra := range slices.Sorted(maps.Keys(project.Optional)) {
		r.requirePython(file, project.Optional[extra]...)
	}
	for _, name := range slices.Sorted(maps.Keys(poetry.Dependencies)) {
		r.require(Python, file, PythonName(name), setting(poetry.Dependencies[name], "version"))
	}
	return nil
}

// setuptools reads what a setup.py or a setup.cfg writes out.
func (r *reading) setuptools(file string, src []byte) error {
	text, isScript, values := strings.ReplaceAll(string(src), "\r", ""), path.Ext(file) == ".py", variables{}
	for _, match := range setupValue().FindAllStringSubmatch(text, -1) {
		if values.offer(match[1], match[2]); !isScript { // in a script, a bare word is a variable
			values.offer(match[1], match[3])
		}
	}
	r.offerPython(file, values["name"], values["version"])
	if match := setupRequirements().FindStringSubmatch(text); match != nil {
		for _, literal := range quoted().FindAllString(match[1], -1) {
			r.requirePython(file, literal[1:len(literal)-1])
		}
		if !isScript {
			r.requirePython(file, strings.Split(match[2], "\n")...)
		}
	}
	return nil
}

// findPythonModules gives each Python package the modules in its folder, its src or its lib. The root counts as a package
// even with no manifest.
func (r *reading) findPythonModules() {
	if !slices.ContainsFunc(r.Packages, func(p Package) bool { return p.Ecosystem == Python && p.Dir == "." }) {
		r.Packages = append(r.Packages, Package{Ecosystem: Python, Dir: "."})
	}
	byDir := map[string]*Package{}
	for i, p := range r.Packages {
		if p.Ecosystem == Python {
			byDir[p.Dir] = &r.Packages[i]
		}
	}
	for _, file := range r.Paths {
		if ext := path.Ext(file); ext != ".py" && ext != ".pyi" {
			continue
		}
		dir := path.Dir(file)
		for byDir[dir] == nil {
			dir = path.Dir(dir)
		}
		if module, ok := r.moduleOf(file, byDir[dir]); ok && !slices.Contains(byDir[dir].Modules, module) {
			byDir[dir].Modules = append(byDir[dir].Modules, module)
		}
	}
	r.Packages = slices.DeleteFunc(r.Packages, func(p Package) bool { return p.Ecosystem == Python && len(p.Modules) == 0 })
}

// moduleOf returns the outermost module that holds a file: the first folder with an __init__, or else the file itself.
func (r *reading) moduleOf(file string, p *Package) (Module, bool) {
	at, parts := p.Dir, strings.Split(strings.TrimPrefix(file, p.Dir+"/"), "/")
	inSource := len(parts) > 1 && (parts[0] == "src" || parts[0] == "lib") && !r.isPythonPackage(path.Join(at, parts[0]))
	if inSource {
		at, parts = path.Join(at, parts[0]), parts[1:]
	}
	if slices.Contains(sampleFolders, parts[0]) {
		return Module{}, false
	}
	for i, folder := range parts[:len(parts)-1] {
		if at = path.Join(at, folder); r.isPythonPackage(at) {
			return Module{strings.Join(parts[:i+1], "."), at}, true
		}
	}
	// Beside a manifest, a loose file is a script unless the package is named after it.
	name := strings.TrimSuffix(strings.Join(parts, "."), path.Ext(file))
	return Module{name, file}, inSource || strings.HasPrefix(PythonName(name)+"-", p.Name+"-")
}

func (r *reading) isPythonPackage(dir string) bool {
	_, source := slices.BinarySearch(r.Paths, dir+"/__init__.py")
	_, stub := slices.BinarySearch(r.Paths, dir+"/__init__.pyi")
	return source || stub
}
