package garbage

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

const goal, percent = "/gc/heap/goal:bytes", "/gc/gogc:percent"

func TestTheLargestAllowanceHoldsUntilItEnds(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(120))
	endSmall, endLarge := Allow(64<<20), Allow(256<<20)
	if got := read(goal) >> 20; got < 200 || got > 300 {
		t.Errorf("the goal is %d MiB, not about 256", got)
	}
	endLarge()
	endLarge()
	if got := read(goal) >> 20; got < 50 || got > 80 {
		t.Errorf("the goal is %d MiB, not about 64", got)
	}
	if endSmall(); read(percent) != 120 {
		t.Errorf("the percentage is %d, not what it was before", read(percent))
	}
}

func TestAHeapPastItsAllowanceMayStillGrow(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	defer Allow(64 << 20)()
	live := make([]byte, 96<<20)
	for start := time.Now(); read(percent) != 50; runtime.GC() {
		if time.Since(start) > time.Minute {
			t.Fatalf("the percentage is still %d", read(percent))
		}
	}
	runtime.KeepAlive(live)
}

func TestCollectionStaysOff(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	end := Allow(64 << 20)
	during := debug.SetGCPercent(-1)
	if end(); during != -1 || debug.SetGCPercent(-1) != -1 {
		t.Error("an allowance switched collection on")
	}
}
