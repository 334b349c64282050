package fleet_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"mars/internal/testenv"
)

// asynqRate runs no-op tasks through asynq, on a Redis that syncs every write.
func asynqRate(b *testing.B) float64 {
	options, err := redis.ParseURL(testenv.StartRedis(b).URL)
	testenv.Must(b, err)
	db := redis.NewClient(options)
	defer db.Close()
	testenv.Must(b, db.Do(b.Context(), "config", "set", "appendonly", "yes", "appendfsync", "always").Err())
	testenv.Until(b, "Redis writes its log", func() bool {
		return strings.Contains(db.Info(b.Context(), "persistence").Val(), "aof_rewrite_in_progress:0")
	})
	// It would otherwise sleep for a second whenever it finds the queue empty.
	server := asynq.NewServerFromRedisClient(db, asynq.Config{
		Concurrency: benchClients, TaskCheckInterval: time.Millisecond, LogLevel: asynq.ErrorLevel,
	})
	testenv.Must(b, server.Start(asynq.HandlerFunc(func(context.Context, *asynq.Task) error { return nil })))
	defer server.Shutdown()
	tasks, inspector := asynq.NewClientFromRedisClient(db), asynq.NewInspectorFromRedisClient(db)
	return rate(b, b.N, func() error {
		_, err := tasks.Enqueue(asynq.NewTask("no-op", make([]byte, 400)))
		return err
	}, func() {
		testenv.Until(b, "asynq's queue is empty", func() bool {
			info, err := inspector.GetQueueInfo("default")
			return err == nil && info.ProcessedTotal == b.N
		})
	})
}
