package fleet_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"mars/cmd/mars/app/fleet"
	"mars/configs"
	"mars/coordinator/broker"
	"mars/coordinator/store"
	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/internal/testenv"
	"mars/protocol"
	"mars/worker"
)

// rig is a real fleet whose jobs do what the test tells them to.
type rig struct {
	*fleet.Fleet
	t      testing.TB
	home   home.Home
	config *configs.Config
	repo   string
	// runs delivers each attempt as it starts, unless auto is set.
	runs chan *run
	auto worker.ExecutorFunc
}

// run is an attempt that waits for the test.
type run struct {
	*worker.Task
	ctx context.Context
	on  string
	do  chan func() (protocol.Result, error)
}

func (r *run) succeed() {
	r.do <- func() (protocol.Result, error) { return resultFrom(r.on), nil }
}

func (r *run) fail(err error) {
	r.do <- func() (protocol.Result, error) { return protocol.Result{}, err }
}

func resultFrom(name string) protocol.Result {
	body, _ := json.Marshal(name)
	return protocol.Result{Body: body, Counters: protocol.Counters{"runs": 1}}
}

func succeedAtOnce(context.Context, *worker.Task) (protocol.Result, error) {
	return resultFrom("auto"), nil
}

func newRig(t testing.TB, settings ...func(*rig)) *rig {
	r := &rig{t: t, home: home.Home{Dir: testenv.Dir(t)}, config: configs.Default(), runs: make(chan *run, 100)}
	r.repo = testenv.Repo(t, map[string]string{"a.txt": "one\n"})
	r.config.Worker.Concurrency, r.config.Worker.Drain, r.config.Queue.Backoff = "1", 0, time.Millisecond
	r.config.NATS.Listen = fmt.Sprint("127.0.0.1:", testenv.ReservePort(t))
	for _, set := range settings {
		set(r)
	}
	r.start()
	t.Cleanup(func() { testenv.Must(t, r.Close()) })
	return r
}

func slots(n string) func(*rig) { return func(r *rig) { r.config.Worker.Concurrency = n } }

func automatic(r *rig) { r.auto = succeedAtOnce }

// shortLease also allows many attempts, since a loaded machine may let a lease run out by itself.
func shortLease(r *rig) { r.config.Queue.Lease, r.config.Queue.MaxAttempts = 2*time.Second, 50 }

func (r *rig) start() {
	var err error
	r.Fleet, err = fleet.Start(r.t.Context(), fleet.Options{
		Home: r.home, Config: r.config, Log: zerolog.Nop(), Profile: protocol.ProfileIsolated, Executors: r.executors("local"),
	})
	testenv.Must(r.t, err)
}

func (r *rig) restart() {
	testenv.Must(r.t, r.Close())
	r.start()
}

func (r *rig) executors(name string) map[protocol.Kind]worker.Executor {
	execute := r.auto
	if execute == nil {
		execute = func(ctx context.Context, task *worker.Task) (protocol.Result, error) {
			attempt := &run{task, ctx, name, make(chan func() (protocol.Result, error), 1)}
			r.runs <- attempt
			select {
			case do := <-attempt.do:
				return do()
			case <-ctx.Done():
				return protocol.Result{}, ctx.Err()
			}
		}
	}
	return map[protocol.Kind]worker.Executor{protocol.KindIndex: execute, protocol.KindRole: execute, protocol.KindTrial: execute}
}

// remote is a worker with a home and credentials of its own, behind a proxy.
type remote struct {
	*testenv.Proxy
	home home.Home
	stop func()
}

func (r *rig) dial(name, addr string) *bus.Conn {
	creds, err := broker.Issue(r.home, name, broker.Grant{})
	testenv.Must(r.t, err)
	return r.dialWith(creds, addr)
}

func (r *rig) dialWith(creds *bus.Credentials, addr string) *bus.Conn {
	conn, err := bus.Dial(bus.Target{URL: "nats://" + addr}, creds, zerolog.Nop())
	testenv.Must(r.t, err)
	r.t.Cleanup(conn.Close)
	return conn
}

func (r *rig) addRemote(name string, settings ...func(*worker.Options)) *remote {
	w := &remote{Proxy: testenv.StartProxy(r.t, r.config.NATS.Listen), home: home.Home{Dir: testenv.Dir(r.t)}}
	config, joined := *r.config, make(chan protocol.Worker, 1)
	config.Worker.Concurrency = "1"
	opts := worker.Options{
		Home: w.home, Config: &config, Conn: r.dial(name, w.Addr), Log: zerolog.Nop(), Profile: protocol.ProfileIsolated,
		Executors: r.executors(name), Joined: func(self protocol.Worker) { joined <- self },
	}
	for _, set := range settings {
		set(&opts)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := worker.Run(ctx, opts); err != nil {
			r.t.Error(err)
		}
	})
	w.stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(w.stop)
	testenv.Receive(r.t, joined, "the worker to join")
	return w
}

func (r *rig) role(task string) protocol.Request {
	return protocol.Request{Kind: protocol.KindRole, Repo: r.repo, Spec: protocol.Spec{Role: &protocol.RoleSpec{Name: "engineer", Task: task}}}
}

func (r *rig) index() protocol.Request {
	return protocol.Request{Kind: protocol.KindIndex, Repo: r.repo}
}

func keyed(req protocol.Request, key string) protocol.Request {
	req.Key = key
	return req
}

func (r *rig) submit(req protocol.Request) protocol.JobInfo {
	r.t.Helper()
	job, err := r.Submit(r.t.Context(), req)
	testenv.Must(r.t, err)
	return job
}

func (r *rig) next() *run {
	r.t.Helper()
	return testenv.Receive(r.t, r.runs, "a job to start")
}

func (r *rig) job(id string) protocol.JobInfo {
	r.t.Helper()
	job, err := r.Job(r.t.Context(), id)
	testenv.Must(r.t, err)
	return job
}

// ends waits for a job and checks its state.
func (r *rig) ends(job protocol.JobInfo, want protocol.State) protocol.JobInfo {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), testenv.Patience)
	defer cancel()
	job, err := r.Wait(ctx, job.ID)
	testenv.Must(r.t, err)
	if job.State != want {
		r.t.Fatalf("the job is %s (%s), want %s", job.State, job.Error, want)
	}
	return job
}

// counted checks how many successful jobs, and how many of their counters, the metrics hold.
func (r *rig) counted(source string, want int64) {
	r.t.Helper()
	summary, err := r.Metrics(r.t.Context(), 2)
	testenv.Must(r.t, err)
	if summary.Source != source || summary.Jobs.Succeeded != want || summary.Counters["runs"] != want {
		r.t.Fatalf("metrics = %+v, want %d jobs from %s", summary, want, source)
	}
}

func (r *rig) store(job protocol.JobInfo) *store.Store {
	db, err := store.Open(r.t.Context(), r.home.DB(job.RepoID))
	testenv.Must(r.t, err)
	r.t.Cleanup(func() { db.Close() })
	return db
}

func wantError(t testing.TB, err error, class failure.Class, text string) {
	t.Helper()
	if got, _ := failure.Describe(err); err == nil || got != class || !strings.Contains(failure.Line(err), text) {
		t.Fatalf("got the error %v of class %d, want class %d with %q", err, got, class, text)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("%q does not contain %q", text, want)
	}
}
