package fleet_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mars/internal/git"
	"mars/internal/modeltest"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/tools/sandbox"
	"mars/worker"
	"mars/worker/jobs/role"
)

var branchSeeds = flag.Int("branch-seeds", 10, "how many repos TestABranchDiffersFromItsBaseByExactlyTheEdit makes")

// asUser runs a shell script in a repo, as its owner would.
func asUser(t testing.TB, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_COUNT=3", "GIT_CONFIG_KEY_0=protocol.file.allow", "GIT_CONFIG_VALUE_0=always",
		"GIT_CONFIG_KEY_1=user.name", "GIT_CONFIG_VALUE_1=t", "GIT_CONFIG_KEY_2=user.email", "GIT_CONFIG_VALUE_2=t@example.com")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// roleRig runs real engineer jobs, in the sandbox, on this host or on another. Each gives the answers and then ends.
func roleRig(t *testing.T, far bool, answers ...modeltest.Answer) *rig {
	if err := sandbox.Available(); err != nil {
		testenv.Unavailable(t, err.Error())
	}
	server := modeltest.Script(t, append(answers, modeltest.End("completed"))...)
	r := newRig(t, func(r *rig) {
		r.config.Model.URL, r.config.Model.Name, r.config.CodeIntel.Enabled = server.URL, modeltest.Name, false
		r.config.Queue.Lease = testenv.Patience
		r.auto = role.Executor{Home: r.home, Config: r.config}.Execute
		if far {
			r.config.Worker.Concurrency = "0"
		}
	})
	if far {
		r.addRemote("far", func(o *worker.Options) {
			o.Executors[protocol.KindRole] = role.Executor{Home: o.Home, Config: o.Config}
		})
	}
	return r
}

// stored is a file as a commit holds it.
type stored struct{ mode, content string }

// shapedRepo is a repo of a random shape, with the edit to make there and the files that the edit must change.
type shapedRepo struct {
	t      *testing.T
	random *rand.Rand
	root   string
	shape  []string
	// editable holds the files that the edit may touch, and checks the commands that show that the clone is whole.
	editable map[string]stored
	checks   []string
	script   []string
	// changed holds what the branch must have for each path that differs. A deleted file is the zero value.
	changed map[string]stored
	// inLFS holds the content that the edit gives LFS files.
	inLFS map[string]string
}

var oddNames = []string{
	"plain", "with space", "-dash", "é😀", "st*r[1]?", `quo"te's`, "tab\there", "new\nline", `back\slash`, ":colon", "#hash", "Plain",
}

func (s *shapedRepo) chance(feature string) bool {
	has := s.random.IntN(2) == 0
	if has {
		s.shape = append(s.shape, feature)
	}
	return has
}

func newShapedRepo(t *testing.T, seed int) *shapedRepo {
	s := &shapedRepo{t: t, random: rand.New(rand.NewPCG(uint64(seed), 14))}
	s.editable, s.changed, s.inLFS = map[string]stored{}, map[string]stored{}, map[string]string{}
	origin := testenv.Repo(t, map[string]string{"out/far": "outside the cone", "in/history": "old"})
	for i, name := range oddNames {
		name = []string{"", "in/", "in/deep/"}[s.random.IntN(3)] + name + []string{"", ".txt"}[s.random.IntN(2)]
		file := stored{[]string{"100644", "100755"}[s.random.IntN(2)], fmt.Sprintf("line %d\n", i)}
		if strings.HasSuffix(name, ".txt") && s.random.IntN(2) == 0 {
			file.content = fmt.Sprintf("line %d\r\n", i)
		}
		testenv.Write(t, origin, map[string]string{name: file.content})
		if s.editable[name] = file; file.mode == "100755" {
			testenv.Must(t, os.Chmod(filepath.Join(origin, name), 0o755))
		}
	}
	asUser(t, origin, `echo new > in/history; ln -s nowhere in/link; : > in/empty; git add -A; git commit -qm Files
		git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true`)
	var afterClone []string
	if s.chance("attributes") {
		asUser(t, origin, "echo '*.txt text' >> .gitattributes; git add .gitattributes")
	}
	if s.chance("filter") {
		const filter = "git config filter.x.clean 'tr a-z A-Z'; git config filter.x.smudge 'tr A-Z a-z'; git config filter.x.required true"
		asUser(t, origin, filter+"; echo '*.key filter=x' >> .gitattributes; echo secret > in/a.key; git add .gitattributes in/a.key")
		afterClone = append(afterClone, filter)
	}
	if s.chance("LFS") {
		asUser(t, origin, `git lfs install --local --skip-repo; echo '*.bin filter=lfs -text' >> .gitattributes
			echo large > in/a.bin; echo other > in/b.bin; git add .gitattributes in/a.bin in/b.bin`)
		afterClone = append(afterClone, "mkdir -p .git/lfs; cp -r "+origin+"/.git/lfs/objects .git/lfs")
		s.checks = append(s.checks, `test "$(cat in/a.bin)" = large`)
		s.script, s.inLFS["in/b.bin"] = append(s.script, "echo more >> in/b.bin"), "other\nmore\n"
	}
	if s.chance("submodule") {
		asUser(t, origin, "git submodule -q add "+testenv.Repo(t, map[string]string{"inner": "inner"})+" in/sub")
		afterClone = append(afterClone, "git submodule -q update --init")
		s.checks = append(s.checks, "test -f in/sub/inner")
	}
	clone := "GIT_LFS_SKIP_SMUDGE=1 git clone -q"
	for _, option := range []string{"--filter=blob:none", "--depth=1", "--sparse"} {
		if s.chance(option) {
			clone += " " + option
		}
	}
	if slices.Contains(s.shape, "--sparse") {
		afterClone = slices.Insert(afterClone, 0, "GIT_LFS_SKIP_SMUDGE=1 git sparse-checkout set in")
	}
	s.root = testenv.Dir(t)
	asUser(t, origin, "git commit -q --allow-empty -m Shape")
	asUser(t, s.root, strings.Join(append([]string{clone + " file://" + origin + " ."}, afterClone...), "\n"))
	return s
}

