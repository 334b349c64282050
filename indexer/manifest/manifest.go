// Package manifest reads which packages a repo offers to others, and which it requires: from go.mod, package.json,
// Python's project files, pom.xml, Gradle's scripts and Cargo.toml.
//
// It runs no build tool and fetches nothing. What a manifest computes, or inherits from outside the repo, stays unknown.
package manifest

import (
	"path"
	"slices"
	"strings"

	"mars/indexer/query"
)

// The ecosystems, each named as graph.Family names its languages.
const (
	Go     = "go"
	NPM    = "javascript"
	Python = "python"
	Maven  = "java"
	Cargo  = "rust"
)

// Package is what one manifest offers.
type Package struct {
	Ecosystem string `json:"ecosystem"`
	// Name is a module path, an npm name, a distribution's name, group:artifact or a crate's name. A Python tree with no
	// manifest has none.
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	Dir     string `json:"dir"`
	// Modules is set for Python, whose code imports other names than the package's.
	Modules []Module `json:"modules,omitempty"`
}

// Module is a dotted name that Python can import, and its folder or file.
type Module struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// Requirement is one dependency that a manifest declares.
type Requirement struct {
	Ecosystem string `json:"ecosystem"`
	Name      string `json:"name"`
	// Version is a version or a range, as it is written. It is empty for any version, and for a folder or a git URL.
	Version string `json:"version,omitempty"`
	// Path is the manifest.
	Path string `json:"path"`
}

// Contents is what all the manifests of a tree say.
type Contents struct {
	Packages     []Package     `json:"packages,omitempty"`
	Requirements []Requirement `json:"requirements,omitempty"`
	// Unreadable lists the manifests that could not be parsed.
	Unreadable []string `json:"unreadable,omitempty"`
}

// Tree is the files that manifests are read from.
type Tree struct {
	// Paths lists the manifests and the source files, in order.
	Paths []string
	// Read returns a file's bytes, less any byte-order mark.
	Read func(path string) ([]byte, error)
}

// reading gathers the contents of one tree.
type reading struct {
	Tree
	Contents
}

// Is reports whether a file is a manifest.
func Is(file string) bool { return readerOf(file) != nil }

func readerOf(file string) func(r *reading, file string, src []byte) error {
	switch name := path.Base(file); name {
	case "go.mod":
		return (*reading).goModule
	case "package.json":
		return (*reading).npmPackage
	case "pyproject.toml":
		return (*reading).pyproject
	case "setup.py", "setup.cfg":
		return (*reading).setuptools
	case "pom.xml":
		return (*reading).pom
	case "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts", "gradle.properties", "libs.versions.toml":
		return (*reading).gradle
	case "Cargo.toml":
		return (*reading).crate
	default:
		if strings.HasSuffix(name, ".txt") && (strings.Contains(name, "requirements") || path.Base(path.Dir(file)) == "requirements") {
			return (*reading).requirementsFile
		}
	}
	return nil
}

// Read reads every manifest of a tree.
func Read(tree Tree) Contents {
	r := &reading{Tree: tree}
	for _, file := range tree.Paths {
		read := readerOf(file)
		if read == nil || query.UnderFolder(file, "testdata", "fixtures", "__fixtures__", "vendor", "node_modules") {
			continue
		}
		src, err := tree.Read(file)
		if err == nil {
			err = read(r, file, src)
		}
		if err != nil {
			r.Unreadable = append(r.Unreadable, file)
		}
	}
	r.findPythonModules()
	// Samples borrow names, nobody depends on them, and what they pin says nothing of the repo.
	for i, q := range r.Requirements {
		if query.UnderFolder(q.Path, sampleFolders...) {
			r.Requirements[i].Version = ""
		}
	}
	r.Packages = slices.DeleteFunc(r.Packages, func(p Package) bool { return query.UnderFolder(p.Dir+"/", sampleFolders...) })
	r.Requirements = slices.DeleteFunc(r.Requirements, func(q Requirement) bool { return q.Name == "" || r.Offers(q.Ecosystem, q.Name) })
	return r.Contents
}

var sampleFolders = []string{"example", "examples", "_example", "_examples", "samples", "benchmarks", "docs", "test", "tests", "__tests__"}

// Offers reports whether one of the packages has a name.
func (c Contents) Offers(ecosystem, name string) bool {
	return slices.ContainsFunc(c.Packages, func(p Package) bool { return p.Ecosystem == ecosystem && p.Name == name })
}

func (r *reading) offer(ecosystem, file, name, version string) {
	if name != "" {
		r.Packages = append(r.Packages, Package{Ecosystem: ecosystem, Name: name, Version: version, Dir: path.Dir(file)})
	}
}

func (r *reading) require(ecosystem, file, name, version string) {
	r.Requirements = append(r.Requirements, Requirement{Ecosystem: ecosystem, Name: name, Version: strings.TrimSpace(version), Path: file})
}

// around returns the files with one of some names in dir and in each folder above it, the nearest first.
func (r *reading) around(dir string, names ...string) (sources [][]byte) {
	for ; ; dir = path.Dir(dir) {
		for _, name := range names {
			if _, listed := slices.BinarySearch(r.Paths, path.Join(dir, name)); listed {
				src, _ := r.Read(path.Join(dir, name)) // it is reported when its own turn comes
				sources = append(sources, src)
			}
		}
		if dir == "." {
			return sources
		}
	}
}
