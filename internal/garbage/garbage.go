// Package garbage paces the collector by the size of heap that some work is allowed.
//
// Go collects whenever the heap has doubled. Work that makes garbage quickly and keeps little, as parsing does, then
// spends much of its time in the collector to save a few megabytes, and a moment of keeping much doubles its peak. While
// there is an allowance, this package sets the collector's percentage, as the live heap changes, so that a collection
// comes when the heap reaches that allowance. It is no limit: the percentage never falls below half of the usual one.
package garbage

import (
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"time"
)

// leastLive is the heap that the runtime assumes while less is live.
const leastLive = 4 << 20

// interval is how often the live heap is looked at. A cleanup would tell of each collection, but late when every core is busy.
const interval = 5 * time.Millisecond

var pacer struct {
	sync.Mutex
	allowances []int64
	usual      int // the percentage without any, from GOGC
	percent    int
	timer      *time.Timer
}

// Allow lets the heap of the process reach some bytes before it is collected, until end is called.
// Of several allowances the largest holds.
func Allow(bytes int64) (end func()) {
	pacer.Lock()
	defer pacer.Unlock()
	if len(pacer.allowances) == 0 {
		pacer.usual = int(int64(read("/gc/gogc:percent"))) //nolint:gosec // it is -1 when collection is off
		pacer.percent = pacer.usual
	}
	pacer.allowances = append(pacer.allowances, bytes)
	pace()
	return sync.OnceFunc(func() {
		pacer.Lock()
		defer pacer.Unlock()
		at := slices.Index(pacer.allowances, bytes)
		pacer.allowances = slices.Delete(pacer.allowances, at, at+1)
		pace()
	})
}

// pace sets the percentage for the heap as it is, and does so again while there is an allowance. The caller holds the lock.
func pace() {
	if pacer.timer != nil {
		pacer.timer.Stop()
	}
	percent := pacer.usual
	if len(pacer.allowances) > 0 && pacer.usual >= 0 {
		live := max(int64(read("/gc/heap/live:bytes")), leastLive)
		percent = max(percent/2, int(100*(slices.Max(pacer.allowances)-live)/live))
		pacer.timer = time.AfterFunc(interval, func() {
			pacer.Lock()
			defer pacer.Unlock()
			pace()
		})
	}
	if percent != pacer.percent {
		pacer.percent = percent
		debug.SetGCPercent(percent)
	}
}

func read(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
