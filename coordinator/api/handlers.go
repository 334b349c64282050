package api

import (
	"context"
	"errors"
	"math"
	"time"

	"mars/coordinator/store"
	"mars/protocol"
)

// These handlers turn query parameters into the arguments of a Service method.

const maxReportBytes = 64 << 20

var yesOrNo = []string{"true", "false"}

var (
	onlyRepo = param{name: "repo", help: "Only those of the repo with this id, name, URL or absolute path."}
	before   = param{name: "before", help: "Only those older than the one with this id. Pass the last id of a page to get the next."}
	limit    = param{name: "limit", help: "The most to list.", fallback: protocol.DefaultListLength, least: 1, most: protocol.MaxListLength}

	windowDays = param{
		name: "window_days", help: "How many days to sum.", fallback: protocol.DefaultWindowDays, least: 1, most: protocol.MaxWindowDays,
	}
)

var (
	jobKind      = param{name: "kind", help: "Only jobs of this kind.", choices: names(protocol.Kinds)}
	jobState     = param{name: "state", help: "Only jobs in this state.", choices: names(protocol.States)}
	jobOutcome   = param{name: "outcome", help: "Only jobs with this outcome.", choices: names(protocol.Outcomes)}
	jobSubmitter = param{name: "submitted_by", help: "Only the jobs that were submitted under this name."}
	jobResults   = param{
		name: "results", help: "omit leaves out results and counters, which is quicker.", choices: []string{"include", "omit"},
	}
	jobWait    = param{name: "wait", help: "Answer when the job has finished, or after this many seconds.", most: 300}
	traceAfter = param{name: "after", help: "Only events with a greater seq.", most: math.MaxInt >> 10} // within JSON's exact integers
)

func listJobs(req request) ([]protocol.JobInfo, error) {
	return req.service.Jobs(req.ctx, protocol.JobFilter{
		RepoID: req.text(onlyRepo), Kind: protocol.Kind(req.text(jobKind)), State: protocol.State(req.text(jobState)),
		Outcome: protocol.Outcome(req.text(jobOutcome)), SubmittedBy: req.text(jobSubmitter),
		Before: req.text(before), Limit: req.number(limit), Brief: req.text(jobResults) == "omit",
	})
}

func (s *Server) getJob(req request) (protocol.JobInfo, error) {
	if seconds := req.number(jobWait); seconds > 0 {
		ctx, cancel := context.WithTimeout(req.ctx, time.Duration(seconds)*time.Second)
		defer cancel()
		job, err := req.service.Wait(ctx, req.id)
		// The caller's token may have been revoked while it waited.
		if _, err := s.Auth.Authenticate(req.ctx, req.credential); err != nil {
			return protocol.JobInfo{}, err
		}
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return job, err
		}
	}
	return req.service.Job(req.ctx, req.id)
}

func getTrace(req request) ([]protocol.Event, error) {
	return req.service.Trace(req.ctx, req.id, int64(req.number(traceAfter)))
}

var (
	workflowKind       = param{name: "kind", help: "Only workflows of this kind, such as lifecycle."}
	workflowKey        = param{name: "key", help: "Only the workflows with this key."}
	workflowState      = param{name: "state", help: "Only workflows in this state.", choices: names(protocol.WorkflowStates)}
	workflowUnfinished = param{name: "unfinished", help: "true lists only the running and the paused ones.", choices: yesOrNo}
)

func listWorkflows(req request) ([]protocol.Workflow, error) {
	return req.service.Workflows(req.ctx, protocol.WorkflowFilter{
		RepoID: req.text(onlyRepo), Kind: req.text(workflowKind), Key: req.text(workflowKey),
		State: protocol.WorkflowState(req.text(workflowState)), Unfinished: req.isTrue(workflowUnfinished),
		Before: req.text(before), Limit: req.number(limit),
	})
}

var (
	campaignRepo = param{name: "repo", help: "One of the campaign's repos. It is required."}
	orgURL       = param{name: "org", help: "The URL of an organisation, a group or a user. It is required."}
)

