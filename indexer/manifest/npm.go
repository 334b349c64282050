package manifest

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

func (r *reading) npmPackage(file string, src []byte) error {
	var manifest struct {
		Name, Version                                                         string
		Dependencies, DevDependencies, PeerDependencies, OptionalDependencies map[string]string
	}
	if err := json.Unmarshal(src, &manifest); err != nil {
		return err
	}
	r.offer(NPM, file, manifest.Name, manifest.Version)
	// A peer's range says only what is tolerated. Where another list names the package, that is what gets installed.
	ranges := map[string]string{}
	for _, list := range []map[string]string{
		manifest.PeerDependencies, manifest.DevDependencies, manifest.OptionalDependencies, manifest.Dependencies,
	} {
		maps.Copy(ranges, list)
	}
	for _, name := range slices.Sorted(maps.Keys(ranges)) {
		version := ranges[name]
		if strings.ContainsAny(version, ":/") { // workspace:, file:, catalog:, or a git URL
			version = ""
		}
		r.require(NPM, file, name, version)
	}
	return nil
}

// NPMName returns the package that an import's specifier names.
func NPMName(specifier string) string {
	parts := strings.SplitN(specifier, "/", 3)
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}
