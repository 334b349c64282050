// Package coordinator owns the state of a fleet: its repos, jobs, workflows, records and tokens.
//
// Everything else reaches that state through a Service, which is the coordinator as one principal
// sees it. The HTTP API makes a Service for each request. A command uses the server's through the
// HTTP client, or opens a coordinator in its own process when no server is up.
//
// Open gives a coordinator that can read and change what is stored. StartQueue adds the queue, and
// with it the running of jobs and workflows. The packages below each hold one duty:
//
//	store      the two kinds of database
//	repos      the list of repos, their mirrors, and refreshing their graphs
//	queue      unfinished jobs and their leases, in NATS
//	workflow   stored state machines, such as the lifecycle
//	forge      issues, pull requests and campaigns on GitHub, GitLab and Gitea
//	schedule   the schedules of repos' manifests
//	metrics    sums of finished jobs, copied to Redis
//	auth, api  who a caller is, and the HTTP side
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"mars/configs"
	"mars/coordinator/auth"
	"mars/coordinator/metrics"
	"mars/coordinator/queue"
	"mars/coordinator/repos"
	"mars/coordinator/schedule"
	"mars/coordinator/store"
	"mars/coordinator/workflow"
	"mars/coordinator/workflow/lifecycle"
	"mars/internal/bus"
	"mars/internal/home"
	"mars/protocol"
)

// lastSyncTimeout bounds what a slow Redis can add to an exit.
const lastSyncTimeout = time.Second

// Options configure a coordinator.
type Options struct {
	Home   home.Home
	Config *configs.Config
	Log    zerolog.Logger
	// Profile is the default profile of jobs that run code, and the most that one may ask for.
	Profile protocol.Profile
	// Owner names a private fleet, which a command runs for its own jobs. It is empty for `mars serve`.
	Owner string
	// LedgerPath replaces the home's fleet.db.
	LedgerPath string
}

// Coordinator holds the parts that own a fleet's state.
type Coordinator struct {
	Options
	databases   *store.Databases
	repos       *repos.Registry
	jobs        *dispatcher
	workflows   *workflow.Engine
	metrics     *metrics.Metrics
	poller      *repos.Poller
	pruner      *pruner
	forges      forges
	pullAnswers pullAnswers

	// starting is held from choosing a lifecycle to storing it, so that two requests for one goal get the same one.
	starting sync.Mutex
}

// Open opens the databases of a home. It starts nothing, and makes no connection.
func Open(ctx context.Context, opts Options) (*Coordinator, error) {
	databases, err := store.OpenDatabases(ctx, opts.Home, cmp.Or(opts.LedgerPath, opts.Home.Ledger()))
	if err != nil {
		return nil, err
	}
	c := &Coordinator{Options: opts, databases: databases, repos: &repos.Registry{Databases: databases}}
	c.jobs = &dispatcher{databases: databases, repos: c.repos, ceiling: opts.Profile}
	c.workflows = &workflow.Engine{Ledger: databases.Ledger, Fleet: c.jobs, Kinds: c.workflowKinds(), Owner: opts.Owner, Log: opts.Log}
	c.pruner = &pruner{databases: databases, retention: opts.Config.Retention, log: opts.Log}
	c.poller = &repos.Poller{
		Registry: c.repos, Refresh: c.jobs.refresh, Settings: opts.Config.CodeIntel, Every: opts.Config.Server.Poll, Log: opts.Log,
	}
	c.openForges()
	if c.metrics, err = metrics.Open(databases, opts.Config); err != nil {
		return nil, errors.Join(err, databases.Close())
	}
	return c, nil
}

// workflowKinds lists the kinds of workflow, apart from those that openForges adds.
func (c *Coordinator) workflowKinds() workflow.Kinds {
	return workflow.Kinds{
		lifecycle.Kind: func() workflow.Machine { return new(lifecycle.Lifecycle) },
	}
}

