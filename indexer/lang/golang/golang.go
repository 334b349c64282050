// Package golang reads Go with go/parser and go/types.
//
// Extraction gives a file's symbols and its skeleton: its declarations without
// function bodies, comments, names of parameters or the contents of tables. Linking type-checks the files
// that need it in full, among the skeletons of their neighbours and imports, so the
// cost follows the change and packages can be linked in any order.
//
// A file depends on the package-level names that it mentions, and each declaration
// derives from the names that its skeleton mentions. A new function therefore relinks
// one file, and a changed type the files that can reach it.
//
// The files of every platform and build tag are checked together, those of
// linux/amd64 first; a name that several declare gets an edge to each that could be
// built with its user. Packages outside the repo are opaque, so every host builds the
// same graph with no downloads. What they may call is marked Implicit or linked weakly.
package golang

import (
	"context"
	"path"
	"strings"

	"mars/indexer/lang"
)

// New returns the Go language.
func New() lang.Language { return language{} }

type language struct{}

func (language) Name() string { return "go" }

func (language) Version() int { return 8 }

func (language) Match(file string) string {
	if strings.HasSuffix(file, ".go") || file == "go.mod" || strings.HasSuffix(file, "/go.mod") {
		return "go"
	}
	return ""
}

func (language) Extract(_ context.Context, file string, src []byte) (*lang.Facts, error) {
	if path.Base(file) == "go.mod" {
		return extractModule(file, src), nil
	}
	return extractSource(file, src)
}

func (language) NewLinker() lang.Linker { return &linker{} }

// The keys that Go files export.
const modulesKey = "go:modules" // every go.mod: its module path and local replacements

// skeletonsKey holds a folder's skeletons. It changes too often to depend on.
func skeletonsKey(dir string) string { return "go:skeletons:" + dir }

// packageKey holds the package name of each importable file of a folder.
func packageKey(dir string) string { return "go:package:" + dir }

// witnessKey is packageKey for one file, which is proof enough that its package exists.
func witnessKey(file string) string { return "go:witness:" + file }

// initKey lists the importable files of a folder that have an init function.
func initKey(dir string) string { return "go:init:" + dir }

// nameKey holds a hash of each declaration of a package-level name, and of a type's methods.
func nameKey(dir, name string) string { return "go:name:" + dir + " " + name }

// privateKey holds the symbol keys of a folder's unexported methods of one name.
func privateKey(dir, method string) string { return "go:private:" + dir + " " + method }

// askingKey holds the interfaces that declare a method of this name.
func askingKey(method string) string { return "go:asking:" + method }

// embeddingKey holds the interfaces that declare no method, and embed one of this name.
func embeddingKey(name string) string { return "go:embedding:" + name }

func isTestFile(file string) bool { return strings.HasSuffix(file, "_test.go") }
