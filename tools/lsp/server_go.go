package lsp

import (
	"cmp"
	"context"
	"errors"
	"go/build"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"mars/internal/home"
)

func gopls() *server {
	return &server{
		name: "gopls", language: "go", command: []string{"gopls"}, languages: speaking("go", ".go"), onlyLFEndsLines: true,
		install: "run `go install golang.org/x/tools/gopls@latest`",
		inert:   true, prepare: prepareGopls,
		markers: []string{"go.mod"}, settings: []string{"go.sum", "go.work", "modules.txt"},
		ready:       func(_ project, s *signals) bool { return s.done("Setting up workspace") },
		followsDisk: true, nominal: true,
		leavesOut: goLeavesOut,
		diagnose:  goDiagnostics,
		doubt:     goDoubt,
	}
}

func prepareGopls(ctx context.Context, l *launch) error {
	l.initial = `{"pullDiagnostics": true, "symbolScope": "workspace", "linksInHover": false}`
	if err := copyGoWork(l); err != nil || !l.options.bare() {
		return err
	}
	// Otherwise go.mod could name a toolchain, or have modules fetched, and cgo would run
	// the C compiler on the repo's flags.
	l.env = append(l.env, "GOTOOLCHAIN=local", "GOPROXY=off", "GOSUMDB=off", "CGO_ENABLED=0")
	// A version manager's shim would let the repo pick the go command.
	if goroot := l.options.output(ctx, l.options.find(ctx, "go"), "env", "GOROOT"); goroot != "" {
		l.env = append(l.env, l.options.pathVariable(filepath.Join(goroot, "bin")))
	}
	return nil
}

// copyGoWork moves a workspace's go.work out of the repo: the go command writes go.work.sum beside it.
func copyGoWork(l *launch) error {
	var name string
	for _, dir := range upwards(l.dir) {
		name = cmp.Or(name, firstMatch(l.options.Root, dir, []string{"go.work"}))
	}
	src, _ := readSource(l.options.Root, name)
	work, err := modfile.ParseWork(name, []byte(src.text), nil)
	vendored := firstMatch(l.options.Root, path.Dir(name), []string{"vendor/modules.txt"}) != ""
	if err != nil || vendored || os.Getenv("GOWORK") != "" {
		return nil // gopls reports a broken file itself, and a vendored workspace needs no sums
	}
	absolute := func(dir string) string {
		if filepath.IsAbs(dir) {
			return dir
		}
		return filepath.Join(l.options.Root, path.Dir(name), dir)
	}
	if !slices.ContainsFunc(work.Use, func(use *modfile.Use) bool { return absolute(use.Path) == l.folder() }) {
		l.env = append(l.env, "GOWORK=off")
		return nil
	}
	for _, use := range work.Use {
		use.Syntax.Token[len(use.Syntax.Token)-1] = modfile.AutoQuote(absolute(use.Path))
	}
	for _, replace := range work.Replace {
		if replace.New.Version == "" {
			replace.Syntax.Token[len(replace.Syntax.Token)-1] = modfile.AutoQuote(absolute(replace.New.Path))
		}
	}
	moved := filepath.Join(l.State, "go.work")
	l.env = append(l.env, "GOWORK="+moved)
	sums, _ := readSource(l.options.Root, name+".sum")
	return errors.Join(home.WriteFile(moved, modfile.Format(work.Syntax)), home.WriteFile(moved+".sum", []byte(sums.text)))
}

// goLeavesOut follows the go command: it goes by build constraints, and ./... passes over some folders.
func goLeavesOut(q *inquiry, file string) bool {
	folders := strings.Split(path.Dir(strings.TrimPrefix(file, q.dir+"/")), "/")
	if slices.ContainsFunc(folders, func(name string) bool { return name == "testdata" || strings.HasPrefix(name, "_") }) {
		return true
	}
	built, err := build.Default.MatchFile(filepath.Split(filepath.Join(q.options.Root, file)))
	return err == nil && !built
}

func goDoubt(ctx context.Context, q *inquiry) (string, error) {
	var checkErr error
	if q.empty {
		_, checkErr = goDiagnostics(ctx, q) // also for the doubt that it raises: a missing module may be the reason
	}
	fault := observe(q.client, func(s *signals) string {
		// This progress stays open for as long as the fault lasts.
		fault, _ := s.doing("Error loading workspace")
		return fault.Message
	})
	if refused(checkErr) && !superseded(checkErr) {
		return cmp.Or(whyInNoPackage(q), fault, checkErr.Error()), nil
	}
	return fault, nil
}

// whyInNoPackage explains a file that gopls cannot check at all, of which it says only that it has "no package metadata".
func whyInNoPackage(q *inquiry) string {
	src, _ := readSource(q.options.Root, q.marker)
	if _, err := modfile.Parse(q.marker, []byte(src.text), nil); err != nil {
		return err.Error()
	}
	if goLeavesOut(q, q.document.name) {
		return "this build leaves out " + q.document.name + ", as by a build tag"
	}
	return ""
}

// goDiagnostics tells a module that is required but not on this host from a mistake in the file.
func goDiagnostics(ctx context.Context, q *inquiry) ([]wireDiagnostic, error) {
	found, err := pulledDiagnostics(ctx, q)
	src, _ := readSource(q.options.Root, q.marker)
	mod, parseErr := modfile.ParseLax("go.mod", []byte(src.text), nil)
	if parseErr != nil {
		return found, err // gopls reports that itself
	}
	for _, d := range found {
		for _, required := range mod.Require {
			if strings.HasPrefix(d.Message, "could not import "+required.Mod.Path) {
				q.trust.doubt(required.Mod.Path + " may not have been downloaded; run `go mod download`")
			}
		}
	}
	return found, err
}