// edit adds one random step to the script, on a file that no other step has.
func (s *shapedRepo) edit(step int) {
	names := slices.Sorted(maps.Keys(s.editable))
	name := names[s.random.IntN(len(names))]
	file, word, fresh := s.editable[name], quoted("./"+name), fmt.Sprintf("in/new %d/%s", step, oddNames[s.random.IntN(len(oddNames))])
	delete(s.editable, name)
	do := func(script string, changes map[string]stored) {
		s.script = append(s.script, script)
		maps.Copy(s.changed, changes)
	}
	makeFolder := "mkdir " + quoted(filepath.Dir(fresh)) + "; "
	switch s.random.IntN(8) {
	case 0:
		do("echo more >> "+word, map[string]stored{name: {file.mode, file.content + "more\n"}})
	case 1: // the size stays the same
		do("printf L | dd conv=notrunc status=none of="+word, map[string]stored{name: {file.mode, "L" + file.content[1:]}})
	case 2:
		do("rm "+word, map[string]stored{name: {}})
	case 3:
		mode := map[string]string{"100644": "100755", "100755": "100644"}[file.mode]
		do("chmod "+mode[3:]+" "+word, map[string]stored{name: {mode, file.content}})
	case 4:
		do(makeFolder+"mv "+word+" "+quoted(fresh), map[string]stored{name: {}, fresh: file})
	case 5:
		do("rm "+word+"; ln -s target "+word, map[string]stored{name: {"120000", "target"}})
	case 6:
		do("rm "+word+"; mkdir "+word+"; echo x > "+word+"/x", map[string]stored{name: {}, name + "/x": {"100644", "x\n"}})
	case 7:
		do(makeFolder+"echo x > "+quoted(fresh), map[string]stored{fresh: {"100644", "x\n"}})
	}
}

// differences reads what a branch has for each path in which it differs from HEAD.
func differences(t *testing.T, root, branch string) map[string]stored {
	repo, got := git.Offline(root), map[string]stored{}
	records, err := repo.Records(t.Context(), nil, "diff-tree", "-r", "-z", "--no-renames", "HEAD", branch)
	testenv.Must(t, err)
	for ; len(records) >= 2; records = records[2:] {
		if fields := strings.Fields(records[0]); fields[4] == "D" {
			got[records[1]] = stored{}
		} else {
			content, err := git.Output(t.Context(), root, "cat-file", "blob", fields[3])
			testenv.Must(t, err)
			got[records[1]] = stored{fields[1], string(content)}
		}
	}
	return got
}

