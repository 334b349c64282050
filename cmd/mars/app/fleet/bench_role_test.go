package fleet_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"mars/indexer"
	"mars/indexer/graphs"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker/jobs/role"
)

// roleBench is a fleet with the default settings, real role jobs and an indexed repo.
func roleBench(b *testing.B, repo string, respond func(modeltest.Request) modeltest.Answer) *rig {
	testenv.Need(b, "bwrap")
	server := modeltest.Serve(b, respond)
	r := newRig(b, func(r *rig) {
		r.config.Model.URL, r.config.Model.Name, r.repo = server.URL, modeltest.Name, repo
		r.auto = role.Executor{Home: r.home, Config: r.config}.Execute
	})
	index, err := graphs.Open(r.home, r.config.CodeIntel, repo)
	testenv.Must(b, err)
	_, err = index.Refresh(b.Context(), indexer.RefreshOptions{})
	testenv.Must(b, err)
	testenv.Must(b, index.Close())
	return r
}

// largeRepo holds Go's own source, some 11,000 files, and has no test to run for any change.
func largeRepo(b *testing.B) string {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	testenv.Must(b, err)
	root := testenv.Repo(b, nil)
	testenv.Must(b, os.CopyFS(root, os.DirFS(filepath.Join(strings.TrimSpace(string(goroot)), "src"))))
	testenv.Commit(b, root, "Source", map[string]string{".harness/tests.yaml": "rules: [{changed: '**', run: none}]\n"})
	testenv.Git(b, root, "repack", "-adq", "--window=0")
	return root
}

// BenchmarkRoleJob takes turns between a whole role job that commits one edit in a large repo, from its submission to its
// stored result, and plain git clone, add and commit. The model answers at once. The repo's first job is reported apart.
func BenchmarkRoleJob(b *testing.B) {
	const file, content = "container/list/more.go", "package list\n\nfunc more() int { return 1 }\n"
	answers := []modeltest.Answer{
		modeltest.Write(file, content), modeltest.Call("git_commit", `{"message": "Edit"}`), modeltest.End("completed"),
	}
	r := roleBench(b, largeRepo(b), func(req modeltest.Request) modeltest.Answer { return req.Pick(answers) })
	wall, cpu := map[string][]time.Duration{}, map[string][]time.Duration{}
	measure := func(name string, run func()) {
		began, before := time.Now(), cpuTime(b, syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN)
		run()
		wall[name] = append(wall[name], time.Since(began))
		cpu[name] = append(cpu[name], cpuTime(b, syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN)-before)
	}
	job := func() {
		done := r.ends(r.submit(r.role("Add a function to the list package")), protocol.StateSucceeded)
		equal(b, "the change", testenv.Git(b, r.repo, "diff", "--name-only", "HEAD", done.Branch), file)
	}
	measure("first-job", job)
	for b.Loop() {
		measure("job", job)
		dir := testenv.Dir(b)
		measure("plain-git", func() {
			testenv.Git(b, dir, "clone", "--quiet", r.repo, ".")
			testenv.Commit(b, dir, "Edit", map[string]string{file: content})
		})
	}
	for name := range wall {
		b.ReportMetric(medianMillis(wall[name]), name+"-ms")
		b.ReportMetric(medianMillis(cpu[name]), name+"-cpu-ms")
	}
}

// BenchmarkShellTurn times a whole turn in which the model runs `true`, from one request at the model to the next, with its trace
// and its checkpoint. It compares that with `true` in a bare bubblewrap sandbox. As many turns follow that each write a file.
// Run it with -benchtime 1x.
func BenchmarkShellTurn(b *testing.B) {
	const turns = 30
	smallRepo := func(b *testing.B) string { return testenv.Repo(b, map[string]string{"a.go": "package a\n"}) }
	for name, repo := range map[string]func(*testing.B) string{"small": smallRepo, "large": largeRepo} {
		b.Run(name, func(b *testing.B) {
			var mu sync.Mutex
			var took, bare []time.Duration
			var answered time.Time
			var answers []modeltest.Answer
			for i := range turns { // the same call, made again and again, would end the job
				answers = append(answers, modeltest.Shell("true "+strings.Repeat("x", i)))
			}
			for i := range turns {
				answers = append(answers, modeltest.Shell(fmt.Sprintf("echo %d > note.txt", i)))
			}
			answers = append(answers, modeltest.Shell("rm note.txt"), modeltest.End("no_work"))
			r := roleBench(b, repo(b), func(req modeltest.Request) modeltest.Answer {
				mu.Lock()
				defer mu.Unlock()
				if !answered.IsZero() {
					took = append(took, time.Since(answered))
				}
				began := time.Now()
				if err := exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true").Run(); err != nil {
					b.Error(err)
				}
				bare, answered = append(bare, time.Since(began)), time.Now()
				return req.Pick(answers)
			})
			job := r.role("Look around")
			job.Role.MaxTurns = len(answers)
			r.ends(r.submit(job), protocol.StateSucceeded)
			mu.Lock()
			defer mu.Unlock()
			b.ReportMetric(medianMillis(took[:turns]), "turn-ms")
			b.ReportMetric(medianMillis(took[turns:2*turns]), "writing-turn-ms")
			b.ReportMetric(medianMillis(bare), "bare-ms")
			b.ReportMetric(medianMillis(took[:turns])/medianMillis(bare), "times-bare")
		})
	}
}
