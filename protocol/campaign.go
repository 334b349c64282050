package protocol

import "context"

// CampaignService makes one named change in many repos.
type CampaignService interface {
	// RunCampaign starts a campaign. For one that exists, it runs again only the repos that are new to it, that failed,
	// or that have moved on, unless the change itself is another. It pushes nothing.
	RunCampaign(ctx context.Context, req CampaignRequest) (Campaign, error)
	// Campaigns lists the campaigns, newest first, as they were last stored.
	Campaigns(ctx context.Context) ([]Campaign, error)
	// Campaign asks the forges how the campaign's open pull requests stand.
	Campaign(ctx context.Context, name string) (Campaign, error)
	// CampaignDiff returns the patch that publishing would push for one of the campaign's repos.
	CampaignDiff(ctx context.Context, name, repo string) (CampaignDiff, error)
	// PublishCampaign starts pushing the results that are ready and opening their pull requests.
	PublishCampaign(ctx context.Context, name string) (Campaign, error)
	// CancelCampaign ends a campaign's jobs. Its branches and pull requests stay.
	CancelCampaign(ctx context.Context, name string) (Campaign, error)
}

// CampaignRequest starts a campaign, or runs it again. For one that exists, what is left out stays as it is.
type CampaignRequest struct {
	Name string `json:"name"`
	// Repos, the repos of Group, and with All every registered repo, are added to the campaign.
	Repos []string `json:"repos,omitempty"`
	Group string   `json:"group,omitempty"`
	All   bool     `json:"all,omitempty"`

	CampaignChange
}

// CampaignChange says what a campaign does in each repo.
type CampaignChange struct {
	// Script is a shell command, and Task a job for a role. A campaign has one of them.
	Script string `json:"script,omitempty"`
	Task   string `json:"task,omitempty"`
	// Message's first line is the title of each commit and pull request, and the rest goes in the description.
	Message string  `json:"message,omitempty"`
	Profile Profile `json:"execution_profile,omitempty"`
	// Limits are given to each job of a task. Its name is the role, by default the engineer, and its cost limit is for the whole campaign.
	Limits RoleSpec `json:"limits,omitzero"`
}

// CampaignKind is the kind of a campaign's workflow, whose key is the campaign's name.
const CampaignKind = "campaign"

// Campaign is a campaign as users see it.
type Campaign struct {
	Name string `json:"name"`
	CampaignChange
	// Workflow is the id of the campaign's workflow.
	Workflow string `json:"workflow"`
	// Status is running, publishing, ready, in_review, failed, done, paused or cancelled. Reason counts the repos in each state.
	Status  string         `json:"status"`
	Reason  string         `json:"reason"`
	CostUSD *float64       `json:"cost_usd"`
	Repos   []CampaignRepo `json:"repos"`
}

// CampaignState is where one repo of a campaign stands.
type CampaignState string

// The states of a campaign's repo.
const (
	CampaignRepoRunning    CampaignState = "running"
	CampaignRepoUnchanged  CampaignState = "unchanged" // it needs no change
	CampaignRepoFailed     CampaignState = "failed"    // its job failed, was cancelled, or has a question
	CampaignRepoReady      CampaignState = "ready"     // it has a change that is not published
	CampaignRepoPublishing CampaignState = "publishing"
	CampaignRepoRefused    CampaignState = "refused" // its change could not be published
	CampaignRepoOpen       CampaignState = "open"
	CampaignRepoMerged     CampaignState = "merged"
	CampaignRepoClosed     CampaignState = "closed"
)

// CampaignStates lists the states of a campaign's repo.
var CampaignStates = []CampaignState{
	CampaignRepoRunning, CampaignRepoUnchanged, CampaignRepoFailed, CampaignRepoReady, CampaignRepoPublishing,
	CampaignRepoRefused, CampaignRepoOpen, CampaignRepoMerged, CampaignRepoClosed,
}

// CampaignRepo is one repo of a campaign.
type CampaignRepo struct {
	// Repo is the repo's name.
	Repo   string        `json:"repo"`
	RepoID string        `json:"repo_id"`
	State  CampaignState `json:"state"`
	// Outcome and Reason are those of the repo's last job.
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	Job     string  `json:"job"`
	// Branch is empty if the job changed nothing, and PullRequest until one is opened.
	Branch      string `json:"branch"`
	PullRequest string `json:"pull_request"`
	// Error says why the change could not be published, or why the forge or the repo could not be read.
	Error string `json:"error,omitempty"`
}

// CampaignDiff is what a campaign changes in one repo.
type CampaignDiff struct {
	Repo  string `json:"repo"`
	Patch string `json:"patch"`
	// Cut says that the patch is longer than 1 MiB, and ends early.
	Cut bool `json:"cut,omitempty"`
}
