package client

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"

	"mars/protocol"
)

// item is the path of one item of a collection. Its id may be a repo's path or URL.
func item(collection, id string) string {
	// Dots are escaped too, since a segment of dots would be read as a step in the path. An empty
	// segment would be dropped, so a space, which names nothing either, stands for it.
	return "/" + collection + "/" + strings.ReplaceAll(url.PathEscape(cmp.Or(id, " ")), ".", "%2E")
}

// number leaves a zero out of a query, so that the server's default applies.
func number(n int) []string {
	if n == 0 {
		return nil
	}
	return []string{strconv.Itoa(n)}
}

// Submit implements protocol.JobService.
func (c *Client) Submit(ctx context.Context, req protocol.Request) (protocol.JobInfo, error) {
	return post[protocol.JobInfo](ctx, c, "/jobs", req)
}

// Jobs implements protocol.JobService.
func (c *Client) Jobs(ctx context.Context, f protocol.JobFilter) ([]protocol.JobInfo, error) {
	query := url.Values{
		"repo": {f.RepoID}, "kind": {string(f.Kind)}, "state": {string(f.State)}, "outcome": {string(f.Outcome)},
		"submitted_by": {f.SubmittedBy}, "before": {f.Before}, "limit": number(cmp.Or(f.Limit, protocol.MaxListLength)),
	}
	if f.Brief {
		query.Set("results", "omit")
	}
	return get[[]protocol.JobInfo](ctx, c, "/jobs", query)
}

// Job implements protocol.JobService.
func (c *Client) Job(ctx context.Context, id string) (protocol.JobInfo, error) {
	return get[protocol.JobInfo](ctx, c, item("jobs", id), nil)
}

// Wait implements protocol.JobService.
func (c *Client) Wait(ctx context.Context, id string) (protocol.JobInfo, error) {
	for {
		// A reverse proxy commonly gives up on an answer after 60 seconds.
		job, err := get[protocol.JobInfo](ctx, c, item("jobs", id), url.Values{"wait": {"25"}})
		if err != nil || job.State.Final() {
			return job, err
		}
	}
}

// Cancel implements protocol.JobService.
func (c *Client) Cancel(ctx context.Context, id string) (protocol.JobInfo, error) {
	return post[protocol.JobInfo](ctx, c, item("jobs", id)+"/cancel", nil)
}

// Retry implements protocol.JobService.
func (c *Client) Retry(ctx context.Context, id string) (protocol.JobInfo, error) {
	return post[protocol.JobInfo](ctx, c, item("jobs", id)+"/retry", nil)
}

// Trace implements protocol.JobService.
func (c *Client) Trace(ctx context.Context, id string, after int64) ([]protocol.Event, error) {
	return get[[]protocol.Event](ctx, c, item("jobs", id)+"/trace", url.Values{"after": number(int(after))})
}

// Repo implements protocol.RepoService.
func (c *Client) Repo(ctx context.Context, name string) (protocol.RepoInfo, error) {
	return get[protocol.RepoInfo](ctx, c, item("repos", name)+"/info", nil)
}

// Repos implements protocol.RepoService.
func (c *Client) Repos(ctx context.Context, f protocol.RepoFilter) (protocol.RepoPage, error) {
	return get[protocol.RepoPage](ctx, c, "/repos", url.Values{
		"search": {f.Search}, "group": {f.Group}, "registered": {strconv.FormatBool(f.Registered)},
		"brief": {strconv.FormatBool(f.Brief)}, "offset": number(f.Offset), "limit": number(f.Limit),
	})
}

// Register implements protocol.RepoService.
func (c *Client) Register(ctx context.Context, req protocol.Registration) (protocol.RepoInfo, error) {
	return post[protocol.RepoInfo](ctx, c, "/repos", req)
}

// OrgRepos implements protocol.RepoService.
func (c *Client) OrgRepos(ctx context.Context, org string) ([]string, error) {
	return get[[]string](ctx, c, "/forge-repos", url.Values{"org": {org}})
}

// Unregister implements protocol.RepoService.
func (c *Client) Unregister(ctx context.Context, name string) (protocol.RepoInfo, error) {
	return post[protocol.RepoInfo](ctx, c, item("repos", name)+"/unregister", nil)
}

// Eject implements protocol.RepoService.
func (c *Client) Eject(ctx context.Context, name string, apply bool) (protocol.Ejection, error) {
	return post[protocol.Ejection](ctx, c, item("repos", name)+"/eject?apply="+strconv.FormatBool(apply), nil)
}

// StartLifecycle implements protocol.WorkflowService.
func (c *Client) StartLifecycle(ctx context.Context, req protocol.LifecycleRequest) (protocol.LifecycleStart, error) {
	return post[protocol.LifecycleStart](ctx, c, "/lifecycles", req)
}

// Workflows implements protocol.WorkflowService.
func (c *Client) Workflows(ctx context.Context, f protocol.WorkflowFilter) ([]protocol.Workflow, error) {
	return get[[]protocol.Workflow](ctx, c, "/workflows", url.Values{
		"repo": {f.RepoID}, "kind": {f.Kind}, "key": {f.Key}, "state": {string(f.State)}, "unfinished": {strconv.FormatBool(f.Unfinished)},
		"before": {f.Before}, "limit": number(cmp.Or(f.Limit, protocol.MaxListLength)),
	})
}

