package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mars/internal/home"
	"mars/internal/source"
	"mars/internal/testenv"
	"mars/worker/workspace"
)

// BenchmarkOneEdit takes turns between a later job's clone and commit, and plain git's, on a repo of Go's own source.
func BenchmarkOneEdit(b *testing.B) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	testenv.Must(b, err)
	root := testenv.Repo(b, nil)
	testenv.Must(b, os.CopyFS(root, os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src"))))
	testenv.Commit(b, root, "Source", nil)
	testenv.Git(b, root, "repack", "-adq", "--window=0")
	mirror, err := source.NewCache(home.Home{Dir: testenv.Dir(b)}, 1<<40).Open(b.Context(), "repo")
	testenv.Must(b, err)
	defer mirror.Close()
	edit := map[string]string{"fmt/doc.go": "package fmt\n"}
	job := func(dir string) {
		src, err := mirror.Read(b.Context(), root, "HEAD")
		testenv.Must(b, err)
		w, err := workspace.New(b.Context(), workspace.Options{Source: src, Dir: dir, Branch: "work"})
		testenv.Must(b, err)
		testenv.Write(b, dir, edit)
		_, err = w.Work(b.Context(), "Edit")
		testenv.Must(b, err)
	}
	plain := func(dir string) {
		testenv.Git(b, dir, "clone", "--quiet", root, ".")
		testenv.Commit(b, dir, "Edit", edit)
	}
	seconds := func(run func(dir string)) float64 {
		dir, start := testenv.Dir(b), time.Now()
		run(dir)
		return time.Since(start).Seconds()
	}
	first := seconds(job)
	var jobs, plains float64
	for b.Loop() {
		jobs, plains = jobs+seconds(job), plains+seconds(plain)
	}
	b.ReportMetric(first, "s/first-job")
	b.ReportMetric(jobs/float64(b.N), "s/job")
	b.ReportMetric(plains/float64(b.N), "s/plain-git")
}
