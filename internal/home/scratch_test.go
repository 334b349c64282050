package home

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestSweepRemovesOnlyWhatNoProcessHolds(t *testing.T) {
	parent := t.TempDir()
	for _, name := range []string{"alive", "dead"} {
		scratch, err := NewScratch(parent, name)
		if err != nil {
			t.Fatal(err)
		}
		defer scratch.lock.Close()
		if err := os.Mkdir(filepath.Join(scratch.Dir, "read-only"), 0o500); err != nil {
			t.Fatal(err)
		}
		if name == "dead" {
			scratch.lock.Close()
		}
	}
	held, err := Sweep(parent)
	left, _ := filepath.Glob(filepath.Join(parent, "*"))
	if err != nil || !slices.Equal(held, []string{"alive"}) || !slices.Equal(left, []string{filepath.Join(parent, "alive"), filepath.Join(parent, "alive.lock")}) {
		t.Fatalf("held %v, left %v, error %v", held, left, err)
	}
}
