package fleet_test

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker"
)

// edit has an attempt write a file in a private clone and hand it back. It returns what the clone's a.txt held.
func (r *rig) edit(attempt *run, name string) string {
	r.t.Helper()
	clone, err := attempt.Checkout(attempt.ctx)
	testenv.Must(r.t, err)
	before, err := os.ReadFile(filepath.Join(clone.Dir, "a.txt"))
	testenv.Must(r.t, err)
	testenv.Write(r.t, clone.Dir, map[string]string{name: attempt.on})
	work, err := attempt.ReturnWork(clone, "Add "+name)
	attempt.do <- func() (protocol.Result, error) { return protocol.Result{Work: work}, err }
	return string(before)
}

func TestAJobHandsBackABranchAndTouchesNothingElse(t *testing.T) {
	t.Parallel()
	for name, concurrency := range map[string]string{"local": "1", "far": "0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, slots(concurrency))
			workDir := r.home.Work()
			if name == "far" {
				workDir = r.addRemote(name).home.Work()
			}
			testenv.Write(t, r.repo, map[string]string{"a.txt": "uncommitted\n"})
			before := testenv.Snapshot(t, r.repo)
			job := r.submit(r.role("x"))
			equal(t, "the clone's a.txt", r.edit(r.next(), "new.txt"), "one\n")
			job = r.ends(job, protocol.StateSucceeded)
			equal(t, "the branch", job.Branch, "mars/"+job.ID)
			equal(t, "its file", testenv.Git(t, r.repo, "show", job.Branch+":new.txt"), name)
			for path, content := range testenv.Snapshot(t, r.repo) {
				if before[path] != content && !strings.HasPrefix(path, ".git/objects/") && !strings.HasPrefix(path, ".git/refs/heads/mars") {
					t.Errorf("the job wrote %s", path)
				}
			}
			if left, _ := filepath.Glob(filepath.Join(workDir, job.ID+"*")); len(left) > 0 {
				t.Errorf("the job left %v", left)
			}
			r.leavesNothing()
		})
	}
}

func TestSourceTravelsIncrementallyAndJobsPinACommit(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	bulk := make([]byte, 6<<20)
	rand.Read(bulk)
	testenv.Commit(t, r.repo, "Bulk", map[string]string{"bulk.bin": string(bulk)})
	r.addRemote("far")
	shipped := func(attempt *run) (bytes uint64) {
		_, err := attempt.Checkout(attempt.ctx)
		testenv.Must(t, err)
		files, _ := filepath.Glob(filepath.Join(r.home.Work(), "coordinator-*", attempt.Job.ID+"*", "*"))
		for _, path := range files {
			info, err := os.Stat(path)
			testenv.Must(t, err)
			bytes += uint64(info.Size())
		}
		return bytes
	}

	r.submit(r.role("first"))
	first := r.next()
	if bytes := shipped(first); bytes < uint64(len(bulk)) {
		t.Fatalf("the first bundle has %d bytes", bytes)
	}
	testenv.Commit(t, r.repo, "Two", map[string]string{"a.txt": "two\n"})
	r.submit(r.role("second"))
	testenv.Commit(t, r.repo, "Three", map[string]string{"a.txt": "three\n"})
	first.succeed()
	second := r.next()
	if bytes := shipped(second); bytes == 0 || bytes > 8000 {
		t.Fatalf("the second bundle has %d bytes, want only the new commit", bytes)
	}
	equal(t, "a.txt at the pinned commit", r.edit(second, "b.txt"), "two\n")
}

func TestAShallowRepoTravels(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	testenv.Commit(t, r.repo, "Two", map[string]string{"a.txt": "two\n"})
	shallow := filepath.Join(testenv.Dir(t), "shallow")
	testenv.Git(t, r.repo, "clone", "--quiet", "--depth=1", "file://"+r.repo, shallow)
	r.repo = shallow
	r.addRemote("far")
	job := r.submit(r.role("x"))
	equal(t, "a.txt", r.edit(r.next(), "b.txt"), "two\n")
	equal(t, "the branch's file", testenv.Git(t, shallow, "show", r.ends(job, protocol.StateSucceeded).Branch+":b.txt"), "far")
}

