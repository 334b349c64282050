package fleet_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"mars/configs"
	"mars/coordinator/metrics"
	"mars/coordinator/store"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestRedisMayFailInAnyWayAndIsCaughtUp(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	r := newRig(t, automatic, func(r *rig) { r.config.Redis.URL = server.URL })
	options, err := redis.ParseURL(server.URL)
	testenv.Must(t, err)
	client := redis.NewClient(options)
	defer client.Close()
	host, err := r.home.HostID()
	testenv.Must(t, err)

	var jobs int64
	var totals, results string
	finishOne := func() {
		job := r.ends(r.submit(r.index()), protocol.StateSucceeded)
		jobs++
		totals, results = "mars:"+host+":totals:"+job.RepoID, "mars:"+host+":results:"+job.RepoID+":*"
	}
	// Read from Redis itself, since asking mars would catch it up.
	caughtUp := func(after string) {
		testenv.Until(t, "Redis is caught up after "+after, func() bool {
			var stored int64
			for _, key := range client.Keys(t.Context(), results).Val() {
				stored += client.HLen(t.Context(), key).Val()
			}
			mark, _ := client.HGet(t.Context(), totals, "seq").Int64()
			return mark == jobs && stored == jobs
		})
		r.counted("redis", jobs)
	}

	finishOne()
	caughtUp("a job")
	testenv.Must(t, client.FlushAll(t.Context()).Err())
	caughtUp("a flush")

	server.Signal(syscall.SIGSTOP)
	finishOne()
	server.Signal(syscall.SIGCONT)
	caughtUp("a hang")

	server.Kill()
	finishOne()
	r.counted("sqlite", jobs)
	server.Start()
	caughtUp("a restart")

	testenv.Must(t, client.HSet(t.Context(), totals, store.Day(time.Now())+" runs", 99).Err())
	testenv.Must(t, r.RebuildMetrics(t.Context()))
	caughtUp("a rebuild")

	fromRedis, err := r.Metrics(t.Context(), 30)
	testenv.Must(t, err)
	plain, err := metrics.Open(r.Queue.Databases, configs.Default())
	testenv.Must(t, err)
	fromSQLite, err := plain.Read(t.Context(), nil, 30)
	testenv.Must(t, err)
	fromSQLite.Source = fromRedis.Source
	if diff := cmp.Diff(fromSQLite, fromRedis); diff != "" {
		t.Fatal(diff)
	}
}

func TestScratchReposStayOutOfTheMetrics(t *testing.T) {
	t.Parallel()
	r := newRig(t, automatic)
	r.ends(r.submit(protocol.Request{Kind: protocol.KindIndex, Repo: testenv.Dir(t), Scratch: true}), protocol.StateSucceeded)
	r.ends(r.submit(r.index()), protocol.StateSucceeded)
	r.counted("sqlite", 1)
}

func TestRetentionPrunesTracesAndListingsButKeepsTheCounters(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *rig) { r.config.Retention.Traces, r.config.Retention.Jobs = time.Second, time.Second })
	job := r.submit(r.role("x"))
	attempt := r.next()
	attempt.Trace(protocol.Event{Type: "turn"})
	attempt.succeed()
	r.ends(job, protocol.StateSucceeded)
	db := r.store(job)
	testenv.Until(t, "the trace and the listing are pruned", func() bool {
		events, err := db.Trace(t.Context(), job.ID, 0)
		testenv.Must(t, err)
		listed, err := r.Jobs(t.Context(), protocol.JobFilter{})
		testenv.Must(t, err)
		return len(events)+len(listed) == 0
	})
	r.counted("sqlite", 1)
}
