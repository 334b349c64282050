package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"mars/configs"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/testenv"
)

// Each script stops by itself at a few times its limit, so a limit that fails does no harm.
func TestACommandOverALimitIsEndedAndToldWhich(t *testing.T) {
	testenv.Need(t, "python3")
	const hold = `python3 -c 'import time; held = b"x" * (50 << 20); time.sleep(30)' & `
	for name, c := range map[string]struct{ script, limit string }{
		"memory of several processes": {hold + hold + hold + hold + "wait", "sandbox.memory_mb"},
		"files in memory":             {"for i in $(seq 10); do head -c 15M /dev/zero > /dev/shm/$i; done; sleep 30", "sandbox.memory_mb"},
		"processes":                   {"for i in $(seq 40); do sleep 30 & done; wait", "sandbox.processes"},
		"CPU":                         {"ulimit -t 5; while :; do :; done", "sandbox.cpu_seconds"},
		"one large file":              {"head -c 60M /dev/zero > large", "sandbox.disk_mb"},
		"many files":                  {"for i in 1 2 3; do head -c 5M /dev/zero | tee $i > /tmp/$i; done; sleep 40", "sandbox.disk_mb"},
		"memory that forks share": {
			`python3 -c 'import os, time; held = b"x" * (50 << 20); os.fork(); os.fork(); time.sleep(0.5)'; head -c 10M /dev/zero > fits`, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := boxed(t, testenv.Dir(t))
			box.Limits = Limits{MemoryMB: 120, Processes: 25, CPUSeconds: 60, DiskMB: 20}
			if name == "CPU" {
				box.Limits.CPUSeconds = 1
			}
			got := try(t, box, c.script)
			if got.err != nil || got.Limit != c.limit || (got.ExitCode == 0) != (c.limit == "") ||
				!strings.Contains(strings.Join(got.Notes, ""), c.limit) {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestALanguageServerIsHeldToTheLimits(t *testing.T) {
	box := boxed(t, testenv.Dir(t))
	box.Limits = Limits{Processes: 25}
	cmd, err := box.Reader(t.Context(), box.Root, "sh", "-c", "for i in $(seq 40); do sleep 30 & done; wait")
	testenv.Must(t, err)
	if cmd.Run() == nil {
		t.Error("it ran to its end")
	}
}

func TestEveryLimitIsOnByDefault(t *testing.T) {
	boxed(t, "")
	l := New(home.Home{Dir: testenv.Dir(t)}, configs.Default().Sandbox, "repo", "/repo").Limits
	if l.MemoryMB <= 0 || l.MemoryMB<<20 >= hostMemory() || l.Processes <= 0 || l.CPUSeconds <= 0 || l.DiskMB <= 0 {
		t.Errorf("the limits are %+v", l)
	}
}

// A test cannot count on a delegated cgroup, so a plain folder stands in for one.
func TestACgroupIsGivenTheLimitsAndAskedWhichWasHit(t *testing.T) {
	boxed(t, "")
	parent, self, limits := testenv.Dir(t), strconv.Itoa(os.Getpid()), Limits{MemoryMB: 2, Processes: 9}
	testenv.Write(t, parent, map[string]string{"cgroup.procs": self + "\n" + strconv.Itoa(os.Getppid()) + "\n"})
	if takeOver(parent, os.Getpid()) == nil || exists(filepath.Join(parent, mainCgroup)) {
		t.Error("mars took over a cgroup that it shares")
	}
	testenv.Write(t, parent, map[string]string{"cgroup.procs": self + "\n"})
	testenv.Must(t, takeOver(parent, os.Getpid()))
	wantFile(t, filepath.Join(parent, mainCgroup, "cgroup.procs"), self)

	group, cmd := newCgroupUnder(parent, limits), exec.Command("true")
	group.enter(cmd)
	testenv.Must(t, cmd.Run())
	wantFile(t, group.dir+"/cgroup.procs", strconv.Itoa(cmd.Process.Pid)+"\n")
	wantFile(t, group.dir+"/memory.max", "2097152")
	wantFile(t, group.dir+"/pids.max", "9")
	for _, c := range []struct{ memory, pids, want string }{
		{"max 7\noom 0\n", "max 0\n", ""}, {"max 7\noom 1\n", "max 0\n", "sandbox.memory_mb"}, {"oom 0\n", "max 3\n", "sandbox.processes"},
	} {
		testenv.Write(t, group.dir, map[string]string{"memory.events": c.memory, "pids.events": c.pids})
		if hit := group.breach(limits); (hit == nil) != (c.want == "") || hit != nil && hit.setting != c.want {
			t.Errorf("%+v gave %+v", c, hit)
		}
	}
}

func TestABlockedBubblewrapIsExplained(t *testing.T) {
	const appArmor = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"
	for _, c := range []struct{ output, file, content, cause, cure string }{
		{"bwrap: setting up uid map: Permission denied", appArmor, "1\n", "AppArmor", "apparmor_parser"},
		{"bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", appArmor, "1\n", "AppArmor", "userns,"},
		{"bwrap: Can't mount proc on /newroot/proc: Operation not permitted", ".dockerenv", "", "/proc are masked", "systempaths=unconfined"},
		{"bwrap: No permissions to create new namespace", ".dockerenv", "", "seccomp", "seccomp=unconfined"},
		{"bwrap: Creating new namespace failed", "proc/sys/user/max_user_namespaces", "0\n", "switched off", "max_user_namespaces"},
		{"bwrap: something else", appArmor, "0\n", "failed to start", "user namespaces"},
	} {
		root := testenv.Dir(t)
		testenv.Write(t, root, map[string]string{c.file: c.content})
		if cause, cure := diagnose(c.output, root); !strings.Contains(cause, c.cause) || !strings.Contains(cure, c.cure) {
			t.Errorf("%s gave %q and %q", c.output, cause, cure)
		}
	}

	boxed(t, "")
	bin := testenv.Dir(t)
	testenv.Must(t, os.WriteFile(bin+"/bwrap", []byte("#!/bin/sh\necho \"bwrap: Can't mount proc on /newroot/proc\" >&2; exit 1\n"), 0o755))
	t.Setenv("PATH", bin)
	if err := Available(); err == nil || !strings.Contains(failure.Line(err), "systempaths=unconfined") {
		t.Errorf("got %v", err)
	}
}
