package manifest

import (
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// goModule reads a go.mod. It names no version of its own: a module's version is a tag in git.
func (r *reading) goModule(file string, src []byte) error {
	r.offer(Go, file, modfile.ModulePath(src), "")
	asWritten := func(_, version string) (string, error) { return version, nil }
	parsed, err := modfile.Parse(file, src, asWritten)
	if err != nil { // perhaps for a directive of a later Go, which the lax parser passes over along with replacements
		if parsed, err = modfile.ParseLax(file, src, asWritten); err != nil {
			return err
		}
	}
	for _, required := range parsed.Require {
		version := required.Mod.Version
		for _, replacement := range parsed.Replace {
			if old := replacement.Old; old.Path == required.Mod.Path && (old.Version == "" || old.Version == required.Mod.Version) {
				version = replacement.New.Version
			}
		}
		if version == "v0.0.0" || module.IsZeroPseudoVersion(version) { // what is written for a module that a workspace supplies
			version = ""
		}
		r.require(Go, file, required.Mod.Path, version)
	}
	return nil
}
