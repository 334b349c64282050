package manifest

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

// tomlDependencies gives each name a version, or a table of settings.
type tomlDependencies map[string]any

// setting returns one text of a dependency. A dependency that is only a text has that as its version.
func setting(dependency any, key string) string {
	if table, ok := dependency.(map[string]any); ok {
		dependency = table[key]
	} else if key != "version" {
		return ""
	}
	text, _ := dependency.(string)
	return text
}

type cargoDependencies struct {
	Dependencies      tomlDependencies
	DevDependencies   tomlDependencies `toml:"dev-dependencies"`
	BuildDependencies tomlDependencies `toml:"build-dependencies"`
}

type cargoManifest struct {
	cargoDependencies
	Package struct {
		Name    string
		Version any // a text, or a table that defers to the workspace
	}
	Target    map[string]cargoDependencies
	Workspace struct {
		Package      struct{ Version string }
		Dependencies tomlDependencies
	}
}

func (r *reading) crate(file string, src []byte) error {
	var manifest cargoManifest
	if err := toml.Unmarshal(src, &manifest); err != nil {
		return err
	}
	version, written := manifest.Package.Version.(string)
	if !written && manifest.Package.Version != nil {
		for _, outer := range r.around(path.Dir(file), "Cargo.toml") {
			var workspace cargoManifest
			_ = toml.Unmarshal(outer, &workspace) // it is reported when its own turn comes
			version = cmp.Or(version, workspace.Workspace.Package.Version)
		}
	}
	r.offer(Cargo, file, manifest.Package.Name, version)
	sections := []cargoDependencies{manifest.cargoDependencies, {Dependencies: manifest.Workspace.Dependencies}}
	for _, target := range slices.Sorted(maps.Keys(manifest.Target)) {
		sections = append(sections, manifest.Target[target])
	}
	for _, section := range sections {
		for _, list := range []tomlDependencies{section.Dependencies, section.DevDependencies, section.BuildDependencies} {
			for _, name := range slices.Sorted(maps.Keys(list)) {
				r.require(Cargo, file, cmp.Or(setting(list[name], "package"), name), setting(list[name], "version"))
			}
		}
	}
	return nil
}
