package metrics

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"mars/configs"
	"mars/coordinator/store"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/protocol"
)

// afterResults calls a function each time that results have been written.
type afterResults func()

func (afterResults) DialHook(next redis.DialHook) redis.DialHook          { return next }
func (afterResults) ProcessHook(next redis.ProcessHook) redis.ProcessHook { return next }

func (call afterResults) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		err := next(ctx, cmds)
		if cmds[len(cmds)-1].Name() == "expireat" {
			call()
		}
		return err
	}
}

func TestAFlushDuringTheFirstCopyLosesNoResult(t *testing.T) {
	ctx, h, cfg := t.Context(), home.Home{Dir: t.TempDir()}, configs.Default()
	cfg.Redis.URL = testenv.StartRedis(t).URL
	databases, err := store.OpenDatabases(ctx, h, h.Ledger())
	testenv.Must(t, err)
	defer databases.Close()
	job := protocol.JobInfo{ID: "j", RepoID: "r", State: protocol.StateSucceeded, FinishedAt: new(time.Now())}
	var last int64
	testenv.Must(t, databases.Use(ctx, "r", func(db *store.Store) (err error) {
		last, err = db.Finish(ctx, []store.Finished{{Info: job}})
		return err
	}))
	testenv.Must(t, databases.Ledger.IndexJobs(ctx, "", []protocol.JobInfo{job}, map[string]int64{"r": last}))

	m, err := Open(databases, cfg)
	testenv.Must(t, err)
	defer m.Close()
	flushed := false
	m.redis.AddHook(afterResults(sync.OnceFunc(func() { flushed = m.redis.FlushAll(ctx).Err() == nil })))
	testenv.Must(t, m.Sync(ctx))
	if results := m.redis.Keys(ctx, m.prefix+"results:*").Val(); !flushed || len(results) != 1 {
		t.Fatalf("flushed: %v; Redis holds the results %v, want one day's", flushed, results)
	}
}
