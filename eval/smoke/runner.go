package smoke

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"mars/configs"
	"mars/internal/failure"
	"mars/internal/home"
	"mars/protocol"
	"mars/tools/sandbox"
)

// queueGrace is how long past its timeout a case may wait for a worker.
const queueGrace = time.Minute

// Runner runs cases.
type Runner struct {
	Home   home.Home
	Config *configs.Config
	// Service records and removes what the mars home holds about the throwaway repos.
	Service protocol.Service
	// Fleet runs the jobs. Without one, each fixture is only tested against its own solution.
	Fleet   protocol.JobService
	Root    string // a real path, under which the runs are made
	Profile protocol.Profile
	// Spec holds the limits of every job.
	Spec     protocol.RoleSpec
	Parallel int
	// Compare runs each case with the graph and without it.
	Compare                 bool
	KeepRuns, DiscardFailed bool
	// OnResult is told of each result as it comes, one at a time.
	OnResult func(Result)
}

// Run returns a result for each case, or with Compare for each arm of each.
func (r Runner) Run(ctx context.Context, cases []Case) ([]Result, error) {
	arms := r.arms()
	results := make([]Result, len(cases)*len(arms))
	var telling sync.Mutex
	var running errgroup.Group
	running.SetLimit(r.Parallel)
	for i := range results {
		running.Go(func() (err error) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if results[i], err = r.runOne(ctx, cases[i/len(arms)], arms[i%len(arms)]); err == nil {
				telling.Lock()
				defer telling.Unlock()
				r.OnResult(results[i])
			}
			return err
		})
	}
	return results, running.Wait()
}

func (r Runner) arms() []Arm {
	if r.Compare {
		return []Arm{WithGraph, WithoutGraph}
	}
	return []Arm{""}
}

// runOne returns an error only for what would fail every case alike.
func (r Runner) runOne(ctx context.Context, c Case, arm Arm) (Result, error) {
	started := time.Now()
	dir, release, err := r.newRun(c, arm)
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = release() }() // the lock also goes with the process
	result := Result{Case: c.Name, Role: c.Role, ProjectType: c.ProjectType, Arm: arm, Status: Passed, RunPath: dir}
	class, err := r.attempt(ctx, &fixture{Case: c, dir: dir, runner: r.checkRunner}, &result)
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	if err != nil {
		result.Status, result.FailureClass, result.Detail = Failed, class, failure.Line(err)
	}
	result.Duration = time.Since(started)
	if err == nil && !r.KeepRuns || err != nil && r.DiscardFailed {
		result.RunPath = ""
		return result, r.remove(ctx, dir)
	}
	return result, nil
}

// checkRunner confines a check like a job, since it runs what the model wrote. All checks share one build cache.
func (r Runner) checkRunner(root string) sandbox.Runner {
	if r.Profile == protocol.ProfileHost {
		return sandbox.Host{Root: root}
	}
	return sandbox.New(r.Home, r.Config.Sandbox, "smoke", root)
}

