package forge

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// rest is the part of GitHub's REST API that Gitea has copied.
type rest struct {
	// api returns the client whose credential covers a repo or an owner.
	api func(repo string) *client
}

type restUser struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Type  string `json:"type"`
}

// user counts Gitea's built-in accounts, whose ids are negative, as bots.
func (u restUser) user() User { return User{u.ID, u.Login, u.Type == "Bot" || u.ID < 0} }

type restLabel struct {
	Name string `json:"name"`
}

type restBranch struct {
	Ref  string `json:"ref"`
	SHA  string `json:"sha"`
	Repo struct {
		ID int64 `json:"id"`
	} `json:"repo"`
}

// restIssue is an issue, a pull request, or a pull request in a list of issues.
type restIssue struct {
	Number      int         `json:"number"`
	NodeID      string      `json:"node_id"`
	URL         string      `json:"html_url"`
	Title       string      `json:"title"`
	Body        string      `json:"body"`
	User        restUser    `json:"user"`
	State       State       `json:"state"`
	Labels      []restLabel `json:"labels"`
	UpdatedAt   time.Time   `json:"updated_at"`
	PullRequest *struct{}   `json:"pull_request"`
	Draft       bool        `json:"draft"`
	MergedAt    *time.Time  `json:"merged_at"`
	Head        restBranch  `json:"head"`
	Base        restBranch  `json:"base"`
}

func (i restIssue) issue(repo string) Issue {
	if i.MergedAt != nil {
		i.State = Merged
	}
	return Issue{
		Ref: Ref{repo, i.Number, i.PullRequest != nil || i.Base.Ref != ""},
		URL: i.URL, Title: i.Title, Body: i.Body, Author: i.User.user(), State: i.State, UpdatedAt: i.UpdatedAt,
		Draft: i.Draft, Head: i.Head.SHA, Branch: i.Head.Ref, Base: i.Base.Ref, nodeID: i.NodeID,
	}
}

func restIssues(repo string, items []restIssue) []Issue {
	return convert(items, func(i restIssue) Issue { return i.issue(repo) })
}

// restComment is a comment, a review or a line comment.
type restComment struct {
	ID          int64     `json:"id"`
	User        restUser  `json:"user"`
	Body        string    `json:"body"`
	CreatedAt   time.Time `json:"created_at"`
	SubmittedAt time.Time `json:"submitted_at"`
	State       string    `json:"state"`
	Path        string    `json:"path"`
}

// The states of a review that matter here. A pending review is one that its author has not sent yet.
const (
	reviewPending  = "PENDING"
	reviewApproved = "APPROVED"
)

func (c restComment) comment() Comment {
	return Comment{ID: fmt.Sprint("comment-", c.ID), Author: c.User.user(), Body: c.Body, At: c.CreatedAt}
}

func (c restComment) review() Comment {
	return Comment{
		ID: fmt.Sprint("review-", c.ID), Author: c.User.user(), Body: c.Body, At: c.SubmittedAt, Approval: c.State == reviewApproved,
	}
}

func (c restComment) onLine(line int) Comment {
	return Comment{ID: fmt.Sprint("line-", c.ID), Author: c.User.user(), Body: c.Body, At: c.CreatedAt, Path: c.Path, Line: line}
}

// inOrder sorts comments by time, and drops those with no text, such as a review that only holds line comments.
func inOrder(comments []Comment) []Comment {
	comments = slices.DeleteFunc(comments, func(c Comment) bool { return strings.TrimSpace(c.Body) == "" })
	slices.SortStableFunc(comments, func(a, b Comment) int { return a.At.Compare(b.At) })
	return comments
}

type commentRequest struct {
	Body string `json:"body"`
}

type pullRequest struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Head  string `json:"head,omitempty"`
	Base  string `json:"base,omitempty"`
	Draft bool   `json:"draft,omitempty"`
}

// reviewRequest is a review whose line comments have the forge's own form.
type reviewRequest[Line any] struct {
	CommitID string `json:"commit_id"`
	Body     string `json:"body"`
	Event    string `json:"event"`
	Comments []Line `json:"comments"`
}

func issuePath(ref Ref) string { return fmt.Sprintf("/repos/%s/issues/%d", ref.Repo, ref.Number) }
func pullPath(ref Ref) string  { return fmt.Sprintf("/repos/%s/pulls/%d", ref.Repo, ref.Number) }

func (r rest) Repos(ctx context.Context, owner string) ([]RepoInfo, error) {
	type repo struct {
		FullName string `json:"full_name"`
		Archived bool   `json:"archived"`
		Empty    bool   `json:"empty"` // Gitea only
	}
	repos, err := list[repo](ctx, r.api(owner), "/orgs/"+url.PathEscape(owner)+"/repos")
	if IsNotFound(err) {
		repos, err = list[repo](ctx, r.api(owner), "/users/"+url.PathEscape(owner)+"/repos")
	}
	return convert(repos, func(r repo) RepoInfo { return RepoInfo{r.FullName, r.Archived || r.Empty} }), err
}

func (r rest) CanWrite(ctx context.Context, repo string, user User) (bool, error) {
	if user.Login == "" { // a deleted account
		return false, nil
	}
	var got struct {
		Permission string `json:"permission"`
	}
	err := r.api(repo).get(ctx, "/repos/"+repo+"/collaborators/"+url.PathEscape(user.Login)+"/permission", &got)
	if IsNotFound(err) {
		return false, nil
	}
	return slices.Contains([]string{"write", "admin", "owner"}, got.Permission), err
}

func (r rest) Issue(ctx context.Context, ref Ref) (Issue, error) {
	path := issuePath(ref)
	if ref.Pull {
		path = pullPath(ref)
	}
	var got restIssue
	err := r.api(ref.Repo).get(ctx, path, &got)
	return got.issue(ref.Repo), err
}

func (r rest) Comment(ctx context.Context, ref Ref, body string) error {
	return r.api(ref.Repo).post(ctx, issuePath(ref)+"/comments", commentRequest{body}, nil)
}

func (r rest) openPull(ctx context.Context, repo string, request pullRequest) (Issue, error) {
	var got restIssue
	err := r.api(repo).post(ctx, "/repos/"+repo+"/pulls", request, &got)
	return got.issue(repo), err
}

// setStatus takes the forge's own word for a commit that is untested.
func (r rest) setStatus(ctx context.Context, repo, commit string, s Status, untested string) error {
	request := struct {
		State       string `json:"state"`
		Context     string `json:"context"`
		Description string `json:"description"`
	}{map[Result]string{Passed: "success", Failed: "failure", Untested: untested}[s.Result], StatusName, s.line()}
	return r.api(repo).post(ctx, "/repos/"+repo+"/statuses/"+commit, request, nil)
}

func (rest) pullHead(number int) string { return fmt.Sprintf("refs/pull/%d/head", number) }

// login asks whose token a client has.
func (rest) login(ctx context.Context, api *client) (string, error) {
	var self restUser
	err := api.get(ctx, "/user", &self)
	return self.Login, err
}