func TestABranchDiffersFromItsBaseByExactlyTheEdit(t *testing.T) {
	testenv.Need(t, "git-lfs")
	t.Parallel()
	for seed := range *branchSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newShapedRepo(t, seed)
			for step := range 1 + s.random.IntN(5) {
				s.edit(step)
			}
			if s.chance("touching everything") {
				s.script = append(s.script, "find . -name .git -prune -o -type f -exec touch {} +")
			}
			answers := []modeltest.Answer{modeltest.Shell("set -e\n" + strings.Join(slices.Concat(s.checks, s.script), "\n"))}
			switch s.random.IntN(3) {
			case 0:
				answers = append(answers, modeltest.Call("git_commit", `{"message": "Edit"}`))
			case 1:
				answers = append(answers, modeltest.Shell("git add -A && git clean -fdq && git commit -qm Edit && git reset -q --hard"))
			}
			r := roleRig(t, s.chance("on another host"), answers...)
			r.repo = s.root
			t.Logf("%q\n%s", s.shape, strings.Join(s.script, "\n"))
			job := r.ends(r.submit(r.role("Edit")), protocol.StateSucceeded)

			got := differences(t, s.root, job.Branch)
			for name, content := range s.inLFS {
				oid := git.ParsePointer([]byte(got[name].content))
				if oid == "" {
					t.Fatalf("%s is no pointer: %q", name, got[name])
				}
				object, err := os.ReadFile(git.LFSStore(s.root + "/.git/lfs/objects").Path(oid))
				testenv.Must(t, err)
				equal(t, "the content of "+name, string(object), content)
				delete(got, name)
			}
			if !maps.Equal(got, s.changed) {
				t.Errorf("the branch changes %q, want %q", got, s.changed)
			}
			if len(answers) > 1 {
				equal(t, "the last commit", testenv.Git(t, s.root, "log", "-1", "--format=%s", job.Branch), "Edit")
			}
			testenv.Git(t, s.root, "fsck", "--connectivity-only")
		})
	}
}

func TestAJobThatWritesOnlyIgnoredFilesSaysThatNothingWasKept(t *testing.T) {
	t.Parallel()
	r := roleRig(t, true, modeltest.Shell("echo x > notes.md; truncate -s 200M product"))
	testenv.Write(t, r.repo, map[string]string{".git/info/exclude": "notes.md\n"})
	job := r.ends(r.submit(r.role("Edit")), protocol.StateFailed)
	equal(t, "the branch", job.Branch, "")
	contains(t, job.OutcomeReason, "changed nothing that can be committed")
	var result protocol.RoleResult
	testenv.Must(t, json.Unmarshal(job.Result, &result))
	equal(t, "left out", fmt.Sprint(result.LeftOut), "[{product it is new and larger than 10 MB} {notes.md git ignores it}]")
}

func TestWorkOutlivesWhatTheUserDoesToTheRepoMeanwhile(t *testing.T) {
	t.Parallel()
	const prune = "echo amended > a.txt; git commit -qa --amend -m Amended; git reflog expire --expire=now --all; git gc -q --prune=now"
	for name, c := range map[string]struct {
		meanwhile string
		moved     bool
	}{"base pruned": {prune, false}, "moved": {"true", true}, "base pruned and moved": {prune, true}} {
		for host, concurrency := range map[string]string{"local": "1", "far": "0"} {
			t.Run(name+", "+host, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, slots(concurrency))
				if host == "far" {
					r.addRemote(host)
				}
				job := r.submit(r.role("x"))
				attempt := r.next()
				clone, err := attempt.Checkout(attempt.ctx)
				testenv.Must(t, err)
				testenv.Commit(t, clone.Dir, "Work", map[string]string{"b.txt": "committed,"})
				asUser(t, r.repo, c.meanwhile)
				root := r.repo
				if c.moved {
					root = filepath.Join(testenv.Dir(t), "moved")
					testenv.Must(t, os.Rename(r.repo, root))
				}
				testenv.Write(t, clone.Dir, map[string]string{"c.txt": "uncommitted,"})
				work, err := attempt.ReturnWork(clone, "Rest")
				attempt.do <- func() (protocol.Result, error) { return protocol.Result{Work: work}, err }

				tip := "FETCH_HEAD"
				if c.moved {
					bundle := r.home.Path("undelivered", job.ID+"-1.bundle")
					contains(t, r.ends(job, protocol.StateFailed).Error, "is no longer at "+r.repo+"; `git fetch "+bundle)
					testenv.Git(t, root, "fetch", "--quiet", bundle)
				} else {
					tip = r.ends(job, protocol.StateSucceeded).Branch
				}
				equal(t, "the files", testenv.Git(t, root, "show", tip+":b.txt", tip+":c.txt", tip+":a.txt"), "committed,uncommitted,one")
				testenv.Git(t, root, "fsck")
			})
		}
	}
}

func TestAJobLeavesNoPackInTheRepo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	job := r.submit(r.role("x"))
	r.edit(r.next(), "b.txt")
	r.ends(job, protocol.StateSucceeded)
	contains(t, testenv.Git(t, r.repo, "count-objects", "-v"), "\npacks: 0\n")
}
