package protocol

import "context"

// RepoService manages the repos that a coordinator knows.
type RepoService interface {
	// Repo looks a repo up. For an operator it also describes a folder that is not known yet, and stores nothing.
	Repo(ctx context.Context, name string) (RepoInfo, error)
	// Repos returns a page of repos, by path.
	Repos(ctx context.Context, filter RepoFilter) (RepoPage, error)
	// Register has the server keep a repo's graph fresh, or changes the settings of one that is registered.
	Register(ctx context.Context, req Registration) (RepoInfo, error)
	// OrgRepos returns the clone URLs of the repos of an organisation on one of the forges, less the archived ones.
	OrgRepos(ctx context.Context, url string) ([]string, error)
	// Unregister ends a repo's refreshes and schedules. Its records stay.
	Unregister(ctx context.Context, name string) (RepoInfo, error)
	// Eject lists what mars made for a repo, and with apply removes it.
	Eject(ctx context.Context, name string, apply bool) (Ejection, error)
}

// RepoInfo is a repo that is registered, or that has records.
type RepoInfo struct {
	// ID is given when the repo is first seen, and stays when the repo moves.
	ID string `json:"id"`
	// Name is the last part of the remote URL, or else of the path. Two repos may share one.
	Name       string `json:"name"`
	Root       string `json:"path"`
	Registered bool   `json:"registered"`
	// Remote is the URL of which Root is the coordinator's mirror.
	Remote string `json:"remote,omitempty"`
	// Schedules lets the schedules in the repo's manifest start jobs, and Issues lets the issues on its forge do so.
	Schedules bool `json:"schedules"`
	Issues    bool `json:"issues"`
	// Groups are labels by which several repos can be chosen at once.
	Groups []string `json:"groups,omitempty"`
	// Scratch marks a throwaway repo, which stays out of the lists and the metrics.
	Scratch bool `json:"-"`
	// Finished counts the runs in the repo's own database. It tells whether Redis is behind.
	Finished int64 `json:"-"`
}

// Registration names a repo to register, by Repo or by Remote. A setting that is left out stays as it is.
type Registration struct {
	Repo string `json:"repo,omitempty"`
	// Remote is the URL of a git repo, of which the coordinator keeps a mirror.
	Remote string `json:"remote,omitempty"`
	// MovedFrom names the repo that is now at the path Repo.
	MovedFrom string    `json:"moved_from,omitempty"`
	Schedules *bool     `json:"schedules,omitempty"`
	Issues    *bool     `json:"issues,omitempty"`
	Groups    *[]string `json:"groups,omitempty"`
}

// MaxRepoPage is the most repos in one page.
const MaxRepoPage = 1000

// RepoFilter selects repos. A zero field selects all, except for Limit.
type RepoFilter struct {
	// Search is a repo's id, or a part of its path or its remote URL.
	Search        string
	Group         string
	Registered    bool
	Offset, Limit int
	// Brief leaves out each repo's last jobs, which are most of the cost of a long list.
	Brief bool
	// Within is the scope of whoever asks. The coordinator sets it.
	Within Scope
}

// RepoPage is a part of the list of repos.
type RepoPage struct {
	Total int            `json:"total"` // of the repos that match
	Repos []RepoActivity `json:"repos"`
}

// RepoActivity is a repo with what the index knows of its jobs. The jobs lack their results.
type RepoActivity struct {
	RepoInfo
	DBPath    string   `json:"db_path"`
	Queued    int      `json:"queued"`
	Running   int      `json:"running"`
	LastJob   *JobInfo `json:"last_job"`
	LastIndex *JobInfo `json:"last_index"`
}

// AllRepos returns every repo that a filter selects, however many pages they fill.
func AllRepos(ctx context.Context, service RepoService, filter RepoFilter) ([]RepoActivity, error) {
	repos := []RepoActivity{}
	for filter.Limit = MaxRepoPage; ; filter.Offset += filter.Limit {
		page, err := service.Repos(ctx, filter)
		if repos = append(repos, page.Repos...); err != nil || len(page.Repos) < filter.Limit || len(repos) >= page.Total {
			return repos, err
		}
	}
}

// Ejection says what an eject removes and keeps.
type Ejection struct {
	Repo    string      `json:"repo"`
	Applied bool        `json:"applied"`
	Remove  []EjectItem `json:"remove"`
	Keep    []EjectItem `json:"keep"`
}

// EjectItem is one thing that is removed or kept.
type EjectItem struct {
	Kind string `json:"kind"` // file, branch, folder or registration
	Name string `json:"name"`
	Note string `json:"note"`
}
