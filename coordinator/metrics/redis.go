package metrics

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"mars/coordinator/store"
	"mars/protocol"
)

// Redis holds, under mars:<host id>:
//
//	totals:<repo>          a hash of "<day> <counter>" to its sum, and of "seq" to the last job in those sums
//	results:<repo>:<day>   a hash of "<job>/<run>" to the job as JSON, which expires with retention.jobs
//
// The mark lives in the hash that it describes, so whatever removes the sums removes it too.
const (
	markField    = "seq"
	page         = 500
	redisTimeout = 2 * time.Second
	raceTries    = 5
	// maxResultBytes keeps bulky results out of memory; their jobs are copied without them.
	maxResultBytes = 16 << 10
)

var quiet sync.Once

func connect(url string) (*redis.Client, error) {
	quiet.Do(logging.Disable) // the client would print each failed dial on stderr
	options, err := redis.ParseURL(url)
	if err != nil {
		return nil, err
	}
	options.DialTimeout, options.ReadTimeout, options.WriteTimeout = redisTimeout, redisTimeout, redisTimeout
	options.MaxRetries, options.DialerRetries, options.ContextTimeoutEnabled = 1, 1, true
	return redis.NewClient(options), nil
}

func (m *Metrics) totalsKey(repoID string) string { return m.prefix + "totals:" + repoID }

// catchUp copies to Redis what it lacks of each repo.
func (m *Metrics) catchUp(ctx context.Context, repos []protocol.RepoInfo) error {
	pipe := m.redis.Pipeline()
	pipe.Ping(ctx)
	marks := make([]*redis.StringCmd, len(repos))
	for i, r := range repos {
		marks[i] = pipe.HGet(ctx, m.totalsKey(r.ID), markField)
	}
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	var failed error
	for i, r := range repos {
		if mark, _ := marks[i].Int64(); mark != r.Finished {
			// One damaged database must not hold the others back, but a Redis that has gone would fail them all, slowly.
			if err := m.databases.Use(ctx, r.ID, func(db *store.Store) error { return m.copyRepo(ctx, db, r.ID) }); err != nil {
				if failed = err; m.redis.Ping(ctx).Err() != nil {
					break
				}
			}
		}
	}
	return failed
}

// copyRepo copies one repo. WATCH makes it start again if Redis is flushed meanwhile, or if
// another process copies the same repo.
func (m *Metrics) copyRepo(ctx context.Context, db *store.Store, repoID string) (err error) {
	for range raceTries {
		// A flush is noticed only by those who watch a key that exists.
		if err := m.redis.HSetNX(ctx, m.totalsKey(repoID), markField, 0).Err(); err != nil {
			return err
		}
		err = m.redis.Watch(ctx, func(tx *redis.Tx) error { return m.copyNew(ctx, tx, db, repoID) }, m.totalsKey(repoID))
		if !errors.Is(err, redis.TxFailedErr) {
			break
		}
	}
	return err
}

func (m *Metrics) copyNew(ctx context.Context, tx *redis.Tx, db *store.Store, repoID string) error {
	key := m.totalsKey(repoID)
	mark, err := tx.HGet(ctx, key, markField).Int64()
	if errors.Is(err, redis.Nil) {
		return redis.TxFailedErr
	} else if err != nil {
		return err
	}
	last, err := db.LastSeq(ctx)
	if err != nil || last == mark {
		return err
	}
	if mark > last {
		mark = 0 // the database was restored from a backup
	}
	last, fromDay, err := m.copyResults(ctx, tx, db, repoID, mark)
	if err != nil {
		return err
	}
	// Read after the jobs, so these sums hold at least all that the mark claims.
	totals, err := db.Totals(ctx, fromDay)
	if err != nil {
		return err
	}
	fields := map[string]string{markField: strconv.FormatInt(last, 10)}
	for _, total := range totals {
		fields[total.Day+" "+total.Name] = strconv.FormatInt(total.Value, 10)
	}
	_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		if mark == 0 {
			pipe.Del(ctx, key)
		}
		pipe.HSet(ctx, key, fields)
		return nil
	})
	return err
}

// copyResults copies the jobs after seq. It returns the last one's Seq, and the earliest of their days.
func (m *Metrics) copyResults(
	ctx context.Context, tx *redis.Tx, db *store.Store, repoID string, seq int64,
) (last int64, fromDay string, err error) {
	fromDay = store.Day(time.Now())
	for {
		runs, err := db.JobsAfter(ctx, seq, page)
		if err != nil || len(runs) == 0 {
			return seq, fromDay, err
		}
		pipe := tx.Pipeline()
		for _, run := range runs {
			finished := *run.Info.FinishedAt
			seq, fromDay = run.Seq, min(fromDay, store.Day(finished))
			if len(run.Info.Result) > maxResultBytes {
				run.Info.Result = nil
			}
			data, err := json.Marshal(run.Info)
			if err != nil {
				return 0, "", err
			}
			if expires := finished.Add(m.retention); time.Now().Before(expires) {
				key := m.prefix + "results:" + repoID + ":" + store.Day(finished)
				pipe.HSet(ctx, key, fmt.Sprintf("%s/%d", run.Job.ID, run.Job.Run), data)
				pipe.ExpireAt(ctx, key, expires)
			}
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return 0, "", err
		}
	}
}

// fromRedis returns each repo's totals, and fails rather than return any that are behind.
func (m *Metrics) fromRedis(ctx context.Context, repos []protocol.RepoInfo) ([][]store.Total, error) {
	if err := m.catchUp(ctx, repos); err != nil {
		return nil, err
	}
	pipe := m.redis.Pipeline()
	hashes := make([]*redis.MapStringStringCmd, len(repos))
	for i, r := range repos {
		hashes[i] = pipe.HGetAll(ctx, m.totalsKey(r.ID))
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	totals := make([][]store.Total, len(repos))
	for i, hash := range hashes {
		if mark, _ := strconv.ParseInt(hash.Val()[markField], 10, 64); mark < repos[i].Finished {
			return nil, fmt.Errorf("it lacks jobs of %s", repos[i].Root)
		}
		for field, text := range hash.Val() {
			value, err := strconv.ParseInt(text, 10, 64)
			if err != nil {
				return nil, err
			}
			if day, name, ok := strings.Cut(field, " "); ok {
				totals[i] = append(totals[i], store.Total{Day: day, Name: name, Value: value})
			}
		}
	}
	return totals, nil
}
