package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// cgroup is one command's control group, of version 2. Its methods do nothing on nil, which stands for a host that gives mars none.
type cgroup struct{ dir string }

// mainCgroup is the group that mars moves into. A group whose children have limits may hold no process itself.
const mainCgroup = "mars"

// delegatedCgroup returns the group under which mars may make others, as systemd's Delegate=yes gives one.
var delegatedCgroup = sync.OnceValues(func() (string, error) {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	own, unified := strings.CutPrefix(strings.TrimSpace(string(membership)), "0::")
	if !unified {
		return "", errors.New("this host does not use version 2 of cgroups alone")
	}
	dir := filepath.Join("/sys/fs/cgroup", own)
	if !isDelegated(dir) {
		return "", errors.New("mars's cgroup is not delegated to it")
	}
	return dir, takeOver(dir, os.Getpid())
})

// isDelegated looks for systemd's mark on the groups that it leaves to their processes. Before version 251 there is only their owner.
func isDelegated(dir string) bool {
	for _, mark := range []string{"user.delegate", "trusted.delegate"} {
		if _, err := unix.Getxattr(dir, mark, nil); err == nil {
			return true
		}
	}
	var group unix.Stat_t
	return os.Getuid() != 0 && unix.Stat(dir, &group) == nil && int(group.Uid) == os.Getuid() && !strings.Contains(dir, "/user@")
}

// takeOver moves a process and its descendants into a child of their group, and lets the group's children have limits.
// It leaves alone a group that has other processes too.
func takeOver(dir string, pid int) error {
	list, err := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
	if err != nil {
		return err
	}
	members := strings.Fields(string(list))
	if slices.ContainsFunc(members, func(member string) bool { return isUnrelated(member, pid) }) {
		return errors.New("mars shares its cgroup with other programs")
	}
	if err := os.MkdirAll(filepath.Join(dir, mainCgroup), 0o755); err != nil {
		return err
	}
	for _, member := range members {
		_ = (&cgroup{filepath.Join(dir, mainCgroup)}).set("cgroup.procs", member) // it may have ended; if not, the next write fails
	}
	parent := &cgroup{dir}
	if err := parent.set("cgroup.subtree_control", "+memory +pids"); err != nil {
		return err
	}
	_ = parent.set("cgroup.subtree_control", "+cpu") // a user's own systemd may not have it to give
	return nil
}

// isUnrelated reports whether a process runs, and is neither ancestor nor one of its descendants.
func isUnrelated(process string, ancestor int) bool {
	for process != strconv.Itoa(ancestor) {
		status, err := os.ReadFile("/proc/" + process + "/status")
		if err != nil {
			return process == "0"
		}
		process = strconv.FormatInt(field(string(status), "PPid:"), 10)
	}
	return false
}

func newCgroup(l Limits) *cgroup {
	if l == (Limits{}) {
		return nil
	}
	parent, err := delegatedCgroup()
	if err != nil {
		return nil
	}
	return newCgroupUnder(parent, l)
}

// newCgroupUnder returns nil if the group cannot be made. The watch then holds the limits alone.
func newCgroupUnder(parent string, l Limits) *cgroup {
	g := &cgroup{filepath.Join(parent, "command-"+rand.Text())}
	err := os.Mkdir(g.dir, 0o755)
	if l.MemoryMB > 0 {
		err = errors.Join(err, g.set("memory.max", fmt.Sprint(l.MemoryMB<<20)))
	}
	if l.Processes > 0 {
		err = errors.Join(err, g.set("pids.max", fmt.Sprint(l.Processes)))
	}
	if err != nil {
		g.remove()
		return nil
	}
	// These two exist only with swap accounting, and with the cpu controller.
	_, _ = g.set("memory.swap.max", "0"), g.set("cpu.weight", "30")
	return g
}

func (g *cgroup) set(file, value string) error {
	return os.WriteFile(filepath.Join(g.dir, file), []byte(value), 0o644)
}

// enter makes a command move itself into the group before it starts anything.
func (g *cgroup) enter(cmd *exec.Cmd) {
	if g != nil {
		cmd.Args = append([]string{"/bin/sh", "-c", `echo $$ > "$0" && exec "$@"`, filepath.Join(g.dir, "cgroup.procs")}, cmd.Args...)
		cmd.Path = cmd.Args[0]
	}
}

// breach returns the limit at which the kernel has killed a process or refused one, if any.
func (g *cgroup) breach(l Limits) *breach {
	if g == nil {
		return nil
	}
	if events, _ := os.ReadFile(filepath.Join(g.dir, "memory.events")); field(string(events), "oom") > 0 {
		return l.overMemory()
	}
	if events, _ := os.ReadFile(filepath.Join(g.dir, "pids.events")); field(string(events), "max") > 0 {
		return l.overProcesses()
	}
	return nil
}

func (g *cgroup) remove() {
	if g != nil {
		_ = os.Remove(g.dir) // what stays goes with the service's own group
	}
}
