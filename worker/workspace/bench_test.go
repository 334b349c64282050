package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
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
	measure := func(name string, run func(dir string), total map[string]float64) {
		dir, start, cpu := testenv.Dir(b), time.Now(), cpuSeconds(b)
		run(dir)
		total["s/"+name] += time.Since(start).Seconds()
		total["cpu-s/"+name] += cpuSeconds(b) - cpu
	}
	first, later := map[string]float64{}, map[string]float64{}
	measure("first-job", job, first)
	for b.Loop() {
		measure("job", job, later)
		measure("plain-git", plain, later)
	}
	for unit, seconds := range first {
		b.ReportMetric(seconds, unit)
	}
	for unit, seconds := range later {
		b.ReportMetric(seconds/float64(b.N), unit)
	}
}

// cpuSeconds is the time that this process and its ended children have used.
func cpuSeconds(b *testing.B) (seconds float64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		testenv.Must(b, syscall.Getrusage(who, &usage))
		seconds += time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	return seconds
}