func getCampaignDiff(req request) (protocol.CampaignDiff, error) {
	return req.service.CampaignDiff(req.ctx, req.id, req.text(campaignRepo))
}

func listOrgRepos(req request) ([]string, error) {
	return req.service.OrgRepos(req.ctx, req.text(orgURL))
}

var (
	repoSearch     = param{name: "search", help: "Only the repos whose path or remote holds this text, or that have this id."}
	repoGroup      = param{name: "group", help: "Only the repos in this group."}
	repoRegistered = param{name: "registered", help: "true lists only the registered repos.", choices: yesOrNo}
	repoBrief      = param{name: "brief", help: "true leaves out the last jobs of each repo.", choices: yesOrNo}
	repoOffset     = param{name: "offset", help: "How many repos to skip.", most: math.MaxInt32}
	repoLimit      = param{name: "limit", help: "The most repos to list.", fallback: 100, least: 1, most: protocol.MaxRepoPage}
	ejectApply     = param{name: "apply", help: "true removes what is listed, the repo's job history too.", choices: yesOrNo}
	trustHistory   = param{name: "history", help: "true lists every change, oldest first.", choices: yesOrNo}
)

func listRepos(req request) (protocol.RepoPage, error) {
	return req.service.Repos(req.ctx, protocol.RepoFilter{
		Search: req.text(repoSearch), Group: req.text(repoGroup), Registered: req.isTrue(repoRegistered),
		Brief: req.isTrue(repoBrief), Offset: req.number(repoOffset), Limit: req.number(repoLimit),
	})
}

func indexRepo(req request) (protocol.JobInfo, error) {
	return req.service.Submit(req.ctx, protocol.Request{Kind: protocol.KindIndex, Repo: req.id})
}

func ejectRepo(req request) (protocol.Ejection, error) {
	return req.service.Eject(req.ctx, req.id, req.isTrue(ejectApply))
}

func listChecks(req request) ([]protocol.Check, error) {
	return req.service.Checks(req.ctx, req.id, req.number(limit))
}

func listToolCalls(req request) ([]protocol.LoggedCall, error) {
	return req.service.ToolCalls(req.ctx, req.id, req.number(limit))
}

func getUsage(req request) (protocol.GraphUsage, error) {
	return req.service.GraphUsage(req.ctx, req.id, req.number(windowDays))
}

func listTrust(req request) ([]protocol.TrustChange, error) {
	return req.service.Trust(req.ctx, req.text(onlyRepo), req.isTrue(trustHistory))
}

func listScores(req request) ([]protocol.Score, error) {
	return req.service.Scores(req.ctx, req.text(onlyRepo))
}

var (
	timelineStep  = param{name: "step", help: "The length of a step, in seconds.", fallback: 60, least: 1, most: 86400}
	timelineSteps = param{name: "steps", help: "How many steps. The last one holds the present.", fallback: 60, least: 1, most: 1000}
	reportLimit   = param{name: "limit", help: "The most reports to list.", fallback: 100, least: 1, most: 10000}
)

func listWorkers(req request) ([]protocol.WorkerInfo, error) {
	status, err := req.service.Status(req.ctx)
	return status.Workers, err
}

func getMetrics(req request) (protocol.Metrics, error) {
	return req.service.Metrics(req.ctx, req.number(windowDays))
}

func getTimeline(req request) ([]store.Step, error) {
	return req.service.Timeline(req.ctx, time.Duration(req.number(timelineStep))*time.Second, req.number(timelineSteps))
}

func rebuildMetrics(req request) (Done, error) { return done, req.service.RebuildMetrics(req.ctx) }

func listReports(req request) ([]protocol.EvalReport, error) {
	return req.service.Reports(req.ctx, req.number(reportLimit))
}

func addReport(req request, report protocol.EvalReport) (Done, error) {
	return done, req.service.AddReport(req.ctx, report)
}
