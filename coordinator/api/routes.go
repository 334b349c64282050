package api

// routes lists the operations of the API.
func (s *Server) routes() []route {
	return []route{
		operationWith("POST /jobs", "submitJob", "Submit a job. The answer comes once the job is durable.", s.submit).needs(tokenOnly),
		operation("GET /jobs", "listJobs", "List jobs, newest first.", s.jobs, jobRepo, jobKind, jobState, jobsBefore, jobLimit, jobResults),
		operation("GET /jobs/{id}", "getJob", "Get a job, or wait for it to finish.", s.job, jobWait),
		operation("GET /jobs/{id}/trace", "getJobTrace", "Get a page of a job's trace. An empty page means that there is no more yet.", s.trace, traceAfter),
		operation("GET /jobs/{id}/diff", "getJobDiff", "Get the change that a job returned as a branch.", s.diff),
		operation("POST /jobs/{id}/cancel", "cancelJob", "Cancel a job for good.", s.cancel),
		operation("POST /jobs/{id}/retry", "retryJob", "Run a failed or cancelled job again, under the same id.", s.retry),

		operation("GET /repos", "listRepos", "List repos by path.", s.repos, repoSearch, repoOffset, repoLimit),
		operation("GET /repos/{id}", "getRepo", "Get a repo with its roles, its checks and its use of the graph.", s.repo),
		operation("GET /repos/{id}/graph", "getRepoGraph", "Compare a repo's graph with its tree, and change neither.", s.graph),
		operation("POST /repos/{id}/refresh", "refreshRepo", "Queue an index job if a registered repo has changed.", s.refresh),
		operation("POST /repos/{id}/index", "indexRepo", "Queue an index job, whether or not the repo has changed.", s.index),
		operationWith("POST /repos/{id}/impact", "findImpact", "Find the files, tests and docs that a change may affect.", s.impact),

		operation("GET /status", "getStatus", "Get the workers and the number of queued and running jobs.", s.status),
		operation("GET /workers", "listWorkers", "List the workers with the jobs that each is running.", s.workers),
		operation("GET /metrics", "getMetrics", "Get finished jobs and their counters, for the fleet and by repo.", s.metrics, metricsWindow),
		operation("GET /metrics/timeline", "getTimeline", "Get queue depth and finished jobs over time, oldest first.", s.timeline, timelineStep, timelineSteps),

		operation("GET /reports", "listReports", "List benchmark and smoke reports without their bodies, newest first.", s.reports, reportLimit),
		operation("GET /reports/{id}", "getReport", "Get a report. Its body is what the command printed under --json.", s.report),

		operation("POST /session", "signIn", "Trade the code of a sign-in link, or the token, for a dashboard session.", s.signIn).needs(signingIn),
		operation("GET /openapi.json", "getOpenAPI", "Get this description.", s.openAPI),
	}
}
