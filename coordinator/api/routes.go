package api

import (
	"context"

	"mars/coordinator"
	"mars/coordinator/auth"
)

// routes lists the operations of the API. To add one, give the Service its method, list it here with
// the access that it needs, and give the client its method. The tests then try it with every right.
func (s *Server) routes() []route {
	type service = *coordinator.Service
	return []route{
		operationWith("POST /jobs", "submitJob", submit,
			"Submit a job. The answer comes once the job is durable.", withBody(service.Submit)),
		operation("GET /jobs", "listJobs", read, "List jobs, newest first.",
			listJobs, onlyRepo, jobKind, jobState, jobOutcome, jobSubmitter, before, limit, jobResults),
		operation("GET /jobs/{id}", "getJob", read, "Get a job, or wait for it to finish.", s.getJob, jobWait),
		operation("GET /jobs/{id}/spec", "getJobSpec", read, "Get a job's arguments, such as its task.", withID(service.JobSpec)),
		operation("GET /jobs/{id}/trace", "getJobTrace", read,
			"Get a page of a job's trace. An empty page means that there is no more yet.", getTrace, traceAfter),
		operation("GET /jobs/{id}/diff", "getJobDiff", read, "Get the change that a job returned as a branch.", getDiff),
		operation("POST /jobs/{id}/cancel", "cancelJob", submit, "Cancel a job for good.", withID(service.Cancel)),
		operation("POST /jobs/{id}/retry", "retryJob", submit,
			"Run a failed or cancelled job again, under the same id.", withID(service.Retry)),

		operationWith("POST /lifecycles", "startLifecycle", submit,
			"Start, resume or abandon a lifecycle. The answer comes once that is stored.", withBody(service.StartLifecycle)),
		operation("GET /workflows", "listWorkflows", read, "List workflows without their detail, newest first.",
			listWorkflows, onlyRepo, workflowKind, workflowKey, workflowState, workflowUnfinished, before, limit),
		operation("GET /workflows/{id}", "getWorkflow", read, "Get a workflow with its detail.", withID(service.Workflow)),
		operation("POST /workflows/{id}/cancel", "cancelWorkflow", submit,
			"End a workflow, and then its unfinished jobs.", withID(service.CancelWorkflow)),

		operationWith("POST /campaigns", "runCampaign", submit,
			"Start a campaign, or run it again where it failed or its repos have moved on.", withBody(service.RunCampaign)),
		operation("GET /campaigns", "listCampaigns", read, "List campaigns, newest first.", withNothing(service.Campaigns)),
		operation("GET /campaigns/{id}", "getCampaign", read,
			"Get the campaign with this name, after asking the forges about its pull requests.", withID(service.Campaign)),
		operation("GET /campaigns/{id}/diff", "getCampaignDiff", read,
			"Get the patch that publishing would push for one repo.", getCampaignDiff, campaignRepo),
		operation("POST /campaigns/{id}/publish", "publishCampaign", submit,
			"Start pushing a campaign's changes and opening their pull requests.", withID(service.PublishCampaign)),
		operation("POST /campaigns/{id}/cancel", "cancelCampaign", submit, "End a campaign's jobs.",
			withID(service.CancelCampaign)),

		operation("GET /forge-repos", "listOrgRepos", operator, "List the clone URLs of an organisation's repos on a forge.", listOrgRepos,
			orgURL),
		operation("GET /repos", "listRepos", read, "List repos by path.",
			listRepos, repoSearch, repoGroup, repoRegistered, repoBrief, repoOffset, repoLimit),
		operationWith("POST /repos", "registerRepo", operator, "Register a repo, or change its settings.", withBody(service.Register)),
		operation("GET /repos/{id}", "getRepo", read,
			"Get a repo with its roles, its checks and its use of the graph.", withID(service.RepoDetail)),
		operation("GET /repos/{id}/info", "findRepo", read,
			"Look a repo up by its id, name, URL or path, without opening its database.", withID(service.Repo)),
		operation("GET /repos/{id}/graph", "getRepoGraph", read, "Compare a repo's graph with its tree, and change neither.", s.getGraph),
		operationWith("POST /repos/{id}/impact", "findImpact", read,
			"Find the files, tests and docs that a change may affect.", s.findImpact),
		operation("POST /repos/{id}/refresh", "refreshRepo", submit,
			"Queue an index job if a registered repo has changed.", withID(service.Refresh)),
		operation("POST /repos/{id}/index", "indexRepo", submit, "Queue an index job, whether or not the repo has changed.", indexRepo),
		operation("POST /repos/{id}/unregister", "unregisterRepo", admin,
			"End a repo's refreshes and schedules, and keep its records.", withID(service.Unregister)),
		operation("POST /repos/{id}/eject", "ejectRepo", admin, "List what mars made for a repo, or remove it.", ejectRepo, ejectApply),
		operation("GET /repos/{id}/checks", "listChecks", read, "List a repo's checks, newest first.", listChecks, limit),
		operationWith("POST /repos/{id}/checks", "addCheck", admin, "Record a check that ran outside a job.", addTo(service.AddCheck)),
		operation("GET /repos/{id}/tool-calls", "listToolCalls", read,
			"List the mutating tool calls made outside jobs, newest first.", listToolCalls, limit),
		operationWith("POST /repos/{id}/tool-calls", "addToolCall", admin,
			"Record a mutating tool call made outside a job.", addTo(service.AddToolCall)),
		operation("GET /repos/{id}/usage", "getGraphUsage", read, "Sum up how a repo's role jobs used the graph.", getUsage, windowDays),

		operation("GET /trust", "listTrust", read, "List each role's stored trust.", listTrust, onlyRepo, trustHistory),
		operationWith("POST /trust", "setTrust", admin, "Set a role's trust in a repo.", withBody(service.SetTrust)),
		operation("GET /scores", "listScores", read, "List each role's outcomes in the last 30 days.", listScores, onlyRepo),

		operation("GET /attention", "getAttention", read,
			"Get the jobs that wait for a person, and the day's spending.", withNothing(service.Attention)),
		operation("GET /pull-requests", "listOpenPulls", read,
			"List the pull requests that mars opened and that are still open.", withNothing(service.OpenPulls)),
		operation("GET /status", "getStatus", read, "Get the workers and the number of queued and running jobs.",
			withNothing(service.Status)),
		operation("GET /workers", "listWorkers", read, "List the workers with the jobs that each is running.", listWorkers),
		operation("GET /metrics", "getMetrics", read,
			"Get finished jobs and their counters, for the fleet and by repo.", getMetrics, windowDays),
		operation("GET /metrics/timeline", "getTimeline", read,
			"Get queue depth and finished jobs over time, oldest first.", getTimeline, timelineStep, timelineSteps),
		operation("POST /metrics/rebuild", "rebuildMetrics", operator,
			"Write the job index and Redis again from the repos' databases.", rebuildMetrics),

		operation("GET /reports", "listReports", read,
			"List benchmark and smoke reports without their bodies, newest first.", listReports, reportLimit),
		operation("GET /reports/{id}", "getReport", read,
			"Get a report. Its body is what the command printed under --json.", withID(service.Report)),
		operationWith("POST /reports", "addReport", operator, "Store a report.", addReport).takingUpTo(maxReportBytes),

		operation("GET /tokens", "listTokens", operator, "List the named tokens, without their secrets.", withNothing(service.Tokens)),
		operationWith("POST /tokens", "createToken", operator,
			"Create a named token. Only this answer holds its secret.", withBody(service.CreateToken)),
		operation("POST /tokens/{id}/revoke", "revokeToken", operator,
			"Refuse the token with this name from now on.", withID(service.RevokeToken)),

		operation("GET /session", "getCaller", read, "Get the caller's name, right and repos.", getCaller),
		operation("POST /session/link", "newSignInCode", read.byTokenOnly(),
			"Get the code of a sign-in link, which works once.", s.newPass(auth.Link)),
		operation("POST /session", "signIn", signingIn,
			"Trade the code of a sign-in link, or a token, for a dashboard session.", s.newPass(auth.Session)),
		operation("POST /session/end", "signOut", read, "End the dashboard session that this call is made with.", s.signOut),
		operation("GET /openapi.json", "getOpenAPI", read, "Get this description.", s.openAPI),
	}
}

// withID makes the handler of a Service method that takes the {id} of the path.
func withID[Answer any](method func(*coordinator.Service, context.Context, string) (Answer, error)) func(request) (Answer, error) {
	return func(req request) (Answer, error) { return method(req.service, req.ctx, req.id) }
}

// withBody makes the handler of a Service method that takes the request's body.
func withBody[Body, Answer any](
	method func(*coordinator.Service, context.Context, Body) (Answer, error),
) func(request, Body) (Answer, error) {
	return func(req request, body Body) (Answer, error) { return method(req.service, req.ctx, body) }
}

// withNothing makes the handler of a Service method that takes nothing.
func withNothing[Answer any](method func(*coordinator.Service, context.Context) (Answer, error)) func(request) (Answer, error) {
	return func(req request) (Answer, error) { return method(req.service, req.ctx) }
}

// addTo makes the handler of a Service method that adds the request's body to the repo {id}.
func addTo[Body any](method func(*coordinator.Service, context.Context, string, Body) error) func(request, Body) (Done, error) {
	return func(req request, body Body) (Done, error) { return done, method(req.service, req.ctx, req.id, body) }
}

// Done answers an operation that has nothing else to say.
type Done struct {
	Status string `json:"status"`
}

var done = Done{"ok"}
