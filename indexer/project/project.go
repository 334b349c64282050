// Package project divides a tree into projects, and names the source languages that mars does not read.
//
// A project is a folder with a manifest, such as go.mod or package.json, and all below it that is in no
// nearer project. The root of the tree is always one. It is the unit whose tests all run when the graph
// cannot follow a change.
package project

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Finder finds the projects of one tree, reading each folder once. It serves one goroutine.
type Finder struct {
	root  string
	roots map[string]string // by folder
}

// NewFinder returns a Finder for the tree at an absolute path.
func NewFinder(root string) *Finder { return &Finder{root: root, roots: map[string]string{".": "."}} }

// Of returns the folder of the nearest project that holds a file. Given that folder, it returns the project around it.
func (f *Finder) Of(file string) string {
	dir := path.Dir(file)
	root, known := f.roots[dir]
	if known {
		return root
	}
	entries, _ := os.ReadDir(filepath.Join(f.root, dir)) // a folder that has gone belongs to the project around it
	if root = dir; !slices.ContainsFunc(entries, isManifest) {
		root = f.Of(dir)
	}
	f.roots[dir] = root
	return root
}

func isManifest(entry os.DirEntry) bool {
	switch entry.Name() {
	case "go.mod", "pyproject.toml", "setup.py", "setup.cfg", "manage.py", "package.json", "deno.json", "deno.jsonc", "Cargo.toml", "pom.xml",
		"build.gradle", "build.gradle.kts", "build.sbt", "Package.swift", "Gemfile", "composer.json", "mix.exs", "pubspec.yaml":
		return true
	}
	return strings.HasSuffix(entry.Name(), ".sln") || strings.HasSuffix(entry.Name(), ".slnx")
}

// Holds reports whether file is dir or lies below it. Every file is below ".".
func Holds(dir, file string) bool {
	rest, ok := strings.CutPrefix(file, dir)
	return dir == "." || ok && (rest == "" || rest[0] == '/')
}

// UnreadLanguage names the programming language of a file that mars has no reader for, or returns "".
// Shell and SQL count as data: they hold no part of the graph, and a change to them takes the project anyway.
func UnreadLanguage(file string) string { return unread[strings.TrimPrefix(path.Ext(file), ".")] }

var unread = map[string]string{
	"phpt": "phpt", "fs": "fsharp", "vb": "visual basic", "scala": "scala", "groovy": "groovy",
	"clj": "clojure", "cljs": "clojure", "ex": "elixir", "exs": "elixir", "erl": "erlang", "dart": "dart", "hs": "haskell",
	"ml": "ocaml", "lua": "lua", "pl": "perl", "pm": "perl", "r": "r", "R": "r", "jl": "julia", "zig": "zig", "nim": "nim",
	"m": "objective-c", "mm": "objective-c", "pyx": "cython", "coffee": "coffeescript", "astro": "astro", "elm": "elm",
	"sol": "solidity", "cr": "crystal", "f90": "fortran", "cu": "cuda",
}

// Calls reports whether code in an unread language can call a family of languages that mars reads, with nothing in between.
func Calls(unreadLanguage, family string) bool {
	switch unreadLanguage {
	case "scala", "groovy", "clojure":
		return family == "java"
	case "fsharp", "visual basic":
		return family == "csharp"
	case "objective-c":
		return family == "c" || family == "swift"
	case "cuda", "zig", "fortran":
		return family == "c"
	case "cython":
		return family == "python" || family == "c"
	case "coffeescript", "astro":
		return family == "javascript"
	}
	return false
}