func TestASharedBranchGrowsButNeverOverwritesTheUser(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	step := func(ref, file string, meanwhile func()) protocol.JobInfo {
		req := r.role(file)
		req.Branch, req.Ref = "mars/shared", ref
		job := r.submit(req)
		meanwhile()
		r.edit(r.next(), file)
		return r.ends(job, protocol.StateSucceeded)
	}
	step("", "1.txt", func() {})
	equal(t, "the branch", step("mars/shared", "2.txt", func() {}).Branch, "mars/shared")
	equal(t, "its commits", testenv.Git(t, r.repo, "rev-list", "--count", "mars/shared"), "3")

	var users string
	job := step("mars/shared", "3.txt", func() {
		testenv.Git(t, r.repo, "checkout", "--quiet", "mars/shared")
		users = testenv.Commit(t, r.repo, "Mine", map[string]string{"mine.txt": ""})
	})
	equal(t, "the branch after the user moved the shared one", job.Branch, "mars/"+job.ID)
	equal(t, "the user's branch", testenv.Git(t, r.repo, "rev-parse", "mars/shared"), users)
}

func TestAWorkerThatHasTheRepoIsPreferredButNoneIdles(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	r.addRemote("warm")
	job := r.submit(r.role("warms up"))
	r.edit(r.next(), "b.txt")
	r.ends(job, protocol.StateSucceeded)
	r.addRemote("cold", func(o *worker.Options) { o.Config.Worker.Concurrency = "4" })
	var beats []string
	testenv.Until(t, "the warm worker has sent two heartbeats since", func() bool {
		status, _ := r.Status(t.Context())
		for _, w := range status.Workers {
			if seen := w.LastSeen.String(); w.Slots == 1 && (beats == nil || beats[len(beats)-1] != seen) {
				beats = append(beats, seen)
			}
		}
		return len(beats) > 2
	})
	r.submit(r.role("prefers"))
	equal(t, "the worker", r.next().on, "warm")
	r.submit(r.role("does not wait"))
	equal(t, "the worker", r.next().on, "cold")
}

func TestTheMirrorCacheIsBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"))
	far := r.addRemote("far", func(o *worker.Options) { o.Config.Worker.MirrorsMB = 1 })
	var job protocol.JobInfo
	for range 3 {
		bulk := make([]byte, 700<<10)
		rand.Read(bulk)
		r.repo = testenv.Repo(t, map[string]string{"a.txt": string(bulk)})
		job = r.submit(r.role("x"))
		r.edit(r.next(), "b.txt")
		r.ends(job, protocol.StateSucceeded)
	}
	mirrors, _ := filepath.Glob(filepath.Join(far.home.Cache("sources"), "*", "files"))
	equal(t, "mirrors", len(mirrors), 1)
	contains(t, mirrors[0], job.RepoID)
}

func TestWorkThatCannotBecomeABranchIsKept(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	job := r.submit(r.role("x"))
	testenv.Git(t, r.repo, "branch", "mars")
	r.edit(r.next(), "b.txt")
	job = r.ends(job, protocol.StateFailed)
	equal(t, "the branch", job.Branch, "")
	bundle := r.home.Path("undelivered", job.ID+"-1.bundle")
	contains(t, job.Error, "git fetch "+bundle)
	testenv.Git(t, r.repo, "fetch", "--quiet", bundle)
	equal(t, "the job's file", testenv.Git(t, r.repo, "show", "FETCH_HEAD:b.txt"), "local")
}

func TestNoCommitIsLostWhereverAJobLeavesItsClone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	testenv.Commit(t, r.repo, "Two", map[string]string{"a.txt": "two\n"})
	job := r.submit(r.role("x"))
	attempt := r.next()
	clone, err := attempt.Checkout(attempt.ctx)
	testenv.Must(t, err)
	main := testenv.Commit(t, clone.Dir, "Main", map[string]string{"main.txt": "", "__pycache__/litter.pyc": ""})
	testenv.Git(t, clone.Dir, "checkout", "--quiet", "-b", "side", "HEAD~1")
	side := testenv.Commit(t, clone.Dir, "Side", map[string]string{"side.txt": ""})
	testenv.Write(t, clone.Dir, map[string]string{"a.txt": "stashed"})
	testenv.Git(t, clone.Dir, "stash")
	testenv.Git(t, clone.Dir, "checkout", "--quiet", "HEAD~2")
	work, err := attempt.ReturnWork(clone, "Leftovers")
	attempt.do <- func() (protocol.Result, error) { return protocol.Result{Work: work}, err }

	job = r.ends(job, protocol.StateSucceeded)
	equal(t, "the job's branch", testenv.Git(t, r.repo, "rev-parse", job.Branch), main)
	equal(t, "its files", testenv.Git(t, r.repo, "ls-tree", "-r", "--name-only", job.Branch), "a.txt\nmain.txt")
	equal(t, "other branches", len(job.OtherBranches), 2)
	equal(t, "the side branch", testenv.Git(t, r.repo, "rev-parse", job.OtherBranches[0]), side)
	equal(t, "the stash", testenv.Git(t, r.repo, "show", job.OtherBranches[1]+":a.txt"), "stashed")
}
