package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"mars/configs"
)

// Limits bound one command with all that it starts. Zero is no limit.
//
// A watch (watch.go) measures the command many times a second, and ends it when it is over a limit. So that a
// command cannot get far between two looks, it also has resource limits, and a cgroup where mars can have one (cgroup.go).
type Limits struct {
	// MemoryMB counts what the processes have allocated, and their files in memory.
	MemoryMB int64
	// Processes counts threads too.
	Processes int64
	// CPUSeconds is the time on all cores together.
	CPUSeconds int64
	// DiskMB counts the files that the command has written.
	DiskMB int64
}

// breach is a limit that a command went over.
type breach struct{ setting, what string }

func (b breach) note() string {
	return fmt.Sprintf("ended, because it %s (the limit is %s)", b.what, b.setting)
}

func (l Limits) overMemory() *breach {
	return &breach{"sandbox.memory_mb", fmt.Sprintf("used more than %d MB of memory", l.MemoryMB)}
}

func (l Limits) overProcesses() *breach {
	return &breach{"sandbox.processes", fmt.Sprintf("ran more than %d processes and threads at once", l.Processes)}
}

func (l Limits) overCPU() *breach {
	return &breach{"sandbox.cpu_seconds", fmt.Sprintf("used more than %d seconds of CPU time", l.CPUSeconds)}
}

func (l Limits) overDisk() *breach {
	return &breach{"sandbox.disk_mb", fmt.Sprintf("wrote %d MB or more to disk", l.DiskMB)}
}

func limitsOf(cfg configs.Sandbox) Limits {
	l := Limits{MemoryMB: cfg.MemoryMB, Processes: cfg.Processes, CPUSeconds: cfg.CPUSeconds, DiskMB: cfg.DiskMB}
	if l.MemoryMB == 0 {
		l.MemoryMB = hostMemory() / 2 >> 20
	}
	return l
}

// DescribeLimits says which limits the settings give on this host, and what holds a command to them.
func DescribeLimits(cfg configs.Sandbox) string {
	l, by := limitsOf(cfg), "resource limits and a watch"
	if _, err := delegatedCgroup(); err == nil {
		by = "a cgroup and a watch"
	}
	return fmt.Sprintf("each command may use %d MB of memory, %d processes, %d s of CPU and %d MB of disk, held by %s",
		l.MemoryMB, l.Processes, l.CPUSeconds, l.DiskMB, by)
}

// hostMemory is the memory of the host, or of the container that mars runs in.
var hostMemory = sync.OnceValue(func() int64 {
	info, _ := os.ReadFile("/proc/meminfo") // a host without it has no sandbox
	bytes := field(string(info), "MemTotal:") << 10
	for _, file := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(file)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			bytes = min(bytes, limit)
		}
	}
	return bytes
})

// field returns the number after a name in one of the kernel's lists, or 0.
func field(list, name string) int64 {
	for line := range strings.Lines(list) {
		if words := strings.Fields(line); len(words) >= 2 && words[0] == name {
			n, _ := strconv.ParseInt(words[1], 10, 64)
			return n
		}
	}
	return 0
}

// lowPriority goes before a command, so that the host's own programs stay responsive while it uses every core.
func (l Limits) lowPriority() []string {
	if nice, err := exec.LookPath("nice"); err == nil && l.CPUSeconds > 0 {
		return []string{nice, "-n", "5"}
	}
	return nil
}

// script sets the resource limits inside the sandbox. One that fails is lower on the host already.
func (l Limits) script() string {
	script := "ulimit -c 0; "
	if l.MemoryMB > 0 { // if the host runs out of memory all the same, the kernel ends the command first
		script += "echo 1000 > /proc/self/oom_score_adj; "
	}
	if l.DiskMB > 0 {
		script += fmt.Sprintf("ulimit -f %d; ", l.DiskMB<<20/512)
	}
	if l.Processes > 0 && countsProcessesPerNamespace() {
		// It is higher than the limit, so that the watch sees the command go over. dash calls it -p.
		script += fmt.Sprintf("ulimit -u %[1]d || ulimit -p %[1]d; ", 2*l.Processes)
	}
	return "{ " + script + "} 2> /dev/null; "
}

// countsProcessesPerNamespace is true from Linux 5.14. Earlier, the resource limit counts all the user's processes.
var countsProcessesPerNamespace = sync.OnceValue(func() bool {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	var major, minor int
	_, err := fmt.Sscanf(string(release), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 14)
})