// Workflow implements protocol.WorkflowService.
func (c *Client) Workflow(ctx context.Context, id string) (protocol.Workflow, error) {
	return get[protocol.Workflow](ctx, c, item("workflows", id), nil)
}

// CancelWorkflow implements protocol.WorkflowService.
func (c *Client) CancelWorkflow(ctx context.Context, id string) (protocol.Workflow, error) {
	return post[protocol.Workflow](ctx, c, item("workflows", id)+"/cancel", nil)
}

// Trust implements protocol.RecordService.
func (c *Client) Trust(ctx context.Context, repo string, history bool) ([]protocol.TrustChange, error) {
	return get[[]protocol.TrustChange](ctx, c, "/trust", url.Values{"repo": {repo}, "history": {strconv.FormatBool(history)}})
}

// SetTrust implements protocol.RecordService.
func (c *Client) SetTrust(ctx context.Context, req protocol.TrustRequest) (protocol.TrustChange, error) {
	return post[protocol.TrustChange](ctx, c, "/trust", req)
}

// Scores implements protocol.RecordService.
func (c *Client) Scores(ctx context.Context, repo string) ([]protocol.Score, error) {
	return get[[]protocol.Score](ctx, c, "/scores", url.Values{"repo": {repo}})
}

// Checks implements protocol.RecordService.
func (c *Client) Checks(ctx context.Context, repo string, limit int) ([]protocol.Check, error) {
	return get[[]protocol.Check](ctx, c, item("repos", repo)+"/checks", url.Values{"limit": number(limit)})
}

// AddCheck implements protocol.RecordService.
func (c *Client) AddCheck(ctx context.Context, repo string, check protocol.Check) error {
	return send(ctx, c, item("repos", repo)+"/checks", check)
}

// ToolCalls implements protocol.RecordService.
func (c *Client) ToolCalls(ctx context.Context, repo string, limit int) ([]protocol.LoggedCall, error) {
	return get[[]protocol.LoggedCall](ctx, c, item("repos", repo)+"/tool-calls", url.Values{"limit": number(limit)})
}

// AddToolCall implements protocol.RecordService.
func (c *Client) AddToolCall(ctx context.Context, repo string, logged protocol.LoggedCall) error {
	return send(ctx, c, item("repos", repo)+"/tool-calls", logged)
}

// GraphUsage implements protocol.RecordService.
func (c *Client) GraphUsage(ctx context.Context, repo string, days int) (protocol.GraphUsage, error) {
	return get[protocol.GraphUsage](ctx, c, item("repos", repo)+"/usage", url.Values{"window_days": number(days)})
}

// AddReport implements protocol.RecordService.
func (c *Client) AddReport(ctx context.Context, report protocol.EvalReport) error {
	return send(ctx, c, "/reports", report)
}

// JobSpec implements protocol.JobService.
func (c *Client) JobSpec(ctx context.Context, id string) (protocol.Spec, error) {
	return get[protocol.Spec](ctx, c, "/jobs/"+url.PathEscape(id)+"/spec", nil)
}

// Attention implements protocol.AttentionService.
func (c *Client) Attention(ctx context.Context) (protocol.Attention, error) {
	return get[protocol.Attention](ctx, c, "/attention", nil)
}

// OpenPulls implements protocol.AttentionService.
func (c *Client) OpenPulls(ctx context.Context) (protocol.OpenPulls, error) {
	return get[protocol.OpenPulls](ctx, c, "/pull-requests", nil)
}

// Status implements protocol.FleetService.
func (c *Client) Status(ctx context.Context) (protocol.Status, error) {
	return get[protocol.Status](ctx, c, "/status", nil)
}

// Metrics implements protocol.FleetService.
func (c *Client) Metrics(ctx context.Context, days int) (protocol.Metrics, error) {
	return get[protocol.Metrics](ctx, c, "/metrics", url.Values{"window_days": number(days)})
}

// RebuildMetrics implements protocol.FleetService.
func (c *Client) RebuildMetrics(ctx context.Context) error {
	return send(ctx, c, "/metrics/rebuild", nil)
}

// CreateToken implements protocol.TokenService.
func (c *Client) CreateToken(ctx context.Context, req protocol.TokenRequest) (protocol.NewToken, error) {
	return post[protocol.NewToken](ctx, c, "/tokens", req)
}

// Tokens implements protocol.TokenService.
func (c *Client) Tokens(ctx context.Context) ([]protocol.Token, error) {
	return get[[]protocol.Token](ctx, c, "/tokens", nil)
}

// RevokeToken implements protocol.TokenService.
func (c *Client) RevokeToken(ctx context.Context, name string) (protocol.Token, error) {
	return post[protocol.Token](ctx, c, item("tokens", name)+"/revoke", nil)
}

// URL is where the server answers.
func (c *Client) URL() string { return c.url }

// SignInLink returns an address that signs one browser in to the dashboard, as this client's token.
func (c *Client) SignInLink(ctx context.Context) (string, error) {
	code, err := post[struct{ Pass string }](ctx, c, "/session/link", nil)
	return c.url + "/#/sign-in?code=" + code.Pass, err
}
