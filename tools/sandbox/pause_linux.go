package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A sandbox is paused with ptrace. SIGSTOP would not hold, since a process can arrange to be sent SIGCONT, and most
// hosts give mars no cgroup to freeze. The tracer is a process of its own, so that its exit releases every thread
// with its pending signals, also if mars is killed. It is this same program, started under the name tracerName.
const tracerName = "mars-pause-sandbox"

// tracerReady is the line that the tracer prints once every thread has stopped. Any other line says why one has not.
const tracerReady = "paused"

// Go runs init on one thread, which ptrace needs.
func init() {
	if len(os.Args) != 3 || os.Args[0] != tracerName {
		return
	}
	patience, err := time.ParseDuration(os.Args[2])
	if err == nil {
		err = stopThreads(os.Args[1], time.Now().Add(patience))
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(tracerReady)
	_, _ = io.Copy(io.Discard, os.Stdin) // mars closes it to end the pause
	os.Exit(0)
}

// pauseProcesses stops the sandbox whose first process is given, until resume is called.
//
// It tries several times, because a process that waits in vfork cannot stop while its child is stopped.
func pauseProcesses(ctx context.Context, first int) (resume func(), err error) {
	for patience := time.Second; patience <= 16*time.Second && ctx.Err() == nil; patience *= 2 {
		if resume, err = startTracer(first, patience); err == nil {
			return resume, nil
		}
	}
	return nil, errors.Join(err, ctx.Err())
}

func startTracer(first int, patience time.Duration) (end func(), err error) {
	tracer := &exec.Cmd{Path: "/proc/self/exe", Args: []string{tracerName, strconv.Itoa(first), patience.String()}, Env: []string{}}
	tracer.SysProcAttr = &unix.SysProcAttr{Setsid: true} // an interrupt at the terminal must not end the pause early
	input, inputErr := tracer.StdinPipe()
	output, outputErr := tracer.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	if err := tracer.Start(); err != nil {
		return nil, err
	}
	end = func() { _, _ = input.Close(), tracer.Wait() } // it has said all that it has to say
	line, err := bufio.NewReader(output).ReadString('\n')
	if err == nil && line != tracerReady+"\n" {
		err = errors.New(strings.TrimSpace(line))
	}
	if err != nil {
		end()
		return nil, err
	}
	return end, nil
}

// stopThreads runs in the tracer. It seizes threads until one whole look finds none that could still run.
func stopThreads(first string, deadline time.Time) error {
	seized := map[string]bool{}
	cause := errors.New("its processes did not stop in time")
	for ; time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		processes, allStopped := descendants(first), true
		for _, process := range processes {
			threads := numberedEntries("/proc/" + process + "/task")
			for _, thread := range threads {
				switch state := readStat("/proc/" + process + "/task/" + thread).state; {
				case state == "Z", state == "t" && seized[thread]:
					continue
				case !seized[thread]:
					err := seize(thread)
					if seized[thread] = err == nil; errors.Is(err, unix.EPERM) {
						cause = errors.New("one of its processes is being debugged, or this host forbids ptrace")
					}
				}
				allStopped = false
			}
			// A thread or a process that starts another and ends can slip through a listing, but not through these counts.
			allStopped = allStopped && readStat("/proc/"+process).threads == len(threads)
		}
		if allStopped && (len(numberedEntries("/proc/"+first+"/root/proc")) == len(processes) || hasEnded(first)) {
			return nil
		}
	}
	return cause
}

// hasEnded is true of a sandbox's first process only after all the others have ended.
func hasEnded(process string) bool {
	state := readStat("/proc/" + process).state
	return state == "" || state == "Z"
}

func seize(thread string) error {
	id, err := strconv.Atoi(thread)
	if err == nil {
		err = unix.PtraceSeize(id)
	}
	if err == nil {
		err = unix.PtraceInterrupt(id)
	}
	return err
}

// descendants lists a process and all below it. In a sandbox that is every process, since the first adopts the orphans.
func descendants(first string) (found []string) {
	children := map[string][]string{}
	for _, process := range numberedEntries("/proc") {
		parent := readStat("/proc/" + process).parent
		if children[parent] = append(children[parent], process); process == first {
			found = []string{first}
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// numberedEntries lists the ids of the processes or threads in a folder of /proc. The folder may just have gone.
func numberedEntries(dir string) []string {
	entries, _ := os.ReadDir(dir)
	return slices.DeleteFunc(names(entries), func(name string) bool { return name[0] < '0' || name[0] > '9' })
}

// threadStat is empty for a process or a thread that has gone.
type threadStat struct {
	state, parent string
	threads       int
}

func readStat(dir string) threadStat {
	fields := statFields(dir)
	if fields == nil {
		return threadStat{}
	}
	threads, _ := strconv.Atoi(fields[20-firstStatField])
	return threadStat{fields[3-firstStatField], fields[4-firstStatField], threads}
}
