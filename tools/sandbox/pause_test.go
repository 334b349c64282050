package sandbox

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"mars/internal/testenv"
)

// swapper keeps turning a folder into a symlink and back, on a thread, and counts its rounds in a file. Its parent keeps
// telling it to continue, and starts processes all the while.
const swapper = `python3 -c '
import itertools, os, threading, time
def swap() -> None:
    for round in itertools.count():
        os.rename("folder", "aside"); os.symlink("aside", "folder"); os.remove("folder"); os.rename("aside", "folder")
        with open("rounds", "a") as rounds:
            rounds.write(".")
        if round == 0:
            print("started", flush=True)
        time.sleep(0.001)
threading.Thread(target=swap).start()
' & while kill -CONT $!; do sleep 0.01; done`

// startAndAwait starts a script, and returns once that has printed a line.
func startAndAwait(t *testing.T, box Sandbox, script string) *Process {
	output, input := io.Pipe()
	process := box.Start(t.Context(), Command{Argv: []string{"sh", "-c", script}, Output: input})
	go func() {
		_, err := process.Wait()
		_ = input.CloseWithError(err)
	}()
	t.Cleanup(process.Stop)
	line, err := bufio.NewReader(output).ReadString('\n')
	if _ = output.Close(); line != "started\n" {
		t.Fatalf("the script printed %q, %v", line, err)
	}
	return process
}

func TestAPausedCommandChangesNothingAndThenGoesOn(t *testing.T) {
	testenv.Need(t, "python3")
	box := inJob(t, boxed(t, testenv.Repo(t, map[string]string{"folder/file": "text"})))
	process := startAndAwait(t, box, swapper)
	rounds := func() int64 {
		info, err := os.Stat(filepath.Join(box.Root, "rounds"))
		testenv.Must(t, err)
		return info.Size()
	}
	for range 3 {
		var before int64
		testenv.Must(t, box.Job.Paused(t.Context(), func() {
			before = rounds()
			time.Sleep(100 * time.Millisecond) // nothing signals that nothing happens
			if after := rounds(); after != before {
				t.Errorf("the command made %d swaps during the pause", after-before)
			}
		}))
		for rounds() == before {
			select {
			case <-process.Done():
				t.Fatal("the pause ended the command")
			case <-time.After(time.Millisecond):
			}
		}
	}
	process.Stop()
	called := false
	if err := box.Job.Paused(t.Context(), func() { called = true }); err != nil || !called {
		t.Errorf("with no command: called %v, %v", called, err)
	}
}

func TestGitReadsNoSettingsOfAPausedCommand(t *testing.T) {
	box := inJob(t, boxed(t, testenv.Repo(t, map[string]string{"file": "text"})))
	testenv.Git(t, box.Root, "config", "include.path", "../local.gitconfig")
	startAndAwait(t, box, "echo '[user]' > local.gitconfig; echo started; exec sleep 600")
	testenv.Must(t, box.Job.Paused(t.Context(), func() { wantMissing(t, filepath.Join(box.Root, "local.gitconfig")) }))
}
