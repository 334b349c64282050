package queue

import (
	"fmt"
	"sync/atomic"
	"time"

	"mars/coordinator/store"
	"mars/protocol"
)

// budget holds back the jobs that call a model once the fleet has spent budget.daily_usd in a UTC
// day. Running jobs go on. The sum is kept in the ledger, so it outlasts a restart and includes
// what commands such as `mars run` spend on the same home.
type budget struct {
	*core
	spentToday atomic.Int64 // in millionths of a dollar
}

// covers reports whether a job's cost counts against a budget.
func (b *budget) covers(job protocol.Job) bool {
	return b.Config.Budget.DailyUSD > 0 && job.Kind.Descriptor().NeedsModel
}

func (b *budget) holdsBack(job protocol.Job) bool {
	return b.covers(job) && b.spentUSD() >= b.Config.Budget.DailyUSD
}

func (b *budget) spentUSD() float64 { return float64(b.spentToday.Load()) / 1e6 }

func (b *budget) reason() string {
	return fmt.Sprintf("the fleet has spent $%.2f of its daily budget of $%.2f (budget.daily_usd); the job starts after midnight UTC",
		b.spentUSD(), b.Config.Budget.DailyUSD)
}

// note stores what an attempt has cost so far.
func (b *budget) note(l protocol.Lease, spent protocol.Counters) error {
	cost := spent[protocol.CostMicroUSD]
	if cost <= 0 {
		return nil
	}
	defer b.refresh()
	return b.Databases.Ledger.NoteSpending(b.ctx, l.Token, store.Day(time.Now()), cost)
}

// refresh reads today's sum. If the ledger cannot be read, the last sum stands.
func (b *budget) refresh() {
	if b.Config.Budget.DailyUSD == 0 {
		return
	}
	if spent, err := b.Databases.Ledger.Spending(b.ctx, store.Day(time.Now())); err == nil && spent < b.spentToday.Swap(spent) {
		b.table.wakeDispatcher.wake() // a new day has begun
	}
}
