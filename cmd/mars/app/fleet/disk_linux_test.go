package fleet_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mars/internal/failure"
	"mars/internal/testenv"
	"mars/protocol"
)

// smallDisk puts the home on a file system of its own, with no guard against filling it.
func smallDisk(r *rig) {
	if err := syscall.Mount("tmpfs", r.home.Dir, "tmpfs", 0, "size=16m"); err != nil {
		r.t.Skipf("cannot mount a small disk: %v", err)
	}
	r.t.Cleanup(func() { testenv.Must(r.t, syscall.Unmount(r.home.Dir, syscall.MNT_DETACH)) })
	r.config.Queue.MinFreeMB = 0
}

func TestADiskThatFillsUpLosesNoAcceptedJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, slots("0"), automatic, smallDisk)
	accepted := r.submit(r.role("small"))
	filler := filepath.Join(r.home.Dir, "filler")
	if os.WriteFile(filler, make([]byte, 16<<20), 0o600) == nil {
		t.Fatal("the disk did not fill")
	}
	_, err := r.Submit(t.Context(), r.role(strings.Repeat("x", 100<<10)))
	wantError(t, err, failure.Busy, "no space left on device")
	testenv.Receive(t, r.Queue.Done(), "the coordinator to stop")

	testenv.Must(t, os.Remove(filler))
	r.config.Worker.Concurrency = "1"
	r.restart()
	r.ends(accepted, protocol.StateSucceeded)
	r.leavesNothing()
	r.counted("sqlite", 1)
}