// Close gives Redis the last results and closes the databases. The queue must have been closed.
func (c *Coordinator) Close() error {
	if c.jobs.queue != nil {
		ctx, cancel := context.WithTimeout(context.Background(), lastSyncTimeout)
		defer cancel()
		_ = c.metrics.Sync(ctx) // whoever reads next catches Redis up
	}
	return errors.Join(c.metrics.Close(), c.databases.Close())
}

// StartQueue recovers the unfinished jobs from NATS and begins to take new ones. It must be called
// before any Service is in use. onFinish, which may be nil, is told of each finished job and must
// not block. The caller closes the queue.
func (c *Coordinator) StartQueue(ctx context.Context, conn *bus.Conn, onFinish func(protocol.JobInfo)) (_ *queue.Queue, err error) {
	if c.jobs.host, err = c.Home.HostID(); err != nil {
		return nil, err
	}
	c.jobs.queue, err = queue.Start(ctx, queue.Options{
		Home: c.Home, Config: c.Config, Conn: conn, Databases: c.databases, Log: c.Log, Profile: c.Profile, Owner: c.Owner,
		LocalIndexer: c.Config.Worker.Slots() > 0 && c.Config.Worker.Takes(protocol.KindIndex),
		FindUsers:    newUserFinder(c.Options, c.databases.Ledger).find,
		OnFinish: func(job protocol.JobInfo) {
			c.metrics.Wake()
			c.workflows.JobFinished(job)
			c.pruner.busy.Store(job.RepoID, true)
			if onFinish != nil {
				onFinish(job)
			}
		},
	})
	return c.jobs.queue, err
}

// Ready reports why the coordinator could not take a job now, if it could not.
func (c *Coordinator) Ready() error {
	if c.jobs.queue == nil {
		return ErrNotServing()
	}
	return c.jobs.queue.Ready()
}

// Maintain keeps Redis in step and prunes old data, until ctx ends.
func (c *Coordinator) Maintain(ctx context.Context) {
	var duties sync.WaitGroup
	defer duties.Wait()
	duties.Go(func() { c.metrics.Run(ctx, c.Log) })
	if c.Owner == "" {
		c.pruner.runForServer(ctx)
	} else {
		c.pruner.runForCommand(ctx)
	}
}

// RunWorkflows advances workflows until ctx ends. It needs the queue.
func (c *Coordinator) RunWorkflows(ctx context.Context) { c.workflows.Run(ctx) }

// WatchRepos starts the jobs that the registered repos call for, until ctx ends: refreshes of their
// graphs and recordings, their schedules, and the labels on their forges. It needs the queue, and is only for a server.
func (c *Coordinator) WatchRepos(ctx context.Context) {
	var duties sync.WaitGroup
	defer duties.Wait()
	if c.Config.CodeIntel.Enabled {
		duties.Go(func() { c.poller.Run(ctx) })
	}
	duties.Go(func() { c.forges.watcher.Run(ctx) })
	duties.Go(func() {
		(&recordScheduler{jobs: c.jobs, settings: c.Config.Repos, log: c.Log}).run(ctx, c.Config.Server.Poll)
	})
	schedule.Run(ctx, c.As(auth.System("schedule")), c.databases.Ledger, c.Log)
}

// Authenticator returns what checks the credentials of this home's tokens.
func (c *Coordinator) Authenticator(homeToken string) *auth.Authenticator {
	return auth.NewAuthenticator(c.databases.Ledger, homeToken)
}

// Service is the coordinator as one principal sees it.
//
// It confines the principal to its repos: every method reaches a repo, a job or a workflow through
// Repo, Job or Workflow, or else passes the principal's scope to the store. Whether the principal's
// right suffices for an operation is decided where untrusted callers arrive, in the API's routes.
type Service struct {
	c  *Coordinator
	by protocol.Principal
}

var _ protocol.Service = (*Service)(nil)

// As returns the coordinator's Service for a principal.
func (c *Coordinator) As(by protocol.Principal) *Service { return &Service{c, by} }
