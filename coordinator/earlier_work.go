package coordinator

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"mars/configs/roles"
	"mars/coordinator/store"
	"mars/internal/failure"
	"mars/internal/git"
	"mars/internal/plain"
	"mars/internal/tickets"
	"mars/internal/tree"
	"mars/protocol"
)

// recentJobs is how many of a repo's role jobs are searched for those that made or reviewed a commit, or took a ticket.
const recentJobs = 1000

// earlierWork tells a new role job what the repo's earlier jobs have done. A worker cannot find that out: its clone has no
// branches, and its host may have no records.
type earlierWork struct {
	databases    *store.Databases
	repoID, root string
}

// pastJob is a finished role job.
type pastJob struct {
	*store.Finished
	result protocol.RoleResult
}

// inherit fills in what a request that continues a role job leaves out, so that it goes on where that job stopped.
func (w earlierWork) inherit(ctx context.Context, req *protocol.Request) error {
	if req.Continues == "" || req.Role == nil {
		return nil
	}
	found, err := w.find(ctx, protocol.JobFilter{ID: req.Continues}, func(protocol.JobInfo) bool { return true })
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return failure.New(failure.Refused, "the repo has no finished role job %q to continue", req.Continues).
			Try("`mars jobs list` shows its jobs")
	}
	job, info, was, spec := found[0].Job, found[0].Info, found[0].Job.Role, *req.Role
	spec.Task, spec.Handoff = cmp.Or(spec.Task, was.Task), cmp.Or(spec.Handoff, was.Handoff)
	spec.Base = cmp.Or(spec.Base, was.Base, job.Commit)
	spec.Agent, spec.CodeIntel = cmp.Or(spec.Agent, was.Agent), cmp.Or(spec.CodeIntel, was.CodeIntel)
	spec.CompareWith, spec.WithoutGraph = cmp.Or(spec.CompareWith, was.CompareWith), was.WithoutGraph
	req.Role, req.Profile, req.NeedsTree = &spec, cmp.Or(req.Profile, job.Profile), job.NeedsTree
	if req.NeedsTree || req.Ref != "" {
		return nil
	}
	// The branch's tip holds whatever a person, or a later job, has added since.
	req.Branch = cmp.Or(req.Branch, info.Branch, job.Branch)
	tip, _ := git.Commit(ctx, w.root, "refs/heads/"+req.Branch) // it may never have been made, or be deleted
	req.Ref = cmp.Or(tip, info.Head, job.Commit)
	review, err := w.rejection(ctx, req.Ref)
	if review != nil && review.Info.ID != info.ID {
		spec.Message += "\n\nA review of the branch as it stands:\n" + review.report()
	}
	return err
}

// brief gives a role job its branch point, the story of its branch, and the tickets that it must pass over.
func (w earlierWork) brief(ctx context.Context, job *protocol.Job) (err error) {
	if job.Role == nil {
		return nil
	}
	spec, commit := *job.Role, job.Commit
	if commit == "" {
		commit, _ = git.Commit(ctx, w.root, "HEAD") // a folder may have none
	}
	if spec.CompareWith != "" || spec.Base == "" && commit != "" {
		if job.BranchPoint, err = git.BranchPoint(ctx, w.root, commit, spec.CompareWith); err != nil {
			return failure.New(failure.Usage, "the base %q is no commit that shares history with the job's: %w", spec.CompareWith, err)
		}
	}
	if spec.Task == "" && commit != "" {
		if job.TakenTickets, err = w.takenTickets(ctx, tree.Tree{Root: w.root, Commit: job.Commit}); err != nil {
			return err
		}
	}
	if job.BranchPoint != "" && spec.Handoff == "" {
		job.BranchStory, err = w.story(ctx, commit)
	}
	return err
}

// story says what the job that made a commit was asked, what came of it, and what a reviewer has held against it.
func (w earlierWork) story(ctx context.Context, commit string) (text string, err error) {
	makers, err := w.find(ctx, protocol.JobFilter{}, func(info protocol.JobInfo) bool { return info.Head == commit })
	if err != nil {
		return "", err
	}
	if len(makers) > 0 {
		maker := makers[0]
		if goal := cmp.Or(maker.Job.Role.Task, maker.result.Ticket); goal != "" {
			goal, _ = plain.Cut(goal+"\n"+maker.Job.Role.Message, reportRoom)
			text = "The goal of this branch: " + goal + "\n"
		}
		text += maker.report()
	}
	review, err := w.rejection(ctx, commit)
	if review != nil {
		text += review.report()
	}
	return text, err
}

// rejection returns the latest review of a commit, if that asked for changes.
func (w earlierWork) rejection(ctx context.Context, commit string) (*pastJob, error) {
	reviews, err := w.find(ctx, protocol.JobFilter{}, func(info protocol.JobInfo) bool {
		return info.Commit == commit && (info.Outcome == protocol.OutcomeApproved || info.Outcome == protocol.OutcomeChangesRequested)
	})
	if len(reviews) == 0 || reviews[0].Info.Outcome == protocol.OutcomeApproved {
		return nil, err
	}
	return &reviews[0], err
}

const reportRoom = 6000

func (p pastJob) report() (text string) {
	if d := p.result.Disposition; d != nil {
		text = d.Report(p.Info.Role, reportRoom)
	}
	if v := p.result.Verification; v != nil {
		text += v.Report()
	}
	return text
}

// takenTickets returns the ids of the tickets that a job has taken, or moved, on a branch that is not merged into the tree.
func (w earlierWork) takenTickets(ctx context.Context, files tree.Tree) ([]string, error) {
	if open, err := tickets.List(ctx, files, tickets.Open...); len(open) == 0 {
		return nil, err
	}
	head, err := git.Commit(ctx, w.root, cmp.Or(files.Commit, "HEAD"))
	if err != nil {
		return nil, nil //nolint:nilerr // where there is no commit, there is no branch
	}
	branches, ids, err := tickets.OnBranches(ctx, w.root, head)
	if len(branches) == 0 {
		return nil, err
	}
	jobs, err := w.find(ctx, protocol.JobFilter{}, func(info protocol.JobInfo) bool { return slices.Contains(branches, info.Branch) })
	for _, job := range jobs {
		if job.Info.Role != roles.Planner {
			ids = append(ids, tickets.IDOf(job.result.Ticket), tickets.InTask(job.Job.Role.Task))
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" }), err
}

// find returns the recent finished role jobs that satisfy the filter and keep, newest first.
func (w earlierWork) find(ctx context.Context, filter protocol.JobFilter, keep func(protocol.JobInfo) bool) (found []pastJob, err error) {
	filter.RepoID, filter.Kind, filter.Limit = w.repoID, protocol.KindRole, recentJobs
	infos, err := w.databases.Ledger.Jobs(ctx, filter)
	for _, info := range infos {
		if !info.State.Final() || !keep(info) {
			continue
		}
		job := pastJob{}
		if job.Finished, err = w.databases.Finished(ctx, info); err != nil {
			return nil, err
		}
		if job.Finished != nil {
			_ = json.Unmarshal(job.Info.Result, &job.result) // a job that never started has no result
			found = append(found, job)
		}
	}
	return found, err
}
