package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mars/internal/home"
	"mars/internal/lazy"
)

// warmFor is how long a warm-up counts. Go deletes what has not been used for five days, and only a warm-up uses the shared files.
const warmFor = 24 * time.Hour

var (
	compilesGo = lazy.Regexp(`(^|[\s/;&|(])go\s+(test|build|vet|run)\b`)
	importPath = lazy.Regexp(`^\w[\w./~+-]*$`)
)

// publishedPackages is the template that lists the standard library's packages and those of downloaded modules.
const publishedPackages = `{{if or .Standard (and .Module .Module.Version .Module.Dir (not .Module.Replace))}}{{.ImportPath}}{{end}}`

// warmScript compiles the packages that are its arguments, and then vets them as `go test` does. It runs none of their code.
const warmScript = `go list -e -export "$@"; go test -c -o /dev/null .`

// warmGoCache compiles a Go module's dependencies into the shared cache, before the first command that would compile them.
// Later jobs and verifications then compile only the repo's own code.
//
// The workspace only chooses among published packages. They are built in an empty folder, from go.mod and go.sum alone,
// so no code that an agent wrote gets into the shared cache. A warm-up only saves time, so its failures are dropped.
func (s Sandbox) warmGoCache(ctx context.Context, c Command) {
	ownCache := slices.ContainsFunc(slices.Concat(s.Env, c.Env), func(entry string) bool { return strings.HasPrefix(entry, "GOCACHE") })
	if s.Cache == "" || s.FillsCache || ownCache || !compilesGo().MatchString(strings.Join(c.Argv, " ")) {
		return
	}
	module := readModule(s.Root)
	if module["go.mod"] == "" || home.MkdirAll(s.Cache+".warm") != nil {
		return
	}
	lock := flock.New(filepath.Join(s.Cache+".warm", "lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return
	}
	defer lock.Close()
	stamp := filepath.Join(s.Cache+".warm", fmt.Sprintf("%x", sha256.Sum256([]byte(module["go.mod"]+module["go.sum"]))))
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()) < warmFor && exists(s.Cache) {
		return
	}
	if s.compilePublished(ctx, module) == nil && ctx.Err() == nil {
		_ = os.WriteFile(stamp, []byte("warm\n"), 0o600)
		s.Job.noteCacheGrew()
	}
}

// readModule returns go.mod and go.sum by name, as far as they are plain files of the workspace.
func readModule(dir string) map[string]string {
	files := map[string]string{}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return files
	}
	defer root.Close()
	for _, name := range []string{"go.mod", "go.sum"} {
		if info, err := root.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() < 16<<20 {
			content, _ := root.ReadFile(name)
			files[name] = string(content)
		}
	}
	return files
}

func (s Sandbox) compilePublished(ctx context.Context, files map[string]string) error {
	var list strings.Builder
	lister := s
	lister.Job, lister.ReadOnlyRoot = nil, true
	argv := []string{"go", "list", "-e", "-deps", "-test", "-f", publishedPackages, "./..."}
	if _, err := lister.Run(ctx, Command{Argv: argv, Output: &list, Errors: &strings.Builder{}}); err != nil {
		return err
	}
	packages := slices.DeleteFunc(strings.Split(list.String(), "\n"), func(line string) bool { return !importPath().MatchString(line) })
	test := "package warm\n\nimport _ \"testing\"\n"
	for _, name := range packages {
		if parts := strings.Split(name, "/"); !slices.Contains(parts, "internal") && !slices.Contains(parts, "vendor") {
			test += fmt.Sprintf("import _ %q\n", name)
		}
	}
	files["warm_test.go"] = test
	jobDir, err := s.Job.dir(s.Scratch)
	if err != nil {
		return err
	}
	empty, err := os.MkdirTemp(jobDir, "warm")
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(empty, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	compiler := Sandbox{
		Root: empty, Cache: s.Cache, FillsCache: true, Scratch: s.Scratch, Network: s.Network, Limits: s.Limits, Hidden: s.Hidden,
		// A job puts folders of its workspace on PATH. Here they do not exist, so the go that runs is the host's.
		Env: s.Env,
	}
	_, err = compiler.Run(ctx, Command{Argv: append([]string{"sh", "-c", warmScript, "warm"}, packages...)})
	return err
}
