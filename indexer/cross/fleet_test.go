package cross_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"mars/configs"
	"mars/indexer/cross"
	"mars/indexer/impact"
	"mars/indexer/trace"
	"mars/internal/home"
	"mars/internal/testenv"
)

// fleet is the repos of an archive, each of whose top folders is one.
type fleet struct {
	cross.Fleet
	t     *testing.T
	dir   string
	files map[string]string
}

func newFleet(t *testing.T, archive string) *fleet {
	t.Parallel()
	parsed, err := txtar.ParseFile(filepath.Join("testdata", archive+".txtar"))
	testenv.Must(t, err)
	f := &fleet{t: t, dir: testenv.Dir(t), files: map[string]string{}}
	f.Fleet = cross.Fleet{Home: home.Home{Dir: testenv.Dir(t)}, Settings: configs.Default().CodeIntel}
	for _, file := range parsed.Files {
		f.write(file.Name, string(file.Data))
	}
	return f
}

// write also adds the file's repo, if it is new.
func (f *fleet) write(path, text string) {
	f.files[path] = text
	testenv.Write(f.t, f.dir, map[string]string{path: text})
	name, _, _ := strings.Cut(path, "/")
	f.Repos = cross.Distinct(append(f.Repos, cross.Repo{ID: name + "-id", Name: name, Root: filepath.Join(f.dir, name)}))
}

func (f *fleet) edit(path, from, to string) {
	f.t.Helper()
	if !strings.Contains(f.files[path], from) {
		f.t.Fatalf("%s does not hold %q", path, from)
	}
	f.write(path, strings.Replace(f.files[path], from, to, 1))
}

func (f *fleet) remove(path string) {
	delete(f.files, path)
	testenv.Must(f.t, os.Remove(filepath.Join(f.dir, path)))
}

func (f *fleet) repo(name string) cross.Repo {
	r, _ := f.Repos.Named(name)
	return r
}

// commit makes a repo a git repo, if it is none, with all its files committed.
func (f *fleet) commit(name string) {
	testenv.Git(f.t, f.repo(name).Root, "init", "--quiet")
	testenv.Commit(f.t, f.repo(name).Root, "Change", nil)
}

func (f *fleet) trace(req trace.Request) cross.Trace {
	f.t.Helper()
	res, err := f.Trace(f.t.Context(), req)
	testenv.Must(f.t, err)
	return res
}

func (f *fleet) users(symbol string) cross.Trace {
	f.t.Helper()
	return f.trace(trace.Request{Symbol: symbol, Direction: trace.Inbound})
}

func (f *fleet) impact(repo string) cross.Impact {
	f.t.Helper()
	res, err := f.Impact(f.t.Context(), f.repo(repo), impact.Request{})
	testenv.Must(f.t, err)
	return res
}

// usingRepos lists the repos that hold an edge, other than the symbol's own.
func usingRepos(res cross.Trace) (names []string) {
	for _, e := range res.Edges {
		if e.Repo != res.Symbol.Repo && !slices.Contains(names, e.Repo) {
			names = append(names, e.Repo)
		}
	}
	return names
}