// attempt returns no error if the case passes.
func (r Runner) attempt(ctx context.Context, f *fixture, result *Result) (Class, error) {
	if err := r.canRun(f.Case); err != nil {
		return Environment, err
	}
	if err := f.build(ctx); err != nil {
		return Fixture, err
	}
	if r.Fleet == nil && f.past != nil {
		return Fixture, nil // History has tested it already
	} else if r.Fleet == nil {
		return Fixture, f.verify(ctx)
	}
	job, err := r.runJob(ctx, f, result.Arm)
	var outcome protocol.RoleResult
	_ = json.Unmarshal(job.Result, &outcome) // a job that never started has no result
	result.record(job, outcome)
	if errors.Is(err, context.DeadlineExceeded) {
		return Timeout, errors.New(strings.TrimSuffix("the job did not finish in time: "+job.Waiting, ": "))
	} else if err != nil {
		return Environment, err
	}
	if f.past != nil && job.Head != "" {
		// Only the hidden tests judge. A change of behaviour rightly fails the old ones, which is all that the job could run.
		faults, err := f.past.faults(ctx, repoOf(f.dir), job.Head)
		if err != nil || len(faults) == 0 {
			return Environment, err
		}
		return f.classify(job, outcome), errors.New(strings.Join(faults, "; "))
	}
	if job.State != protocol.StateSucceeded {
		return f.classify(job, outcome), errors.New(cmp.Or(job.Error, "the job was "+string(job.State)))
	}
	if f.past != nil {
		return f.classify(job, outcome), fmt.Errorf("changed nothing, and ended %s: %s", job.Outcome, job.OutcomeReason)
	}
	dir, err := f.checkout(ctx, "outcome", cmp.Or(job.Head, f.base))
	if err != nil {
		return Environment, err
	}
	faults, err := f.judge(ctx, dir, outcome.Disposition, outcome.Checks)
	if err != nil || len(faults) == 0 {
		return Environment, err
	}
	// A role is blamed only if the case can be passed on this host.
	if err := f.verify(ctx); err != nil {
		return Fixture, err
	}
	return f.classify(job, outcome), errors.New(strings.Join(faults, "; "))
}

func (r Runner) canRun(c Case) error {
	for _, program := range c.Needs {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("the case needs %s, which is not installed", program)
		}
	}
	if c.Check != "" && r.Profile != protocol.ProfileHost {
		return sandbox.Available()
	}
	return nil
}

// runJob submits the case as an ordinary served job. Only the task goes with it.
func (r Runner) runJob(ctx context.Context, f *fixture, arm Arm) (protocol.JobInfo, error) {
	spec, root := r.Spec, repoOf(f.dir)
	spec.Name, spec.Task, spec.WithoutGraph = f.Role, f.Task, arm == WithoutGraph
	if arm == WithGraph {
		spec.CodeIntel = &protocol.CodeIntelChoice{Enabled: true, Source: "job"}
	}
	if err := r.trust(ctx, root, f.Role); err != nil {
		return protocol.JobInfo{}, err
	}
	job, err := r.Fleet.Submit(ctx, protocol.Request{
		Kind: protocol.KindRole, Repo: root, Profile: r.Profile, Scratch: true, Spec: protocol.Spec{Role: &spec},
	})
	if err != nil {
		return job, err
	}
	waiting, stop := context.WithTimeout(ctx, time.Duration(spec.TimeoutMS)*time.Millisecond+queueGrace)
	defer stop()
	finished, err := r.Fleet.Wait(waiting, job.ID)
	if err == nil {
		return finished, nil
	}
	if now, err := r.Fleet.Job(ctx, job.ID); err == nil {
		job = now
	}
	// A job that has started has limits of its own, for its set-up and its tests too.
	if job.State != protocol.StateQueued && ctx.Err() == nil {
		if finished, err = r.Fleet.Wait(ctx, job.ID); err == nil {
			return finished, nil
		}
	}
	// The job must have ended before its repo can be removed.
	ending, stop := context.WithTimeout(context.WithoutCancel(ctx), queueGrace)
	defer stop()
	if _, err := r.Fleet.Cancel(ending, job.ID); err == nil {
		_, _ = r.Fleet.Wait(ending, job.ID) // the first error is the one to report
	}
	return job, cmp.Or(waiting.Err(), err)
}

// trust lets a role edit its throwaway repo under the host profile, where no role may by default.
func (r Runner) trust(ctx context.Context, root, role string) error {
	if r.Profile != protocol.ProfileHost {
		return nil
	}
	req := protocol.TrustRequest{
		Repo: root, Role: role, Level: protocol.TrustContributor, Reason: "agent-smoke's throwaway repo", Scratch: true,
	}
	_, err := r.Service.SetTrust(ctx, req)
	return err
}
