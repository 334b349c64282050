package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	watchInterval = 50 * time.Millisecond
	// diskInterval is the longest time between two counts of the files, if the disks do not seem to fill.
	diskInterval = 30 * time.Second
	// leastFreeBytes is the room that a command must leave on a disk, whatever its limit.
	leastFreeBytes = 256 << 20
	// ticksPerSecond is the unit of the times in /proc, on every architecture that Go supports.
	ticksPerSecond = 100
)

// limitWatch measures a running command against its limits.
type limitWatch struct {
	confined
	cgroup *cgroup
	start  time.Time
	// root is the sandbox's root folder, as the host sees it.
	root string
	// free is the room on the disk of each of diskDirs when the files were last counted.
	free    []int64
	counted time.Time
	// ticks holds the CPU time of each process seen so far, by its id and its start.
	ticks      map[string]int64
	totalTicks int64
}

func newWatch(p confined, group *cgroup) *limitWatch {
	w := &limitWatch{confined: p, cgroup: group, start: time.Now(), counted: time.Now()}
	w.free = w.freeBytes()
	return w
}

// follow watches the sandbox whose first process is given, until that or ctx ends. If a limit is hit, it ends the sandbox.
func (w *limitWatch) follow(ctx context.Context, first int) *breach {
	if w.limits == (Limits{}) {
		return nil
	}
	process, err := os.FindProcess(first) // a handle that no later process with this id can be mistaken for
	if err != nil {
		return nil
	}
	defer func() { _ = process.Release() }()
	w.root = fmt.Sprintf("/proc/%d/root", first)
	for pause := watchInterval; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		began := time.Now()
		hit := w.checkProcesses()
		pause = max(watchInterval, min(10*time.Since(began), time.Second)) // the watch takes a tenth of a core at most
		if hit == nil {
			hit = w.checkDisk(time.Since(w.counted) > diskInterval)
		}
		if process.Signal(syscall.Signal(0)) != nil {
			return nil
		}
		if hit != nil {
			_ = process.Kill() // the kernel then ends all the others
			return hit
		}
	}
}

// afterwards finds a limit that the kernel enforced, or that was hit since the last look.
func (w *limitWatch) afterwards(fileTooLarge bool) *breach {
	if hit := w.cgroup.breach(w.limits); hit != nil {
		return hit
	}
	return w.checkDisk(fileTooLarge)
}

// firstStatField is the number that proc(5) gives to the first of statFields.
const firstStatField = 3

// statFields returns the fields of a process's stat file after the program's name, which may hold anything.
// It is nil if the process has gone.
func statFields(dir string) []string {
	stat, _ := os.ReadFile(dir + "/stat")
	if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) >= 22 {
		return fields
	}
	return nil
}

func (w *limitWatch) checkProcesses() *breach {
	entries, _ := os.ReadDir(w.root + "/proc") // the sandbox may just have ended
	var threads, resident, reapedTicks int64
	var dirs []string
	ticks := map[string]int64{}
	for _, entry := range entries {
		if name := entry.Name(); name[0] < '0' || name[0] > '9' {
			continue
		}
		dir := w.root + "/proc/" + entry.Name()
		fields := statFields(dir)
		if fields == nil {
			continue
		}
		number := func(position int) int64 {
			n, _ := strconv.ParseInt(fields[position-firstStatField], 10, 64)
			return n
		}
		threads, resident, dirs = threads+number(20), resident+number(24)*int64(os.Getpagesize()), append(dirs, dir)
		key, own := entry.Name()+" "+fields[22-firstStatField], number(14)+number(15)
		ticks[key], w.totalTicks = own, w.totalTicks+own-w.ticks[key]
		reapedTicks += own + number(16) + number(17)
	}
	w.ticks = ticks
	switch l := w.limits; {
	case l.Processes > 0 && threads > l.Processes:
		return l.overProcesses()
	// Each sum misses some processes: the first those that ended between two looks, the second those that nobody waited for.
	case l.CPUSeconds > 0 && max(w.totalTicks, reapedTicks) > l.CPUSeconds*ticksPerSecond:
		return l.overCPU()
	case l.MemoryMB > 0 && w.memory(dirs, resident) > l.MemoryMB<<20:
		return l.overMemory()
	}
	return w.cgroup.breach(w.limits)
}

// memory returns the bytes that the sandbox holds, or a higher figure that is within the limit. resident counts a
// page once for each process that shares it, and mapped files too, so it only tells when to take the slower, exact measure.
func (w *limitWatch) memory(processDirs []string, resident int64) int64 {
	var files int64
	for _, dir := range w.memoryDirs {
		var disk unix.Statfs_t
		if unix.Statfs(w.root+dir, &disk) == nil {
			files += int64(disk.Blocks-disk.Bfree) * blockSize(&disk)
		}
	}
	if resident+files <= w.limits.MemoryMB<<20 {
		return resident + files
	}
	var private, shared int64
	for _, dir := range processDirs {
		if sums, err := os.ReadFile(dir + "/smaps_rollup"); err == nil {
			private += field(string(sums), "Pss_Anon:") + field(string(sums), "SwapPss:")
			shared += field(string(sums), "Pss_Shmem:")
		} else if status, err := os.ReadFile(dir + "/status"); err == nil { // the process has made itself unreadable
			private += field(string(status), "RssAnon:") + field(string(status), "RssShmem:")
		}
	}
	return private<<10 + max(shared<<10, files)
}

func (w *limitWatch) freeBytes() []int64 {
	free := make([]int64, len(w.diskDirs))
	for i, dir := range w.diskDirs {
		var disk unix.Statfs_t
		if unix.Statfs(dir, &disk) == nil {
			free[i] = int64(disk.Bavail) * blockSize(&disk)
		}
	}
	return free
}

// checkDisk counts the command's files if it must, or if a disk has lost enough room. Counting takes a walk of the workspace.
func (w *limitWatch) checkDisk(must bool) *breach {
	limit := w.limits.DiskMB << 20
	if limit == 0 {
		return nil
	}
	free, nearlyFull := w.freeBytes(), false
	for i := range free {
		lost := w.free[i] - free[i]
		nearlyFull = nearlyFull || free[i] < leastFreeBytes && lost > leastFreeBytes/8
		must = must || nearlyFull || lost > limit/8
	}
	if !must {
		return nil
	}
	written := w.writtenBytes()
	w.free, w.counted = free, time.Now()
	switch {
	case written >= limit:
		return w.limits.overDisk()
	case nearlyFull && written > leastFreeBytes/8:
		return &breach{"sandbox.disk_mb", "was about to fill the host's disk"}
	}
	return nil
}

// writtenBytes adds up the files that have changed since the command started.
func (w *limitWatch) writtenBytes() (total int64) {
	since := w.start.Add(-20 * time.Millisecond) // files are dated by a coarser clock
	seen := map[uint64]bool{}
	for _, dir := range w.diskDirs {
		// Files come and go during the walk.
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			var file unix.Stat_t
			if unix.Lstat(path, &file) == nil && !seen[file.Ino] && time.Unix(file.Ctim.Unix()).After(since) {
				seen[file.Ino] = true
				total += file.Blocks * 512
			}
			return nil
		})
	}
	return total
}
