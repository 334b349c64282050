package testcmd

import (
	"io/fs"
	"path"
	"slices"
)

// byNearest groups tests by the closest folder above them that holds one of some files.
func byNearest(repo fs.FS, tests []Test, files ...string) []group[string] {
	return groupBy(tests, func(t Test) string {
		dir, _ := nearest(repo, t.Path, files...)
		return dir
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
