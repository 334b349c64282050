package tests

import (
	"io/fs"
	"path"
	"slices"
)

// byNearest groups tests by the closest folder above them that holds one of some files.
func byNearest(repo fs.FS, tests []Test, files ...string) []group[string] {
	found := map[string]string{} // by a test's folder
	return groupBy(tests, func(t Test) string {
		folder := path.Dir(t.Path)
		if found[folder] == "" {
			found[folder], _ = nearest(repo, t.Path, files...)
		}
		return found[folder]
	})
}

func exists(repo fs.FS, dir, name string) bool {
	_, err := fs.Stat(repo, path.Join(dir, name))
	return err == nil
}

// namesOf returns the distinct names of some files' tests, and whether a command may run only those.
func namesOf(tests []Test) (names []string, named bool) {
	for _, t := range tests {
		if len(t.Names) == 0 {
			return nil, false
		}
		for _, name := range t.Names {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
			if len(names) > maxNames {
				return nil, false
			}
		}
	}
	return names, true
}
