package fleet_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker"
)

const (
	benchClients = 16
	bareSubject  = "bare"
)

// bareQueue is a plain JetStream work queue on the fleet's own server, so with the same sync setting.
func (r *rig) bareQueue() (jetstream.Stream, jetstream.Consumer) {
	config := jetstream.StreamConfig{Name: "BARE", Subjects: []string{bareSubject}, Retention: jetstream.WorkQueuePolicy}
	stream, err := r.Queue.Conn.JS.CreateStream(r.t.Context(), config)
	testenv.Must(r.t, err)
	consumer, err := stream.CreateConsumer(r.t.Context(), jetstream.ConsumerConfig{Durable: "bare", AckPolicy: jetstream.AckExplicitPolicy})
	testenv.Must(r.t, err)
	return stream, consumer
}

func (r *rig) publishBare() error {
	_, err := r.Queue.Conn.JS.Publish(r.t.Context(), bareSubject, make([]byte, 400))
	return err
}

// noOp is a job that no other can collapse into or be held back by.
func (r *rig) noOp() protocol.Request {
	return protocol.Request{Kind: protocol.KindTrial, Repo: r.repo, NeedsTree: true, Spec: protocol.Spec{Trial: &protocol.TrialSpec{}}}
}

// rate has many clients call submit n times in all, and returns the jobs a second once drained has returned.
func rate(b *testing.B, n int, submit func() error, drained func()) float64 {
	started := time.Now()
	var clients sync.WaitGroup
	var next atomic.Int64
	for range benchClients {
		clients.Go(func() {
			for next.Add(1) <= int64(n) {
				if err := submit(); err != nil {
					b.Error(err)
				}
			}
		})
	}
	clients.Wait()
	drained()
	return float64(n) / time.Since(started).Seconds()
}

// BenchmarkQueueThroughput runs no-op jobs until their results are stored and their messages
// deleted. It runs the same number through a bare work queue, and through asynq, until those are empty.
func BenchmarkQueueThroughput(b *testing.B) {
	r := newRig(b, automatic, slots("16"))
	stream, consumer := r.bareQueue()
	consuming, err := consumer.Consume(func(msg jetstream.Msg) { _ = msg.Ack() })
	testenv.Must(b, err)
	defer consuming.Stop()
	bare := rate(b, b.N, r.publishBare, func() {
		testenv.Until(b, "the bare queue is empty", func() bool {
			info, err := stream.Info(b.Context())
			return err == nil && info.State.Msgs == 0
		})
	})
	asynq := asynqRate(b)
	b.ResetTimer()
	before := cpuTime(b, syscall.RUSAGE_SELF)
	mars := rate(b, b.N, func() error {
		_, err := r.Submit(b.Context(), r.noOp())
		return err
	}, r.leavesNothing)
	b.StopTimer()
	b.ReportMetric((cpuTime(b, syscall.RUSAGE_SELF)-before).Seconds()*1000/float64(b.N), "cpu-ms/job")
	r.counted("sqlite", int64(b.N))
	b.ReportMetric(mars, "jobs/s")
	b.ReportMetric(bare, "bare-jobs/s")
	b.ReportMetric(asynq, "asynq-jobs/s")
	b.ReportMetric(100*mars/bare, "%-of-bare")
}

// BenchmarkQueueLatency alternates between submit-to-start on an idle fleet and a bare synced publish with its fetch.
func BenchmarkQueueLatency(b *testing.B) {
	starts := make(chan time.Time, 1)
	r := newRig(b, func(r *rig) {
		r.auto = func(context.Context, *worker.Task) (protocol.Result, error) {
			starts <- time.Now()
			return protocol.Result{}, nil
		}
	})
	_, consumer := r.bareQueue()
	var mars, bare []time.Duration
	for b.Loop() {
		began := time.Now()
		job := r.submit(r.noOp())
		mars = append(mars, (<-starts).Sub(began))
		r.ends(job, protocol.StateSucceeded)
		r.leavesNothing()

		began = time.Now()
		testenv.Must(b, r.publishBare())
		msg, err := consumer.Next()
		bare = append(bare, time.Since(began))
		testenv.Must(b, err)
		testenv.Must(b, msg.DoubleAck(b.Context()))
	}
	b.ReportMetric(medianMillis(mars), "start-ms")
	b.ReportMetric(medianMillis(bare), "bare-ms")
	b.ReportMetric(medianMillis(mars)/medianMillis(bare), "round-trips")
}

func medianMillis(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}
